package evidence

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// Watch is a watch or a list that a controller has requested for one kind.
type Watch struct {
	// Kind includes the API group. Namespace is "" for all namespaces.
	Kind, Namespace string
	// Labels and Fields are the selectors, as the controller sent them.
	Labels, Fields string
	// Polled says that this is a list, which shows one moment only.
	Polled bool
}

// String gives the selectors. It sorts the terms, which a controller may send in any order.
func (w Watch) String() string {
	terms, _ := labels.ParseToRequirements(w.Labels) // the API server has accepted it
	return strings.Trim(labels.NewSelector().Add(terms...).String()+","+w.Fields, ",")
}

// Unmet lists the terms of the label selector that an object fails.
func (w Watch) Unmet(set labels.Set) []labels.Requirement {
	terms, _ := labels.ParseToRequirements(w.Labels) // the API server has accepted it
	return slices.DeleteFunc(terms, func(term labels.Requirement) bool { return term.Matches(set) })
}

// Sees reports whether the watch shows an object of its kind and namespace. field
// gives the value of a field, if that is known. An unknown field counts as matching.
func (w Watch) Sees(set labels.Set, field func(path string) (string, bool)) bool {
	selector, err := fields.ParseSelector(w.Fields)
	if err != nil {
		return true
	}
	values := fields.Set{}
	for _, term := range selector.Requirements() {
		var known bool
		if values[term.Field], known = field(term.Field); !known {
			return len(w.Unmet(set)) == 0
		}
	}
	return len(w.Unmet(set)) == 0 && selector.Matches(values)
}

// SeesObject is Sees for a whole object.
func (w Watch) SeesObject(o *Object) bool {
	return w.Sees(o.GetLabels(), func(path string) (string, bool) {
		value := o.Value(strings.Split(path, ".")...)
		return fmt.Sprint(value), value != nil
	})
}

// Handling is how the controllers have dealt with one object.
type Handling struct {
	// Creator is the controller that created the object, and Writers are all the controllers that have written to it.
	Creator string
	Writers []string
	// ScaledToZero says that the object had replicas, and was scaled to zero.
	ScaledToZero bool

	// Watches are the watches and lists of the creator's current process that cover the object's kind and namespace.
	Watches []Watch
	// Conflicts counts the times that this process tried to create the object again, and got 409.
	Conflicts int
	// Direct says that the creator also reads the object by name, or writes to it after a
	// conflict, and so does not depend on a watch.
	Direct bool
}

// BlindSpot is a child that its creator looks for through watches, although no watch shows the child.
type BlindSpot struct {
	Child *Object
	// Watch is the watch that comes nearest to matching the child.
	Watch     Watch
	Conflicts int
}

// BlindSpot returns nil if the child's creator sees the child, or does not look for it.
func (s *State) BlindSpot(child *Object) *BlindSpot {
	h := s.Handling[child.Ref]
	// A list has many uses, so only a conflict shows that the child was looked for in it.
	polls := h.Conflicts > 0 && !slices.ContainsFunc(h.Watches, func(w Watch) bool { return !w.Polled })
	// A watch that selects only by fields, such as a name, is meant for another object.
	watches := slices.DeleteFunc(slices.Clone(h.Watches), func(w Watch) bool {
		return w.Polled != polls || w.Labels == "" && !w.SeesObject(child)
	})
	if len(watches) == 0 || h.Direct || slices.ContainsFunc(watches, func(w Watch) bool { return w.SeesObject(child) }) {
		return nil
	}
	nearest := slices.MinFunc(watches, func(a, b Watch) int { return len(a.Unmet(child.GetLabels())) - len(b.Unmet(child.GetLabels())) })
	return &BlindSpot{Child: child, Watch: nearest, Conflicts: h.Conflicts}
}

// BlindSpots lists the blind spots of all children.
func (s *State) BlindSpots() []BlindSpot {
	var spots []BlindSpot
	for _, child := range s.Children {
		if spot := s.BlindSpot(child); spot != nil {
			spots = append(spots, *spot)
		}
	}
	return spots
}

// Capture is a watch whose selector still holds a label's old value after the label has changed.
type Capture struct {
	Watch Watch
	// Object is what the watch showed before, with its labels as they are now.
	Object *Object
	Mark   Mark
}

// Captures lists the watches that still select on the value from before the trial's change.
func (t *Trial) Captures() []Capture {
	var captures []Capture
	for _, mark := range t.Marks {
		for _, watch := range t.After.Watches {
			holds := func(w Watch, token string) bool {
				return w.Kind == watch.Kind && slices.Contains(FindTokens(w.Labels), token)
			}
			if mark.New == "" || !holds(watch, mark.Old) ||
				slices.ContainsFunc(t.After.Watches, func(w Watch) bool { return holds(w, mark.New) }) {
				continue
			}
			all := t.After.All()
			hasNewLabel := func(o *Object) bool { return o.Ref.GroupKind() == watch.Kind && o.GetLabels()[mark.Key] == mark.New }
			if i := slices.IndexFunc(all, hasNewLabel); i >= 0 {
				captures = append(captures, Capture{watch, all[i], mark})
			}
		}
	}
	return captures
}

// CacheKeys lists the labels by which the controller's watches find a child.
func (s *State) CacheKeys(child *Object) []string {
	var keys []string
	for _, watch := range s.Handling[child.Ref].Watches {
		if watch.Polled || !watch.SeesObject(child) {
			continue
		}
		terms := watch.Unmet(nil)
		if len(terms) == 0 {
			return nil // this watch shows the child, whatever its labels
		}
		for _, term := range terms {
			keys = append(keys, term.Key())
		}
	}
	return keys
}

// WatchSelecting returns a watch on a kind that selects on a label, or nil.
func (s *State) WatchSelecting(groupKind, key, value string) *Watch {
	for _, watch := range s.Watches {
		if watch.Kind == groupKind && strings.Contains(watch.Labels, key+"="+value) {
			return &watch
		}
	}
	return nil
}
