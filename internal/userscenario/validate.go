package userscenario

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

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
	if len(scenarios) == 0 { // most runs have none, and listing the kinds converts every CRD
		return nil
	}
	kinds := kindsOf(project)
	for _, s := range scenarios {
		if len(project.Samples) == 0 {
			return errorAt(s.At, errors.New("a scenario needs a sample (--sample, or samples)"))
		}
		if s.Sample.Name != "" && !project.hasSample(s.Sample) {
			return errorAt(s.At, fmt.Errorf("%s is not among the samples", s.Sample))
		}
		for _, step := range s.Steps {
			if err := cmp.Or(project.validateStep(step, kinds), kinds.validateWrite(step, s.Sample)); err != nil {
				return errorAt(step.User.At, err)
			}
		}
		for _, p := range s.patterns {
			problem, path := kinds.problemOf(cmp.Or(p.ref, s.Sample), p.fields)
			if namespace := p.ref.Namespace; p.isAbsent && namespace != "" && !project.names(s, namespace) {
				problem, path = fmt.Sprintf("nothing else names the namespace %s; is it mistyped?", namespace), "metadata.namespace"
			}
			if problem != "" {
				return errorAt(evidence.Location{File: s.At.File, Line: p.written.LineOf(evidence.SplitPath(path)...)}, errors.New(problem))
			}
		}
	}
	return nil
}

func (p Project) hasSample(ref evidence.Ref) bool {
	return slices.ContainsFunc(p.Samples, func(m source.Manifest) bool { return m.GetKind() == ref.Kind && m.GetName() == ref.Name })
}

// names reports whether a namespace is known from a manifest, or from a step that writes or expects an object there.
func (p Project) names(s *Scenario, namespace string) bool {
	refs := []evidence.Ref{{Namespace: "default"}, {Namespace: "kube-system"}}
	for _, m := range slices.Concat(p.Samples, p.Install) {
		refs = append(refs, evidence.NewObject(m.Object).Ref)
	}
	for _, step := range s.Steps {
		if step.IsWrite() {
			refs = append(refs, step.Refs()...)
		}
	}
	for _, pattern := range s.patterns {
		if !pattern.isAbsent {
			refs = append(refs, pattern.ref)
		}
	}
	return slices.ContainsFunc(refs, func(r evidence.Ref) bool {
		return r.Namespace == namespace || r.Kind == "Namespace" && r.Name == namespace
	})
}

func (p Project) validateStep(step evidence.Step, kinds catalog) error {
	for _, ref := range step.User.Without {
		if !p.hasSample(ref) {
			return fmt.Errorf("%s is not among the samples", ref)
		}
	}
	for _, ref := range step.Refs() {
		if ref.Kind == "" || p.IsOnCluster || len(kinds.checksOf(ref)) > 0 {
			continue
		}
		hint := "; add its CRD with --install"
		for known := range kinds.checks {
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

// LearnSecrets tells the redactor of the secrets in the steps.
func LearnSecrets(scenarios []*Scenario, secrets *evidence.Secrets) {
	learn := func(kind string, fields map[string]any) {
		if kind != "Secret" {
			secrets.AddCredentials(fields)
			return
		}
		for key, entries := range fields { // the user may have mistyped stringData
			if key != "data" {
				key = "stringData"
			}
			if entries, isMap := entries.(map[string]any); isMap && !reflect.DeepEqual(entries, fields["metadata"]) {
				secrets.AddObject(map[string]any{"apiVersion": "v1", "kind": kind, key: entries})
			}
		}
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
