package owned

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (k *Keeper) areSettled(plans []*plan) bool {
	return !slices.ContainsFunc(plans, func(p *plan) bool {
		return p.waits || p.live == nil || p.live.GetDeletionTimestamp() != nil ||
			p.needsNewSelector() || p.needsRelease() || k.hasPredecessor(p) ||
			stampOf(p.live) != stampOf(p.wanted) || len(k.lostFields(p)) > 0
	})
}

func (p *plan) needsNewSelector() bool {
	return p.Recreate && p.isWorkload() && selectorOf(p.live).String() != selectorOf(p.fresh).String()
}

func (k *Keeper) write(ctx context.Context, p *plan) error {
	switch {
	case p.live == nil:
		created, err := k.send(ctx, p)
		if err == nil {
			k.fights.end(attempt{child: created, stamp: stampOf(p.wanted)})
		}
		return err
	case p.live.GetDeletionTimestamp() != nil:
		p.waits = true
		return nil
	}
	if err := k.prepareLive(ctx, p); err != nil {
		return err
	}

	current := attempt{needsWrite: true} // a fake client keeps no managed fields, so drift cannot be detected
	if len(p.live.GetManagedFields()) > 0 {
		current = k.fights.begin(p, k.lostFields(p))
	}
	if current.needsWrite {
		_, err := k.send(ctx, p)
		if apierrors.IsInvalid(err) {
			err = k.replaceInvalidFields(ctx, p, err)
		}
		if apierrors.IsInvalid(err) && p.Recreate && !p.holdsData() {
			return k.recreate(ctx, p)
		} else if err != nil {
			return err
		}
		k.fights.end(current)
	}
	p.isWritten = true
	if current.fight != nil {
		return current.fight
	}
	if p.needsNewSelector() {
		return k.recreate(ctx, p)
	}
	return nil
}

// prepareLive makes the changes to a live child that an apply cannot make.
func (k *Keeper) prepareLive(ctx context.Context, p *plan) error {
	if p.needsRelease() {
		if err := k.release(ctx, p.live, p.owner, nil); err != nil {
			return fmt.Errorf("removing its owner reference: %w", err)
		}
	}
	if k.hasPredecessor(p) {
		if err := k.takeOver(ctx, p, func(entry metav1.ManagedFieldsEntry) bool { return k.isPredecessor(p, entry) }); err != nil {
			return fmt.Errorf("taking over its fields: %w", err)
		}
	}
	if err := k.noteRetention(ctx, p); err != nil {
		return fmt.Errorf("recording that it owns its PersistentVolumeClaims: %w", err)
	}
	if err := k.giveUpReplicas(ctx, p); err != nil {
		return fmt.Errorf("giving up ownership of spec.replicas: %w", err)
	}
	return nil
}

// send applies the wanted object, but only to the live object that the plan has seen. If somebody has created an object
// of that name since then, the API server answers with a conflict.
func (k *Keeper) send(ctx context.Context, p *plan) (types.UID, error) {
	sent := p.wanted.DeepCopy()
	if p.live == nil {
		sent.SetResourceVersion("1") // no object has this version, and the API server ignores it on creation
	} else {
		sent.SetUID(p.live.GetUID())
	}
	err := k.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(sent), client.FieldOwner(k.operator.Name), client.ForceOwnership)
	return sent.GetUID(), err
}

// change patches the newest version of an object. It tries again on a conflict, since a controller may write a status at any moment.
func (k *Keeper) change(ctx context.Context, object client.Object, edit func(live client.Object) error) error {
	kind, err := k.client.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live := k.blank(kind)
		if err := k.uncached.Get(ctx, client.ObjectKeyFromObject(object), live); err != nil {
			return err
		} else if live.GetUID() != object.GetUID() {
			return apierrors.NewConflict(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, object.GetName(),
				errors.New("another object has taken its name"))
		}
		patch := client.MergeFromWithOptions(live.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		if err := edit(live); err != nil {
			return err
		}
		return k.client.Patch(ctx, live, patch, client.FieldOwner(k.operator.Name))
	})
}
