// Package owned writes an operator's children so that every later change is applied, and no selector ever stops
// matching its pods. It is built on controller-runtime and server-side apply.
//
// Describe the operator once, in an [Operator]. In a reconciler, pass the children that an owner (usually a custom
// resource) should have to [Keeper.Apply], or to [Keeper.Sync] to also prune all other children, and return the result.
// Children that the operator still writes in another way are left alone.
//
// Besides its usual verbs on the children (get, list, watch, create, patch, and delete to prune or recreate), the
// operator must be allowed to list pods and to update its owners' finalizers. To prune a custom resource, or a
// StatefulSet that would delete its PersistentVolumeClaims (PVCs), the operator must also be allowed to list PVCs and
// StatefulSets, and to patch PVCs. These lists do not go through the cache.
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
	// Copies says which of the owner's labels and annotations are copied to its children. The default is [IsUsers].
	Copies func(key string) bool
	// TakeOver names the field managers that wrote the children before, so that the Keeper can remove their keys.
	// A manager that used Create or Update is named after its program: in Kubebuilder's layout, "manager".
	// A child is taken over only once from each manager, so what the manager writes later is kept.
	// A Secret's data, finalizers, owner references and replicas stay unless the child sets them.
	TakeOver []string
	// PruneClaims lets Sync delete data: PersistentVolumeClaims, PersistentVolumes, Namespaces,
	// CustomResourceDefinitions, and the PVCs that would be deleted together with a pruned child.
	PruneClaims bool
	// BackOff is how long a contested field is left to the other writer. It is also how long a repair has to last
	// before the count of repairs is reset. The default is five minutes.
	BackOff time.Duration
}

