package probe

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// The method as a whole is tested on real controllers, in internal/e2e.

func parse[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestProbesAreWrittenAndTakenAwayAgain(t *testing.T) {
	schema := parse[apiextensionsv1.JSONSchemaProps](t, `
properties:
  status: {properties: {labels: &map {type: object, additionalProperties: {type: string}}}}
  spec:
    properties:
      config: *map
      labelCounts: {type: object, additionalProperties: {type: integer}}
      nodeSelector: *map
      service: {type: object, properties: {annotations: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
      spread:
        items:
          type: object
          required: [topologyKey, maxSkew, mode]
          properties: {topologyKey: {type: string}, maxSkew: {type: integer, minimum: 2}, mode: {enum: [Fast]}, matchLabels: *map}
`)
	sample := parse[map[string]any](t, "{metadata: {name: a}, spec: {nodeSelector: {disk: ssd}}}")
	want := map[string]struct {
		kind            evidence.MapKind
		with, afterward string
	}{
		"spec.nodeSelector": {evidence.Selector, "{nodeSelector: {disk: ssd, k: v}}", "{nodeSelector: {disk: ssd}}"},
		"spec.service.annotations": {
			evidence.Annotations, "{nodeSelector: {disk: ssd}, service: {annotations: {k: v}}}", "{nodeSelector: {disk: ssd}}",
		},
		"spec.spread[0].matchLabels": {
			evidence.Selector,
			"{nodeSelector: {disk: ssd}, spread: [{topologyKey: kubernetes.io/hostname, maxSkew: 2, mode: Fast, matchLabels: {k: v}}]}",
			"{nodeSelector: {disk: ssd}, spread: [{topologyKey: kubernetes.io/hostname, maxSkew: 2, mode: Fast}]}",
		},
	}
	found := mapSurvey{sample: sample}
	found.walk(&schema, nil)
	slots := found.slots
	if len(slots) != len(want) {
		t.Errorf("got %d maps, want %d", len(slots), len(want))
	}
	for _, s := range slots {
		expected := want[s.Source()]
		if s.Kind != expected.kind {
			t.Fatalf("%s holds %q, want %q", s.Source(), s.Kind, expected.kind)
		}
		resource := (&unstructured.Unstructured{Object: sample}).DeepCopy().Object
		for _, step := range [][2]string{{"v", expected.with}, {"", expected.afterward}} {
			s.path.write(resource, sample, "k", step[0])
			if diff := cmp.Diff(parse[map[string]any](t, step[1]), resource["spec"]); diff != "" {
				t.Errorf("%s set to %q (-want +got):\n%s", s.Source(), step[0], diff)
			}
		}
	}
}

func TestFieldsComeInOrderOfUse(t *testing.T) {
	schema := parse[apiextensionsv1.JSONSchemaProps](t, `
properties:
  spec:
    required: [image]
    properties:
      audit: {type: object, properties: {path: &text {type: string}}}
      banner: *text
      config: *text
      image: *text
      maxReplicas: &number {type: integer}
      replicas: *number
      zone: *text
`)
	sample := parse[map[string]any](t, "{spec: {image: 'db:1', zone: a, replicas: 3}}")
	_, variations := Fields(sample, &schema, 0)
	var got []string
	for _, v := range variations {
		got = append(got, v.Source()+" "+v.Mark(sample, evidence.Add).New)
	}
	want := []string{
		`spec.image "db:2"`, "spec.replicas 4", `spec.zone "daytwo"`, "spec.maxReplicas 2", `spec.config "daytwo = 7"`,
		"spec.zone ", "spec.replicas ", "spec.audit {}", `spec.banner "daytwo"`, `spec.audit.path "/daytwo"`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("variations (-want +got):\n%s", diff)
	}
	if counts := Counts(sample, &schema); len(counts) != 1 || counts[0].Source() != "spec.replicas" {
		t.Errorf("got the counts %v, want only spec.replicas", counts)
	}
}
