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

// claimsState says what deleting a child now would do to the claims below it.
type claimsState int

const (
	claimsStay claimsState = iota
	claimsAreBeingReleased
	claimsWouldGo
)

// ownedClaimsAnnotation marks a StatefulSet whose claims may still refer to it, although its policy now says Retain.
const ownedClaimsAnnotation = ownPrefix + "owned-claims"

// spareClaims keeps the garbage collector from deleting claims after a pruned child.
func (k *Keeper) spareClaims(ctx context.Context, kind schema.GroupKind, child client.Object) (claimsState, error) {
	switch {
	case kind.String() == "StatefulSet.apps":
		return k.releaseClaims(ctx, child)
	// An operator that writes no claims has given none a built-in owner, and may not be allowed to look. A pod's claims are ephemeral.
	case kind.String() == "Pod", isBuiltIn(kind) && !k.writesClaims():
		return claimsStay, nil
	}
	// Whoever has set the references would put them back, so a child with claims is not pruned.
	owners := []types.UID{child.GetUID()}
	claims, err := k.listClaims(ctx, child.GetNamespace())
	if err != nil || !slices.ContainsFunc(claims, func(claim corev1.PersistentVolumeClaim) bool { return len(claim.OwnerReferences) > 0 }) {
		return claimsStay, err
	}
	var sets appsv1.StatefulSetList
	if !isBuiltIn(kind) {
		err = k.uncached.List(ctx, &sets, client.InNamespace(child.GetNamespace()))
	}
	if err != nil {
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

// isBuiltIn does not ask client-go's scheme, since operators add their own kinds to that.
func isBuiltIn(kind schema.GroupKind) bool {
	return !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io")
}

func (k *Keeper) writesClaims() bool {
	return slices.ContainsFunc(k.operator.Kinds, func(kind client.Object) bool { return kindOf(kind) == "PersistentVolumeClaim" })
}

// noteRetention marks a StatefulSet that is about to stop deleting its claims. The claims of the pods that it has scaled away keep their references.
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
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, ownedClaimsAnnotation, "true")
		return claimsAreBeingReleased, k.client.Patch(ctx, &set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), client.FieldOwner(k.operator.Name))
	case set.Annotations[ownedClaimsAnnotation] == "":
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
