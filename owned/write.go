package owned

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (k *Keeper) areSettled(plans []*plan) bool {
	return !slices.ContainsFunc(plans, func(p *plan) bool {
		return p.waits || p.live == nil || p.live.GetDeletionTimestamp() != nil || p.needsNewSelector() || k.hasPredecessor(p.live) ||
			stampOf(p.live) != stampOf(p.wanted) || len(lostFields(p, k.operator.Name)) > 0
	})
}

func (k *Keeper) hasPredecessor(live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource == "" && slices.Contains(k.operator.TakeOver, entry.Manager)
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
	isTakeOver := k.hasPredecessor(p.live)
	if isTakeOver {
		patch, err := csaupgrade.UpgradeManagedFieldsPatch(p.live, sets.New(k.operator.TakeOver...), k.operator.Name)
		if err == nil && patch != nil {
			err = k.client.Patch(ctx, p.live.DeepCopy(), client.RawPatch(types.JSONPatchType, patch))
		}
		if p.waits = p.waits || apierrors.IsConflict(err); apierrors.IsConflict(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("taking its fields over: %w", err)
		}
	}

	round := k.fights.begin(p, lostFields(p, k.operator.Name))
	if isTakeOver || round.needsWrite {
		_, err := k.send(ctx, p.wanted)
		if apierrors.IsInvalid(err) && p.Recreate && !p.is("PersistentVolumeClaim") {
			return k.recreate(ctx, p)
		} else if err != nil {
			return err
		}
		k.fights.end(round)
	}
	if round.fight != nil {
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

// recreate deletes an object and leaves its pods, once it is sure that the next pass can make it again, and that it will adopt them.
func (k *Keeper) recreate(ctx context.Context, p *plan) error {
	// That the name is taken is the last thing that the server finds.
	if err := k.client.Create(ctx, p.fresh.DeepCopy(), client.DryRunAll); !apierrors.IsAlreadyExists(err) && err != nil {
		return err
	}
	if p.waits = true; p.needsNewSelector() {
		pods, err := k.pods(ctx, p, selectorOf(p.live))
		if err != nil {
			return err
		}
		selector := selectorOf(p.fresh)
		if !selector.Matches(stringsAt(p.live, podLabels...)) {
			return k.labelPods(ctx, p)
		}
		if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return p.mayOwn(pod) && !selector.Matches(labels.Set(pod.Labels)) }) {
			return nil
		}
	}
	return client.IgnoreNotFound(k.client.Delete(ctx, p.live, client.Preconditions{UID: new(p.live.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
}

// mayOwn leaves out the pods that an old selector captures from others.
func (p *plan) mayOwn(pod corev1.Pod) bool {
	workload, _ := originOf(pod)
	return workload == p.String() || p.is("Deployment.apps") && workload == "ReplicaSet "+p.wanted.GetName()
}

// labelPods starts the rollout that gives the pods the new selector's labels, also where the rest of the change is refused.
func (k *Keeper) labelPods(ctx context.Context, p *plan) error {
	template := labels.Merge(stringsAt(p.live, podLabels...), stringsAt(p.fresh, matchLabels...))
	if !selectorOf(p.live).Matches(template) || !selectorOf(p.fresh).Matches(template) {
		return fmt.Errorf("no pod can meet both its selector (%s) and the new one (%s), so it cannot be recreated with its pods", selectorOf(p.live), selectorOf(p.fresh))
	}
	change := &unstructured.Unstructured{Object: map[string]any{}}
	setStrings(change, template, podLabels...)
	patch, _ := json.Marshal(change.Object) // strings always encode
	return k.client.Patch(ctx, p.live.DeepCopy(), client.RawPatch(types.MergePatchType, patch), client.FieldOwner(k.operator.Name))
}
