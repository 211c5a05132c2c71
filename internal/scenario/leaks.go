package scenario

import (
	"cmp"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// recordLeaks looks for tokens that belong to another pair of twins.
func (r *runner) recordLeaks(instances []*instance) {
	for _, in := range instances {
		state := r.snapshot(in)
		for _, child := range state.Children {
			// Elsewhere, an object that only one twin has is there for all.
			isShared := child.Ref.Namespace != r.subject.ref.Namespace && slices.ContainsFunc(r.baseline.states, func(s *evidence.State) bool { return s.Child(child.Ref) == nil })
			if isShared || in.second != "" {
				continue
			}
			for place := range child.Tokens() {
				if mark, known := r.marks[place.Token]; known && mark.pair != in.pair {
					leak := evidence.Leak{Mark: mark.Mark, Child: child.Ref, Field: place.Field, State: r.withSourceOf(place.Token, in, state)}
					r.experiment.Leaks = append(r.experiment.Leaks, leak)
				}
			}
		}
	}
	slices.SortFunc(r.experiment.Leaks, func(a, b evidence.Leak) int {
		return cmp.Or(a.Child.Compare(b.Child), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Mark.Source, b.Mark.Source), cmp.Compare(a.Mark.Key, b.Mark.Key))
	})
	r.experiment.Leaks = slices.CompactFunc(r.experiment.Leaks, func(a, b evidence.Leak) bool {
		return a.Child == b.Child && a.Field == b.Field && a.Mark.Source == b.Mark.Source
	})
}
