package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

// readManifest also has the API server validate the object, unless that takes a webhook.
func readManifest(ctx context.Context, a *api, from source.Manifest, namespace string) (manifest, error) {
	kind := from.GroupVersionKind()
	mapping, err := a.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	switch {
	case meta.IsNoMatchError(err) && a.scratch != nil:
		return manifest{}, fmt.Errorf("the cluster does not serve %s in %s; install the operator first", kind.Kind, kind.GroupVersion())
	case meta.IsNoMatchError(err):
		return manifest{}, fmt.Errorf("no CRD in the install manifests serves %s in %s", kind.Kind, kind.GroupVersion())
	case err != nil:
		return manifest{}, err
	}
	from.Unstructured = asWritten(from.Unstructured)
	m := manifest{Manifest: from, resource: mapping.Resource, namespaced: mapping.Scope.Name() == meta.RESTScopeNameNamespace}
	if err := m.readSchema(ctx, a); err != nil {
		return manifest{}, err
	}
	if !m.namespaced && a.scratch != nil {
		return manifest{}, errors.New("it is cluster-wide, and on a cluster daytwo works only in namespaces of its own; " +
			"use the sandbox, or create the object yourself and leave it out")
	}
	if err := a.validate(ctx, m, namespace, m.Object); err != nil && !isUnanswered(err) {
		return manifest{}, fmt.Errorf("the API server rejects it: %w", err)
	}
	return m, nil
}

// asWritten drops what a copy from `kubectl get` has and a new object must not.
func asWritten(object *unstructured.Unstructured) *unstructured.Unstructured {
	written := &unstructured.Unstructured{Object: source.AsWritten(object.Object)}
	written.SetName(cmp.Or(object.GetName(), object.GetGenerateName()+"sample"))
	for _, field := range []string{"generateName", "ownerReferences", "finalizers"} {
		unstructured.RemoveNestedField(written.Object, "metadata", field)
	}
	return written
}

func (m *manifest) readSchema(ctx context.Context, a *api) error {
	m.stored = m.resource
	crds := a.dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	stored, err := crds.Get(ctx, m.resource.GroupResource().String(), metav1.GetOptions{})
	if err != nil {
		return ignoreNotFound(err)
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &crd); err != nil {
		return err
	}
	m.schema = &apiextensionsv1.JSONSchemaProps{}
	for _, version := range crd.Spec.Versions {
		if version.Name == m.resource.Version && version.Schema != nil {
			m.schema = version.Schema.OpenAPIV3Schema
		}
		if version.Storage && version.Served {
			m.stored.Version = version.Name
		}
	}
	return nil
}
