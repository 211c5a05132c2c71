package scenario

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Which instance an object or a request belongs to. Owner references are only one
// sign: many children have none, and one in another namespace cannot.

// turn is the time from which an instance has had the sandbox to itself.
type turn struct {
	id    string
	began time.Time
	ended bool
}

// claim returns the id of an object's instance, or "". The first answer holds for good.
func (w *watcher) claim(key objectKey, u *unstructured.Unstructured) string {
	if id, known := w.claimed[u.GetUID()]; known && (id != "" || len(w.turns) > 0) {
		return id
	}
	signs := []string{u.GetNamespace(), u.GetName()}
	for _, owner := range u.GetOwnerReferences() {
		signs = append(signs, owner.Name, string(owner.UID))
	}
	for _, entries := range []map[string]string{u.GetLabels(), u.GetAnnotations()} {
		signs = append(signs, slices.Sorted(maps.Values(entries))...)
	}
	for _, sign := range signs {
		if id := w.cluster.scratch.FindString(sign); id != "" {
			return id
		} else if id := w.claimed[types.UID(sign)]; id != "" {
			return id
		}
	}
	if len(w.turns) == 0 {
		return ""
	}
	// What Kubernetes puts back while a turn is cleared away, such as a default account, is not the instance's.
	t := w.turns[len(w.turns)-1]
	if t.ended || u.GetCreationTimestamp().Time.Before(t.began.Truncate(time.Second)) || w.spaces[t.id].frozen && w.made[key] == "" {
		return ""
	}
	return t.id
}

// adopt makes an owner's UID a sign of its instance.
func (w *watcher) adopt(id string, owner types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.claimed[owner] = id
}

func keyOf(request evidence.Request) objectKey {
	key := objectKey{request.Resource.GroupResource(), request.Namespace, request.Name}
	if key.resource.String() == "namespaces" { // the audit stream has a namespace inside itself
		key.namespace = ""
	}
	return key
}

// idOf returns the id of the instance that a request is about, or "".
func (w *watcher) idOf(request evidence.Request) string {
	if id := w.cluster.scratch.FindString(request.Namespace + "/" + request.Name); id != "" {
		return id
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range slices.Backward(w.turns) {
		if !request.Time.Before(t.began) {
			return t.id
		}
	}
	return w.placed[keyOf(request)]
}

// stray returns an object that exists and is no instance's.
func (w *watcher) stray(key objectKey) (evidence.Ref, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	ref, found := w.unclaimed[key]
	return ref, found
}

// freeze keeps an instance's state as it is, whatever then becomes of its objects.
func (w *watcher) freeze(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spaces[id].frozen = true
}

// leftBy lists what still exists of a frozen instance. With nothing left, its turn has ended.
func (w *watcher) leftBy(id string) []objectKey {
	w.mu.Lock()
	defer w.mu.Unlock()
	var left []objectKey
	for key, of := range w.placed {
		if of == id {
			left = append(left, key)
		}
	}
	w.turns[len(w.turns)-1].ended = len(left) == 0
	return left
}
