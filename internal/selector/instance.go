package selector

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// Kinship says whether two objects belong to the same instance of an application.
type Kinship int

// The kinships.
const (
	UnknownInstance Kinship = iota
	SameInstance
	OtherInstance
)

var (
	instanceKeys = []string{"app.kubernetes.io/instance", "release"}
	// tracks are values of "release" that name two versions of one instance.
	tracks = []string{"stable", "canary", "beta", "preview"}
)

// KinMarks are what Kin compares, the best evidence first. Each may be "".
type KinMarks [6]string

const ownerMark = 1

// MarksOf returns an object's marks.
func MarksOf(e *Entry) KinMarks {
	own := e.ownLabels()
	marks := KinMarks{e.Release, "", e.Labels[instanceKeys[0]], e.Labels[instanceKeys[1]], own[instanceKeys[0]], own[instanceKeys[1]]}
	if top := e.topOwner(); top.Name != "" && mayMakePods(top.Kind) {
		marks[ownerMark] = top.Name
	}
	return marks
}

// Kin compares two objects by the best evidence that both have: their Helm
// release, their owner, their labels, or those of their pods.
func Kin(a, b *Entry) Kinship {
	x, y := MarksOf(a), MarksOf(b)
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
	for _, name := range []string{e.Release, e.Labels[instanceKeys[0]], e.Labels[instanceKeys[1]], e.ownLabels()[instanceKeys[0]], e.ownLabels()[instanceKeys[1]]} {
		if name != "" {
			return name
		}
	}
	return ""
}

// AreOtherApplications reports whether two objects name applications, and not the same one.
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

// AreTogether reports whether two objects are known to be installed side by side.
// Two definitions of one object are alternatives.
func AreTogether(a, b *Entry) bool {
	return a.Key() != b.Key() && (a.Unit == b.Unit || a.Unit.Cluster || b.Unit.Cluster || !a.Unit.Alone && !b.Unit.Alone)
}

// SharePods reports whether one of two workloads hands its pods over to the other.
func SharePods(a, b *Entry) bool {
	return a.Workload() == b.Workload() || a.borrows == b.Ref.Name || b.borrows == a.Ref.Name
}
