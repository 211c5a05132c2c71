package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// On someone's cluster there is no audit stream to say what the controller makes. So every kind is
// watched from the start of the run, and a child is told by the field manager that first wrote it.

const (
	// Each lane is two instances with real pods.
	lanesOnCluster = 4
	// leaseLimit is how long a new process may have to wait for the old one's lease.
	leaseLimit = 90 * time.Second
	// rolloutLimit is how long real pods may take with nothing changing.
	rolloutLimit = 3 * time.Minute
)

var (
	// unwatched change all the time, and are no one's children.
	unwatched        = []string{"events", "events.events.k8s.io", "leases.coordination.k8s.io", "endpoints"}
	inEveryNamespace = []string{"default", "kube-root-ca.crt"}
	// followers are named after what Kubernetes makes them for.
	followers = []string{"Pod", "EndpointSlice.discovery.k8s.io", "ControllerRevision.apps", "ReplicaSet.apps", "PersistentVolumeClaim"}
)

// birth is an object's first sight.
type birth struct {
	key     objectKey
	manager string
	time    time.Time
}

// watchEverything needs no list, since the namespaces that it is for do not exist yet.
func (w *watcher) watchEverything(ctx context.Context) error {
	lists, err := w.cluster.client.Discovery().ServerPreferredNamespacedResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return fmt.Errorf("asking the cluster for its kinds: %w", err)
	}
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists))
	if err != nil {
		return err
	}
	for resource := range resources {
		if slices.Contains(unwatched, resource.GroupResource().String()) {
			continue
		}
		err := w.watchFromNow(ctx, resource)
		if w.watched[resource.GroupResource()] = resource.Version; err != nil && slices.Contains(alwaysWatched, resource) {
			return fmt.Errorf("watching %s in all namespaces: %w", resource.Resource, err)
		} else if err != nil {
			w.unseen = append(w.unseen, resource.GroupResource().String())
		}
	}
	slices.Sort(w.unseen)
	return nil
}

func (w *watcher) watchFromNow(ctx context.Context, resource schema.GroupVersionResource) error {
	objects := w.cluster.dynamic.Resource(resource)
	now, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	events, err := watchtools.NewRetryWatcherWithContext(ctx, now.GetResourceVersion(), &cache.ListWatch{WatchFuncWithContext: objects.Watch})
	if err != nil {
		return err
	}
	go func() {
		for event := range events.ResultChan() {
			if u, isObject := event.Object.(*unstructured.Unstructured); isObject && event.Type != watch.Error && strings.HasPrefix(u.GetNamespace(), w.cluster.prefix) {
				if event.Type == watch.Added {
					w.noteBirth(resource.GroupResource(), u)
				}
				u.SetManagedFields(nil)
				w.observe(resource.GroupResource(), u, event.Type != watch.Deleted)
			}
		}
		if ctx.Err() == nil {
			w.lost.Store(new(fmt.Errorf("the cluster has ended the watch on %s, so changes may have gone unseen", resource.GroupResource())))
		}
	}()
	return nil
}

// noteBirth takes for the controller whoever makes an object that the owner owns, or that is named after it.
func (w *watcher) noteBirth(resource schema.GroupResource, u *unstructured.Unstructured) {
	object, managers := evidence.NewObject(u.Object), u.GetManagedFields()
	if len(managers) == 0 || managers[0].Manager == userAgent || madeByKubernetes(object) && slices.Contains(followers, object.Ref.GroupKind()) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	born := birth{objectKey{resource, u.GetNamespace(), u.GetName()}, managers[0].Manager, time.Now()}
	isOwned := slices.ContainsFunc(u.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return owner.Kind == w.owner.Kind && owner.Name == w.owner.Name
	})
	isNamed := len(u.GetOwnerReferences()) == 0 && strings.Contains("-"+u.GetName()+"-", "-"+w.owner.Name+"-") &&
		!slices.Contains(followers, object.Ref.GroupKind()) && !slices.Contains(inEveryNamespace, u.GetName())
	if w.births = append(w.births, born); (isOwned || isNamed) && !slices.Contains(w.operators, born.manager) {
		w.operators = append(w.operators, born.manager)
	}
	// The run's first namespace has no instance, so what turns up there is put into every one.
	if strings.HasSuffix(born.key.namespace, "-0000") {
		w.furniture[objectKey{resource: resource, name: born.key.name}] = true
	}
	for _, b := range w.births {
		if w.furniture[objectKey{resource: b.key.resource, name: b.key.name}] {
			delete(w.made, b.key)
		} else if slices.Contains(w.operators, b.manager) {
			w.made[b.key] = b.manager
		}
	}
}

