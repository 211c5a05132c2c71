package owned

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Finalizer is on an owner that has, or has had, a child that sets [Child.Anywhere].
const Finalizer = ownPrefix + "cleanup"

// placesAnnotation lists, on the owner, the places of such children.
const placesAnnotation = ownPrefix + "places"

// markAnywhere marks a child that cannot have an owner reference, so that the finalizer finds the child.
func (k *Keeper) markAnywhere(owner client.Object, p *plan) error {
	isListed := slices.ContainsFunc(k.operator.Kinds, func(kind client.Object) bool { return kindOf(kind) == p.wanted.GetKind() })
	if !isListed {
		return errors.New("it sets Anywhere, so its kind must be among the operator's Kinds")
	}
	if p.Component != "" && p.wanted.GetNamespace() != owner.GetNamespace() {
		return errors.New("it sets a Component outside its owner's namespace, where an owner of the same name would get the same selector")
	}
	set(p.wanted, ownerMark(owner, p.wanted), "metadata", "annotations", ownerAnnotation)
	if p.Retain {
		set(p.wanted, retained, "metadata", "annotations", lifetimeAnnotation)
	} else if !p.outlivesOwner() {
		set(p.wanted, deletedWithOwner, "metadata", "annotations", lifetimeAnnotation)
	}
	return nil
}

// place is a kind in a namespace. The namespace is "" for a cluster-scoped kind.
type place struct {
	kind      schema.GroupVersionKind
	namespace string
}

// recordedPlaces lists where the owner has had children that set Anywhere, each as KIND.GROUP/NAMESPACE.
func recordedPlaces(owner client.Object) []string {
	return strings.Fields(owner.GetAnnotations()[placesAnnotation])
}

func newPlaces(owner client.Object, plans []*plan) (places []string) {
	for _, p := range plans {
		at := p.wanted.GroupVersionKind().GroupKind().String() + "/" + p.wanted.GetNamespace()
		if p.Anywhere && !slices.Contains(slices.Concat(recordedPlaces(owner), places), at) {
			places = append(places, at)
		}
	}
	return places
}

// placesToSearch has every kind in the given namespaces, and the recorded places. The operator may have no permission
// to list in any other place.
func (k *Keeper) placesToSearch(owner client.Object, namespaces ...string) (places []place, err error) {
	for _, blank := range k.operator.Kinds {
		kind, err := k.client.GroupVersionKindFor(blank)
		if err != nil {
			return nil, err
		}
		all := slices.Clone(namespaces)
		for _, recorded := range recordedPlaces(owner) {
			namespace, isOfKind := strings.CutPrefix(recorded, kind.GroupKind().String()+"/")
			if isOfKind && !slices.Contains(all, namespace) {
				all = append(all, namespace)
			}
		}
		for _, namespace := range all {
			places = append(places, place{kind, namespace})
		}
	}
	return places, nil
}

func needsFinalizer(owner client.Object, plans []*plan) bool {
	return slices.ContainsFunc(plans, func(p *plan) bool { return p.Anywhere && !p.outlivesOwner() }) &&
		(!controllerutil.ContainsFinalizer(owner, Finalizer) || newPlaces(owner, plans) != nil)
}

// addFinalizer must succeed before a child is written. The API server rejects it once the owner is being deleted.
func (k *Keeper) addFinalizer(ctx context.Context, owner client.Object, plans []*plan) error {
	err := k.change(ctx, owner, func(live client.Object) error {
		controllerutil.AddFinalizer(live, Finalizer)
		places := strings.Join(append(recordedPlaces(live), newPlaces(live, plans)...), " ")
		live.SetAnnotations(labels.Merge(live.GetAnnotations(), labels.Set{placesAnnotation: places}))
		return nil
	})
	if err != nil {
		return fmt.Errorf("adding the finalizer: %w", err)
	}
	return nil
}

// finalize reads past the cache, which may not show a child that has just been created.
func (k *Keeper) finalize(ctx context.Context, owner client.Object, kept []*plan) error {
	if !controllerutil.ContainsFinalizer(owner, Finalizer) {
		return nil
	}
	places, err := k.placesToSearch(owner)
	if err != nil {
		return err
	}
	err = k.eachUnwanted(ctx, k.uncached, owner, places, kept, func(_ schema.GroupKind, child client.Object) error {
		if metav1.GetControllerOfNoCopy(child) != nil || child.GetAnnotations()[lifetimeAnnotation] != deletedWithOwner {
			return nil
		}
		return k.client.Delete(ctx, child, client.Preconditions{UID: new(child.GetUID())},
			client.PropagationPolicy(metav1.DeletePropagationBackground))
	})
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(k.change(ctx, owner, func(live client.Object) error {
		controllerutil.RemoveFinalizer(live, Finalizer)
		return nil
	}))
}
