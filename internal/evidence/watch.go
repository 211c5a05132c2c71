package evidence

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// Watch is a standing view of one kind that a controller has opened.
type Watch struct {
	// Kind has its group. Namespace is "" for all.
	Kind, Namespace string
	// Labels and Fields are its selectors, as it sent them.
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
// gives the value of a field, if that is known. An unknown one counts as seen.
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
	// Creator is the controller that created it, and Writers are all that have written to it.
	Creator string
	Writers []string
	// Emptied says that it had replicas, and was scaled to none.
	Emptied bool

	// Watches are the views that the maker's present process has of the object's kind and namespace.
	Watches []Watch
	// Conflicts counts the times that this process tried to create the object again, and got 409.
	Conflicts int
	// Direct says that the maker also reads the object by name, or writes to it after a
	// conflict, and so does not depend on a watch.
	Direct bool
}

// BlindSpot is a child that its maker looks for through watches, none of which shows it.
type BlindSpot struct {
	Child *Object
	// Watch is the one that comes nearest.
	Watch     Watch
	Conflicts int
}

// BlindSpot returns nil if the child's maker sees it, or does not try to.
func (s *State) BlindSpot(child *Object) *BlindSpot {
	h := s.Handling[child.Ref]
	// A list has many uses, so only a conflict shows that the child was looked for in it.
	polls := h.Conflicts > 0 && !slices.ContainsFunc(h.Watches, func(w Watch) bool { return !w.Polled })
	// A watch for a name is there to follow another object.
	watches := slices.DeleteFunc(slices.Clone(h.Watches), func(w Watch) bool { return w.Polled != polls || w.Labels == "" && !w.SeesObject(child) })
	if len(watches) == 0 || h.Direct || slices.ContainsFunc(watches, func(w Watch) bool { return w.SeesObject(child) }) {
		return nil
	}
	nearest := slices.MinFunc(watches, func(a, b Watch) int { return len(a.Unmet(child.GetLabels())) - len(b.Unmet(child.GetLabels())) })
	return &BlindSpot{Child: child, Watch: nearest, Conflicts: h.Conflicts}
}

// BlindSpots lists them for all children.
func (s *State) BlindSpots() []BlindSpot {
	var spots []BlindSpot
	for _, child := range s.Children {
		if spot := s.BlindSpot(child); spot != nil {
			spots = append(spots, *spot)
		}
	}
	return spots
}

// Capture is a watch whose selector still holds a label's first value after it has changed.
type Capture struct {
	Watch Watch
	// Object is what the watch showed before, with its labels as they are now.
	Object *Object
	Mark   Mark
}

// Captures lists the watches that the trial's change has left behind.
func (t *Trial) Captures() []Capture {
	var captures []Capture
	for _, mark := range t.Marks {
		for _, watch := range t.After.Watches {
			holds := func(w Watch, token string) bool {
				return w.Kind == watch.Kind && slices.Contains(FindTokens(w.Labels), token)
			}
			if mark.New == "" || !holds(watch, mark.Old) || slices.ContainsFunc(t.After.Watches, func(w Watch) bool { return holds(w, mark.New) }) {
				continue
			}
			all := t.After.All()
			if i := slices.IndexFunc(all, func(o *Object) bool { return o.Ref.GroupKind() == watch.Kind && o.GetLabels()[mark.Key] == mark.New }); i >= 0 {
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
