package owned

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// plan is what one child should look like after this reconcile, which may be an intermediate step towards its final
// state.
type plan struct {
	Child
	owner types.UID
	// live is nil for a child that does not exist.
	wanted, live *unstructured.Unstructured
	// fresh is the wanted object as it would be created, with nothing kept from the live object.
	fresh *unstructured.Unstructured
	// waits says that a later reconcile has more to do.
	waits bool
	// bridges is the workload whose selector this child uses during a rollout. isWritten says that the live object now
	// matches the wanted object.
	bridges   *plan
	isWritten bool
	// configs are the ConfigMaps and Secrets whose checksum is in this workload's pod template.
	configs []*plan
}

func (p *plan) String() string { return p.wanted.GetKind() + " " + p.wanted.GetName() }

func (p *plan) is(kinds ...string) bool {
	return slices.Contains(kinds, p.wanted.GroupVersionKind().GroupKind().String())
}

func (p *plan) isWorkload() bool {
	return p.is("Deployment.apps", "StatefulSet.apps", "DaemonSet.apps")
}

func (p *plan) selectsPods() bool { return p.is("Service", "PodDisruptionBudget.policy") }

// plan only reads. It returns the workloads last, so that a selector that has to change before a rollout is written
// first.
func (k *Keeper) plan(
	ctx context.Context, reader client.Reader, owner client.Object, children []Child, hasAllChildren bool,
) ([]*plan, error) {
	var plans []*plan
	for i, child := range children {
		wanted, err := k.convert(child.Object)
		if err != nil {
			return nil, fmt.Errorf("owned: child %d: %w", i+1, err)
		}
		p := &plan{Child: child, wanted: wanted, owner: owner.GetUID()}
		if err := k.prepare(ctx, reader, owner, p); err != nil {
			return nil, fmt.Errorf("%s: %w", p, err)
		}
		if slices.ContainsFunc(plans, func(other *plan) bool { return other.isOf(wanted.GroupVersionKind().GroupKind(), wanted) }) {
			return nil, fmt.Errorf("%s is given twice", p)
		}
		plans = append(plans, p)
	}
	// Selectors are checked before the owner's labels are copied. Those labels may be removed at any time, so no
	// selector may depend on them.
	if err := checkSelectors(plans, hasAllChildren); err != nil {
		return nil, err
	}
	for _, p := range plans {
		k.inherit(owner, p)
		if err := p.addChecksum(plans); err != nil {
			return nil, fmt.Errorf("%s: %w", p, err)
		}
	}
	for _, p := range plans {
		if err := k.delaySelector(ctx, p, plans); err != nil {
			return nil, fmt.Errorf("%s: %w", p, err)
		}
		p.stamp(owner, k.takeOverMark())
	}
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(plans), (*plan).isWorkload),
		slices.DeleteFunc(plans, func(p *plan) bool { return !p.isWorkload() }),
	), nil
}

func (p *plan) isOf(kind schema.GroupKind, object metav1.Object) bool {
	return p.wanted.GroupVersionKind().GroupKind() == kind &&
		p.wanted.GetNamespace() == object.GetNamespace() && p.wanted.GetName() == object.GetName()
}

// convert copies an object, without the fields that only the API server may set.
func (k *Keeper) convert(object any) (*unstructured.Unstructured, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(text, &u.Object); err != nil || u.GetName() == "" {
		return nil, fmt.Errorf("a %T is not an object with a name", object)
	}
	if typed, isTyped := object.(runtime.Object); isTyped {
		kind, err := k.client.GroupVersionKindFor(typed)
		if err != nil {
			return nil, err
		}
		u.SetGroupVersionKind(kind)
	} else if u.GetKind() == "" {
		return nil, fmt.Errorf("a %T has no kind; pass a pointer to a typed object", object)
	}
	delete(u.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(u.Object, "metadata", field)
	}
	dropNulls(u.Object)
	// The API server moves stringData to data, where no field manager would own the keys, so an apply could never
	// remove a key.
	if u.GroupVersionKind().GroupKind().String() == "Secret" {
		for key, value := range stringsAt(u, "stringData") {
			set(u, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
		}
		delete(u.Object, "stringData")
	}
	return u, nil
}

func dropNulls(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	case map[string]any:
		for key, item := range value {
			dropNulls(item)
			if item == nil {
				delete(value, key)
			}
		}
	}
}

