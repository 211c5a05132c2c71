package owned

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// pvcState says what deleting a child now would do to the PersistentVolumeClaims that it owns, directly or indirectly.
type pvcState int

const (
	pvcsAreKept pvcState = iota
	pvcsAreBeingReleased
	pvcsWouldBeDeleted
)

// ownedClaimsAnnotation marks a StatefulSet whose PVCs may still have an owner reference to it, although its retention
// policy now says Retain.
const ownedClaimsAnnotation = ownPrefix + "owned-claims"

// protectPVCs keeps the garbage collector from deleting PersistentVolumeClaims when a child is pruned.
func (k *Keeper) protectPVCs(ctx context.Context, kind schema.GroupKind, child client.Object) (pvcState, error) {
	switch {
	case kind.String() == "StatefulSet.apps":
		return k.releasePVCs(ctx, child)
	// A pod's PVCs are ephemeral. An operator that writes no PVCs has not given any PVC a built-in owner, and may not
	// have permission to list PVCs.
	case kind.String() == "Pod", isBuiltIn(kind) && !k.writesPVCs():
		return pvcsAreKept, nil
	}
	// A child that owns PVCs is not pruned, because whoever set the owner references would restore them if they were
	// removed.
	owners := []types.UID{child.GetUID()}
	pvcs, err := k.listPVCs(ctx, child.GetNamespace())
	if err != nil || !slices.ContainsFunc(pvcs, func(pvc corev1.PersistentVolumeClaim) bool { return len(pvc.OwnerReferences) > 0 }) {
		return pvcsAreKept, err
	}
	var sets appsv1.StatefulSetList
	if !isBuiltIn(kind) {
		err = k.uncached.List(ctx, &sets, client.InNamespace(child.GetNamespace()))
	}
	if err != nil {
		return pvcsWouldBeDeleted, fmt.Errorf("checking whether deleting it would also delete PersistentVolumeClaims: %w", err)
	}
	for _, set := range sets.Items {
		if refersTo(&set, child.GetUID()) {
			owners = append(owners, set.UID)
		}
	}
	for _, pvc := range pvcs {
		if slices.ContainsFunc(owners, func(owner types.UID) bool { return refersTo(&pvc, owner) }) {
			return pvcsWouldBeDeleted, nil
		}
	}
	return pvcsAreKept, nil
}

// isBuiltIn does not use client-go's scheme, because operators add their own kinds to that scheme.
func isBuiltIn(kind schema.GroupKind) bool {
	return !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io")
}

func (k *Keeper) writesPVCs() bool {
	return slices.ContainsFunc(k.operator.Kinds, func(kind client.Object) bool { return kindOf(kind) == "PersistentVolumeClaim" })
}

// noteRetention marks a StatefulSet whose retention policy is about to change from Delete. The PVCs of pods that were
// scaled away keep their owner references after the change.
func (k *Keeper) noteRetention(ctx context.Context, p *plan) error {
	policy := []string{"spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"}
	if !p.is("StatefulSet.apps") || valueAt(p.live, policy...) != "Delete" || valueAt(p.wanted, policy...) == "Delete" {
		return nil
	}
	return k.change(ctx, p.live, func(live client.Object) error {
		live.SetAnnotations(labels.Merge(live.GetAnnotations(), labels.Set{ownedClaimsAnnotation: "true"}))
		return nil
	})
}

func (k *Keeper) listPVCs(ctx context.Context, namespace string) ([]corev1.PersistentVolumeClaim, error) {
	var pvcs corev1.PersistentVolumeClaimList
	if err := k.uncached.List(ctx, &pvcs, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("checking whether deleting it would also delete PersistentVolumeClaims: %w", err)
	}
	return pvcs.Items, nil
}

// releasePVCs undoes whenDeleted: Delete. The StatefulSet controller has to see the new policy first, or it would
// restore the owner references. That controller removes the references only from PVCs that still have a pod, so
// releasePVCs removes the rest.
func (k *Keeper) releasePVCs(ctx context.Context, child client.Object) (pvcState, error) {
	var set appsv1.StatefulSet
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(child)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(content, &set)
	}
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	switch {
	case err != nil:
		return pvcsWouldBeDeleted, err
	case policy != nil && policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType:
		before := set.DeepCopy()
		policy.WhenDeleted = appsv1.RetainPersistentVolumeClaimRetentionPolicyType
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, ownedClaimsAnnotation, "true")
		patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
		return pvcsAreBeingReleased, k.client.Patch(ctx, &set, patch, client.FieldOwner(k.operator.Name))
	case set.Annotations[ownedClaimsAnnotation] == "":
		return pvcsAreKept, nil
	case set.Status.ObservedGeneration < set.Generation:
		return pvcsAreBeingReleased, nil
	}
	pvcs, err := k.listPVCs(ctx, set.Namespace)
	for i := range pvcs {
		if err == nil && refersTo(&pvcs[i], set.UID) {
			err = client.IgnoreNotFound(k.release(ctx, &pvcs[i], set.UID, nil))
		}
	}
	return pvcsAreKept, err
}
