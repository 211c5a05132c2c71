package owned

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// eachUnwanted visits the children that a Keeper has written for the owner and that are not wanted now.
func (k *Keeper) eachUnwanted(
	ctx context.Context, reader client.Reader, owner client.Object, places []place, wanted []*plan,
	visit func(schema.GroupKind, client.Object) error,
) error {
	var errs []error
	for _, at := range places {
		kind := at.kind
		list := k.blankList(kind)
		err := reader.List(ctx, list, client.InNamespace(at.namespace), client.MatchingLabels(k.operator.Selector(owner, "")))
		if err != nil {
			return fmt.Errorf("looking for a %s to prune: %w", kind.Kind, err)
		}
		errs = append(errs, meta.EachListItem(list, func(item runtime.Object) error {
			child := item.(client.Object)
			if !isWrittenFor(owner, child) || child.GetDeletionTimestamp() != nil ||
				slices.ContainsFunc(wanted, func(p *plan) bool { return p.isOf(kind.GroupKind(), child) }) {
				return nil
			}
			if err := visit(kind.GroupKind(), child); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("pruning %s %s: %w", kind.Kind, child.GetName(), err)
			}
			return nil
		}))
	}
	return errors.Join(errs...)
}

func (k *Keeper) prune(ctx context.Context, owner client.Object, wanted []*plan) (reconcile.Result, error) {
	var result reconcile.Result
	places, err := k.placesToSearch(owner, owner.GetNamespace())
	if err != nil {
		return result, err
	}
	err = k.eachUnwanted(ctx, k.client, owner, places, wanted, func(kind schema.GroupKind, child client.Object) error {
		lifetime := child.GetAnnotations()[lifetimeAnnotation]
		switch {
		case lifetime == retained:
			return nil
		case k.operator.PruneClaims:
		case holdsData(kind) && lifetime == "" && refersTo(child, owner.GetUID()):
			// Format version 1 gave every child an owner reference.
			return k.release(ctx, child, owner.GetUID(), map[string]string{ownerAnnotation: ownerMark(owner, child)})
		case holdsData(kind):
			return nil
		default:
			switch state, err := k.protectPVCs(ctx, kind, child); {
			case err != nil || state == pvcsWouldBeDeleted:
				return err
			case state == pvcsAreBeingReleased:
				result.RequeueAfter = requeueDelay
				return nil
			}
		}
		// The preconditions are needed because the cache may not show yet that the child has a new owner.
		unchanged := client.Preconditions{UID: new(child.GetUID()), ResourceVersion: new(child.GetResourceVersion())}
		return k.client.Delete(ctx, child, unchanged, client.PropagationPolicy(metav1.DeletePropagationBackground))
	})
	if err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

// isWrittenFor reports whether a Keeper wrote the child for this owner. Labels are not proof, because other code may
// add the labels to an object so that the cache holds it.
func isWrittenFor(owner, child client.Object) bool {
	annotations := child.GetAnnotations()
	return annotations[appliedAnnotation] != "" &&
		(metav1.IsControlledBy(child, owner) ||
			metav1.GetControllerOfNoCopy(child) == nil && annotations[ownerAnnotation] == ownerMark(owner, child))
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
