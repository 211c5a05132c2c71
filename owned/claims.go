package owned

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	builtin "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// claimsState says what deleting a child now would do to the claims below it.
type claimsState int

const (
	claimsStay claimsState = iota
	claimsAreBeingReleased
	claimsWouldGo
)

// pruningAnnotation marks a StatefulSet whose claims may still refer to it, although its policy now says Retain.
const pruningAnnotation = ownPrefix + "pruning"

// spareClaims keeps the garbage collector from deleting claims after a pruned child.
func (k *Keeper) spareClaims(ctx context.Context, kind schema.GroupKind, child client.Object) (claimsState, error) {
	switch {
	case kind.String() == "StatefulSet.apps":
		return k.releaseClaims(ctx, child)
	case builtin.Scheme.IsGroupRegistered(kind.Group):
		return claimsStay, nil
	}
	// A custom resource's controller would put the references back, so a resource with claims is not pruned.
	owners := []types.UID{child.GetUID()}
	claims, err := k.listClaims(ctx, child.GetNamespace())
	if err != nil || !slices.ContainsFunc(claims, func(claim corev1.PersistentVolumeClaim) bool { return len(claim.OwnerReferences) > 0 }) {
		return claimsStay, err
	}
	var sets appsv1.StatefulSetList
	if err := k.uncached.List(ctx, &sets, client.InNamespace(child.GetNamespace())); err != nil {
		return claimsWouldGo, fmt.Errorf("finding out whether claims would go with it: %w", err)
	}
	for _, set := range sets.Items {
		if refersTo(&set, child.GetUID()) {
			owners = append(owners, set.UID)
		}
	}
	for _, claim := range claims {
		if slices.ContainsFunc(owners, func(owner types.UID) bool { return refersTo(&claim, owner) }) {
			return claimsWouldGo, nil
		}
	}
	return claimsStay, nil
}

func (k *Keeper) listClaims(ctx context.Context, namespace string) ([]corev1.PersistentVolumeClaim, error) {
	var claims corev1.PersistentVolumeClaimList
	if err := k.uncached.List(ctx, &claims, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("finding out whether claims would go with it: %w", err)
	}
	return claims.Items, nil
}

// releaseClaims undoes whenDeleted: Delete. The StatefulSet controller has to see the new policy
// first, or it would put the references back. It removes them itself only where a pod is left.
func (k *Keeper) releaseClaims(ctx context.Context, child client.Object) (claimsState, error) {
	var set appsv1.StatefulSet
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(child)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(content, &set)
	}
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	switch {
	case err != nil:
		return claimsWouldGo, err
	case policy != nil && policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType:
		before := set.DeepCopy()
		policy.WhenDeleted = appsv1.RetainPersistentVolumeClaimRetentionPolicyType
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, pruningAnnotation, "true")
		return claimsAreBeingReleased, k.client.Patch(ctx, &set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), client.FieldOwner(k.operator.Name))
	case set.Annotations[pruningAnnotation] == "":
		return claimsStay, nil
	case set.Status.ObservedGeneration < set.Generation:
		return claimsAreBeingReleased, nil
	}
	claims, err := k.listClaims(ctx, set.Namespace)
	for i := range claims {
		if err == nil && refersTo(&claims[i], set.UID) {
			err = client.IgnoreNotFound(k.release(ctx, &claims[i], set.UID, nil))
		}
	}
	return claimsStay, err
}
