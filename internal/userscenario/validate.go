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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Project is what the scenarios are to run on.
type Project struct {
	Samples, Install []source.Manifest
	// IsOnCluster says that Install is not known, so that any kind may exist.
	IsOnCluster bool
}

// Validate rejects a kind, a sample or a field that does not exist. An object of such a kind would always be absent.
func Validate(scenarios []*Scenario, project Project) error {
	kinds := kindsOf(project)
	for _, s := range scenarios {
		if len(project.Samples) == 0 {
			return errorAt(s.At, errors.New("a scenario needs a sample (--sample, or samples)"))
		}
		if s.Sample.Name != "" && !project.hasSample(s.Sample) {
			return errorAt(s.At, fmt.Errorf("%s is not among the samples", s.Sample))
		}
		for _, step := range s.Steps {
			if err := project.validateStep(step, kinds); err != nil {
				return errorAt(step.User.At, err)
			}
		}
		for _, p := range s.patterns {
			if problem, path := kinds.problemOf(p, cmp.Or(s.Sample.Kind, kinds.firstSample)); problem != "" {
				at := evidence.Location{File: s.At.File, Line: p.written.LineOf(evidence.SplitPath(path)...)}
				return errorAt(at, errors.New(problem))
			}
		}
	}
	return nil
}

func (p Project) hasSample(ref evidence.Ref) bool {
	return slices.ContainsFunc(p.Samples, func(m source.Manifest) bool { return m.GetKind() == ref.Kind && m.GetName() == ref.Name })
}

func (p Project) validateStep(step evidence.Step, kinds catalog) error {
	for _, ref := range step.User.Without {
		if !p.hasSample(ref) {
			return fmt.Errorf("%s is not among the samples", ref)
		}
	}
	for _, ref := range step.Refs() {
		if ref.Kind == "" || p.IsOnCluster || len(kinds.versionsOf(ref)) > 0 {
			continue
		}
		hint := "; add its CRD with --install"
		for known := range kinds.check {
			if strings.EqualFold(known.Kind, ref.Kind) || strings.EqualFold(known.Kind+"s", ref.Kind) {
				hint = "; the kind is spelled " + known.Kind
			}
		}
		if ref.APIVersion != "" {
			return fmt.Errorf("there is no kind %s in %s", ref.Kind, ref.APIVersion)
		}
		return fmt.Errorf("there is no kind %s%s", ref.Kind, hint)
	}
	return nil
}

// fieldCheck says what is wrong with a part of an object, and where. It returns "" if nothing is wrong.
type fieldCheck func(fields map[string]any) (problem, path string)

type catalog struct {
	check map[schema.GroupVersionKind]fieldCheck
	// firstSample is the kind of the first custom resource among the samples, or "".
	firstSample string
}

func kindsOf(project Project) catalog {
	c := catalog{check: map[schema.GroupVersionKind]fieldCheck{}}
	builtIn := runtime.NewScheme()
	_, _ = scheme.AddToScheme(builtIn), apiextensionsv1.AddToScheme(builtIn) // they fail only on a conflict
	for kind := range builtIn.AllKnownTypes() {
		c.check[kind] = func(fields map[string]any) (string, string) {
			object, _ := builtIn.New(kind) // the scheme has listed the kind
			return typeProblem(fields, object)
		}
	}
	c.check[schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"}] = schemaCheck(nil)
	for _, m := range project.Install {
		var crd apiextensionsv1.CustomResourceDefinition
		if m.GetKind() != "CustomResourceDefinition" || runtime.DefaultUnstructuredConverter.FromUnstructured(m.Object, &crd) != nil {
			continue
		}
		for _, v := range crd.Spec.Versions {
			c.check[schema.GroupVersionKind{Group: crd.Spec.Group, Version: v.Name, Kind: crd.Spec.Names.Kind}] = schemaCheck(v.Schema)
		}
	}
	for _, m := range slices.Backward(project.Samples) {
		if !builtIn.Recognizes(m.GroupVersionKind()) {
			c.firstSample = m.GetKind()
		}
	}
	return c
}

func (c catalog) versionsOf(ref evidence.Ref) []schema.GroupVersionKind {
	return slices.DeleteFunc(slices.Collect(maps.Keys(c.check)), func(kind schema.GroupVersionKind) bool {
		return kind.Kind != ref.Kind || ref.APIVersion != "" && kind.GroupVersion().String() != ref.APIVersion
	})
}

// problemOf accepts a pattern that fits any version of its kind.
func (c catalog) problemOf(p *pattern, sampleKind string) (problem, path string) {
	ref := p.ref
	ref.Kind = cmp.Or(ref.Kind, sampleKind)
	versions := c.versionsOf(ref)
	slices.SortFunc(versions, func(a, b schema.GroupVersionKind) int { return strings.Compare(b.String(), a.String()) })
	for _, kind := range versions {
		if problem, path = c.check[kind](runtime.DeepCopyJSON(p.fields)); problem == "" {
			return "", ""
		}
		problem = fmt.Sprintf("no %s can match: %s", ref.Kind, problem)
	}
	return problem, path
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

// schemaCheck checks only the metadata if there is no schema.
func schemaCheck(validation *apiextensionsv1.CustomResourceValidation) fieldCheck {
	return func(fields map[string]any) (string, string) {
		if problem, path := typeProblem(map[string]any{"metadata": fields["metadata"]}, &metav1.PartialObjectMetadata{}); problem != "" {
			return problem, path
		}
		var props apiextensions.JSONSchemaProps
		if validation == nil || validation.OpenAPIV3Schema == nil ||
			apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(validation.OpenAPIV3Schema, &props, nil) != nil {
			return "", ""
		}
		structural, err := structuralschema.NewStructural(&props)
		if err != nil { // the install will say what is wrong with the CRD
			return "", ""
		}
		unknown := pruning.PruneWithOptions(fields, structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
		if len(unknown) == 0 {
			return "", ""
		}
		return fmt.Sprintf("unknown field %q", unknown[0]), unknown[0]
	}
}

// LearnSecrets tells the redactor of the secrets in the steps.
func LearnSecrets(scenarios []*Scenario, secrets *evidence.Secrets) {
	learn := func(kind string, fields map[string]any) {
		if kind != "Secret" {
			secrets.AddCredentials(fields)
			return
		}
		secret := map[string]any{"apiVersion": "v1", "kind": kind}
		maps.Copy(secret, fields)
		secrets.AddObject(secret)
	}
	for _, s := range scenarios {
		for _, step := range s.Steps {
			for _, object := range step.Objects {
				learn(object.Ref.Kind, object.Object)
			}
			learn(step.Target.Kind, step.PatchFields())
		}
		for _, p := range s.patterns {
			learn(p.ref.Kind, p.fields)
		}
	}
}
