package evidence

import (
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Episode is an instance before and after something other than a probe.
type Episode struct {
	Before, After *State
}

// Meddle is a thing that a neighbour does to a child.
type Meddle int

// The things that neighbours do.
const (
	AddsMetadata Meddle = iota
	Deletes
	EditsSelector
	StripsLabel
)

// Meddling is one such act, and what had come of it after the owner was updated too.
type Meddling struct {
	Meddle Meddle
	Child  Ref
	// Field is the map that was changed, Key the entry, and Value what it should be in the end.
	Field, Key, Value string
	// AsItShould says that a foreign entry was kept, or that damage was repaired.
	AsItShould bool
	Waited     time.Duration
	// Blind is set if the child's maker could no longer see it.
	Blind *BlindSpot
	// Episode is the instance before the act and in the end.
	Episode
}

// Loop is a field that kept changing while no one touched the instance.
type Loop struct {
	Object Ref
	// Field is "" if the object is deleted and made again.
	Field   string
	Writers []string
}

// Upgrade is an instance that the previous release made, and the present one took over.
type Upgrade struct {
	Episode
	// Passing is the state at rest before any new pod started. It may be nil.
	Passing *State
	// Differences are from a fresh install of the present release. They have no Mark.
	Differences []Difference
	Refusals    []Refusal
	Waited      time.Duration
}

// Rolled lists the children whose pods were replaced, or whose template was
// changed so that they will be.
func (e Episode) Rolled() []*Object {
	var rolled []*Object
	for _, before := range e.Before.Children {
		after := e.After.Child(before.Ref)
		if after == nil || !before.IsWorkload() {
			continue
		}
		if before.GetUID() != after.GetUID() || !reflect.DeepEqual(before.Value("spec", "template"), after.Value("spec", "template")) || e.lostPodOf(before) {
			rolled = append(rolled, after)
		}
	}
	return rolled
}

// lostPodOf also sees a template that has changed and changed back.
func (e Episode) lostPodOf(workload *Object) bool {
	return slices.ContainsFunc(e.Before.Others, func(pod *Object) bool {
		owner := metav1.GetControllerOfNoCopy(pod)
		isOwn := owner != nil && (owner.UID == workload.GetUID() || owner.Name == workload.GetName()+"-"+pod.GetLabels()["pod-template-hash"])
		return isOwn && pod.IsReadyPod() && workload.Int("spec", "replicas") == e.After.Child(workload.Ref).Int("spec", "replicas") &&
			!slices.ContainsFunc(e.After.Others, func(o *Object) bool { return o.GetUID() == pod.GetUID() })
	})
}

// IsWorkload reports whether the object is a workload whose pods are meant to stay.
func (o *Object) IsWorkload() bool { return o.Ref.IsWorkload() }

// IsWorkload is the same for a reference.
func (r Ref) IsWorkload() bool {
	return slices.Contains([]string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps"}, r.GroupKind())
}
