package observe

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// endlessAfter is how many more children of one sort than it has deleted a controller must create, with no step in
// between, before the observer only counts them.
const endlessAfter = 100

// sortOf gives one name to the children whose names differ only in a generated last word.
func sortOf(child *evidence.Object) evidence.Ref {
	ref := child.Ref.Sort()
	if prefix := child.GetGenerateName(); prefix != "" {
		ref.Name = prefix + "*"
	}
	return ref
}

// countEndless takes in a watch event, and reports whether the object is of a sort that is created without end. Such
// objects are left out of the snapshots, where no two instances would have the same number of them.
func (in *instance) countEndless(key Key, now *evidence.Object, isAdded bool, known map[evidence.Ref]bool) bool {
	object := cmp.Or(now, in.objects[key])
	if object == nil || isFromKubernetes(object) {
		return object != nil && now != nil && len(in.endless) > 0 && in.objects[key] == nil && !in.hasOwnerOf(object)
	}
	sort := sortOf(object)
	if isAdded {
		in.growth[sort]++
	} else if now == nil {
		in.growth[sort]--
	}
	if in.endless[sort] == 0 && in.growth[sort] < endlessAfter && !known[sort] {
		return false
	}
	if in.endless[sort] == 0 {
		in.forget(sort)
	}
	if isAdded || in.endless[sort] == 0 {
		in.endless[sort]++
		if !in.isBaseline && !known[sort] { // only a case that never settles shows that there is no end
			in.activity.total++
		}
	}
	return true
}

// mostGrowth leaves out the sorts that grow in every instance.
func (in *instance) mostGrowth(known map[evidence.Ref]bool) (most int) {
	for sort, growth := range in.growth {
		if !known[sort] {
			most = max(most, growth)
		}
	}
	return most
}

// hasOwnerOf is false of the pods of a child that has been left out. A Deployment's pods count by their label.
func (in *instance) hasOwnerOf(object *evidence.Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	for sort := range in.endless {
		isOwner := sort.Kind == owner.Kind || sort.Kind == "Deployment" && owner.Kind == "ReplicaSet"
		if isOwner && strings.HasPrefix(owner.Name, strings.TrimSuffix(sort.Name, "*")) {
			return false
		}
	}
	return true
}

func (in *instance) forget(sort evidence.Ref) {
	in.order = slices.DeleteFunc(in.order, func(key Key) bool {
		isOfSort := sortOf(in.objects[key]) == sort
		if isOfSort {
			delete(in.objects, key)
		}
		return isOfSort
	})
}

// isEndless reports whether a request is about a child of a sort that is created without end. The instance may be nil.
func (o *Observer) isEndless(in *instance, child evidence.Ref) bool {
	child = child.Sort()
	return o.normal.endless[child] || in != nil && in.endless[child] > 0
}
