package rule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var instanceLeak = Rule{
	ID:       "instance-leak",
	Severity: finding.Error,
	Meaning:  "One instance's values appear in another instance's children.",
	Remedy: "Look for a map that outlives a reconcile, such as a package variable of default labels or an object from the cache, " +
		"and copy the map before you write to it.",
	whyNotChecked: func(e *facts) string {
		if e.Baseline.Placement == evidence.OneAtATime {
			return "no two instances existed at the same time"
		}
		return needsPropagation(evidence.Updates...)(e)
	},
	check: checkInstanceLeak,
}

func checkInstanceLeak(e *facts) []finding.Finding {
	var findings []finding.Finding
	for _, leak := range leaksIn(e) {
		findings = append(findings, finding.Finding{
			Object: leak.child, Field: leak.field, Cause: cause(e, "leak", leak.mark.Source), Sources: []string{leak.mark.Source},
			Snapshots: evidence.Snapshots{At: e.withSourceOf(leak.token, leak.state), Fresh: e.first()},
			Message: fmt.Sprintf("%s of one %s appears in %s of another instance's %s",
				leak.mark.Source, e.Resource.Kind, leak.field, leak.child),
			Action: fmt.Sprintf("Put %s in %s of one %s, while other instances ran in their own namespaces.",
				leak.mark.Key, leak.mark.Source, e.Resource.Kind),
			Fresh:   fmt.Sprintf("%s has only the values of its own custom resource.", leak.child),
			Updated: fmt.Sprintf("%s of an instance that never had %s contains that key or its value.", leak.field, leak.mark.Key),
			Impact:  "One user's settings are applied to another user's objects. The order of the reconciles decides which objects.",
		})
	}
	return findings
}

// leak is a token in a child of an instance that never had it.
type leak struct {
	mark         evidence.Mark
	child        evidence.Ref
	field, token string
	state        *evidence.State
}

// leaksIn lists one leak for each field of a child and each source.
func leaksIn(e *facts) (leaks []leak) {
	if e.Baseline.Placement == evidence.OneAtATime {
		return nil
	}
	for _, seen := range e.finalStates() {
		for _, child := range seen.Children {
			// An object in another namespace is shared by all instances if only one baseline instance has the object.
			isShared := child.Ref.Namespace != e.Resource.Namespace &&
				(e.Baseline.First[0].Child(child.Ref) == nil || e.Baseline.First[1].Child(child.Ref) == nil)
			for place := range child.Tokens() {
				isOwn := slices.ContainsFunc(seen.marks, func(m evidence.Mark) bool { return m.In(place.Token) })
				if mark, known := e.tokens[place.Token]; known && !isOwn && !isShared {
					leaks = append(leaks, leak{mark.Mark, child.Ref, place.Field, place.Token, seen.State})
				}
			}
		}
	}
	slices.SortStableFunc(leaks, func(a, b leak) int {
		return cmp.Or(a.child.Compare(b.child), cmp.Compare(a.field, b.field),
			cmp.Compare(a.mark.Source, b.mark.Source), cmp.Compare(a.mark.Key, b.mark.Key))
	})
	return slices.CompactFunc(leaks, func(a, b leak) bool {
		return a.child == b.child && a.field == b.field && a.mark.Source == b.mark.Source
	})
}

// withSourceOf adds to a state the steps of the instance from which a token has leaked, if the
// token has leaked. In the added steps, the source instance gets its own namespace or name.
func (e *facts) withSourceOf(token string, state *evidence.State) *evidence.State {
	const suffix = "-other"
	hasHad := func(s *evidence.State) bool {
		return s != nil && slices.ContainsFunc(s.Timeline.Steps, func(step evidence.Step) bool {
			return slices.ContainsFunc(step.Objects, func(o *evidence.Object) bool { return o.Count(token) > 0 })
		})
	}
	origin := e.tokens[token].history.Last()
	source := origin.After
	if !hasHad(source) {
		source = origin.Fresh
	}
	if hasHad(state) || !hasHad(source) {
		return state
	}
	joined := *state
	joined.Timeline.Steps = slices.Clone(state.Timeline.Steps)
	for _, step := range source.Timeline.Steps {
		if step.Act != evidence.Applies {
			continue
		}
		step.Objects, step.Update = slices.Clone(step.Objects), nil
		for i, o := range step.Objects {
			moved := o.DeepCopy()
			if e.Baseline.Placement == evidence.ByNamespace && o.Ref.Namespace != "" {
				moved.SetNamespace(o.Ref.Namespace + suffix)
			} else if e.Baseline.Placement == evidence.ByName && o.Ref == e.Resource {
				moved.SetName(o.Ref.Name + suffix)
			}
			step.Objects[i] = evidence.NewObject(moved.Object)
		}
		joined.Timeline.Steps = append(joined.Timeline.Steps, step)
	}
	slices.SortStableFunc(joined.Timeline.Steps, func(a, b evidence.Step) int { return a.Time.Compare(b.Time) })
	return &joined
}
