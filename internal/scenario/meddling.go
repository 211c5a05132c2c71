package scenario

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const (
	foreignKey       = "example.com/neighbour"
	foreignValue     = "theirs"
	neighbourManager = "neighbour"
	// restartKey is what `kubectl rollout restart` writes.
	restartKey = "kubectl.kubernetes.io/restartedAt"
)

// Data and credentials are rightly not made again, and a Job has had its turn.
var irreplaceable = []string{"PersistentVolumeClaim", "Secret", "Namespace", "Job.batch", "Pod", "ControllerRevision.apps"}

// planMeddling lists what to do to each child.
func (r *runner) planMeddling(meddle evidence.Meddle, s *evidence.State) []evidence.Meddling {
	var acts []evidence.Meddling
	for _, child := range s.Children {
		add := func(field, key, value string) {
			acts = append(acts, evidence.Meddling{Meddle: meddle, Child: child.Ref, Field: field, Key: key, Value: value})
		}
		switch kind := child.Ref.GroupKind(); {
		case strings.Contains(child.Ref.Name, "*") || kind == "Job.batch" || kind == "Pod": // these are replaced, not updated
		case meddle == evidence.AddsMetadata:
			add("metadata.labels", foreignKey, foreignValue)
			add("metadata.annotations", foreignKey, foreignValue)
			if child.IsWorkload() {
				add("spec.template.metadata.annotations", restartKey, "2000-01-01T00:00:00Z")
			}
		case meddle == evidence.Deletes && !slices.Contains(irreplaceable, kind):
			add("", "", "")
		case meddle == evidence.EditsSelector:
			field := map[string]string{"Service": "spec.selector", "PodDisruptionBudget.policy": "spec.selector.matchLabels"}[kind]
			terms, _ := child.Value(strings.Split(field, ".")...).(map[string]any)
			if keys := slices.DeleteFunc(slices.Sorted(maps.Keys(terms)), func(key string) bool { return len(evidence.FindTokens(key)) > 0 }); len(keys) > 0 {
				add(field, keys[0], child.Text(append(strings.Split(field, "."), keys[0])...))
			}
		case meddle == evidence.StripsLabel && !slices.Contains(irreplaceable, kind) && !s.Handling[child.Ref].Direct:
			if keys := r.cacheKeys(s, child); len(keys) > 0 {
				add("metadata.labels", keys[0], child.GetLabels()[keys[0]])
			}
		}
	}
	return acts
}

func (r *runner) meddleWith(ctx context.Context, m *meddled) error {
	state := r.snapshot(m.instance)
	m.acts, m.before = nil, state
	r.watcher.expectChanges(m.instance.id)
	for _, act := range r.planMeddling(m.meddle, state) {
		child := state.Child(act.Child)
		key, exists := r.watcher.keyOf(m.instance.id, child)
		if !exists || m.isAlone() && act.Child != m.only {
			continue
		}
		version, _ := schema.ParseGroupVersion(child.GetAPIVersion()) // the server wrote it
		objects := r.cluster.dynamic.Resource(key.resource.WithVersion(version.Version)).Namespace(key.namespace)
		var err error
		step := evidence.Step{Time: time.Now(), Act: evidence.Removes, Target: child.Ref, Confined: m.meddle == evidence.AddsMetadata}
		if m.meddle == evidence.Deletes {
			err = objects.Delete(ctx, key.name, metav1.DeleteOptions{})
		} else {
			value := map[evidence.Meddle]any{evidence.AddsMetadata: act.Value, evidence.EditsSelector: foreignValue}[m.meddle]
			step.Act, step.Patch = evidence.Patches, entryPatch(act.Field, act.Key, value)
			_, err = objects.Patch(ctx, key.name, types.MergePatchType, step.Patch, metav1.PatchOptions{FieldManager: neighbourManager})
		}
		if err == nil {
			m.acts = append(m.acts, act)
			m.instance.note(step)
		} else if !isRejection(err) && ignoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// entryPatch sets one entry of a map, or with nil deletes it.
func entryPatch(field, key string, value any) []byte {
	patch := map[string]any{key: value}
	for _, name := range slices.Backward(strings.Split(field, ".")) {
		patch = map[string]any{name: patch}
	}
	text, _ := json.Marshal(patch) // strings always encode
	return text
}

func isAsItShould(act evidence.Meddling, before, s *evidence.State) bool {
	child := s.Child(act.Child)
	if child == nil || act.Field == "" {
		// The update may have given it another name, as one made from its content.
		return child != nil || s.Count(act.Child) >= before.Count(act.Child)
	}
	value := child.Text(append(strings.Split(act.Field, "."), act.Key)...)
	if act.Meddle == evidence.EditsSelector {
		return value != foreignValue
	}
	return value == act.Value
}

// outcomes says of each act what has come of it, unless that shows nothing.
func (r *runner) outcomes(m *meddled) (acts []evidence.Meddling) {
	state, waited := r.snapshot(m.instance), r.longWait()
	for _, act := range m.acts {
		child := state.Child(act.Child)
		if m.meddle == evidence.Deletes && slices.ContainsFunc(state.Others, func(o *evidence.Object) bool { return o.Ref == act.Child && o.GetDeletionTimestamp() != nil }) {
			continue // it cannot be made again until a finalizer lets it go
		}
		if m.meddle == evidence.AddsMetadata && (child == nil || child.GetUID() != m.before.Child(act.Child).GetUID()) {
			continue // a new object owes the old one's neighbours nothing
		}
		if act.AsItShould, act.Waited = isAsItShould(act, m.before, state), waited; child != nil {
			act.Blind = state.BlindSpot(child)
		}
		act.Episode = evidence.Episode{Before: m.before, After: state}
		acts = append(acts, act)
	}
	return acts
}
