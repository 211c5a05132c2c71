// Package owned writes an operator's children so that every later change lands, and no
// selector ever loses its pods. It is built on controller-runtime and server-side apply.
//
// Describe the operator once, in an [Operator]. In a reconciler, hand the children that an
// owner should have to [Keeper.Apply], or to [Keeper.Sync] to have the rest pruned too, and
// return what that returns. Children that are still written in another way are left alone.
//
// Beside its usual verbs on the children (get, list, watch, create, patch, and delete to
// prune or recreate), the operator must be allowed to list pods and to update its owners'
// finalizers. To prune a custom resource, or a StatefulSet that would delete its claims, it
// must also be allowed to list claims and StatefulSets, and to patch claims. It caches none of these.
package owned

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Operator says how one controller marks and treats its children.
type Operator struct {
	// Name is the field manager, and the value of [OperatorLabel]. It must never change.
	Name string
	// Kinds has an empty object of each kind that [Operator.Cache] filters and [Keeper.Sync] prunes.
	Kinds []client.Object
	// Copies says which of the owner's labels and annotations reach its children. The default is [IsUsers].
	Copies func(key string) bool
	// TakeOver names the field managers that wrote the children before, so that their keys can be removed.
	// A manager that used Create or Update is called after its program: in Kubebuilder's layout, "manager".
	// A child is taken over once from each manager, so what the manager writes later is kept.
	// A Secret's data, finalizers, owner references and replicas stay unless the child sets them.
	TakeOver []string
	// PruneClaims lets Sync delete data: PersistentVolumeClaims, PersistentVolumes, Namespaces,
	// CustomResourceDefinitions, and the claims that would go with a pruned child.
	PruneClaims bool
	// BackOff is how long a field that is fought over is left to the other writer, and how
	// long a repair has to hold for the count to start again. The default is five minutes.
	BackOff time.Duration
}

// Child is an object that an owner should have.
type Child struct {
	// Object is a typed object, an unstructured one or an apply configuration, with only the
	// fields that the operator cares about. It is not changed. Its namespace defaults to the owner's.
	Object any
	// Component names a group of pods. A Deployment, StatefulSet or DaemonSet gets that group's
	// [Operator.Selector] in the place of its own, and a Service or PodDisruptionBudget beside its own.
	// With none, the selector stays as it is written.
	Component string
	// ToPods copies the owner's labels and annotations to the pod template too. A change to them then replaces the pods.
	ToPods bool
	// RuntimeLabels are keys of the selector that something sets on the running pods, such as a role.
	RuntimeLabels []string
	// Recreate allows deleting the object and making it again, if an immutable field has to change.
	// Its pods are kept. A kind that holds data is never recreated, nor is a Secret with another writer's keys, or a
	// workload whose replicas another writer has set, since the new one would begin with a single pod.
	Recreate bool
	// Adopt takes a live object of this name that somebody else has made, unless it has another controller.
	// Without it, such an object gives a [*NotOwnedError].
	Adopt bool
	// Retain keeps the child when its owner is deleted, and when Sync is no longer given it.
	// It has no owner reference. A later owner of the same kind and name gets it back.
	Retain bool
	// DeleteWithOwner gives an owner reference to a kind that holds data: a PersistentVolumeClaim,
	// PersistentVolume, Namespace or CustomResourceDefinition. By default these outlive their owner.
	DeleteWithOwner bool
}

// Cluster is the part of a controller-runtime manager that a Keeper needs.
type Cluster interface {
	GetClient() client.Client
	GetAPIReader() client.Reader
}

// Keeper writes children. Make one for the life of the process, since it remembers
// which fields it has had to repair. It is safe for concurrent use with different owners.
type Keeper struct {
	operator Operator
	client   client.Client
	uncached client.Reader
	fights   fights
}

// comeBack is how soon a reconciler returns to a change that waits for pods, whose events it does not get.
const comeBack = 2 * time.Second

// Keeper returns one that writes to the cluster as this operator.
func (o Operator) Keeper(cluster Cluster) *Keeper {
	if o.Copies == nil {
		o.Copies = IsUsers
	}
	if o.BackOff == 0 {
		o.BackOff = 5 * time.Minute
	}
	return &Keeper{operator: o, client: cluster.GetClient(), uncached: cluster.GetAPIReader(), fights: fights{backOff: o.BackOff}}
}

// Apply makes the children as they are described. The owner becomes the controller of those that
// are to go with it. It sends no write for one that has not changed. Pass a workload together with the
// Services and budgets that select it, so that they can be kept in step.
//
// The result asks to come back while a change waits for pods. After a [*SelectorError] or a
// [*NotOwnedError] nothing has been written. After any other error, such as a [*FightError], the other children still have been.
// For an owner that is being deleted, it only makes sure that the children which are to outlive it do.
func (k *Keeper) Apply(ctx context.Context, owner client.Object, children ...Child) (reconcile.Result, error) {
	_, result, err := k.apply(ctx, owner, children, false)
	return result, err
}

// Sync is Apply, given all of the owner's children. It then deletes those of [Operator.Kinds]
// that a Keeper has written for this owner and that are no longer among them. It does not while
// a change waits or fails, since a Service may still need the old pods.
func (k *Keeper) Sync(ctx context.Context, owner client.Object, children ...Child) (reconcile.Result, error) {
	plans, result, err := k.apply(ctx, owner, children, true)
	if err != nil || !result.IsZero() || owner.GetDeletionTimestamp() != nil {
		return result, err
	}
	return k.prune(ctx, owner, plans)
}

func (k *Keeper) apply(ctx context.Context, owner client.Object, children []Child, areAll bool) (plans []*plan, result reconcile.Result, err error) {
	if name := k.operator.Name; name == "" || validation.IsValidLabelValue(name) != nil {
		return nil, result, fmt.Errorf("owned: the operator's Name must be a label value, not %q", name)
	}
	if owner.GetDeletionTimestamp() != nil {
		return nil, result, k.releaseBeforeDeletion(ctx, owner, children)
	}
	// The cache may be behind, or blind to a child that has lost its label. It can only say that all is well.
	if plans, err = k.plan(ctx, k.client, owner, children, areAll); err == nil && k.areSettled(plans) {
		return plans, result, nil
	}
	if plans, err = k.plan(ctx, k.uncached, owner, children, areAll); err != nil {
		return nil, result, err
	}
	var errs []error
	for _, p := range plans {
		// Its rollout would take the pods from a selector that was to move out of the way first.
		if p.isWorkload() && slices.ContainsFunc(plans, func(other *plan) bool { return other.bridges == p && !other.isWritten }) {
			p.waits = true
		} else if err := k.write(ctx, p); apierrors.IsConflict(err) {
			p.waits = true // somebody wrote it after the plan was made
		} else if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", p, err))
		}
		if p.waits {
			result.RequeueAfter = comeBack
		}
	}
	if errs != nil { // controller-runtime comes back after an error, and objects to being told both
		return plans, reconcile.Result{}, errors.Join(errs...)
	}
	return plans, result, nil
}
