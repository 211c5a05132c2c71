package scenario

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// alwaysWatched is needed whoever made it. Any other resource is watched from the
// moment that the controller creates one.
var alwaysWatched = []schema.GroupVersionResource{
	{Version: "v1", Resource: "pods"},
	{Version: "v1", Resource: "secrets"},
	{Version: "v1", Resource: "services"},
	{Group: "apps", Version: "v1", Resource: "deployments"},
	{Group: "apps", Version: "v1", Resource: "statefulsets"},
	{Group: "apps", Version: "v1", Resource: "daemonsets"},
	{Group: "batch", Version: "v1", Resource: "jobs"},
}

// watcher knows the instances' objects, and what the controller
// has asked for. States come from watches and not from the controller's writes,
// because a write that wipes something can look like one that does nothing.
type watcher struct {
	cluster  *cluster
	requests *evidence.RequestLog
	secrets  *evidence.Secrets
	// lifetime ends the watches.
	lifetime <-chan struct{}

	// These are for the runner's goroutine alone.
	// watched has the version in which each resource is.
	watched map[schema.GroupResource]string
	read    int
	asked   map[question]bool
	// questions counts the requests that were new when they came.
	questions int
	// views are the watches of the controllers' present processes.
	views []view

	mu     sync.Mutex
	spaces map[string]*space
	motion motion
	// shownAs replaces an instance's id in all objects.
	shownAs string
	// made says which controller created what; a generated name counts as "".
	made map[objectKey]string
	// claimed and placed have the instance of each object that exists, and unclaimed the objects of none.
	claimed   map[types.UID]string
	placed    map[objectKey]string
	unclaimed map[objectKey]evidence.Ref
	turns     []turn

	// These are for a cluster with no audit stream. operators are the field managers that make children.
	owner     evidence.Ref
	births    []birth
	operators []string
	furniture map[objectKey]bool
	unseen    []string
	lost      atomic.Pointer[error]
}

// space is what one instance has.
type space struct {
	shownAs string
	// namespace is the owner's.
	namespace string
	frozen    bool
	// order has the objects as they first appeared.
	order    []objectKey
	objects  map[objectKey]*evidence.Object
	dealings map[objectKey]*dealings
	// churn counts changes by leaf, and changes by field.
	churn   map[churnKey]int
	changes map[fieldKey]int

	writes    []evidence.Write
	revisions []evidence.Revision
	repeats   map[repeat]int
}

type objectKey struct {
	resource        schema.GroupResource
	namespace, name string
}

// question is what makes two requests the same one asked again.
type question struct {
	objectKey
	verb, subresource string
}

func startWatcher(ctx context.Context, c *cluster, requests *evidence.RequestLog, secrets *evidence.Secrets) (*watcher, error) {
	w := &watcher{
		cluster: c, requests: requests, secrets: secrets, lifetime: ctx.Done(),
		watched: map[schema.GroupResource]string{}, asked: map[question]bool{}, spaces: map[string]*space{},
		furniture: map[objectKey]bool{}, made: map[objectKey]string{}, claimed: map[types.UID]string{}, placed: map[objectKey]string{}, unclaimed: map[objectKey]evidence.Ref{},
	}
	if c.isShared {
		return w, w.watchEverything(ctx)
	}
	return w, w.watch(ctx, alwaysWatched...)
}

func (w *watcher) watch(ctx context.Context, resources ...schema.GroupVersionResource) error {
	var synced []cache.DoneChecker
	for _, resource := range resources {
		group := resource.GroupResource()
		w.watched[group] = resource.Version
		informer := dynamicinformer.NewFilteredDynamicInformer(w.cluster.dynamic, resource, metav1.NamespaceAll, 0, nil, nil).Informer()
		if err := informer.SetTransform(dropManagedFields); err != nil {
			return err
		}
		handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { w.observe(group, object, true) },
			UpdateFunc: func(_, object any) { w.observe(group, object, true) },
			DeleteFunc: func(object any) { w.observe(group, object, false) },
		})
		if err != nil {
			return err
		}
		go informer.Run(w.lifetime)
		synced = append(synced, handler.HasSyncedChecker())
	}
	if !cache.WaitFor(ctx, "", synced...) {
		return fmt.Errorf("watching %s: %w", resources[0].Resource, context.Cause(ctx))
	}
	return nil
}

func dropManagedFields(object any) (any, error) {
	if u, ok := object.(*unstructured.Unstructured); ok {
		unstructured.RemoveNestedField(u.Object, "metadata", "managedFields")
	}
	return object, nil
}

