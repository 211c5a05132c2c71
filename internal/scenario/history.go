package scenario

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// What is done to an instance is written down as it is done, so that a finding can be shown and done again.

// mostRepeats bounds the history of a controller that never rests.
const mostRepeats = 6

func (in *instance) note(step evidence.Step) {
	if step.Time.IsZero() {
		step.Time = time.Now()
	}
	in.history.Steps = append(in.history.Steps, step)
}

func (in *instance) noteProbed(marks []issuedMark) {
	for _, m := range marks {
		if !slices.Contains(in.history.Probed, m.Source) {
			in.history.Probed = append(in.history.Probed, m.Source)
		}
	}
}

func (in *instance) hasHad(token string) bool {
	return slices.ContainsFunc(in.history.Steps, func(step evidence.Step) bool {
		return slices.ContainsFunc(step.Objects, func(o *evidence.Object) bool { return o.Count(token) > 0 })
	})
}

// noteApplied takes down an owner, and the sample's other objects that came with it.
func (r *runner) noteApplied(in *instance, owner *unstructured.Unstructured, with ...sample) {
	var objects []*evidence.Object
	add := func(object *unstructured.Unstructured, namespace string) {
		object = &unstructured.Unstructured{Object: replaceText(object.Object, in.id, r.shownAs()).(map[string]any)}
		object.SetNamespace(r.unscratch(namespace))
		objects = append(objects, evidence.NewObject(object.Object))
	}
	for _, s := range with {
		if s.namespaced {
			add(s.Unstructured, companionNamespace(s, in))
		} else {
			add(s.Unstructured, "")
		}
	}
	add(owner, in.namespace)
	in.note(evidence.Step{Act: evidence.Applies, Objects: objects})
}

// withSourceOf adds to a state's steps those of the instance that a token has leaked from, if
// it has. That one moves to a namespace or name of its own.
func (r *runner) withSourceOf(token string, in *instance, state *evidence.State) *evidence.State {
	const suffix = "-other"
	sources := r.marks[token].pair.instances
	first := slices.IndexFunc(sources, func(other *instance) bool { return other.hasHad(token) })
	if in.hasHad(token) || first < 0 {
		return state
	}
	stranger := sources[first]
	joined := *state
	joined.Timeline.Steps = slices.Clone(state.Timeline.Steps)
	for _, step := range stranger.history.Steps {
		if step.Act != evidence.Applies {
			continue
		}
		step.Objects = slices.Clone(step.Objects)
		for i, o := range step.Objects {
			moved := o.DeepCopy()
			if r.placement == byNamespace && o.Ref.Namespace != "" {
				moved.SetNamespace(o.Ref.Namespace + suffix)
			} else if r.placement == byName && o.Ref == r.subject.ref {
				moved.SetName(o.Ref.Name + suffix)
			}
			step.Objects[i] = evidence.NewObject(moved.Object)
		}
		joined.Timeline.Steps = append(joined.Timeline.Steps, step)
	}
	slices.SortStableFunc(joined.Timeline.Steps, func(a, b evidence.Step) int { return a.Time.Compare(b.Time) })
	return &joined
}

type repeat struct {
	objectKey
	user, verb string
	code       int
}

func (s *space) isNews(r repeat) bool {
	s.repeats[r]++
	return s.repeats[r] <= mostRepeats
}

func (w *watcher) noteWrite(s *space, key objectKey, kind string, request evidence.Request) {
	if s.isNews(repeat{key, request.User, request.Verb, request.Code}) {
		s.writes = append(s.writes, evidence.Write{
			Time: request.Time, User: request.User, Verb: request.Verb, Code: request.Code,
			Object: evidence.Ref{
				APIVersion: request.Resource.GroupVersion().String(), Kind: kind,
				Namespace: w.cluster.unscratch(key.namespace, s.shownAs), Name: w.cluster.unscratch(key.name, s.shownAs),
			},
		})
	}
}

// noteRevision passes over pods, and over a status where the generation tells it apart.
func (s *space) noteRevision(key objectKey, before, now *evidence.Object) {
	isStatus := now.GetGeneration() > 0 && now.GetGeneration() == before.GetGeneration() &&
		maps.Equal(now.GetLabels(), before.GetLabels()) && maps.Equal(now.GetAnnotations(), before.GetAnnotations())
	if !isStatus && !madeByKubernetes(now) && s.isNews(repeat{objectKey: key}) {
		s.revisions = append(s.revisions, evidence.Revision{Time: time.Now(), Before: before, After: now})
	}
}
