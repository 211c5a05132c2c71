package evidence

import (
	"cmp"
	"fmt"
)

// FaultKind is a way in which the sandbox makes a write, a watch or a pod fail.
type FaultKind int

// The kinds of fault. The first four are about one write of the controller, and the rest are about an instance's pods.
const (
	// FailsBefore answers a write with 500, twice, and stores nothing.
	FailsBefore FaultKind = iota
	// FailsAfter stores a write, and answers with 500.
	FailsAfter
	// Conflicts has another writer change the object just before a write, twice. The API server itself then decides on a 409.
	Conflicts
	// DelaysWatch holds back the controller's watch on a kind, from a write to that kind until the fault ends.
	DelaysWatch
	// PendingPods keeps new pods from starting.
	PendingPods
	// UnreadyPods run, and fail their readiness probes.
	UnreadyPods
	// CrashingPods are in CrashLoopBackOff.
	CrashingPods
	// UnpullablePods are new pods in ImagePullBackOff. Such a pod stays so after the fault has ended, until its spec changes.
	UnpullablePods
	// EvictsPod makes one pod fail, as a kubelet does when its node is short of memory.
	EvictsPod
)

// IsOfPods is false of a fault in the API server.
func (k FaultKind) IsOfPods() bool { return k >= PendingPods }

// IsLasting is true of a fault that keeps pods failing until a step ends it.
func (k FaultKind) IsLasting() bool { return k.IsOfPods() && k != EvictsPod }

// Times is the number of writes that a fault in the API server affects.
func (k FaultKind) Times() int {
	if k == FailsBefore || k == Conflicts {
		return 2
	}
	return 1
}

// Fault is what a step injects.
type Fault struct {
	Kind FaultKind
	// Verb is "create", "update", "delete", or "" for any of them. An update may be a patch, and a creation may be an apply.
	Verb string
	// Object has no name if any object of the kind will do. For a fault of pods, its name is how the pods' names begin.
	Object      Ref
	Subresource string
}

// InjectedFailure is the message of every 500 that daytwo injects.
const InjectedFailure = "daytwo has made this write fail"

// Write names the write that the fault is about, as in "request to update the status of Cache carts".
func (f Fault) Write() string {
	object := f.Object.String()
	if f.Object.Name == "" {
		object = "a " + object
	}
	if f.Subresource != "" {
		object = "the " + f.Subresource + " of " + object
	}
	return fmt.Sprintf("request to %s %s", cmp.Or(f.Verb, "write"), object)
}

// String says what happens, as a clause.
func (f Fault) String() string {
	switch f.Kind {
	case FailsBefore:
		return fmt.Sprintf("the controller's %s fails once or twice with 500", f.Write())
	case FailsAfter:
		return fmt.Sprintf("the controller's %s is stored, but answered with 500", f.Write())
	case Conflicts:
		return fmt.Sprintf("the controller's %s conflicts once or twice with another writer", f.Write())
	case DelaysWatch:
		return fmt.Sprintf("the controller's watch on the kind %s lags behind from its %s", f.Object.Kind, f.Write())
	case UnreadyPods:
		return "the pods fail their readiness probes"
	case CrashingPods:
		return "the containers of all pods crash"
	case UnpullablePods:
		return "new pods cannot pull their image"
	case EvictsPod:
		return "the kubelet evicts one pod"
	default:
		return "new pods stay pending"
	}
}
