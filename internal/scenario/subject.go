package scenario

import (
	"cmp"
	"context"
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
	// stored is the resource in the version that needs no conversion.
	resource, stored schema.GroupVersionResource
	// schema is nil for a kind that is built in.
	schema     *apiextensionsv1.JSONSchemaProps
	namespaced bool
}

// subject is an object to probe.
type subject struct {
	sample
	ref evidence.Ref
	// number counts the subjects, from 0.
	number int
	// companions are created with every instance: the other objects of the same
	// file, and those of files that have no custom resource.
	companions []sample
	// alternatives are the later samples of the same kind.
	alternatives []*subject
	// shared are the cluster-wide objects that were created for all.
	shared []sample
	// namespace is where dry runs go.
	namespace string
}

func findSubjects(ctx context.Context, c *cluster, manifests []source.Manifest) ([]*subject, error) {
	namespace := c.newID()
	if err := c.ensureNamespace(ctx, namespace); err != nil {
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
		samples = append(samples, s)
		hasSubject[m.File] = hasSubject[m.File] || s.schema != nil && s.namespaced
	}
	shared := slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return !s.isShared(hasSubject) })
	samples, err := createShared(ctx, c, samples, hasSubject)
	if err != nil {
		return nil, err
	}

	// A controller need not have a CRD. Then the first object of each file is its subject.
	builtIn := !slices.ContainsFunc(samples, func(s sample) bool { return s.schema != nil })
	var subjects []*subject
	for i, s := range samples {
		if s.schema == nil && (!builtIn || i > 0 && samples[i-1].File == s.File) {
			continue
		}
		ref := evidence.NewObject(s.Object).Ref
		if ref.Namespace = cmp.Or(ref.Namespace, metav1.NamespaceDefault); !s.namespaced {
			ref.Namespace = ""
		}
		companions := slices.DeleteFunc(slices.Clone(samples), func(other sample) bool {
			// Two of one kind are alternatives, and often share a name.
			return other.resource == s.resource || !other.namespaced || other.File != s.File && (builtIn || hasSubject[other.File])
		})
		subjects = append(subjects, &subject{sample: s, ref: ref, number: len(subjects), companions: companions, shared: shared, namespace: namespace})
	}
	for i, s := range subjects {
		s.alternatives = slices.DeleteFunc(slices.Clone(subjects[i+1:]), func(other *subject) bool { return other.resource != s.resource })
	}
	if len(subjects) == 0 {
		return nil, fmt.Errorf("%s: no sample is a custom resource or an object in a namespace, so there is nothing to update", manifests[0].File)
	}
	return subjects, nil
}

// createShared creates, once, the cluster-wide objects that are there for the sake of
// others: built-in ones, and those in the file of a namespaced resource. It returns the rest.
func createShared(ctx context.Context, c *cluster, samples []sample, hasSubject map[string]bool) (rest []sample, err error) {
	for _, s := range samples {
		if !s.isShared(hasSubject) {
			rest = append(rest, s)
			continue
		}
		_, err := c.janitor.Resource(s.resource).Create(ctx, s.Unstructured, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return nil, fmt.Errorf("%s: the API server refuses it: %w", s.Where(), err)
		}
	}
	for _, s := range rest {
		hasSubject[s.File] = hasSubject[s.File] || s.schema != nil
	}
	return rest, nil
}

func (s sample) isShared(hasSubject map[string]bool) bool {
	return !s.namespaced && (s.schema == nil || hasSubject[s.File])
}

// is leaves the namespace out, which the controller's watch may decide.
func (s *subject) is(ref evidence.Ref) bool {
	return s.ref.GroupKind() == ref.GroupKind() && s.ref.Name == ref.Name
}

func (s *subject) hasWorkload() bool {
	return slices.ContainsFunc(s.companions, func(c sample) bool { return evidence.NewObject(c.Object).IsWorkload() })
}

// readSample also has the API server check the object, unless that takes a webhook.
func readSample(ctx context.Context, c *cluster, m source.Manifest, namespace string) (sample, error) {
	kind := m.GroupVersionKind()
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	switch {
	case meta.IsNoMatchError(err) && c.isShared:
		return sample{}, fmt.Errorf("the cluster does not serve %s in %s; install the operator first", kind.Kind, kind.GroupVersion())
	case meta.IsNoMatchError(err):
		return sample{}, fmt.Errorf("no CRD in the install manifests serves %s in %s", kind.Kind, kind.GroupVersion())
	case err != nil:
		return sample{}, err
	}
	m.Unstructured = asWritten(m.Unstructured)
	s := sample{Manifest: m, resource: mapping.Resource, namespaced: mapping.Scope.Name() == meta.RESTScopeNameNamespace}
	if err := s.readSchema(ctx, c); err != nil {
		return sample{}, err
	}
	if err := s.checkConfined(); err != nil && c.isShared {
		return sample{}, err
	}
	if !s.namespaced {
		namespace = ""
	}
	if _, err := c.create(ctx, s.resource, namespace, m.Unstructured, metav1.DryRunAll); err != nil && !apierrors.IsAlreadyExists(err) && !isUnanswered(err) {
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

func (s *sample) readSchema(ctx context.Context, c *cluster) error {
	s.stored = s.resource
	crds := c.dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	stored, err := crds.Get(ctx, s.resource.GroupResource().String(), metav1.GetOptions{})
	if err != nil {
		return ignoreNotFound(err)
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &crd); err != nil {
		return err
	}
	s.schema = &apiextensionsv1.JSONSchemaProps{}
	for _, version := range crd.Spec.Versions {
		if version.Name == s.resource.Version && version.Schema != nil {
			s.schema = version.Schema.OpenAPIV3Schema
		}
		if version.Storage && version.Served {
			s.stored.Version = version.Name
		}
	}
	return nil
}