// Child is an object that an owner should have.
type Child struct {
	// Object is a typed object, an unstructured one or an apply configuration, with only the
	// fields that the operator cares about. It is not changed. Its namespace defaults to the owner's.
	Object any
	// Component names a group of pods. That group's [Operator.Selector] replaces the selector of a Deployment,
	// StatefulSet or DaemonSet, and is added to the selector of a Service or PodDisruptionBudget. If Component is
	// empty, the selector stays as it is written.
	Component string
	// ToPods copies the owner's labels and annotations to the pod template too. A change to them then replaces the pods.
	ToPods bool
	// RuntimeLabels are keys of the selector that something sets on the running pods, such as a role.
	RuntimeLabels []string
	// Recreate allows deleting the object and creating it again, if an immutable field has to change. Its pods are
	// kept. Three things are never recreated: a kind that holds data, a Secret with another writer's keys, and a
	// workload whose replicas another writer has set, because the new workload would start with a single pod.
	Recreate bool
	// Adopt takes over an existing object of this name that somebody else created, unless the object has another
	// controller. Without Adopt, such an object causes a [*NotOwnedError].
	Adopt bool
	// Retain keeps the child when its owner is deleted, and when the child is no longer passed to Sync. A retained
	// child has no owner reference. A later owner of the same kind and name gets the child back.
	Retain bool
	// DeleteWithOwner gives an owner reference to a kind that holds data: a PersistentVolumeClaim,
	// PersistentVolume, Namespace or CustomResourceDefinition. By default these outlive their owner.
	DeleteWithOwner bool
	// Anywhere allows a child that is cluster-scoped or in another namespace, where it cannot have an owner reference.
	// The owner gets [Finalizer], and the Keeper deletes the child when it is called for the deleted owner. Put the
	// owner's namespace in the child's name, and the child's kind in [Operator.Kinds].
	Anywhere bool
	// Generate lists keys of a Secret that get a random value when they are missing, and then keep it. Set Retain too
	// if the value opens data that outlives the owner.
	Generate []string
	// RollsWithConfig replaces a workload's pods whenever a ConfigMap or a Secret changes that the pods refer to, and
	// that is passed in the same call.
	RollsWithConfig bool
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

// requeueDelay is how soon to reconcile again while a change waits for pods, because the reconciler gets no pod events.
const requeueDelay = 2 * time.Second

// Keeper returns a Keeper that writes to the cluster as this operator.
func (o Operator) Keeper(cluster Cluster) *Keeper {
	if o.Copies == nil {
		o.Copies = IsUsers
	}
	if o.BackOff == 0 {
		o.BackOff = 5 * time.Minute
	}
	return &Keeper{operator: o, client: cluster.GetClient(), uncached: cluster.GetAPIReader(), fights: fights{backOff: o.BackOff}}
}

// Apply creates or updates the children to match their descriptions. The owner becomes the controller of each child
// that should be deleted with the owner. Apply sends no write for a child that has not changed. Pass a workload
// together with the Services and PodDisruptionBudgets that select it, so that their selectors change in step with its
// pods.
//
// The result asks for a requeue while a change waits for pods. After a [*SelectorError] or a [*NotOwnedError], nothing
// has been written. After any other error, such as a [*FightError], the other children have still been written. If the
// owner is being deleted, Apply only makes sure that the children that should outlive the owner are not deleted with
// it, and deletes the children that set [Child.Anywhere].
func (k *Keeper) Apply(ctx context.Context, owner client.Object, children ...Child) (reconcile.Result, error) {
	_, result, err := k.apply(ctx, owner, children, false)
	return result, err
}

// Sync is like Apply, but must be given all of the owner's children. It then deletes every other object of
// [Operator.Kinds] that a Keeper has written for this owner. Sync deletes nothing while a change is waiting or failing,
// because a Service may still need the old pods.
func (k *Keeper) Sync(ctx context.Context, owner client.Object, children ...Child) (reconcile.Result, error) {
	plans, result, err := k.apply(ctx, owner, children, true)
	if err != nil || !result.IsZero() || owner.GetDeletionTimestamp() != nil {
		return result, err
	}
	return k.prune(ctx, owner, plans)
}

func (k *Keeper) apply(
	ctx context.Context, owner client.Object, children []Child, hasAllChildren bool,
) (plans []*plan, result reconcile.Result, err error) {
	if name := k.operator.Name; name == "" || validation.IsValidLabelValue(name) != nil {
		return nil, result, fmt.Errorf("owned: the operator's Name must be a label value, not %q", name)
	}
	if owner.GetDeletionTimestamp() != nil {
		kept, err := k.releaseBeforeDeletion(ctx, owner, children)
		if err != nil {
			return nil, result, err
		}
		return nil, result, k.finalize(ctx, owner, kept)
	}
	// The cache may be stale, or may miss a child that has lost its label. So it is trusted only when it shows that
	// nothing needs to be written.
	plans, err = k.plan(ctx, k.client, owner, children, hasAllChildren)
	if err == nil && k.areSettled(plans) && !needsFinalizer(owner, plans) {
		return plans, result, nil
	}
	if plans, err = k.plan(ctx, k.uncached, owner, children, hasAllChildren); err != nil {
		return nil, result, err
	}
	if needsFinalizer(owner, plans) {
		if err := k.addFinalizer(ctx, owner, plans); err != nil {
			return nil, result, err
		}
	}
	var errs []error
	for _, p := range plans {
		// A workload waits until every selector that bridges its rollout is written, or the rollout would leave those
		// selectors without pods. It also waits for its configuration, or the new pods would start with the old content.
		isAwaited := func(other *plan) bool {
			return !other.isWritten && (other.bridges == p || slices.Contains(p.configs, other))
		}
		if slices.ContainsFunc(plans, isAwaited) {
			p.waits = true
		} else if err := k.write(ctx, p); apierrors.IsConflict(err) {
			p.waits = true // another writer changed the child after the plan was made
		} else if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", p, err))
		}
		if p.waits {
			result.RequeueAfter = requeueDelay
		}
	}
	if errs != nil { // controller-runtime requeues after an error, and warns if the result asks for a requeue too
		return plans, reconcile.Result{}, errors.Join(errs...)
	}
	return plans, result, nil
}
