package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/observe"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// manifest is an object of a sample file, ready to be created.
type manifest struct {
	source.Manifest
	// stored is the resource in the version that needs no conversion.
	resource, stored schema.GroupVersionResource
	// schema is nil for a kind that is built in.
	schema     *apiextensionsv1.JSONSchemaProps
	namespaced bool
}

// sample is an object to test. For a controller with no sample it has only a ref, which is the controller's workload.
type sample struct {
	manifest
	ref evidence.Ref
	// number counts the samples, from 0.
	number int
	// companions are created with every instance: the other objects of the same
	// file, and the objects of the files that have no custom resource.
	companions []manifest
	// shared are the cluster-wide objects that were created once for all instances.
	shared []manifest
	// alternatives are the later samples of the same kind.
	alternatives []*sample
	// storedVersions has the stored resource of each kind among the manifests.
	storedVersions  map[string]schema.GroupVersionResource
	dryRunNamespace string
	// needsOwnSandbox says that the instances have blocked the controller in an earlier attempt.
	needsOwnSandbox bool
}

// is ignores the namespace, because the controller's watch may decide which namespace the sample goes into.
func (s *sample) is(ref evidence.Ref) bool {
	return s.ref.GroupKind() == ref.GroupKind() && s.ref.Name == ref.Name
}

func (s *sample) isShared(ref evidence.Ref) bool {
	return slices.ContainsFunc(s.shared, func(m manifest) bool { return m.in("").Ref == ref })
}

// in returns the manifest as an object of a namespace, or with "" of its own namespace.
func (m manifest) in(namespace string) *evidence.Object {
	object := m.DeepCopy()
	object.SetNamespace("")
	if m.namespaced {
		object.SetNamespace(cmp.Or(namespace, m.GetNamespace(), metav1.NamespaceDefault))
	}
	return evidence.NewObject(object.Object)
}

// shown is the custom resource under the names that reports show.
func (s *sample) shown() *evidence.Object { return s.in(s.ref.Namespace) }

// view is the sample as scenarios see it.
func (s *sample) view() *scenario.Sample {
	if s.Unstructured == nil {
		return &scenario.Sample{}
	}
	view := s.viewIn(s.ref.Namespace)
	for _, other := range s.alternatives {
		view.Alternatives = append(view.Alternatives, other.viewIn(s.ref.Namespace))
	}
	return view
}

func (s *sample) viewIn(namespace string) *scenario.Sample {
	view := &scenario.Sample{Resource: s.in(namespace), Schema: s.schema, File: s.File}
	for _, m := range s.shared {
		view.Shared = append(view.Shared, m.in(""))
	}
	for _, m := range s.companions {
		view.Companions = append(view.Companions, m.in(namespace))
	}
	return view
}

// fields lists the fields that a test could change.
func (s *sample) fields() []string { return s.view().Fields() }

// readSamples picks the objects to test, and creates the cluster-wide objects that they need.
func readSamples(ctx context.Context, a *api, ids *observe.IDs, sources []source.Manifest) (samples []*sample, err error) {
	namespace, err := ids.Next()
	if err != nil {
		return nil, err
	}
	if err := a.ensureNamespace(ctx, namespace, schema.GroupVersionResource{}); err != nil {
		return nil, err
	}
	var all []manifest
	hasResource, storedVersions := map[string]bool{}, map[string]schema.GroupVersionResource{}
	for _, each := range sources {
		if each.GetKind() == "Namespace" {
			continue // every instance gets its own
		}
		m, err := readManifest(ctx, a, each, namespace)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", each.Where(), err)
		}
		all, storedVersions[m.in("").Ref.GroupKind()] = append(all, m), m.stored
		hasResource[m.File] = hasResource[m.File] || m.schema != nil && m.namespaced
	}
	shared, all, err := createShared(ctx, a, all, hasResource)
	if err != nil {
		return nil, err
	}
	for _, m := range all {
		hasResource[m.File] = hasResource[m.File] || m.schema != nil
	}
	// A controller need not have a CRD. Then the first object of each file is tested.
	builtIn := !slices.ContainsFunc(all, func(m manifest) bool { return m.schema != nil })
	for i, m := range all {
		if m.schema == nil && (!builtIn || i > 0 && all[i-1].File == m.File) {
			continue
		}
		companions := slices.DeleteFunc(slices.Clone(all), func(other manifest) bool {
			// Two objects of one kind are alternatives, and often share a name.
			return other.resource == m.resource || !other.namespaced || other.File != m.File && (builtIn || hasResource[other.File])
		})
		samples = append(samples, &sample{
			manifest: m, ref: m.in("").Ref, number: len(samples), companions: companions, shared: shared,
			storedVersions: storedVersions, dryRunNamespace: namespace,
		})
	}
	for i, s := range samples {
		s.alternatives = slices.DeleteFunc(slices.Clone(samples[i+1:]), func(other *sample) bool { return other.resource != s.resource })
	}
	if len(samples) == 0 {
		return nil, fmt.Errorf("%s: no sample is a custom resource or an object in a namespace, so there is nothing to update",
			sources[0].File)
	}
	return samples, nil
}

// createShared creates the cluster-wide objects that only support other objects: objects of built-in kinds, and objects
// in the same file as a namespaced custom resource.
func createShared(ctx context.Context, a *api, all []manifest, hasResource map[string]bool) (shared, rest []manifest, err error) {
	for _, m := range all {
		if m.namespaced || m.schema != nil && !hasResource[m.File] {
			rest = append(rest, m)
			continue
		}
		shared = append(shared, m)
		options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
		_, err := a.cleanup.Resource(m.resource).Create(ctx, m.Unstructured, options)
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return nil, nil, fmt.Errorf("%s: the API server rejects it: %w", m.Where(), err)
		}
	}
	return shared, rest, nil
}
