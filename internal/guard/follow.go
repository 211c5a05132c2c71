package guard

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// follow keeps the store up to date until the context ends. It uses reflectors, because an informer would hold every
// full object in memory, at least while it lists.
func (s *store) follow(ctx context.Context, config *rest.Config, log logr.Logger) error {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	typed, err := kubernetes.NewForConfig(config) // there are many pods, and a typed client receives them as protobuf
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	for _, resource := range resources {
		objects := client.Resource(resource)
		list := func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return objects.List(ctx, o) }
		watching := objects.Watch
		if resource == podsResource {
			pods := typed.CoreV1().Pods(metav1.NamespaceAll)
			list = func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return pods.List(ctx, o) }
			watching = pods.Watch
		}
		source := (&digester{log: log}).listWatch(list, watching)
		reflector := cache.NewReflectorWithOptions(source, nil, resourceStore{s, resource}, cache.ReflectorOptions{Name: resource.Resource})
		running.Go(func() { reflector.RunWithContext(ctx) })
	}
	running.Wait()
	return nil
}

// digester makes digests of one resource's objects.
type digester struct {
	log logr.Logger

	mu     sync.Mutex
	reader *selector.Reader
	read   int
}

func (d *digester) listWatch(list pager.ListPageFunc, watching cache.WatchFuncWithContext) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			all := &internalversion.List{}
			for options := (metav1.ListOptions{Limit: 500}); ; {
				page, err := list(ctx, options)
				if err == nil {
					err = meta.EachListItem(page, func(item runtime.Object) error {
						all.Items = append(all.Items, d.digest(item))
						return nil
					})
				}
				if err != nil {
					return nil, err
				}
				position := page.(metav1.ListInterface)
				all.ResourceVersion = position.GetResourceVersion()
				options.Continue = position.GetContinue()
				if options.Continue == "" {
					return all, nil
				}
			}
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := watching(ctx, options)
			if err != nil {
				return nil, err
			}
			return d.relay(events), nil
		},
	}
}

// relay works like watch.Filter, which is not used because it leaks a goroutine if it is stopped while delivering an
// event.
func (d *digester) relay(events watch.Interface) watch.Interface {
	digests := make(chan watch.Event)
	relayed := watch.NewProxyWatcher(digests)
	go func() {
		defer close(digests)
		defer events.Stop()
		for {
			select {
			case <-relayed.StopChan():
				return
			case event, open := <-events.ResultChan():
				if !open {
					return
				} else if event.Type != watch.Error && event.Type != watch.Bookmark {
					event.Object = d.digest(event.Object)
				}
				select {
				case <-relayed.StopChan():
					return
				case digests <- event:
				}
			}
		}
	}()
	return relayed
}

func (d *digester) digest(object runtime.Object) *digest {
	whole := object.(metav1.Object)
	digested := &digest{
		ObjectMeta: metav1.ObjectMeta{Namespace: whole.GetNamespace(), Name: whole.GetName(), ResourceVersion: whole.GetResourceVersion()},
	}
	if pod, isPod := object.(*corev1.Pod); isPod {
		if facts, counts := factsOf(pod); counts {
			digested.pod = &facts
		}
		return digested
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	// A reader interns every string that it sees and never frees any, so the reader is replaced regularly.
	const readsPerReader = 20000
	d.read++
	if d.read%readsPerReader == 1 {
		d.reader = &selector.Reader{}
	}
	entry, err := d.reader.Read(object.(*unstructured.Unstructured).Object, nil)
	if err != nil {
		d.log.Error(err, "an object's selectors could not be read, so they are not checked", "namespace", whole.GetNamespace())
	}
	digested.entry = entry
	if entry != nil {
		entry.Unit = clusterUnit
		if err != nil {
			entry.Uses = nil
		}
	}
	return digested
}
