package scenario

import (
	"testing"
	"time"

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
		"spec.nodeSelector":        {evidence.Selector, "{nodeSelector: {disk: ssd, k: v}}", "{nodeSelector: {disk: ssd}}"},
		"spec.service.annotations": {evidence.Annotations, "{nodeSelector: {disk: ssd}, service: {annotations: {k: v}}}", "{nodeSelector: {disk: ssd}}"},
		"spec.spread[0].matchLabels": {
			evidence.Selector,
			"{nodeSelector: {disk: ssd}, spread: [{topologyKey: kubernetes.io/hostname, maxSkew: 2, mode: Fast, matchLabels: {k: v}}]}",
			"{nodeSelector: {disk: ssd}, spread: [{topologyKey: kubernetes.io/hostname, maxSkew: 2, mode: Fast}]}",
		},
	}
	found := survey{sample: sample}
	found.walk(&schema, nil)
	slots := found.slots
	if len(slots) != len(want) {
		t.Errorf("got %d maps, want %d", len(slots), len(want))
	}
	for _, s := range slots {
		expected := want[s.source()]
		if s.kind != expected.kind {
			t.Fatalf("%s holds %q, want %q", s.source(), s.kind, expected.kind)
		}
		owner := (&unstructured.Unstructured{Object: sample}).DeepCopy().Object
		for _, step := range [][2]string{{"v", expected.with}, {"", expected.afterward}} {
			s.path.write(owner, sample, "k", step[0])
			if diff := cmp.Diff(parse[map[string]any](t, step[1]), owner["spec"]); diff != "" {
				t.Errorf("%s set to %q (-want +got):\n%s", s.source(), step[0], diff)
			}
		}
	}
}

func TestPeriod(t *testing.T) {
	for want, seconds := range map[time.Duration][]float64{
		20 * time.Second: {0, 0.1, 20, 20.2, 40.2},
		0:                {0, 1, 3, 7, 15, 31}, // a back-off
	} {
		var times []time.Time
		for _, s := range seconds {
			times = append(times, time.Time{}.Add(time.Duration(s*1000)*time.Millisecond))
		}
		if got := period(times); got != want {
			t.Errorf("requests at %v: got %s, want %s", seconds, got, want)
		}
	}
}

func TestLogLines(t *testing.T) {
	const nilMap = "panic: assignment to entry in nil map"
	for line, want := range map[string]string{
		nilMap + " [recovered]": nilMap,
		`ERROR	Observed a panic	{"name": "a", "panic": "assignment to entry in nil map", "stacktrace": "..."}`: nilMap,
		`{"level":"error","msg":"Reconciler error","error":"` + nilMap + ` [recovered]"}`:                      nilMap,
		"panic: runtime error: index out of range [3] with length 0":                                           "panic: runtime error: index out of range [3] with length 0",
		`time="t" level=error msg="no such kind" src="a.go:1"`:                                                 "no such kind",
		`E1225 12:00:00 c.go:1] "Reconciler error" err="no such kind"`:                                         "no such kind",

		`ERROR	Reconciler error	{"error": "the object has been modified; try again"}`: "",
		"panic({0x3fed960?, 0x2f7c6e73f100?})":                                        "",
		`INFO	starting	{"recoverPanic": true, "errors": 0}`:                           "",
	} {
		got := ""
		if panicLine.MatchString(line) {
			got = panicMessage(line)
		} else if isError(line) {
			got = errorMessage(line)
		}
		if got != want {
			t.Errorf("%s\nreads as %q, want %q", line, got, want)
		}
	}
}
