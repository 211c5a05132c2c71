package daytwotest

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
)

var crdKind = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

func (e *Environment) readCRDs() ([]object, error) {
	given, err := convertObjects(e.CRDs, crdKind, "CRDs")
	if err != nil {
		return nil, err
	}
	read, err := readObjects(e.CRDDirectoryPaths, e.ErrorIfCRDPathMissing, crdKind.Kind)
	return append(given, read...), err
}

func (o object) text(path ...string) string {
	text, _, _ := unstructured.NestedString(o.Object, path...)
	return text
}

func (e *Environment) installCRDs(ctx context.Context, crds []object) error {
	for _, crd := range crds {
		if e.hasHub(schema.GroupKind{Group: crd.text("spec", "group"), Kind: crd.text("spec", "names", "kind")}) {
			webhook := map[string]any{
				"clientConfig": e.WebhookInstallOptions.clientConfig("/convert"), "conversionReviewVersions": []any{"v1", "v1beta1"},
			}
			_ = unstructured.SetNestedMap(crd.Object, map[string]any{"strategy": "Webhook", "webhook": webhook}, "spec", "conversion")
		} else {
			unstructured.RemoveNestedField(crd.Object, "spec", "conversion")
		}
	}
	created, err := e.create(ctx, crds, map[string]string{crdKind.Kind: "customresourcedefinitions"})
	if err != nil {
		return err
	}
	client, err := discovery.NewDiscoveryClientForConfig(e.Config)
	if err != nil {
		return err
	}
	for _, crd := range created {
		if err := poll(ctx, func() error { return isServed(client, crd) }); err != nil {
			return fmt.Errorf("%s: waiting for the API server to serve %s: %w", crd.origin, crd.GetName(), err)
		}
	}
	return nil
}

// hasHub reports whether the kind's versions are converted by controller-runtime's conversion webhook.
func (e *Environment) hasHub(kind schema.GroupKind) bool {
	types := e.Scheme
	if types == nil {
		types = scheme.Scheme
	}
	versions, hasHub := 0, false
	for each, t := range types.AllKnownTypes() {
		if each.GroupKind() == kind {
			_, isHub := reflect.New(t).Interface().(interface{ Hub() })
			versions, hasHub = versions+1, hasHub || isHub
		}
	}
	return hasHub && versions > 1
}

// isServed returns an error until both forms of discovery list every served version, since a client may use either form.
func isServed(client *discovery.DiscoveryClient, crd object) error {
	resource := schema.GroupResource{Group: crd.text("spec", "group"), Resource: crd.text("spec", "names", "plural")}
	_, aggregated, _, err := client.GroupsAndMaybeResources()
	if err != nil {
		return err
	}
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	for _, each := range versions {
		version, _ := each.(map[string]any)
		if version["served"] != true {
			continue
		}
		groupVersion := schema.GroupVersion{Group: resource.Group, Version: fmt.Sprint(version["name"])}
		list, err := client.ServerResourcesForGroupVersion(groupVersion.String())
		if err != nil {
			return err
		}
		if !lists(list, resource.Resource) || aggregated != nil && !lists(aggregated[groupVersion], resource.Resource) {
			return errNotYet
		}
	}
	return nil
}

func lists(list *metav1.APIResourceList, resource string) bool {
	return list != nil && slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource })
}
