//go:build linux

package e2e

import (
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

var scheduleCases = []operatorCase{
	{
		name: "is not ready while its pods roll, or while it is paused", ready: "Ready", watches: []string{"deployments.apps"},
		schema: "image: {type: string}, paused: {type: boolean}", sample: "image: 'db:1'", allFields: true,
		fields: []string{"spec.image", "spec.paused"}, silent: []string{"stale-field"},
		reconcile: func(p *reconciliation) {
			isPaused := evidence.NewObject(p.Object).Value("spec", "paused") == true
			p.apply(with(p.running("Deployment"), "spec.minReadySeconds", map[bool]int{true: 1}[isPaused]))
			isRolledOut := p.count("readyReplicas") == 1 && p.count("replicas") == 1
			p.setStatus(fields{"conditions": readyIf(isRolledOut && !isPaused)})
		},
	},
}

func TestSchedule(t *testing.T) {
	runInParallel(t, scheduleCases)
}

// Each of these cases depends on something that a worker sandbox could lack. Their own tests run them in one sandbox, and
// want the same findings and the same things not checked. The flag -jobs does this for all cases.
func TestWorkerSandboxesChangeNoVerdict(t *testing.T) {
	var cases []operatorCase
	for _, name := range []string{
		"waits in its finalizer for the pods of all instances", "panics on a deletion, and recovers",
		"keeps its instances apart, but for a Service that they share", "takes what it first sees as done",
		"watches only its custom resource", "shuffles its arguments for a while after each start",
	} {
		c := caseNamed(name)
		c.jobs = 3
		cases = append(cases, c)
	}
	runInParallel(t, cases)
}
