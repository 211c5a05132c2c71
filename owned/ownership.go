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
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// ownerAnnotation names the owner of a child that has no owner reference: KIND/NAMESPACE/NAME/DIGEST.
	ownerAnnotation = ownPrefix + "owner"
	// lifetimeAnnotation records a Child's Retain or DeleteWithOwner, because pruning sees only the live object.
	lifetimeAnnotation = ownPrefix + "lifetime"
	retained           = "retain"
	deletedWithOwner   = "delete-with-owner"
)

// NotOwnedError says that an object with a child's name exists, and that nothing marks the object as belonging to the
// owner. Somebody else created the object, so it is left unchanged. Set [Child.Adopt] to take it over anyway.
type NotOwnedError struct {
	Kind, Namespace, Name string
}

func (e *NotOwnedError) Error() string {
	return "it exists already, with neither a reference to this owner nor its labels; " +
		"give the child another name, or set Adopt; nothing was written"
}

// holdsData reports whether deleting an object of this kind also deletes stored data.
func holdsData(kind schema.GroupKind) bool {
	kinds := []string{"PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition.apiextensions.k8s.io"}
	return slices.Contains(kinds, kind.String())
}

func (p *plan) holdsData() bool { return holdsData(p.wanted.GroupVersionKind().GroupKind()) }

func (p *plan) outlivesOwner() bool { return p.Retain || p.holdsData() && !p.DeleteWithOwner }

// markOwner gives the wanted object an owner reference, or an annotation if it is to outlive its owner.
func (k *Keeper) markOwner(owner client.Object, p *plan) error {
	if p.Retain && p.DeleteWithOwner {
		return errors.New("it sets both Retain and DeleteWithOwner")
	}
	if p.Anywhere {
		return k.markAnywhere(owner, p)
	}
	// This also rejects a child in another namespace, where the owner's labels would not be unique.
	if err := controllerutil.SetControllerReference(owner, p.wanted, k.client.Scheme()); err != nil {
		return err
	}
	if p.Retain {
		set(p.wanted, retained, "metadata", "annotations", lifetimeAnnotation)
	} else if p.DeleteWithOwner && p.holdsData() {
		set(p.wanted, deletedWithOwner, "metadata", "annotations", lifetimeAnnotation)
	}
	if p.outlivesOwner() {
		p.wanted.SetOwnerReferences(withoutReference(p.wanted, owner.GetUID()))
		set(p.wanted, ownerMark(owner, p.wanted), "metadata", "annotations", ownerAnnotation)
	}
	return nil
}

// ownerMark returns the value of ownerAnnotation. Its digest distinguishes the child from a user's copy of the child,
// and this owner from an earlier owner of the same name.
func ownerMark(owner client.Object, child metav1.Object) string {
	return ownerPath(owner) + digest(string(owner.GetUID()) + child.GetName())[:16]
}

func ownerPath(owner client.Object) string {
	return kindOf(owner) + "/" + owner.GetNamespace() + "/" + owner.GetName() + "/"
}

// checkOwner returns an error if the live object belongs to somebody else.
func (k *Keeper) checkOwner(owner client.Object, p *plan) error {
	if other := metav1.GetControllerOfNoCopy(p.live); other != nil && other.UID != owner.GetUID() {
		return &controllerutil.AlreadyOwnedError{Object: p.live, Owner: *other}
	}
	mark := p.live.GetAnnotations()[ownerAnnotation]
	// Outside the owner's namespace, an owner of the same name in another namespace has the same labels.
	hasLabels := !p.Anywhere && labels.SelectorFromSet(k.operator.Selector(owner, "")).Matches(labels.Set(p.live.GetLabels()))
	if refersTo(p.live, owner.GetUID()) || strings.HasPrefix(mark, ownerPath(owner)) || hasLabels {
		return nil
	}
	// The annotation counts as a controller reference, so that two owners that both set Adopt do not keep taking the
	// child from each other.
	if parts := strings.Split(mark, "/"); p.Adopt && len(parts) == 4 {
		return &controllerutil.AlreadyOwnedError{Object: p.live, Owner: metav1.OwnerReference{Kind: parts[0], Name: parts[2]}}
	} else if p.Adopt {
		return nil
	}
	return &NotOwnedError{Kind: p.live.GetKind(), Namespace: p.live.GetNamespace(), Name: p.live.GetName()}
}

func refersTo(object metav1.Object, owner types.UID) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(reference metav1.OwnerReference) bool { return reference.UID == owner })
}

// withoutReference returns the object's other owner references. It returns nil if none is left, which removes the
// field.
func withoutReference(object metav1.Object, owner types.UID) (others []metav1.OwnerReference) {
	for _, reference := range object.GetOwnerReferences() {
		if reference.UID != owner {
			others = append(others, reference)
		}
	}
	return others
}

func (p *plan) needsRelease() bool {
	return p.outlivesOwner() && p.live != nil && refersTo(p.live, p.owner)
}

// release removes an owner reference from a built-in or custom object. An apply would not remove a reference that
// another field manager has set.
func (k *Keeper) release(ctx context.Context, object client.Object, owner types.UID, annotations map[string]string) error {
	return k.change(ctx, object, func(live client.Object) error {
		live.SetOwnerReferences(withoutReference(live, owner))
		if len(annotations) > 0 {
			live.SetAnnotations(labels.Merge(live.GetAnnotations(), annotations))
		}
		return nil
	})
}

// releaseBeforeDeletion removes the owner reference from the children that should outlive the owner, while finalizers
// still delay the owner's deletion. It returns those children.
func (k *Keeper) releaseBeforeDeletion(ctx context.Context, owner client.Object, children []Child) (kept []*plan, err error) {
	for i, child := range children {
		wanted, err := k.convert(child.Object)
		if err != nil {
			return nil, fmt.Errorf("owned: child %d: %w", i+1, err)
		}
		p := &plan{Child: child, wanted: wanted, owner: owner.GetUID()}
		if !p.outlivesOwner() {
			continue
		}
		if isNamespaced, err := k.client.IsObjectNamespaced(wanted); err != nil {
			return nil, fmt.Errorf("%s: %w", p, err)
		} else if isNamespaced && wanted.GetNamespace() == "" {
			wanted.SetNamespace(owner.GetNamespace())
		}
		kept = append(kept, p)
		p.live, err = k.read(ctx, k.uncached, wanted)
		if p.needsRelease() {
			err = k.release(ctx, p.live, p.owner, nil)
		}
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("%s: %w", p, err)
		}
	}
	return kept, nil
}

// OwnerOf maps a child that has no owner reference, such as a PersistentVolumeClaim, to its owner, if the owner is of
// the given kind. A builder's Owns does not see such a child, so watch it like this:
//
//	Watches(&corev1.PersistentVolumeClaim{}, handler.EnqueueRequestsFromMapFunc(owned.OwnerOf(&Cache{})))
func OwnerOf(kind client.Object) func(context.Context, client.Object) []reconcile.Request {
	return func(_ context.Context, child client.Object) []reconcile.Request {
		parts := strings.Split(child.GetAnnotations()[ownerAnnotation], "/")
		if len(parts) != 4 || parts[0] != kindOf(kind) {
			return nil
		}
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: parts[1], Name: parts[2]}}}
	}
}
