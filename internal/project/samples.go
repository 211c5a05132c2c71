package project

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/probe"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Sample is a file with a custom resource, or a custom resource that has no file of its own.
type Sample struct {
	// Name is the file's path, or says where the custom resource comes from.
	Name string
	// Made is nil for a file.
	Made *source.Manifest
}

// Kind is a kind that the operator's manifests define.
type Kind struct {
	schema.GroupKind
	crd source.Manifest
	// size is the number of fields in the kind's schema.
	size int
}

// KindsIn lists the kinds of the CRDs. The largest schema comes first, because a kind that creates pods has many fields.
func KindsIn(manifests []source.Manifest) (kinds []Kind) {
	for _, m := range manifests {
		group, _, _ := unstructured.NestedString(m.Object, "spec", "group")
		name, _, _ := unstructured.NestedString(m.Object, "spec", "names", "kind")
		kind := Kind{schema.GroupKind{Group: group, Kind: name}, m, countFields(m.Object)}
		if m.GetKind() == crdKind && !slices.ContainsFunc(kinds, func(other Kind) bool { return other.GroupKind == kind.GroupKind }) {
			kinds = append(kinds, kind)
		}
	}
	slices.SortStableFunc(kinds, func(a, b Kind) int { return b.size - a.size })
	return kinds
}

func countFields(value any) (count int) {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			count += 1 + countFields(inner)
		}
	case []any:
		for _, inner := range value {
			count = max(count, countFields(inner))
		}
	}
	return count
}

var plainName = regexp.MustCompile(`(?i)minimal|simple|basic|quick.?start|getting.?started|hello|default`)

// Samples lists the files that may have a custom resource of a kind, and then the examples of the OLM bundles.
func (p *Project) Samples(kind Kind) (samples []Sample) {
	files := slices.DeleteFunc(slices.Clone(p.files), func(f file) bool {
		return !f.has(kind.Kind) || f.has(crdKind, "ClusterServiceVersion")
	})
	slices.SortStableFunc(files, func(a, b file) int { return compareSamples(a, b, kind.Kind) })
	for _, f := range files {
		samples = append(samples, Sample{Name: f.path})
	}
	// A project may have a bundle for every version.
	i := slices.IndexFunc(p.Installs(), func(m Manifests) bool { return m.sort == olmBundle })
	if i < 0 {
		return samples
	}
	bundle, _ := source.Load(filepath.Join(p.Dir, p.Installs()[i].Name)) // a bundle that cannot be read has no examples
	for _, csv := range slices.DeleteFunc(bundle, func(m source.Manifest) bool { return !m.IsCSV() }) {
		examples, _ := csv.Examples()
		for _, example := range examples {
			if example.GroupVersionKind().GroupKind() == kind.GroupKind {
				// Objects with the same File are created together, and the examples are independent.
				example.File, example.Line = "the "+kind.Kind+" in the alm-examples of "+csv.File, 0
				samples = append(samples, Sample{example.File, &example})
			}
		}
	}
	return samples
}

// compareSamples puts first the file that Kubebuilder scaffolded, and then the files in config/samples by size.
func compareSamples(a, b file, kind string) int {
	rank := func(f file) int {
		isInSamples := strings.HasSuffix("/"+path.Dir(f.path), "/config/samples")
		return slices.Index([]bool{
			isInSamples && strings.HasSuffix(f.path, "_"+strings.ToLower(kind)+".yaml"), isInSamples,
			!forTests.MatchString(f.path) && plainName.MatchString(f.path), !forTests.MatchString(f.path), true,
		}, true)
	}
	if rank(a) == 0 && rank(b) == 0 { // the files of several API versions stay in the order of their names
		return 0
	}
	return cmp.Or(rank(a)-rank(b), a.size-b.size)
}

// FromSchema makes up a custom resource with the fields that the kind's schema requires.
func (k Kind) FromSchema() (Sample, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(k.crd.Object, &crd); err != nil {
		return Sample{}, err
	}
	made := source.Manifest{Unstructured: &unstructured.Unstructured{Object: map[string]any{}}}
	made.File = "a " + k.Kind + " made from its schema"
	made.SetName("sample")
	for _, version := range crd.Spec.Versions {
		if version.Storage && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
			made.SetGroupVersionKind(k.WithVersion(version.Name))
			made.Object["spec"] = probe.MakeSpec(version.Schema.OpenAPIV3Schema)
		}
	}
	return Sample{made.File, &made}, nil
}

// KubebuilderSamples returns one file in config/samples for each kind, for a cluster, where daytwo tries nothing out.
func (p *Project) KubebuilderSamples() (paths []string) {
	var kinds []schema.GroupKind
	best := map[schema.GroupKind]file{}
	for _, f := range p.files {
		if path.Dir(f.path) != "config/samples" {
			continue
		}
		manifests, _ := source.Load(filepath.Join(p.Dir, f.path)) // a file that cannot be read is no sample
		// A file is a sample of its last custom resource. The objects before that resource are its dependencies.
		for _, m := range slices.Backward(manifests) {
			kind := m.GroupVersionKind().GroupKind()
			if !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io") {
				continue
			}
			if first, seen := best[kind]; !seen {
				kinds, best[kind] = append(kinds, kind), f
			} else if compareSamples(f, first, kind.Kind) < 0 {
				best[kind] = f
			}
			break
		}
	}
	for _, kind := range kinds {
		paths = append(paths, best[kind].path)
	}
	return paths
}
