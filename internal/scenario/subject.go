package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// sample is an object of a sample file, ready to be created.
type sample struct {
	source.Manifest
	resource schema.GroupVersionResource
	// schema is nil for a kind that is built in.
	schema     *apiextensionsv1.JSONSchemaProps
	namespaced bool
}

// subject is an object to probe.
type subject struct {
	sample
	ref evidence.Ref
	// companions are created with every instance: the other objects of the same
	// file, and those of files that have no custom resource.
	companions []sample
	// namespace is where dry runs go.
	namespace string
}

func findSubjects(ctx context.Context, c *cluster, manifests []source.Manifest) ([]*subject, error) {
	namespace, err := c.newNamespace(ctx)
	if err != nil {
		return nil, err
	}
	var samples []sample
	hasSubject := map[string]bool{}
	for _, m := range manifests {
		if m.GetKind() == "Namespace" {
			continue // every instance gets its own
		}
		s, err := readSample(ctx, c, m, namespace)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.Where(), err)
		}
		if s.namespaced {
			samples = append(samples, s)
			hasSubject[m.File] = hasSubject[m.File] || s.schema != nil
		}
	}

	// A controller need not have a CRD. Then the first object of each file is its subject.
	builtIn := !slices.ContainsFunc(samples, func(s sample) bool { return s.schema != nil })
	var subjects []*subject
	for i, s := range samples {
		if s.schema == nil && (!builtIn || i > 0 && samples[i-1].File == s.File) {
			continue
		}
		ref := evidence.NewObject(s.Object).Ref
		ref.Namespace = cmp.Or(ref.Namespace, metav1.NamespaceDefault)
		companions := slices.DeleteFunc(slices.Clone(samples), func(other sample) bool {
			// Two of one kind are alternatives, and often share a name.
			return other.resource == s.resource || other.File != s.File && (builtIn || hasSubject[other.File])
		})
		subjects = append(subjects, &subject{sample: s, ref: ref, companions: companions, namespace: namespace})
	}
	if len(subjects) == 0 {
		return nil, fmt.Errorf("%s: no sample is an object in a namespace, so there is nothing to update", manifests[0].File)
	}
	return subjects, nil
}

// readSample also has the API server check the object. One that is cluster-wide
// cannot be copied for each instance, so it is created here, once.
func readSample(ctx context.Context, c *cluster, m source.Manifest, namespace string) (sample, error) {
	kind := m.GroupVersionKind()
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		return sample{}, fmt.Errorf("no CRD in the install manifests serves %s in %s", kind.Kind, kind.GroupVersion())
	} else if err != nil {
		return sample{}, err
	}
	m.Unstructured = asWritten(m.Unstructured)
	s := sample{Manifest: m, resource: mapping.Resource, namespaced: mapping.Scope.Name() == meta.RESTScopeNameNamespace}
	if s.schema, err = schemaOf(ctx, c, mapping.Resource); err != nil {
		return sample{}, err
	}
	switch {
	case s.namespaced:
		err = c.create(ctx, s.resource, namespace, m.Unstructured, metav1.DryRunAll)
	case s.schema != nil:
		return sample{}, errors.New("a cluster-scoped resource cannot be a sample, because its twins need a namespace each; if other samples depend on it, add it with --install")
	default:
		err = c.create(ctx, s.resource, "", m.Unstructured)
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return sample{}, fmt.Errorf("the API server refuses it: %w", err)
	}
	return s, nil
}

// asWritten drops what a copy from `kubectl get` has and a new object must not.
func asWritten(object *unstructured.Unstructured) *unstructured.Unstructured {
	written := object.DeepCopy()
	delete(written.Object, "status")
	written.SetName(cmp.Or(object.GetName(), object.GetGenerateName()+"sample"))
	for _, field := range []string{
		"generateName", "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "selfLink", "managedFields", "ownerReferences", "finalizers",
	} {
		unstructured.RemoveNestedField(written.Object, "metadata", field)
	}
	return written
}

func schemaOf(ctx context.Context, c *cluster, resource schema.GroupVersionResource) (*apiextensionsv1.JSONSchemaProps, error) {
	crds := c.dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	stored, err := crds.Get(ctx, resource.GroupResource().String(), metav1.GetOptions{})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &crd); err != nil {
		return nil, err
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == resource.Version && version.Schema != nil {
			return version.Schema.OpenAPIV3Schema, nil
		}
	}
	return &apiextensionsv1.JSONSchemaProps{}, nil
}
