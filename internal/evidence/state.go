package evidence

import "slices"

// State is one instance of a sample at one moment.
type State struct {
	// Children are the objects that the controller created, sorted by Ref.
	Children []*Object
	// Others are the rest: pods and the sample's other objects.
	Others []*Object

	// Watches are those of the controllers that cover the namespace.
	Watches  []Watch
	Handling map[Ref]Handling
	Timeline Timeline
}

// Child returns the child with that Ref, or nil.
func (s *State) Child(ref Ref) *Object {
	i, found := slices.BinarySearchFunc(s.Children, ref, func(o *Object, ref Ref) int { return o.Ref.Compare(ref) })
	if !found {
		return nil
	}
	return s.Children[i]
}

// All lists the children and then the other objects.
func (s *State) All() []*Object {
	return slices.Concat(s.Children, s.Others)
}
