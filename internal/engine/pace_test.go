package engine

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

func TestWaitForTheFirstPodsOfADeployment(t *testing.T) {
	pace := evidence.Pace{Short: time.Second, Longest: time.Minute}
	const progressing = `{type: Progressing, status: "True"}`
	for status, want := range map[string]time.Duration{
		``: pace.Longest,
		`observedGeneration: 1, conditions: [` + progressing + `]`:                                         pace.Longest,
		`observedGeneration: 1, conditions: [` + progressing + `, {type: ReplicaFailure, status: "True"}]`: pace.Short,
		`conditions: [{type: Progressing, status: "False"}]`:                                               pace.Short,
		`observedGeneration: 1, replicas: 1, conditions: [` + progressing + `]`:                            pace.Short,
		`observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1`:                         0,
	} {
		var content map[string]any
		text := `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, generation: 1}, spec: {replicas: 1},
  status: {` + status + `}}`
		if err := yaml.Unmarshal([]byte(text), &content); err != nil {
			t.Fatal(err)
		}
		s := &evidence.State{Children: []*evidence.Object{evidence.NewObject(content)}}
		if got := rolloutWait(s, pace, false, false); got != want {
			t.Errorf("with the status {%s} daytwo waits %s, want %s", status, got, want)
		}
	}
}
