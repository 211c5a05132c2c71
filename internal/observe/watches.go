package observe

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/cache"
)

var eventResource = corev1.SchemeGroupVersion.WithResource("events")

// alwaysWatched are needed whoever creates them. Any other resource is watched from the
// moment that the controller creates an object of it.
var alwaysWatched = []schema.GroupVersionResource{
	{Version: "v1", Resource: "configmaps"},
	{Version: "v1", Resource: "persistentvolumeclaims"},
	{Version: "v1", Resource: "pods"},
	{Version: "v1", Resource: "secrets"},
	{Version: "v1", Resource: "services"},
	{Group: "apps", Version: "v1", Resource: "deployments"},
	{Group: "apps", Version: "v1", Resource: "statefulsets"},
	{Group: "apps", Version: "v1", Resource: "daemonsets"},
	{Group: "batch", Version: "v1", Resource: "jobs"},
	eventResource,
}

// neverWatched change all the time, and are nobody's children.
var neverWatched = []string{"events.events.k8s.io", "leases.coordination.k8s.io", "endpoints"}

// watches are the observer's connections to the API server.
type watches struct {
	discovery discovery.DiscoveryInterface
	dynamic   dynamic.Interface
	mapper    *restmapper.DeferredDiscoveryRESTMapper
	deliver   func(schema.GroupResource, *unstructured.Unstructured, watch.EventType)
	// lifetime ends the watches.
	lifetime <-chan struct{}
	// versions has the version in which each resource is watched.
	versions sync.Map
	failed   []string
	lost     atomic.Pointer[error]
	// gaps counts the watches that could not be resumed, and relisting counts the watches that are being replaced now.
	gaps, relisting atomic.Int32
}

func newWatches(
	ctx context.Context, config *rest.Config, deliver func(schema.GroupResource, *unstructured.Unstructured, watch.EventType),
) (w *watches, err error) {
	w = &watches{deliver: deliver, lifetime: ctx.Done()}
	if w.discovery, err = discovery.NewDiscoveryClientForConfig(config); err != nil {
		return nil, err
	}
	w.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(w.discovery))
	w.dynamic, err = dynamic.NewForConfig(config)
	return w, err
}

func (w *watches) versionOf(resource schema.GroupResource) string {
	version, _ := w.versions.Load(resource)
	text, _ := version.(string)
	return text
}

// kindOf names a resource's kind, even in a version that is not served.
func (w *watches) kindOf(resource schema.GroupVersionResource) string {
	if kind, err := w.mapper.KindFor(resource.GroupResource().WithVersion("")); err == nil {
		return kind.Kind
	}
	return resource.Resource
}

func (w *watches) err() error {
	if lost := w.lost.Load(); lost != nil {
		return *lost
	}
	return nil
}

// narrow limits a watch on events to warnings.
func narrow(resource schema.GroupVersionResource, options *metav1.ListOptions) {
	if resource == eventResource {
		options.FieldSelector = "type=" + corev1.EventTypeWarning
	}
}

// add returns once the resources' present objects have been delivered.
func (w *watches) add(ctx context.Context, resources ...schema.GroupVersionResource) error {
	var synced []cache.DoneChecker
	for _, resource := range resources {
		if _, isWatched := w.versions.LoadOrStore(resource.GroupResource(), resource.Version); isWatched {
			continue
		}
		tweak := func(options *metav1.ListOptions) { narrow(resource, options) }
		informer := dynamicinformer.NewFilteredDynamicInformer(w.dynamic, resource, metav1.NamespaceAll, 0, nil, tweak).Informer()
		if err := informer.SetTransform(dropManagedFields); err != nil {
			return err
		}
		handler, err := informer.AddEventHandler(w.handler(resource.GroupResource()))
		if err != nil {
			return err
		}
		go informer.Run(w.lifetime)
		synced = append(synced, handler.HasSyncedChecker())
	}
	if len(synced) > 0 && !cache.WaitFor(ctx, "", synced...) {
		return fmt.Errorf("watching %s: %w", resources[0].Resource, context.Cause(ctx))
	}
	return nil
}

func (w *watches) handler(resource schema.GroupResource) cache.ResourceEventHandler {
	deliver := func(object any, kind watch.EventType) {
		if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = tombstone.Obj
		}
		if u, ok := object.(*unstructured.Unstructured); ok {
			w.deliver(resource, u, kind)
		}
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { deliver(object, watch.Added) },
		UpdateFunc: func(_, object any) { deliver(object, watch.Modified) },
		DeleteFunc: func(object any) { deliver(object, watch.Deleted) },
	}
}

func dropManagedFields(object any) (any, error) {
	if u, ok := object.(*unstructured.Unstructured); ok {
		unstructured.RemoveNestedField(u.Object, "metadata", "managedFields")
	}
	return object, nil
}
