package userscenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// fieldCheck says what is wrong with a part of an object, and where. It returns "" if nothing is wrong.
type fieldCheck func(fields map[string]any) (problem, path string)

// catalog knows the fields of the built-in kinds, and of a project's CRDs.
type catalog struct {
	// checks has a second check for a kind that the previous release has too.
	checks map[schema.GroupVersionKind][]fieldCheck
	// sampleKinds are the kinds of the custom resources among the samples.
	sampleKinds []evidence.Ref
}

func kindsOf(project Project) catalog {
	c := catalog{checks: map[schema.GroupVersionKind][]fieldCheck{}}
	builtIn := runtime.NewScheme()
	_, _ = scheme.AddToScheme(builtIn), apiextensionsv1.AddToScheme(builtIn) // they fail only on a conflict
	for kind := range builtIn.AllKnownTypes() {
		c.checks[kind] = []fieldCheck{func(fields map[string]any) (string, string) {
			object, _ := builtIn.New(kind) // the scheme has listed the kind
			return typeProblem(fields, object)
		}}
	}
	c.checks[schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"}] = []fieldCheck{schemaCheck(nil)}
	for _, m := range project.Install {
		var crd apiextensionsv1.CustomResourceDefinition
		if m.GetKind() != "CustomResourceDefinition" || runtime.DefaultUnstructuredConverter.FromUnstructured(m.Object, &crd) != nil {
			continue
		}
		for _, v := range crd.Spec.Versions {
			kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: v.Name, Kind: crd.Spec.Names.Kind}
			c.checks[kind] = append(c.checks[kind], schemaCheck(v.Schema))
		}
	}
	for _, m := range project.Samples {
		if !builtIn.Recognizes(m.GroupVersionKind()) {
			c.sampleKinds = append(c.sampleKinds, evidence.Ref{APIVersion: m.GetAPIVersion(), Kind: m.GetKind()})
		}
	}
	return c
}

func (c catalog) checksOf(ref evidence.Ref) (checks []fieldCheck) {
	kinds := slices.DeleteFunc(slices.Collect(maps.Keys(c.checks)), func(kind schema.GroupVersionKind) bool {
		return kind.Kind != ref.Kind || ref.APIVersion != "" && kind.GroupVersion().String() != ref.APIVersion
	})
	slices.SortFunc(kinds, func(a, b schema.GroupVersionKind) int { return strings.Compare(a.String(), b.String()) })
	for _, kind := range kinds {
		checks = append(checks, c.checks[kind]...)
	}
	return checks
}

// problemOf accepts fields that fit any version of their kind. With no kind, they may fit any sample.
func (c catalog) problemOf(ref evidence.Ref, fields map[string]any) (problem, path string) {
	kinds := []evidence.Ref{ref}
	if ref.Kind == "" {
		kinds = c.sampleKinds
	}
	for _, kind := range kinds {
		for _, check := range c.checksOf(kind) {
			found, at := check(runtime.DeepCopyJSON(fields))
			if found == "" {
				return "", ""
			} else if problem == "" {
				problem, path = fmt.Sprintf("this does not fit the kind %s: %s", kind.Kind, found), at
			}
		}
	}
	return problem, path
}

func (c catalog) validateWrite(step evidence.Step, sample evidence.Ref) error {
	if step.User.Refusal != "" {
		return nil
	}
	var problem string
	if step.Patch != nil {
		problem, _ = c.problemOf(cmp.Or(step.Target, sample), step.PatchFields())
	}
	for _, object := range step.Objects {
		if problem == "" {
			problem, _ = c.problemOf(object.Ref, object.Object)
		}
	}
	if problem != "" {
		return errors.New(problem)
	}
	return nil
}

func typeProblem(fields map[string]any, into any) (problem, path string) {
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(fields, into, true)
	if strict, isStrict := runtime.AsStrictDecodingError(err); isStrict {
		problem = strict.Errors()[0].Error()
		return problem, strings.Trim(strings.TrimPrefix(problem, "unknown field "), `"`)
	} else if err != nil {
		return "a value has the wrong type", "" // the error may quote the value
	}
	return "", ""
}

// schemaCheck checks only the metadata if there is no valid schema. The install will say what is wrong with such a CRD.
func schemaCheck(of *apiextensionsv1.CustomResourceValidation) fieldCheck {
	return func(fields map[string]any) (string, string) {
		if problem, path := typeProblem(map[string]any{"metadata": fields["metadata"]}, &metav1.PartialObjectMetadata{}); problem != "" {
			return problem, path
		}
		var props apiextensions.JSONSchemaProps
		if of == nil || of.OpenAPIV3Schema == nil ||
			apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(of.OpenAPIV3Schema, &props, nil) != nil {
			return "", ""
		}
		structural, notStructural := structuralschema.NewStructural(&props)
		validator, _, err := validation.NewSchemaValidator(&props)
		if notStructural != nil || err != nil {
			return "", ""
		}
		tracking := structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
		if unknown := pruning.PruneWithOptions(fields, structural, true, tracking); len(unknown) > 0 {
			return fmt.Sprintf("unknown field %q", unknown[0]), unknown[0]
		}
		// A part of an object may lack required fields, and a null stands for a field that is absent.
		for _, invalid := range validation.ValidateCustomResource(nil, fields, validator) {
			if invalid.Type == field.ErrorTypeTypeInvalid && invalid.BadValue != "null" {
				return invalid.Field + " has the wrong type", invalid.Field
			}
		}
		return "", ""
	}
}
