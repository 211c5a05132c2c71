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

// meddled is an instance to whose children one kind of thing is done.
type meddled struct {
	meddle   evidence.Meddle
	instance *instance
	marks    []issuedMark
	acts     []evidence.Meddling
	before   *evidence.State
	// failure is why nothing can be concluded, if that is so.
	failure *evidence.Gap
}

// tryNeighbours does to the children what other tools and people do, and then updates the owner.
func (r *runner) tryNeighbours(ctx context.Context, change *probe) error {
	r.Progress("meddling with the children, as neighbours do")
	// An annotation wakes most controllers, and a change that lands makes them write.
	touch := &probe{slots: []*slot{{path: path{{name: "metadata"}, {name: "annotations"}}, kind: evidence.Annotations}}}
	if change != nil && slices.ContainsFunc(change.slots, func(s *slot) bool { return s.source() == touch.slots[0].source() }) {
		touch = change
	} else if change != nil {
		touch.slots = append(touch.slots, change.slots...)
	}
	meddles := slices.DeleteFunc([]evidence.Meddle{evidence.AddsMetadata, evidence.Deletes, evidence.EditsSelector, evidence.StripsLabel}, func(meddle evidence.Meddle) bool {
		return len(r.planMeddling(meddle, r.snapshot(r.baseline.twins[0]))) == 0
	})
	return inWaves(ctx, r, meddles, r.width(), func(ctx context.Context, in *runner, together []evidence.Meddle) error {
		return in.meddle(ctx, together, touch)
	})
}

func (r *runner) meddle(ctx context.Context, meddles []evidence.Meddle, touch *probe) error {
	var all []*meddled
	for _, meddle := range meddles {
		all = append(all, &meddled{meddle: meddle})
	}
	for _, step := range []func(*meddled) write{
		func(m *meddled) write { return r.meddledCreation(ctx, m, touch) },
		func(m *meddled) write {
			return write{do: func() error { return r.meddleWith(ctx, m) }, expected: func() time.Duration { return 0 }}
		},
		func(m *meddled) write { return r.meddledUpdate(ctx, m) },
	} {
		var writes []write
		for _, m := range all {
			if m.failure == nil {
				writes = append(writes, r.meddledWrite(ctx, m, step(m)))
			}
		}
		if err := r.round(ctx, writes); err != nil {
			return err
		}
	}
	r.recordMeddling(all)
	return nil
}

// meddledWrite gives an instance up if its write is refused or brings the controller down.
func (r *runner) meddledWrite(ctx context.Context, m *meddled, w write) write {
	do := w.do
	w.do = func() error {
		err := do()
		if isRejection(err) {
			m.failure, err = &evidence.Gap{Reason: "the API server refuses the update", Quote: err.Error()}, nil
		}
		return err
	}
	w.crashed = func(crash *crashError) error {
		m.failure = &evidence.Gap{Reason: crash.Error(), Quote: crash.log}
		return r.discard(ctx, m.instance)
	}
	return w.unless(func() bool { return m.failure != nil })
}

func (r *runner) meddledCreation(ctx context.Context, m *meddled, touch *probe) write {
	twins := &pair{}
	m.marks = r.issue(touch, evidence.Change, twins, "neighbours")
	return write{
		do: func() (err error) {
			m.instance, err = r.create(ctx, r.edit(r.subject.DeepCopy(), m.marks, oldValue), twins)
			return err
		},
		expected: func() time.Duration { return r.installed(m.instance, m.marks, oldValue) },
	}
}

func (r *runner) meddledUpdate(ctx context.Context, m *meddled) write {
	return write{
		do: func() error {
			defer m.instance.releasePods()
			return r.update(ctx, m.instance, m.marks)
		},
		expected: func() time.Duration {
			state := r.snapshot(m.instance)
			landed := (&attempt{marks: m.marks}).landed(state)
			switch {
			case m.meddle == evidence.AddsMetadata && !landed:
				return r.longWait()
			case m.meddle != evidence.AddsMetadata && slices.ContainsFunc(m.acts, func(act evidence.Meddling) bool { return !isAsItShould(act, m.before, state) }):
				return r.longWait()
			default:
				return 0
			}
		},
	}
}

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
			if child.IsLasting() {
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
		if !exists {
			continue
		}
		version, _ := schema.ParseGroupVersion(child.GetAPIVersion()) // the server wrote it
		objects := r.cluster.dynamic.Resource(key.resource.WithVersion(version.Version)).Namespace(key.namespace)
		var err error
		step := evidence.Step{Time: time.Now(), Act: evidence.Removes, Target: child.Ref}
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

func (r *runner) recordMeddling(all []*meddled) {
	for _, m := range all {
		if m.failure != nil {
			r.abandon("what the controller does about a neighbour's change was not seen, because "+m.failure.Reason, m.failure.Quote)
			continue
		}
		state := r.snapshot(m.instance)
		for _, act := range m.acts {
			child := state.Child(act.Child)
			if m.meddle == evidence.Deletes && slices.ContainsFunc(state.Others, func(o *evidence.Object) bool { return o.Ref == act.Child && o.GetDeletionTimestamp() != nil }) {
				continue // it cannot be made again until a finalizer lets it go
			}
			if m.meddle == evidence.AddsMetadata && (child == nil || child.GetUID() != m.before.Child(act.Child).GetUID()) {
				continue // a new object owes the old one's neighbours nothing
			}
			if act.AsItShould, act.Waited = isAsItShould(act, m.before, state), r.longWait(); child != nil {
				act.Blind = state.BlindSpot(child)
			}
			act.Episode = evidence.Episode{Before: m.before, After: state}
			r.experiment.Meddlings = append(r.experiment.Meddlings, act)
		}
	}
}
