package scenario

import (
	"context"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
	{Group: "discovery.k8s.io", Version: "v1", Resource: "endpointslices"},
}

// watcher knows what is in the instances' namespaces, and what the controller
// has asked for. States come from watches and not from the controller's writes,
// because a write that wipes something can look like one that does nothing.
type watcher struct {
	cluster  *cluster
	requests *evidence.RequestLog
	secrets  *evidence.Secrets
	// lifetime ends the watches.
	lifetime <-chan struct{}

	// These are for the runner's goroutine alone.
	watched map[schema.GroupResource]bool
	read    int
	asked   map[question]bool
	// questions counts the requests that were new when they came.
	questions int
	// views are the watches of the controllers' present processes.
	views []view

	mu     sync.Mutex
	spaces map[string]*space
	motion motion
	// shownAs replaces the name of a scratch namespace in all objects.
	shownAs string
}

// space is one instance's namespace.
type space struct {
	shownAs string
	// order has the objects as they first appeared.
	order   []objectKey
	objects map[objectKey]*evidence.Object
	// made says which controller created what; a generated name counts as "".
	made     map[objectKey]string
	dealings map[objectKey]*dealings
	// churn counts changes by leaf, and changes by field.
	churn   map[churnKey]int
	changes map[fieldKey]int
}

type objectKey struct {
	resource schema.GroupResource
	name     string
}

// question is what makes two requests the same one asked again.
type question struct {
	objectKey
	namespace, verb, subresource string
}

func startWatcher(ctx context.Context, c *cluster, requests *evidence.RequestLog, secrets *evidence.Secrets) (*watcher, error) {
	w := &watcher{
		cluster: c, requests: requests, secrets: secrets, lifetime: ctx.Done(),
		watched: map[schema.GroupResource]bool{}, asked: map[question]bool{}, spaces: map[string]*space{},
	}
	return w, w.watch(ctx, alwaysWatched...)
}

func (w *watcher) watch(ctx context.Context, resources ...schema.GroupVersionResource) error {
	var synced []cache.DoneChecker
	for _, resource := range resources {
		group := resource.GroupResource()
		w.watched[group] = true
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
	s := w.spaces[u.GetNamespace()]
	if s == nil {
		return
	}
	key := objectKey{resource, u.GetName()}
	before := s.objects[key]
	var now *evidence.Object
	if exists {
		now = evidence.NewObject(replaceText(u.Object, u.GetNamespace(), s.shownAs).(map[string]any))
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
	w.motion.note(s, key, before, now)
}

// catchUp reads the controller's new requests, and watches what it has created.
func (w *watcher) catchUp(ctx context.Context) error {
	for _, request := range w.requests.Since(w.read) {
		w.read++
		if request.Housekeeping() {
			continue
		}
		key := objectKey{request.Resource.GroupResource(), request.Name}
		if q := (question{key, request.Namespace, request.Verb, request.Subresource}); !w.asked[q] {
			w.asked[q] = true
			w.questions++
		}
		isOurs := request.Created() && w.noteMade(request, key)
		if w.noteHandling(request, key); isOurs && !w.watched[key.resource] {
			if err := w.watch(ctx, request.Resource); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *watcher) noteMade(request evidence.Request, key objectKey) (ours bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.spaces[request.Namespace]
	if s != nil {
		s.made[key] = request.User
	}
	return s != nil
}

// newRound makes every request count as new once more.
func (w *watcher) newRound() { clear(w.asked) }

// newSubject forgets what was learned about the last one.
func (w *watcher) newSubject(namespace string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.motion, w.shownAs = motion{}, namespace
}

func (w *watcher) open(namespace string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spaces[namespace] = &space{
		shownAs: w.shownAs, objects: map[objectKey]*evidence.Object{}, made: map[objectKey]string{}, dealings: map[objectKey]*dealings{},
		churn: map[churnKey]int{}, changes: map[fieldKey]int{},
	}
}

func (w *watcher) close(namespace string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.spaces, namespace)
}

// contents parts a namespace's objects into the controller's and the rest, newest first.
func (w *watcher) contents(namespace string) (children, others []*evidence.Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.spaces[namespace]
	if s == nil {
		return nil, nil
	}
	for _, key := range slices.Backward(s.order) {
		object := s.objects[key]
		generated := object.GetGenerateName() != "" && s.made[objectKey{resource: key.resource}] != "" && !madeByKubernetes(object)
		if (s.made[key] != "" || generated) && object.GetDeletionTimestamp() == nil {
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
