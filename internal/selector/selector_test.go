package selector

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

func state(t *testing.T, texts ...string) *evidence.State {
	t.Helper()
	s := &evidence.State{}
	for _, text := range texts {
		var content map[string]any
		if err := yaml.Unmarshal([]byte(text), &content); err != nil {
			t.Fatal(err)
		}
		s.Children = append(s.Children, evidence.NewObject(content))
	}
	return s
}

func TestMisses(t *testing.T) {
	others := []string{
		"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {template: {metadata: {labels: {app: db, tier: back}}}}}",
		"{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {metadata: {labels: {app: backup}}}}}}}",
		"{apiVersion: v1, kind: Service, metadata: {labels: {scrape: me}}}",
		`{apiVersion: apps/v1, kind: ReplicaSet, spec: {template: {metadata: {labels: {app: retired}}}},
		  metadata: {ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true}]}}`,
	}
	const (
		service = "apiVersion: v1\nkind: Service\nspec: "
		pdb     = "apiVersion: policy/v1\nkind: PodDisruptionBudget\nspec: "
		policy  = "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nspec: "
		monitor = "apiVersion: monitoring.coreos.com/v1\nkind: ServiceMonitor\nspec: "
		istio   = "apiVersion: security.istio.io/v1\nkind: AuthorizationPolicy\nspec: "
		sidecar = "apiVersion: networking.istio.io/v1\nkind: Sidecar\nspec: "
	)
	for holder, unmet := range map[string]string{
		service + "{selector: {app: db}}":                                           "",
		service + "{selector: {app: db, tier: front}}":                              "tier=front",
		service + "{selector: {app: backup}}":                                       "",
		service + "{selector: {app: retired}}":                                      "app=retired",
		service + "{selector: {app: db, statefulset.kubernetes.io/pod-name: db-0}}": "",
		service + "{selector: {app: db, pod-template-hash: abc}}":                   "pod-template-hash=abc",
		service + "{selector: {app: none}, type: ExternalName}":                     "",
		service + "{}":         "",
		pdb + "{selector: {}}": "",
		pdb + "{selector: {matchExpressions: [{key: zone, operator: NotIn, values: [a]}]}}":    "",
		pdb + "{selector: {matchExpressions: [{key: zone, operator: Exists}]}}":                "zone",
		policy + "{podSelector: {matchLabels: {app: web}}}":                                    "app=web",
		monitor + "{selector: {matchLabels: {scrape: me}}}":                                    "",
		monitor + "{selector: {matchLabels: {app: db}}}":                                       "app=db",
		monitor + "{selector: {matchLabels: {app: db}}, namespaceSelector: {any: true}}":       "",
		monitor + "{selector: {matchLabels: {app: db}}, namespaceSelector: {matchNames: [b]}}": "",
		istio + "{selector: {matchLabels: {app: web}}}":                                        "app=web",
		sidecar + "{workloadSelector: {labels: {app: web}}}":                                   "app=web",
	} {
		got := ""
		for _, miss := range Misses(state(t, append([]string{holder}, others...)...)) {
			got += Terms(miss.Unmet)
		}
		if got != unmet {
			t.Errorf("%s\nmisses by %q, want %q", holder, got, unmet)
		}
	}
}
