package evidence

import "slices"

// State is one instance of a sample at one moment.
type State struct {
	// Resource is the custom resource. It is nil if that does not exist.
	Resource *Object
	// Children are the objects that the controller created, sorted by Ref.
	Children []*Object
	// Others are the rest: pods, the sample's other objects, and children that are being deleted.
	Others []*Object
	// Watches are the controllers' watches that cover the namespace.
	Watches  []Watch
	Handling map[Ref]Handling
	Timeline Timeline

	// Rejections, Panic and Errors are the controller's failures on this instance since the custom resource was last written.
	// Panic and Errors leave out what the baseline has too.
	Rejections []Rejection
	Panic      *Crash
	Errors     []LoggedError
	// Warnings are the custom resource's warning events, and the messages of its conditions that are false.
	Warnings []string

	// PodFailure is Kubernetes' own reason for not creating a pod, or "".
	PodFailure string
	// Faults has an injected fault for each time that the fault has fired.
	Faults []Fault
	// StatusChanges counts the changes of the custom resource's status, and StatusBurst the most that came with almost no pause.
	StatusChanges, StatusBurst int
	// Endless counts the children of each sort that the controller has created so many of that they are not among Children.
	Endless map[Ref]int
	// Growth is the most by which the children of one sort have grown in number since the last step.
	Growth int
	// Changes counts the changes of each field. A field of "" stands for creating and deleting the object.
	Changes map[Noise]int
	// Writes counts the writes to each object, by user.
	Writes map[Ref]map[string]int
	// Flapping are the fields that kept changing and are no longer waited for, and Masked has their leaves.
	// PodsFlap says that the flapping keeps replacing pods.
	Flapping []Noise
	Masked   map[LeafKind]bool
	PodsFlap bool
}

// Rejection is a request of the controller that the API server rejected.
type Rejection struct {
	Request
	Object Ref
}

// LoggedError is an error in the controller's log.
type LoggedError struct {
	// Message may quote secrets.
	Message string
	// Count is how often the error was logged, and SinceChange how often since a child last changed.
	Count, SinceChange int
	// Network says that a connection failed.
	Network bool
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

// IsReady reports whether the custom resource has the condition for its current generation. It is always true for "".
func (s *State) IsReady(condition string) bool {
	if condition == "" || s.Resource == nil {
		return condition == ""
	}
	observed := s.Resource.Int("status", "observedGeneration")
	return s.Resource.Condition(condition) && (observed == 0 || observed >= s.Resource.GetGeneration())
}

// Denied lists the rejected requests that RBAC has denied.
func Denied(rejections []Rejection) []Rejection {
	return slices.DeleteFunc(slices.Clone(rejections), func(r Rejection) bool { return !r.DeniedByRBAC })
}

// FlappingAfter is how often a field must change, while the custom resource does not, to count as flapping.
const FlappingAfter = 4

// Contested lists the fields that may be in a loop: the flapping fields, and the changed fields of an object with two writers.
func (s *State) Contested() (flapping, shared []Noise) {
	for field, n := range s.Changes {
		if n >= FlappingAfter {
			flapping = append(flapping, field)
		} else if field.Field != "" && len(s.Writes[field.Object]) > 1 {
			shared = append(shared, field)
		}
	}
	return flapping, shared
}
