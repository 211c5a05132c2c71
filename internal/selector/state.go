package selector

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// entryOf reads an object of a test's state, or returns nil. It drops errors, since an API server has already accepted the object.
func entryOf(o *evidence.Object) *Entry { return (&Reader{}).entryOf(o) }

func (rd *Reader) entryOf(o *evidence.Object) *Entry {
	e, err := rd.Read(o.Object, nil)
	if e == nil || err != nil {
		return nil
	}
	e.Ref = o.Ref
	return e
}

// InventoryOf indexes a state. instance says which instance an object belongs to.
func InventoryOf(s *evidence.State, instance func(*evidence.Object) string) *Inventory {
	var entries []*Entry
	unit, reader := &Unit{}, &Reader{Table: Table{References: true}}
	for _, o := range s.All() {
		// Pods that are not children are skipped: they come and go, and their templates have the same labels. A Job does
		// not count as idle, because it had pods while it ran.
		if e := reader.entryOf(o); e != nil && (!e.IsPod() || s.Child(o.Ref) != nil) {
			e.Unit, e.Release = unit, instance(o)
			e.Idle = e.Idle && !e.Batch
			entries = append(entries, e)
		}
	}
	return NewInventory(entries)
}

// Of returns the selector with which an object selects objects in its own namespace. A nil or empty selector does not
// count, because it selects everything or nothing on purpose.
func Of(o *evidence.Object) (*Use, bool) {
	if o == nil {
		return nil, false
	}
	e := entryOf(o)
	if e == nil {
		return nil, false
	}
	i := slices.IndexFunc(e.Uses, func(u *Use) bool { return u.Role <= Owns && u.IsOwnNamespaceOnly() && !u.Selector.Empty() })
	if i < 0 {
		return nil, false
	}
	return e.Uses[i], true
}

// Uses lists the selectors of a state's children.
func Uses(s *evidence.State) []*Use {
	var uses []*Use
	for _, child := range s.Children {
		if use, ok := Of(child); ok {
			uses = append(uses, use)
		}
	}
	return uses
}

// MayMakePods reports whether an object is an operator's resource, whose pods cannot be foreseen.
func MayMakePods(o *evidence.Object) bool {
	e := entryOf(o)
	return e != nil && e.Operated
}

// Candidates lists a state's templates and pods, or its Services.
func Candidates(s *evidence.State, target Target) []*Candidate {
	var all []*Candidate
	for _, o := range s.All() {
		if e := entryOf(o); e != nil && !isRevision(e) {
			all = append(all, e.Offers...)
		}
	}
	return slices.DeleteFunc(all, func(c *Candidate) bool { return c.Target != target })
}

// Misses reports whether the selector matches no candidate in the state, and returns the nearest candidate.
func (u *Use) Misses(s *evidence.State) (Miss, bool) {
	return u.missesAll(Candidates(s, u.Target))
}

func (u *Use) missesAll(candidates []*Candidate) (Miss, bool) {
	miss := Miss{Use: u}
	for _, candidate := range candidates {
		unmet := candidate.Unmet(u.Selector)
		if len(unmet) == 0 {
			return Miss{}, false
		}
		// Children come first, so a tie goes to the workload and not to its pods.
		if miss.Nearest == nil || len(unmet) < len(miss.Unmet) {
			miss.Nearest, miss.Unmet = candidate, unmet
		}
	}
	return miss, true
}

// Matching counts the ready pods, or the Services, that the selector matches now.
func (u *Use) Matching(s *evidence.State) int {
	n := 0
	for _, o := range s.All() {
		live := u.Target == Pods && o.IsReadyPod() || u.Target == Services && o.Ref.GroupKind() == "Service"
		if live && u.Selector.Matches(labels.Set(o.GetLabels())) {
			n++
		}
	}
	return n
}

// Misses lists the selectors of a state's children that match nothing.
func Misses(s *evidence.State) []Miss {
	var misses []Miss
	candidates := map[Target][]*Candidate{Pods: Candidates(s, Pods), Services: Candidates(s, Services)}
	for _, use := range Uses(s) {
		if miss, dangles := use.missesAll(candidates[use.Target]); dangles && use.Role != Owns {
			misses = append(misses, miss)
		}
	}
	return misses
}
