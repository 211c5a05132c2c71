package guard

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// follow keeps the store up to date until the context ends. It uses reflectors, because an informer would hold every
// full object in memory, at least while it lists.
func (s *store) follow(ctx context.Context, c clients, log logr.Logger) {
	var running sync.WaitGroup
	for kind := range cachedKinds {
		into := kindStore{s, kind}
		source := (&digester{kind: kind, log: log}).listWatch(c.listWatch(kind, metav1.NamespaceAll, query{}), into.setWatching)
		reflector := cache.NewReflectorWithOptions(source, nil, into, cache.ReflectorOptions{Name: kind})
		running.Go(func() { reflector.RunWithContext(ctx) })
	}
	running.Wait()
}

func listPages(ctx context.Context, source *cache.ListWatch, visit func(metav1.Object)) (resourceVersion string, err error) {
	for options := (metav1.ListOptions{Limit: 500}); ; {
		page, err := source.ListWithContext(ctx, options)
		if err == nil {
			err = meta.EachListItem(page, func(item runtime.Object) error {
				visit(item.(metav1.Object))
				return nil
			})
		}
		if err != nil {
			return "", err
		}
		position := page.(metav1.ListInterface)
		if options.Continue = position.GetContinue(); options.Continue == "" {
			return position.GetResourceVersion(), nil
		}
	}
}

// digester makes digests of one kind's objects.
type digester struct {
	kind string
	log  logr.Logger

	mu     sync.Mutex
	reader *selector.Reader
	read   int
}

func (d *digester) listWatch(source *cache.ListWatch, setWatching func(bool)) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (_ runtime.Object, err error) {
			all := &internalversion.List{}
			all.ResourceVersion, err = listPages(ctx, source, func(o metav1.Object) { all.Items = append(all.Items, d.digest(o)) })
			return all, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := source.WatchWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			setWatching(true)
			return d.relay(events, func() { setWatching(false) }), nil
		},
	}
}

// relay works like watch.Filter, which is not used because it leaks a goroutine if it is stopped while delivering an
// event.
func (d *digester) relay(events watch.Interface, stopped func()) watch.Interface {
	digests := make(chan watch.Event)
	relayed := &reportingWatch{Interface: watch.NewProxyWatcher(digests), stopped: sync.OnceFunc(stopped)}
	stop := relayed.Interface.(*watch.ProxyWatcher).StopChan()
	go func() {
		defer close(digests)
		defer events.Stop()
		for {
			select {
			case <-stop:
				return
			case event, open := <-events.ResultChan():
				if !open {
					return
				} else if event.Type != watch.Error && event.Type != watch.Bookmark {
					event.Object = d.digest(event.Object.(metav1.Object))
				}
				select {
				case <-stop:
					return
				case digests <- event:
				}
			}
		}
	}()
	return relayed
}

// reportingWatch says when the reflector has finished with it, which is always before the reflector opens the next watch.
type reportingWatch struct {
	watch.Interface
	stopped func()
}

func (w *reportingWatch) Stop() {
	w.Interface.Stop()
	w.stopped()
}

// digest adds what the audit needs to the object's digest.
func (d *digester) digest(object metav1.Object) *digest {
	digested := digestOf(object)
	if d.kind == podKind {
		return digested
	}
	object.SetManagedFields(nil)
	object.(runtime.Object).GetObjectKind().SetGroupVersionKind(cachedKinds[d.kind].WithKind(d.kind))
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // every built-in kind converts
	d.mu.Lock()
	defer d.mu.Unlock()
	// A reader interns every string that it sees and never frees any, so the reader is replaced regularly.
	const readsPerReader = 20000
	d.read++
	if d.read%readsPerReader == 1 {
		d.reader = &selector.Reader{}
	}
	entry, err := d.reader.Read(content, nil)
	if err != nil {
		d.log.Error(err, "an object's selectors could not be read, so they are not checked", "namespace", object.GetNamespace())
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