// birthPauses is pauses with no requests to go by.
func (r *runner) birthPauses() []time.Duration {
	r.watcher.mu.Lock()
	defer r.watcher.mu.Unlock()
	pauses, last := []time.Duration{}, r.baseline.began
	for _, b := range r.watcher.births {
		if r.baseline.has(b.key.namespace) && r.watcher.made[b.key] != "" {
			pauses, last = append(pauses, b.time.Sub(last)), b.time
		}
	}
	return append(pauses, 0)
}

// restartOnCluster returns once the API server can call the new pod's webhooks, if it has any.
func (r *runner) restartOnCluster(ctx context.Context) error {
	if !r.CanRestart || r.baseline.learning() {
		return nil
	}
	r.watcher.newProcess()
	if err := r.Controller.Restart(ctx); err != nil {
		return err
	}
	r.restarted = true
	return wait.PollUntilContextTimeout(ctx, time.Second, rolloutLimit, true, func(ctx context.Context) (bool, error) {
		return !isUnanswered(r.dryRun(ctx, r.subject.Unstructured)), nil
	})
}

// checkConfined refuses what could not be kept within namespaces of daytwo's own.
func (s sample) checkConfined() error {
	if s.namespaced {
		return nil
	}
	return errors.New("it is cluster-wide, and on a cluster daytwo works only in namespaces of its own; use the sandbox, or create it yourself and leave it out")
}

// rolloutWait is how long Kubernetes gets to finish its work.
func (r *runner) rolloutWait() time.Duration {
	if !r.OnCluster || r.podsFail {
		return r.shortWait()
	}
	instances := r.live
	if r.baseline.learning() {
		instances = r.baseline.twins
	}
	if slices.ContainsFunc(instances, func(in *instance) bool {
		state := r.snapshot(in)
		return slices.ContainsFunc(state.All(), r.isUnfinished) && (r.baseline.learning() || !slices.ContainsFunc(state.All(), isHopeless))
	}) {
		return rolloutLimit
	}
	return r.shortWait()
}

// isUnfinished knows that real pods run for a while before they are ready, and that real finalizers take their time.
func (r *runner) isUnfinished(o *evidence.Object) bool {
	return isUnfinished(o) || r.OnCluster && (o.GetDeletionTimestamp() != nil || o.Ref.Kind == "Pod" && o.Text("status", "phase") == "Running" && !o.IsReadyPod())
}

// isHopeless is true of a pod that a probe's made-up node selector keeps pending, or that keeps failing.
func isHopeless(o *evidence.Object) bool {
	if statuses := fmt.Sprint(o.Value("status", "containerStatuses"), o.Value("status", "initContainerStatuses")); strings.Contains(statuses, "BackOff") {
		return true
	}
	placement := fmt.Sprint(o.Value("spec", "nodeSelector"), o.Value("spec", "affinity"))
	return o.Ref.Kind == "Pod" && o.Text("spec", "nodeName") == "" && len(evidence.FindTokens(placement)) > 0
}

func (r *runner) recordClusterLimits() {
	e := r.experiment
	e.OnCluster, e.NoRestarts = true, !r.CanRestart
	if r.watcher.unseen != nil {
		r.limit("these kinds could not be watched, so children among them were not seen: "+strings.Join(r.watcher.unseen, ", "), "")
	}
	r.limit("on a cluster, children outside the instance's namespace are not seen", "")
	if r.podsFail {
		e.InstallIncomplete, e.PodsFail = true, true
		r.limit(fmt.Sprintf("the pods of a plain install were not ready within %s, so what the controller does after that was not seen", rolloutLimit), "")
	}
	// Many a controller rightly takes no update while an instance is unwell.
	e.Trials = slices.DeleteFunc(e.Trials, func(t *evidence.Trial) bool {
		isUnwell := slices.ContainsFunc(slices.Concat(t.Before.All(), t.After.All()), r.isUnfinished) && len(t.Differences(t.After)) > 0
		if isUnwell {
			r.skip(t.Marks[0].Source, "an update did not land, but the instance's pods were not ready, which the controller may wait for", "")
		}
		return isUnwell
	})
}
