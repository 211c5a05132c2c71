package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// placement is how the instances of a sample are kept apart.
type placement int

const (
	// byNamespace gives each a namespace of its own.
	byNamespace placement = iota
	// byName gives each a name of its own, for a cluster-scoped kind or a controller that watches one namespace.
	byName
	// byTurn gives each a sandbox to itself, as the sample is written.
	byTurn
)

// choosePlacement goes by where the controller, which has just started, watches the subject.
func (r *runner) choosePlacement(ctx context.Context, since int) error {
	if r.OnCluster {
		r.cluster.owners = r.subject.resource
		return nil
	}
	watched := func() (namespaces []string) {
		for _, request := range r.Requests.Since(since) {
			if r.readsSubject(request) {
				namespaces = append(namespaces, request.Namespace)
			}
		}
		return namespaces
	}
	if r.subject.namespaced && !slices.Contains(watched(), "") {
		// It may be about to watch more.
		if err := r.settle(ctx, func() time.Duration { return 0 }); err != nil {
			return err
		}
	}
	switch namespaces := watched(); {
	case !r.subject.namespaced:
		r.place(byName)
	case slices.Contains(namespaces, ""):
		r.place(byNamespace)
	default:
		if !slices.Contains(namespaces, r.subject.ref.Namespace) {
			r.subject.ref.Namespace = slices.Min(namespaces)
		}
		r.experiment.Owner = r.subject.ref
		r.Progress("the controller watches single namespaces, so the instances go into " + r.subject.ref.Namespace)
		r.place(byName)
	}
	if r.isAnnex || r.placement == byName && r.subject.hasWorkload() {
		r.place(byTurn)
	}
	return nil
}

func (r *runner) place(p placement) {
	r.placement = p
	r.watcher.newSubject(r.subject.ref, r.shownAs())
}

// shownAs is what reports have in the place of an instance's id.
func (r *runner) shownAs() string {
	if r.placement == byName {
		return r.subject.ref.Name
	}
	return r.subject.ref.Namespace
}

func (r *runner) unscratch(text string) string { return r.cluster.unscratch(text, r.shownAs()) }

// width is how many lanes may run side by side in one cluster.
func (r *runner) width() int {
	if r.placement == byTurn {
		return 1
	}
	if r.OnCluster {
		return lanesOnCluster
	}
	return lanesPerWave
}

// newInstance makes room for one, and starts to watch it.
func (r *runner) newInstance(ctx context.Context) (*instance, error) {
	if err := r.endTurn(ctx); err != nil {
		return nil, err
	}
	// A StatefulSet's claims outlive it, and the next turn must not find them.
	if claims := corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"); r.placement == byTurn && r.watcher.watched[claims.GroupResource()] == "" {
		if err := r.watcher.watch(ctx, claims); err != nil {
			return nil, err
		}
	}
	in := &instance{id: r.cluster.newID(), created: time.Now(), namespace: r.subject.ref.Namespace, name: r.subject.ref.Name}
	switch r.placement {
	case byNamespace:
		in.namespace = in.id
	case byName:
		in.name = in.id
	}
	if in.namespace != "" {
		if err := r.cluster.ensureNamespace(ctx, in.namespace); err != nil {
			return nil, err
		}
	}
	if r.watcher.open(in.id, in.namespace, r.placement == byTurn); r.placement == byTurn {
		r.turn = in
	}
	return in, nil
}

// holdPods keeps an instance's new pods from starting.
func (r *runner) holdPods(in *instance) (release func()) {
	if r.placement != byTurn {
		return r.HoldPods(in.id)
	}
	namespace := in.namespace
	if children := r.snapshot(in).Children; namespace == "" {
		if i := slices.IndexFunc(children, (*evidence.Object).IsWorkload); i >= 0 {
			namespace = children[i].Ref.Namespace
		}
	}
	return r.HoldPods(cmp.Or(namespace, in.id) + "/")
}

