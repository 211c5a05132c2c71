package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// relistLimit is how long the cluster may reject the lists that replace a lost watch.
const relistLimit = 2 * time.Minute

// addEverything watches every namespaced resource, in the namespaces with a prefix. It is for a cluster where no
// request shows what the controller creates. It needs no list, since those namespaces do not exist yet.
func (w *watches) addEverything(ctx context.Context, prefix string) error {
	lists, err := w.discovery.ServerPreferredNamespacedResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return fmt.Errorf("asking the cluster for its kinds: %w", err)
	}
	watchable := discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists)
	resources, err := discovery.GroupVersionResources(watchable)
	if err != nil {
		return err
	}
	for resource := range resources {
		if slices.Contains(neverWatched, resource.GroupResource().String()) {
			continue
		}
		w.versions.Store(resource.GroupResource(), resource.Version)
		s := &scratchWatch{watches: w, resource: resource, prefix: prefix, known: map[types.NamespacedName]*unstructured.Unstructured{}}
		switch events, err := s.open(ctx); {
		case err == nil:
			go s.follow(ctx, events)
		case resource == eventResource:
		case slices.Contains(alwaysWatched, resource):
			return fmt.Errorf("watching %s in all namespaces: %w", resource.Resource, err)
		default:
			w.failed = append(w.failed, resource.GroupResource().String())
		}
	}
	slices.Sort(w.failed)
	return nil
}

// scratchWatch follows one resource in daytwo's namespaces of someone's cluster.
type scratchWatch struct {
	*watches
	resource schema.GroupVersionResource
	prefix   string
	// known has the last version of each object that has been delivered.
	known map[types.NamespacedName]*unstructured.Unstructured
}

// open watches from the present moment.
func (s *scratchWatch) open(ctx context.Context) (watch.Interface, error) {
	objects := s.dynamic.Resource(s.resource)
	now, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	return watchtools.NewRetryWatcherWithContext(ctx, now.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			narrow(s.resource, &options)
			return objects.Watch(ctx, options)
		},
	})
}

func (s *scratchWatch) follow(ctx context.Context, events watch.Interface) {
	// RetryWatcher reports a rejected watch only by ending at once.
	const mostRejections, shortestWatch = 10, 5 * time.Second
	for rejections := 0; ; rejections++ {
		opened := time.Now()
		for event := range events.ResultChan() {
			u, isObject := event.Object.(*unstructured.Unstructured)
			if isObject && event.Type != watch.Error && strings.HasPrefix(u.GetNamespace(), s.prefix) {
				s.take(u, event.Type == watch.Deleted)
			}
		}
		if ctx.Err() != nil {
			return
		}
		if time.Since(opened) > shortestWatch {
			rejections = 0
		}
		err := errors.New("the cluster rejects it")
		if rejections < mostRejections {
			events, err = s.reopen(ctx)
		}
		if err != nil {
			if ctx.Err() == nil && s.resource != eventResource {
				s.lost.Store(new(fmt.Errorf("the cluster has ended the watch on %s, and daytwo cannot start another: %w",
					s.resource.GroupResource(), err)))
			}
			return
		}
	}
}

func (s *scratchWatch) take(u *unstructured.Unstructured, isDeleted bool) {
	key := types.NamespacedName{Namespace: u.GetNamespace(), Name: u.GetName()}
	old := s.known[key]
	if old != nil && old.GetUID() != u.GetUID() { // the object was replaced while nothing watched
		s.take(old.DeepCopy(), true)
		old = nil
	}
	s.known[key] = u
	switch resource := s.resource.GroupResource(); {
	case isDeleted:
		delete(s.known, key)
		s.deliver(resource, u, watch.Deleted)
	case old == nil:
		s.deliver(resource, u, watch.Added)
	case old.GetResourceVersion() != u.GetResourceVersion():
		s.deliver(resource, u, watch.Modified)
	}
}

// reopen replaces a watch that the cluster cannot resume, as after a restart of the API server.
func (s *scratchWatch) reopen(ctx context.Context) (events watch.Interface, err error) {
	if s.resource != eventResource { // no verdict depends on an Event, and their watch often expires
		s.relisting.Add(1)
		defer s.relisting.Add(-1)
		s.gaps.Add(1)
	}
	deadline := time.Now().Add(relistLimit)
	stopped := wait.PollUntilContextCancel(ctx, time.Second, false, func(context.Context) (bool, error) {
		if events, err = s.open(ctx); err == nil {
			if err = s.relist(ctx); err != nil {
				events.Stop()
			}
		}
		return err == nil || time.Now().After(deadline), nil
	})
	return events, errors.Join(err, stopped)
}

func (s *scratchWatch) relist(ctx context.Context) error {
	namespaces, err := s.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var options metav1.ListOptions
	narrow(s.resource, &options)
	exists := map[types.UID]bool{}
	for _, namespace := range namespaces.Items {
		if !strings.HasPrefix(namespace.GetName(), s.prefix) {
			continue
		}
		objects, err := s.dynamic.Resource(s.resource).Namespace(namespace.GetName()).List(ctx, options)
		if err != nil {
			return err
		}
		for i := range objects.Items {
			exists[objects.Items[i].GetUID()] = true
			s.take(&objects.Items[i], false)
		}
	}
	for _, u := range s.known {
		if !exists[u.GetUID()] {
			s.take(u.DeepCopy(), true)
		}
	}
	return nil
}

// Disruptions counts the outages of the API server, and the watches that have missed changes.
func (o *Observer) Disruptions() int {
	if o.env.Outages == nil {
		return 0
	}
	return o.env.Outages.Count() + int(o.watches.gaps.Load())
}

// awaitCluster keeps a wait from counting the time in which nothing can be seen, or in which the controller cannot act.
func (o *Observer) awaitCluster(ctx context.Context) error {
	for o.env.Outages != nil && (!o.env.Outages.AreOver() || o.watches.relisting.Load() > 0) && o.watches.err() == nil {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}
