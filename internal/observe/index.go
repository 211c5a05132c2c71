package observe

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// index attributes objects and requests to instances. Owner references are only one
// sign: many children have none, and a child in another namespace cannot have an owner.
type index struct {
	ids *IDs
	// byUID and byKey have the instance of each object that exists, and unattributed has the objects of no instance.
	byUID        map[types.UID]string
	byKey        map[Key]string
	unattributed map[Key]evidence.Ref
	// creators has the user of the controller that created an object. A generated name counts as "".
	creators map[Key]string
	turns    []turn
}

// turn is the time during which one instance has the sandbox to itself.
type turn struct {
	id    string
	began time.Time
	ended bool
}

func newIndex(ids *IDs) index {
	return index{
		ids: ids, byUID: map[types.UID]string{}, byKey: map[Key]string{}, unattributed: map[Key]evidence.Ref{}, creators: map[Key]string{},
	}
}

// update takes in a watch event, and returns the id of the object's instance, or "".
func (x *index) update(key Key, u *unstructured.Unstructured, exists bool, instances map[string]*instance) string {
	id := x.attribute(key, u, instances)
	delete(x.unattributed, key)
	x.byUID[u.GetUID()] = id
	switch {
	case !exists:
		delete(x.byUID, u.GetUID())
		delete(x.byKey, key)
	case id == "":
		x.unattributed[key] = evidence.NewObject(u.Object).Ref
	default:
		x.byKey[key] = id
	}
	return id
}

// attribute returns the id of an object's instance, or "". Once an object has an instance, the answer never changes.
func (x *index) attribute(key Key, u *unstructured.Unstructured, instances map[string]*instance) string {
	if id, known := x.byUID[u.GetUID()]; known && (id != "" || len(x.turns) > 0) {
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
		if id := cmp.Or(x.ids.Find(sign), x.byUID[types.UID(sign)]); id != "" {
			return id
		}
	}
	if len(x.turns) == 0 {
		return ""
	}
	t := x.turns[len(x.turns)-1]
	if t.ended || u.GetCreationTimestamp().Time.Before(t.began.Truncate(time.Second)) {
		return ""
	}
	// While an instance is being removed, Kubernetes creates objects such as the default ServiceAccount again.
	if instances[t.id].frozen && x.creators[key] == "" {
		return ""
	}
	return t.id
}

// instanceOf returns the id of the instance that a request is about, or "".
func (x *index) instanceOf(request evidence.Request) string {
	return cmp.Or(x.ids.Find(request.Namespace+"/"+request.Name), x.turnAt(request.Time), x.byKey[KeyOf(request)])
}

func (x *index) turnAt(moment time.Time) string {
	for _, t := range slices.Backward(x.turns) {
		if !moment.Before(t.began) {
			return t.id
		}
	}
	return ""
}

func (x *index) endTurn(id string) {
	if n := len(x.turns); n > 0 && x.turns[n-1].id == id {
		x.turns[n-1].ended = true
	}
}

// KeyOf names the object that a request is about.
func KeyOf(request evidence.Request) Key {
	key := Key{request.Resource.GroupResource(), request.Namespace, request.Name}
	if key.Resource.String() == "namespaces" { // the audit stream puts a namespace inside itself
		key.Namespace = ""
	}
	return key
}

// Location is an object with the version in which its resource is watched.
type Location struct {
	Resource        schema.GroupVersionResource
	Namespace, Name string
}

func (o *Observer) locate(key Key) Location {
	return Location{key.Resource.WithVersion(o.watches.versionOf(key.Resource)), key.Namespace, key.Name}
}

// Leftovers lists what still exists of a frozen instance that had the sandbox to itself. With nothing left, its turn ends.
func (o *Observer) Leftovers(id string) (left []Location) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for key, of := range o.index.byKey {
		if of == id {
			left = append(left, o.locate(key))
		}
	}
	if len(left) == 0 {
		o.index.endTurn(id)
	}
	return left
}

// Locate finds the real name of an object in a snapshot of an instance.
func (o *Observer) Locate(id string, object *evidence.Object) (Location, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for key, candidate := range o.instances[id].objects {
		if candidate.GetUID() == object.GetUID() {
			return o.locate(key), true
		}
	}
	return Location{}, false
}

// Exists reports whether the object that a request is about exists, and belongs to an instance.
func (o *Observer) Exists(request evidence.Request) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.index.byKey[KeyOf(request)] != ""
}

// IsAbout reports whether a request is about an object of an instance. An object with no name stands for its whole kind.
func (o *Observer) IsAbout(request evidence.Request, id string, object evidence.Ref) bool {
	kind := o.watches.kindOf(request.Resource)
	o.mu.Lock()
	defer o.mu.Unlock()
	return kind == object.Kind && (object.Name == "" || o.shown(request.Name) == object.Name) && o.index.instanceOf(request) == id
}