// endTurn keeps the state of the instance that has the sandbox, removes all that it
// brought, and gives the next one a new process of the controller.
func (r *runner) endTurn(ctx context.Context) error {
	in := r.turn
	if in == nil {
		return nil
	}
	view, _ := r.viewOwner(ctx, in) // after a crash it may be out of reach, and is not needed
	r.turn, in.lastView = nil, &view
	if err := cmp.Or(r.Controller.Stop(ctx), r.watcher.catchUp(ctx)); err != nil {
		return err
	}
	in.releasePods()
	r.watcher.freeze(in.id)
	if err := r.removeOwner(ctx, in); err != nil {
		return err
	}
	for waited := time.Duration(0); ; waited += tick {
		left := r.watcher.leftBy(in.id)
		if len(left) == 0 {
			return r.restart(ctx)
		}
		if waited > motionLimit {
			return fmt.Errorf("%s %s could not be removed, so the next instance cannot have the sandbox", left[0].resource, left[0].name)
		}
		for _, key := range left {
			if err := r.cluster.remove(ctx, key.resource.WithVersion(r.watcher.watched[key.resource]), key.namespace, key.name); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(tick):
		}
	}
}

// clash says why two instances cannot stand side by side, or is nil.
func (r *runner) clash() error {
	a, b := r.snapshot(r.baseline.twins[0]), r.snapshot(r.baseline.twins[1])
	strays := r.strays()
	needed := slices.IndexFunc(strays, func(ref evidence.Ref) bool { return ref.IsWorkload() || ref.GroupKind() == "Service" })
	switch missing := cmp.Or(a.Lacks(b), b.Lacks(a)); {
	case missing != nil && (missing.Ref.Namespace == r.subject.ref.Namespace || min(len(a.Children), len(b.Children)) == 0):
		return fmt.Errorf("only one of two instances gets its %s", missing.Ref)
	case r.OnCluster:
		return nil
	case len(a.Children) == 0 && len(strays) > 0:
		return fmt.Errorf("two instances share %s", strays[0])
	case needed >= 0 && r.placement == byName:
		return fmt.Errorf("two instances share %s", strays[needed])
	case len(a.Children) == 0 && r.placement == byName:
		return errors.New("the controller makes nothing for a sample under another name")
	default:
		return nil
	}
}

// strays are what the controller has made since the baseline began, and is no one instance's.
func (r *runner) strays() (refs []evidence.Ref) {
	for _, request := range r.Requests.Since(r.baseline.since) {
		if ref, isStray := r.watcher.stray(keyOf(request)); isStray && request.Created() && request.Time.After(r.baseline.began) {
			refs = append(refs, ref)
		}
	}
	slices.SortFunc(refs, evidence.Ref.Compare)
	return slices.Compact(refs)
}

// takeTurns gives up on instances side by side.
func (r *runner) takeTurns(ctx context.Context, clash error) error {
	if r.OnCluster {
		return idleError{fmt.Errorf("%s; on a cluster each instance must be able to have a namespace of its own", r.unscratch(clash.Error()))}
	}
	r.Progress(r.unscratch(clash.Error()) + ", so each gets a sandbox to itself")
	if err := r.Controller.Stop(ctx); err != nil {
		return err
	}
	// The twins' objects go as a turn's do, and with them those that they shared.
	for _, request := range r.Requests.Since(r.baseline.since) {
		if request.Created() && !request.Housekeeping() && request.Name != "" && request.Time.After(r.baseline.began) {
			if err := r.cluster.remove(ctx, request.Resource, request.Namespace, request.Name); err != nil {
				return err
			}
		}
	}
	if err := r.discard(ctx, slices.Concat(r.baseline.twins, r.live)...); err != nil {
		return err
	}
	r.place(byTurn)
	r.baseline, r.health = baseline{since: r.Requests.Len()}, health{}
	return r.restart(ctx)
}

// companionNamespace is where an object of the sample goes for an instance.
func companionNamespace(companion sample, in *instance) string {
	return cmp.Or(in.namespace, companion.GetNamespace(), metav1.NamespaceDefault)
}