func (w *watcher) observe(resource schema.GroupResource, event any, exists bool) {
	if tombstone, ok := event.(cache.DeletedFinalStateUnknown); ok {
		event = tombstone.Obj
	}
	u, ok := event.(*unstructured.Unstructured)
	if !ok {
		return
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.secrets.AddObject(u.Object, func(value string) string { return w.cluster.unscratch(value, w.shownAs) })
	key := objectKey{resource, u.GetNamespace(), u.GetName()}
	id := w.claim(key, u)
	delete(w.unclaimed, key)
	switch w.claimed[u.GetUID()] = id; {
	case !exists:
		delete(w.claimed, u.GetUID())
		delete(w.placed, key)
	case id == "":
		w.unclaimed[key] = evidence.NewObject(u.Object).Ref
	default:
		w.placed[key] = id
	}
	s := w.spaces[id]
	if s == nil || s.frozen {
		return
	}
	before := s.objects[key]
	var now *evidence.Object
	if exists {
		now = evidence.NewObject(replaceText(u.Object, id, s.shownAs).(map[string]any)).Replacing(id, s.shownAs)
		if s.objects[key] = now; before == nil {
			s.order = append(s.order, key)
		}
	} else {
		delete(s.objects, key)
		s.order = slices.DeleteFunc(s.order, func(other objectKey) bool { return other == key })
	}
	if before != nil && now != nil && before.Int("spec", "replicas") > 0 && now.Value("spec", "replicas") == int64(0) {
		s.dealingsWith(key).emptied = true
	}
	if before != nil && now != nil {
		s.noteRevision(key, before, now)
	}
	w.motion.note(s, key, before, now, w.made[key] != "")
}

// catchUp reads the controller's new requests, and watches what it has created.
func (w *watcher) catchUp(ctx context.Context) error {
	if lost := w.lost.Load(); lost != nil {
		return *lost
	}
	for _, request := range w.requests.Since(w.read) {
		w.read++
		if request.Housekeeping() {
			continue
		}
		key := keyOf(request)
		if q := (question{key, request.Verb, request.Subresource}); !w.asked[q] {
			w.asked[q] = true
			w.questions++
		}
		isMade := request.Created() && key.resource.Resource != "bindings" // those are never stored
		if w.noteHandling(request, key, isMade); isMade && w.watched[key.resource] == "" {
			if err := w.watch(ctx, request.Resource); err != nil {
				return err
			}
		}
	}
	return nil
}

// newRound makes every request count as new once more.
func (w *watcher) newRound() { clear(w.asked) }

// newSubject forgets what was learned about the last one.
func (w *watcher) newSubject(owner evidence.Ref, shownAs string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.motion, w.owner, w.shownAs, w.turns, w.births = motion{}, owner, shownAs, nil, nil
}

// open starts a space. One that is alone gets all that is made from now on.
func (w *watcher) open(id, namespace string, alone bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spaces[id] = &space{
		shownAs: w.shownAs, namespace: namespace, objects: map[objectKey]*evidence.Object{}, dealings: map[objectKey]*dealings{},
		churn: map[churnKey]int{}, changes: map[fieldKey]int{}, repeats: map[repeat]int{},
	}
	if alone {
		w.turns = append(w.turns, turn{id: id, began: time.Now()})
	}
}

func (w *watcher) close(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.spaces, id)
	if n := len(w.turns); n > 0 && w.turns[n-1].id == id {
		w.turns[n-1].ended = true
	}
	w.views = slices.DeleteFunc(w.views, func(v view) bool { return strings.Contains(v.Namespace+v.Labels+v.Fields, id) })
}

// contents parts an instance's objects into the controller's and the rest, newest first.
func (w *watcher) contents(id string) (children, others []*evidence.Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.spaces[id]
	if s == nil {
		return nil, nil
	}
	for _, key := range slices.Backward(s.order) {
		object := s.objects[key]
		generated := object.GetGenerateName() != "" && w.made[objectKey{key.resource, key.namespace, ""}] != "" && !madeByKubernetes(object)
		if (w.made[key] != "" || generated) && object.GetDeletionTimestamp() == nil {
			children = append(children, object)
		} else {
			others = append(others, object)
		}
	}
	return children, others
}

func madeByKubernetes(o *evidence.Object) bool {
	owner := metav1.GetControllerOfNoCopy(o)
	return owner != nil && (owner.APIVersion == "v1" || owner.APIVersion == "apps/v1" || owner.APIVersion == "batch/v1")
}
