//go:build linux

package e2e

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

func (p *reconciliation) setStatus(status fields) {
	patch := must(json.Marshal(fields{"status": status}))
	_, err := p.objects(p.Unstructured).Patch(context.Background(), p.GetName(), types.MergePatchType, patch, metav1.PatchOptions{},
		"status")
	if !apierrors.IsNotFound(err) {
		p.check(err)
	}
}

func (p *reconciliation) status(field string) any {
	return evidence.NewObject(p.Object).Value("status", field)
}

func readyIf(isReady bool) []set {
	return []set{{"type": "Ready", "status": map[bool]string{true: "True", false: "False"}[isReady]}}
}

func (p *reconciliation) running(kind string) object {
	containers := []fields{{"name": "main", "image": p.value("image")}}
	return with(with(p.workload(kind, identity, identity), "spec.replicas", 1), "spec.template.spec.containers", containers)
}

// count reads a number in the status of the stored Deployment.
func (p *reconciliation) count(field string) int64 {
	if stored := p.stored(p.running("Deployment")); stored != nil {
		return evidence.NewObject(stored.Object).Int("status", field)
	}
	return 0
}

// reporting writes a Deployment and a correct status, which the case may then spoil.
func reporting(spoil func(*reconciliation, fields)) func(*reconciliation) {
	return func(p *reconciliation) {
		p.apply(p.running("Deployment"))
		status := fields{"conditions": readyIf(p.count("readyReplicas") > 0), "observedGeneration": p.GetGeneration()}
		spoil(p, status)
		p.setStatus(status)
	}
}

func withImage(c operatorCase) operatorCase {
	c.schema, c.sample = "image: {type: string}", "image: 'db:1'"
	c.only, c.skipsUpdates, c.retryPeriod = []evidence.Scenario{"status"}, true, time.Second
	if c.period == 0 {
		c.watches = append(c.watches, "deployments.apps")
	}
	return c
}

func barePod(p *reconciliation) object {
	return p.child("v1", "Pod", "member", fields{"spec": fields{"containers": []fields{{"name": "main", "image": "none"}}}})
}

func whileIdle(c operatorCase) operatorCase {
	c.only, c.skipsUpdates = []evidence.Scenario{evidence.Install}, true
	return c
}

var statusCases = []operatorCase{
	withImage(operatorCase{
		name: "reports what its pods do", reconcile: reporting(func(*reconciliation, fields) {}),
		silent: []string{"wrong-status", "stuck-rollout"},
	}),
	withImage(operatorCase{
		name: "reports what its pods do on a timer", reconcile: reporting(func(*reconciliation, fields) {}), period: 2 * time.Second,
		silent: []string{"wrong-status"},
	}),
	withImage(operatorCase{
		name: "is ready once, and for ever", causes: 2,
		reconcile: reporting(func(p *reconciliation, status fields) {
			if evidence.NewObject(p.Object).Condition("Ready") {
				clear(status)
			}
		}),
		want: []string{"warning wrong-status Widget one status.conditions", "warning wrong-status Widget one status.observedGeneration"},
		says: []string{"made all its pods crash"},
	}),
	withImage(operatorCase{
		name: "has a phase that always says ready", want: []string{"warning wrong-status Widget one status.phase"},
		reconcile: reporting(func(_ *reconciliation, status fields) { status["phase"] = "Ready" }),
	}),
	withImage(operatorCase{
		name: "never recovers from an outage", want: []string{"error wrong-status Widget one status"},
		reconcile: reporting(func(p *reconciliation, status fields) {
			if p.status("failed") == true || evidence.NewObject(p.Object).Condition("Ready") && p.count("readyReplicas") == 0 {
				status["conditions"], status["failed"] = readyIf(false), true
			}
		}),
	}),
	withImage(operatorCase{
		name: "keeps a pod that has failed", reconcile: func(p *reconciliation) { p.createOnly(barePod(p)) }, watches: []string{"pods"},
		want: []string{"error wrong-status Widget one status"}, says: []string{"never gets a new pod for one that has failed"},
	}),
	withImage(operatorCase{
		name: "replaces a pod that has failed", watches: []string{"pods"}, silent: []string{"wrong-status"},
		reconcile: func(p *reconciliation) {
			if pod := p.stored(barePod(p)); pod != nil && evidence.NewObject(pod.Object).Text("status", "phase") == "Failed" {
				p.remove(pod)
			}
			p.createOnly(barePod(p))
		},
	}),
	withImage(operatorCase{
		name: "applies nothing until the last rollout is done", want: []string{"error stuck-rollout Deployment web spec.template"},
		reconcile: func(p *reconciliation) {
			if p.count("unavailableReplicas") == 0 {
				p.apply(p.running("Deployment"))
			}
		},
	}),
	withImage(operatorCase{
		name: "leaves a broken pod to its StatefulSet", reconcile: func(p *reconciliation) { p.apply(p.running("StatefulSet")) },
		want: []string{"note stuck-rollout StatefulSet web spec.updateStrategy"},
	}),
	withImage(operatorCase{
		name: "replaces only a ready pod of its StatefulSet", watches: []string{"statefulsets.apps", "pods"},
		want: []string{"note stuck-rollout StatefulSet web spec.updateStrategy"},
		says: []string{"Kubernetes leaves that to the controller"}, hides: []string{"podManagementPolicy"},
		reconcile: func(p *reconciliation) {
			web := with(p.running("StatefulSet"), "spec.updateStrategy", fields{"type": "OnDelete"})
			p.apply(web)
			revision := evidence.NewObject(p.stored(web).Object).Text("status", "updateRevision")
			pod := p.stored(p.child("v1", "Pod", "web-0", fields{}))
			if pod != nil && evidence.NewObject(pod.Object).IsReadyPod() && pod.GetLabels()["controller-revision-hash"] != revision {
				p.remove(pod)
			}
		},
	}),
	{
		name: "writes the time to its status", only: []evidence.Scenario{evidence.Install},
		want: []string{"error hot-loop Widget one status"},
		reconcile: func(p *reconciliation) {
			createConfig(p)
			p.setStatus(fields{"reconciledAt": time.Now().Format(time.RFC3339Nano)})
			time.Sleep(20 * time.Millisecond) // as a client's rate limit would
		},
		silent: []string{"stale-field"}, says: []string{"changes status.reconciledAt several times a second"},
	},
	whileIdle(operatorCase{
		name: "has a heartbeat in its status", generationFilter: true, period: time.Second, silent: []string{"hot-loop"},
		reconcile: func(p *reconciliation) {
			createConfig(p)
			p.setStatus(fields{"heartbeat": time.Now().Format(time.RFC3339Nano)})
		},
	}),
	{
		name: "creates a child without end", only: []evidence.Scenario{evidence.Install}, fields: []string{"metadata.labels"},
		period: 40 * time.Millisecond, ownSandbox: true, silent: []string{"stale-field"},
		reconcile: func(p *reconciliation) {
			createConfig(p)
			p.createOnly(p.configMap("note-"+strings.ToLower(rand.Text()), nil))
		},
		want: []string{"error hot-loop ConfigMap note-*"},
	},
}

func TestStatus(t *testing.T) {
	runInParallel(t, statusCases)
}
