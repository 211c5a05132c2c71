package survey_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/survey"
)

// fleet returns a Deployment, a Service and a PDB for each application. Every hundredth Service matches no pod.
func fleet(apps int) []byte {
	var text bytes.Buffer
	for i := 1; i <= apps; i++ {
		labels, fault := fmt.Sprintf("part-of: fleet, name: app-%d", i), ""
		if i%100 == 0 {
			fault = ", team: late"
		}
		fmt.Fprintf(&text, `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app-%[1]d}, spec: {`+
			`selector: {matchLabels: {%[2]s}}, template: {metadata: {labels: {%[2]s}}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: app-%[1]d}, spec: {selector: {%[2]s%[3]s}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: app-%[1]d}, spec: {selector: {matchLabels: {%[2]s}}}}
`, i, labels, fault)
	}
	return text.Bytes()
}

func BenchmarkFleet(b *testing.B) {
	for _, apps := range []int{1000, 10000} {
		text := fleet(apps)
		b.Run(fmt.Sprint(apps), func(b *testing.B) {
			for b.Loop() {
				seen, err := survey.Gather(b.Context(), survey.Options{Paths: []string{survey.StdinPath}, Stdin: bytes.NewReader(text)})
				if err != nil {
					b.Fatal(err)
				}
				if found := len(rule.Inspect(seen.Surveys).Findings); found != apps/100 {
					b.Fatalf("got %d findings", found)
				}
			}
		})
	}
}
