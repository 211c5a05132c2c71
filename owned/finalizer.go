package owned

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Finalizer is on an owner that has, or has had, a child that sets [Child.Anywhere].
const Finalizer = ownPrefix + "cleanup"

// markAnywhere marks a child that cannot have an owner reference, so that the finalizer finds the child.
func (k *Keeper) markAnywhere(owner client.Object, p *plan) error {
	isListed := slices.ContainsFunc(k.operator.Kinds, func(kind client.Object) bool { return kindOf(kind) == p.wanted.GetKind() })
	if !isListed {
		return errors.New("it sets Anywhere, so its kind must be among the operator's Kinds")
	}
	set(p.wanted, ownerMark(owner, p.wanted), "metadata", "annotations", ownerAnnotation)
	if p.Retain {
		set(p.wanted, retained, "metadata", "annotations", lifetimeAnnotation)
	} else if !p.outlivesOwner() {
		set(p.wanted, deletedWithOwner, "metadata", "annotations", lifetimeAnnotation)
	}
	return nil
}

func needsFinalizer(owner client.Object, plans []*plan) bool {
	return !controllerutil.ContainsFinalizer(owner, Finalizer) &&
		slices.ContainsFunc(plans, func(p *plan) bool { return p.Anywhere && !p.outlivesOwner() })
}

// addFinalizer must succeed before a child is written. The API server rejects it once the owner is being deleted.
func (k *Keeper) addFinalizer(ctx context.Context, owner client.Object) error {
	err := k.change(ctx, owner, func(live client.Object) error {
		controllerutil.AddFinalizer(live, Finalizer)
		return nil
	})
	if err != nil {
		return fmt.Errorf("adding the finalizer: %w", err)
	}
	return nil
}

// finalize reads past the cache, which may not show a child that has just been created.
func (k *Keeper) finalize(ctx context.Context, owner client.Object) error {
	if !controllerutil.ContainsFinalizer(owner, Finalizer) {
		return nil
	}
	err := k.eachUnwanted(ctx, k.uncached, owner, nil, func(_ schema.GroupKind, child client.Object) error {
		if metav1.GetControllerOfNoCopy(child) != nil || child.GetAnnotations()[lifetimeAnnotation] != deletedWithOwner {
			return nil
		}
		return k.client.Delete(ctx, child, client.Preconditions{UID: new(child.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	})
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(k.change(ctx, owner, func(live client.Object) error {
		controllerutil.RemoveFinalizer(live, Finalizer)
		return nil
	}))
}
