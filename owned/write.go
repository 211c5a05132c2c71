package owned

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (k *Keeper) areSettled(plans []*plan) bool {
	return !slices.ContainsFunc(plans, func(p *plan) bool {
		return p.waits || p.live == nil || p.live.GetDeletionTimestamp() != nil || p.needsNewSelector() || k.hasPredecessor(p.live) ||
			stampOf(p.live) != stampOf(p.wanted) || len(lostFields(p, k.operator.Name)) > 0
	})
}

func (p *plan) needsNewSelector() bool {
	return p.Recreate && p.isWorkload() && selectorOf(p.live).String() != selectorOf(p.fresh).String()
}

func (k *Keeper) write(ctx context.Context, p *plan) error {
	switch {
	case p.live == nil:
		made, err := k.send(ctx, p.wanted)
		if err == nil {
			k.fights.end(round{child: made, stamp: stampOf(p.wanted)})
		}
		return err
	case p.live.GetDeletionTimestamp() != nil:
		p.waits = true
		return nil
	}
	if k.hasPredecessor(p.live) {
		if err := k.takeOver(ctx, p, p.live, k.operator.TakeOver...); apierrors.IsConflict(err) {
			p.waits = true
			return nil
		} else if err != nil {
			return fmt.Errorf("taking its fields over: %w", err)
		}
	}

	round := round{needsWrite: true} // a fake client keeps no managed fields, so there is nothing to go by
	if len(p.live.GetManagedFields()) > 0 {
		round = k.fights.begin(p, lostFields(p, k.operator.Name))
	}
	if round.needsWrite {
		_, err := k.send(ctx, p.wanted)
		if apierrors.IsInvalid(err) {
			err = k.clearTheWay(ctx, p, err)
		}
		if apierrors.IsInvalid(err) && p.Recreate && !p.is("PersistentVolumeClaim") {
			return k.recreate(ctx, p)
		} else if err != nil {
			return err
		}
		k.fights.end(round)
	}
	if p.isWritten = true; round.fight != nil {
		return round.fight
	}
	if p.needsNewSelector() {
		return k.recreate(ctx, p)
	}
	return nil
}

func (k *Keeper) send(ctx context.Context, wanted *unstructured.Unstructured) (types.UID, error) {
	sent := wanted.DeepCopy()
	err := k.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(sent), client.FieldOwner(k.operator.Name), client.ForceOwnership)
	return sent.GetUID(), err
}
