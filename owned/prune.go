package owned

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (k *Keeper) prune(ctx context.Context, owner client.Object, wanted []*plan) error {
	for _, blank := range k.operator.Kinds {
		kind, err := k.client.GroupVersionKindFor(blank)
		if err != nil {
			return err
		}
		if kind.GroupKind().String() == "PersistentVolumeClaim" && !k.operator.PruneClaims {
			continue
		}
		list := k.blankList(kind)
		if err := k.client.List(ctx, list, client.InNamespace(owner.GetNamespace()), client.MatchingLabels(k.operator.Selector(owner, ""))); err != nil {
			return fmt.Errorf("looking for a %s to prune: %w", kind.Kind, err)
		}
		err = meta.EachListItem(list, func(item runtime.Object) error {
			child := item.(client.Object)
			if !metav1.IsControlledBy(child, owner) || !hasWritten(child) || child.GetDeletionTimestamp() != nil || slices.ContainsFunc(wanted, func(p *plan) bool { return p.isOf(kind.GroupKind(), child) }) {
				return nil
			}
			// The cache may not know yet that it has changed hands.
			err := k.client.Delete(ctx, child, client.Preconditions{UID: new(child.GetUID()), ResourceVersion: new(child.GetResourceVersion())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
			if client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("pruning %s %s: %w", kind.Kind, child.GetName(), err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// hasWritten is false of an object that other code has given the labels, so that the cache would hold it.
func hasWritten(child client.Object) bool {
	return child.GetAnnotations()[appliedAnnotation] != ""
}

func (k *Keeper) blankList(kind schema.GroupVersionKind) client.ObjectList {
	kind.Kind += "List"
	typed, _ := k.client.Scheme().New(kind) // an unknown kind gives nil
	list, known := typed.(client.ObjectList)
	if !known {
		list = &unstructured.UnstructuredList{}
	}
	list.GetObjectKind().SetGroupVersionKind(kind)
	return list
}
