package selector

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// InstanceRelation says whether two objects belong to the same instance of an application.
type InstanceRelation int

// The values of InstanceRelation.
const (
	UnknownInstance InstanceRelation = iota
	SameInstance
	OtherInstance
)

var (
	instanceKeys = []string{"app.kubernetes.io/instance", "release"}
	// tracks are values of "release" that name two versions of one instance.
	tracks = []string{"stable", "canary", "beta", "preview"}
)

// InstanceIDs are the values that identify an object's instance, with the most reliable first. Each may be "".
type InstanceIDs [6]string

const ownerMark = 1

// InstanceIDsOf returns the values that identify an object's instance.
func InstanceIDsOf(e *Entry) InstanceIDs {
	own := e.ownLabels()
	marks := InstanceIDs{e.Release, "", e.Labels[instanceKeys[0]], e.Labels[instanceKeys[1]], own[instanceKeys[0]], own[instanceKeys[1]]}
	if top := e.topOwner(); top.Name != "" && mayMakePods(top.Kind) {
		marks[ownerMark] = top.Name
	}
	return marks
}

// CompareInstances says whether two objects belong to the same instance. It uses the first of these that both objects have: a
// Helm release, an owner, an instance label, or an instance label on their pods.
func CompareInstances(a, b *Entry) InstanceRelation {
	x, y := InstanceIDsOf(a), InstanceIDsOf(b)
	for i := range x {
		pair := [2]string{x[i], y[i]}
		if i == ownerMark && a.topOwner().Kind != b.topOwner().Kind {
			continue
		}
		switch {
		case pair[0] == "" || pair[1] == "" || slices.Contains(tracks, pair[0]) && slices.Contains(tracks, pair[1]):
		case pair[0] == pair[1]:
			return SameInstance
		default:
			return OtherInstance
		}
	}
	return UnknownInstance
}

// Instance names the instance that the entry belongs to, or is "".
func (e *Entry) Instance() string {
	own := e.ownLabels()
	for _, name := range []string{
		e.Release, e.Labels[instanceKeys[0]], e.Labels[instanceKeys[1]], own[instanceKeys[0]], own[instanceKeys[1]],
	} {
		if name != "" {
			return name
		}
	}
	return ""
}

// AreOtherApplications reports whether both objects have an application name label, and the names differ.
func AreOtherApplications(a, b *Entry) bool {
	name := func(e *Entry) string {
		return cmp.Or(e.ownLabels()["app.kubernetes.io/name"], e.ownLabels()["app"], e.Labels["app.kubernetes.io/name"])
	}
	return name(a) != "" && name(b) != "" && name(a) != name(b)
}

// IsInstanceKey reports whether a label tells instances apart.
func IsInstanceKey(key string) bool { return key == instanceKeys[0] || key == instanceKeys[1] }

func (e *Entry) ownLabels() labels.Set {
	if e.makesPods() {
		return e.Offers[0].Labels
	}
	return e.Labels
}

func (e *Entry) topOwner() Key {
	top := e.controller
	for owner := e.Owner; owner != nil && owner.controller.Name != ""; owner = owner.Owner {
		top = owner.controller
	}
	return top
}

// AreTogether reports whether two objects are known to be installed together. Two definitions of the same object never are.
func AreTogether(a, b *Entry) bool {
	return a.Key() != b.Key() && (a.Unit == b.Unit || a.Unit.Cluster || b.Unit.Cluster || !a.Unit.Alone && !b.Unit.Alone)
}

// SharePods reports whether two entries are the same workload, or a Rollout and the Deployment that it takes over.
func SharePods(a, b *Entry) bool {
	return a.Workload() == b.Workload() || a.workloadRef == b.Ref.Name || b.workloadRef == a.Ref.Name
}
