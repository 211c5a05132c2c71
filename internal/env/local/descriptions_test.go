package local

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestOnlyDescriptionsAreDropped(t *testing.T) {
	crd := func(schema string) *unstructured.Unstructured {
		u := &unstructured.Unstructured{}
		text := "{kind: CustomResourceDefinition, spec: {versions: [{schema: {openAPIV3Schema: " + schema + "}}]}}"
		if err := yaml.Unmarshal([]byte(text), &u.Object); err != nil {
			t.Fatal(err)
		}
		return u
	}
	got := crd(`{description: a, default: {description: b}, properties: {description: {description: c, items: {description: d}}}}`)
	dropDescriptions(got)
	if diff := cmp.Diff(crd(`{default: {description: b}, properties: {description: {items: {}}}}`), got); diff != "" {
		t.Errorf("CRD (-want +got):\n%s", diff)
	}
}
