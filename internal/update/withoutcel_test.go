package update

import (
	"slices"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/resource"
	resourcevalidation "k8s.io/kubernetes/pkg/apis/resource/validation"
	"sigs.k8s.io/randfill"
)

// agree compares the fields that are rejected because of the old version, on random pairs of specs.
func agree[T runtime.Object](t *testing.T, random func(*randfill.Filler) T, kubernetes func(next, old T) field.ErrorList) {
	filler := randfill.NewWithSeed(1).MaxDepth(4).NumElements(0, 2).Funcs(func(text *string, c randfill.Continue) {
		*text = []string{"a", "b"}[c.Intn(2)]
	})
	fields := func(problems field.ErrorList) sets.Set[string] {
		names := sets.New[string]()
		for _, problem := range problems {
			if saysImmutable.MatchString(problem.Detail) || problem.Field == "status.storedVersions[0]" {
				names.Insert(problem.Field)
			}
		}
		return names
	}
	rejected := 0
	for i := range 200 {
		old, next := random(filler), random(filler)
		if i%10 == 0 {
			next = old.DeepCopyObject().(T)
		}
		got, want := fields(validateWithoutCEL(next, old)), fields(kubernetes(next, old))
		if !got.Equal(want) {
			t.Fatalf("%T: got %v, and Kubernetes rejects %v", old, sets.List(got), sets.List(want))
		}
		rejected += min(1, want.Len())
	}
	if rejected < 50 || rejected == 200 {
		t.Errorf("%T: %d of 200 updates were rejected", random(filler), rejected)
	}
}

func TestRulesWithoutCELAgreeWithKubernetes(t *testing.T) {
	agree(t, func(f *randfill.Filler) *resource.ResourceClaim {
		claim := &resource.ResourceClaim{}
		f.Fill(&claim.Spec)
		return claim
	}, resourcevalidation.ValidateResourceClaimUpdate)
	agree(t, func(f *randfill.Filler) *resource.ResourceClaimTemplate {
		template := &resource.ResourceClaimTemplate{}
		f.Fill(&template.Spec)
		return template
	}, resourcevalidation.ValidateResourceClaimTemplateUpdate)
	agree(t, func(f *randfill.Filler) *resource.ResourceSlice {
		slice := &resource.ResourceSlice{}
		f.Fill(&slice.Spec)
		return slice
	}, resourcevalidation.ValidateResourceSliceUpdate)

	type crd = apiextensions.CustomResourceDefinition
	agree(t, func(f *randfill.Filler) *crd {
		definition, isEstablished := &crd{}, false
		f.Fill(&definition.Spec)
		f.Fill(&isEstablished)
		definition.Status.StoredVersions = []string{"a"}
		if isEstablished {
			definition.Status.Conditions = []apiextensions.CustomResourceDefinitionCondition{
				{Type: apiextensions.Established, Status: apiextensions.ConditionTrue},
			}
		}
		return definition
	}, func(next, old *crd) field.ErrorList {
		next.Status.StoredVersions = slices.Clone(old.Status.StoredVersions)
		return crdvalidation.ValidateCustomResourceDefinitionUpdate(t.Context(), next, old)
	})
}
