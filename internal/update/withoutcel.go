package update

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/resource"
)

// validateWithoutCEL has the kinds whose validation in Kubernetes links CEL and gRPC, which would make daytwo-lite a sixth
// larger. Only a few of their rules compare two versions, and a test holds these rules to Kubernetes' own.
func validateWithoutCEL(next, old runtime.Object) (problems field.ErrorList) {
	keep := func(is, was any, path ...string) {
		problems = append(problems, validation.ValidateImmutableField(is, was, field.NewPath("spec", path...))...)
	}
	switch next := next.(type) {
	case *resource.ResourceClaim:
		keep(next.Spec, old.(*resource.ResourceClaim).Spec)
	case *resource.ResourceClaimTemplate:
		keep(next.Spec, old.(*resource.ResourceClaimTemplate).Spec)
	case *resource.ResourceSlice:
		is, was := next.Spec, old.(*resource.ResourceSlice).Spec
		keep(is.Pool.Name, was.Pool.Name, "pool", "name")
		keep(is.Driver, was.Driver, "driver")
		keep(is.NodeName, was.NodeName, "nodeName")
	case *apiextensions.CustomResourceDefinition:
		old := old.(*apiextensions.CustomResourceDefinition)
		is, was := next.Spec, old.Spec
		if apiextensions.IsCRDConditionTrue(old, apiextensions.Established) {
			keep(is.Scope, was.Scope, "scope")
			keep(is.Names.Kind, was.Names.Kind, "names", "kind")
		}
		keep(is.Group, was.Group, "group")
		keep(is.Names.Plural, was.Names.Plural, "names", "plural")
		for i, stored := range old.Status.StoredVersions {
			if !slices.ContainsFunc(is.Versions, func(v apiextensions.CustomResourceDefinitionVersion) bool { return v.Name == stored }) {
				problems = append(problems, field.Invalid(field.NewPath("status", "storedVersions").Index(i), stored,
					stored+" is in status.storedVersions, so it must stay in spec.versions until its objects have been migrated"))
			}
		}
	}
	return problems
}