func (k *Keeper) prepare(ctx context.Context, reader client.Reader, owner client.Object, p *plan) error {
	namespaced, err := k.client.IsObjectNamespaced(p.wanted)
	if err != nil {
		return err
	}
	if namespaced && p.wanted.GetNamespace() == "" {
		p.wanted.SetNamespace(owner.GetNamespace())
		if owner.GetNamespace() == "" {
			return errors.New("it needs a namespace, since its owner has none")
		}
	}
	if err := k.markOwner(owner, p); err != nil {
		return err
	}
	identity := k.operator.Selector(owner, p.Component)
	p.wanted.SetLabels(labels.Merge(p.wanted.GetLabels(), identity))
	if p.Component != "" {
		p.selectBy(identity)
	}
	p.fresh = p.wanted.DeepCopy()

	if p.live, err = k.read(ctx, reader, p.wanted); err != nil {
		return err
	}
	if err := p.generate(); err != nil || p.live == nil {
		return err
	}
	if err := k.checkOwner(owner, p); err != nil {
		return err
	}
	p.keepImmutable()
	return nil
}

// blank returns an empty object, typed if the scheme knows the kind, so that the controller's existing informer serves
// the read.
func (k *Keeper) blank(kind schema.GroupVersionKind) client.Object {
	typed, _ := k.client.Scheme().New(kind) // an unknown kind gives nil
	object, known := typed.(client.Object)
	if !known {
		object = &unstructured.Unstructured{}
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	return object
}

func (k *Keeper) read(ctx context.Context, reader client.Reader, like *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	object := k.blank(like.GroupVersionKind())
	if err := reader.Get(ctx, client.ObjectKeyFromObject(like), object); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	live := &unstructured.Unstructured{Object: content}
	if err == nil {
		live.SetGroupVersionKind(like.GroupVersionKind())
	}
	return live, err
}

func (k *Keeper) inherit(owner client.Object, p *plan) {
	for _, u := range []*unstructured.Unstructured{p.wanted, p.fresh} {
		u.SetLabels(k.operator.inherit(u.GetLabels(), owner.GetLabels()))
		u.SetAnnotations(k.operator.inherit(u.GetAnnotations(), owner.GetAnnotations()))
		if !p.ToPods || !p.isWorkload() {
			continue
		}
		setStrings(u, k.operator.inherit(stringsAt(u, podLabels...), owner.GetLabels()), podLabels...)
		setStrings(u, k.operator.inherit(stringsAt(u, podAnnotations...), owner.GetAnnotations()), podAnnotations...)
	}
	if p.ToPods && p.isWorkload() && p.live != nil {
		p.keepCopied(owner.GetLabels(), podLabels)
		p.keepCopied(owner.GetAnnotations(), podAnnotations)
	}
	p.keepImmutable() // a selector can also forbid a label
}

// keepCopied keeps the deployment tools' keys that format version 1 copied into a pod template, until their value
// changes. Removing the keys would replace the pods although the user has changed nothing.
func (p *plan) keepCopied(owners map[string]string, path []string) {
	for key, value := range stringsAt(p.live, path...) {
		has, isSet := owners[key]
		if isSet && has == value && isInDomains(key, domainsCopiedByVersion1) && !stringsAt(p.wanted, path...).Has(key) {
			set(p.wanted, value, append(slices.Clone(path), key)...)
		}
	}
}

// stamp annotates the wanted object with its own digest. Comparing digests distinguishes a real change from the API
// server's defaults without a request. The digest includes the owner's UID, so that it is not a fingerprint of a
// Secret's data.
func (p *plan) stamp(owner client.Object, prefix string) {
	unstructured.RemoveNestedField(p.wanted.Object, "metadata", "annotations", appliedAnnotation)
	text, _ := json.Marshal(p.wanted.Object) // it came from JSON
	set(p.wanted, prefix+digest(string(owner.GetUID())+string(text)), "metadata", "annotations", appliedAnnotation)
}

func stampOf(u *unstructured.Unstructured) string { return u.GetAnnotations()[appliedAnnotation] }

func stringsAt(u *unstructured.Unstructured, path ...string) labels.Set {
	entries, _, _ := unstructured.NestedStringMap(u.Object, path...) // the server rejects any other type
	return labels.Merge(entries, nil)
}

func setStrings(u *unstructured.Unstructured, entries map[string]string, path ...string) {
	if len(entries) > 0 {
		_ = unstructured.SetNestedStringMap(u.Object, entries, path...) // as above
	}
}

func set(u *unstructured.Unstructured, value any, path ...string) {
	_ = unstructured.SetNestedField(u.Object, value, path...) // as above
}

func valueAt(u *unstructured.Unstructured, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, path...)
	return value
}
