//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// isRestarted is true in every process of an operator that finds a Widget at its start.
var isRestarted bool

// attempts counts the reconciles of one process.
var attempts int

func noteRestart(p *reconciliation) {
	isRestarted = len(must(p.widgets().List(context.Background(), metav1.ListOptions{})).Items) > 0
}

func (p *reconciliation) widgets() dynamic.NamespaceableResourceInterface {
	return p.client.Resource(schema.GroupVersionResource{Group: p.GetNamespace() + ".example.com", Version: "v1", Resource: "widgets"})
}

// hasBlocked is true once blockOnceBesideBaseline has blocked this process.
var hasBlocked bool

// blockOnceBesideBaseline lets the baseline's two Widgets be installed. After that, it blocks each process until a Widget is deleted.
// A block of a fixed length would leave the outcome to the machine's speed, since daytwo's waits grow on a busy machine.
func blockOnceBesideBaseline(p *reconciliation) {
	widgets := p.client.Resource(schema.GroupVersionResource{Group: p.GroupVersionKind().Group, Version: "v1", Resource: "widgets"})
	all := must(widgets.List(context.Background(), list))
	if isCrowded := len(all.Items) > 2 || isRestarted && len(all.Items) == 2; hasBlocked || !isCrowded {
		return
	}
	hasBlocked = true
	events := must(widgets.Watch(context.Background(), metav1.ListOptions{ResourceVersion: all.GetResourceVersion()}))
	defer events.Stop()
	for event := range events.ResultChan() {
		if event.Type == watch.Deleted {
			return
		}
	}
}

// slowConfigMapWebhook has the operator's own writes to a marked ConfigMap go through its own webhook.
const slowConfigMapWebhook = webhookService + certificate + `---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: UNIQUE, ` + injected + `}
webhooks:
  - name: configmaps.example.com
    clientConfig: {service: {name: hooks, namespace: UNIQUE, path: /slow}, caBundle: Cg==}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [UPDATE]}]
    objectSelector: {matchLabels: {slow: UNIQUE}}
    admissionReviewVersions: [v1]
    sideEffects: None
`

// keepWriting has a write to the ConfigMap of every Widget in flight nearly all the time.
func keepWriting(p *reconciliation) {
	http.HandleFunc("/slow", func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		time.Sleep(300 * time.Millisecond)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_ = json.NewEncoder(w).Encode(review)
	})
	serveWebhooks(p)
	configMaps := p.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"})
	go func() {
		for range time.Tick(10 * time.Millisecond) {
			// The first two Widgets belong to the baseline.
			all := must(configMaps.List(context.Background(), metav1.ListOptions{LabelSelector: "slow=" + p.GetNamespace(), Limit: 1}))
			for _, o := range all.Items {
				_, _ = configMaps.Namespace(o.GetNamespace()).Update(context.Background(), &o, metav1.UpdateOptions{})
			}
		}
	}()
}

// engineCases are operators that could make a run waste time, lose findings, or misreport what it has tried.
var engineCases = []operatorCase{
	{
		name: "is killed in the middle of a request", start: keepWriting,
		install: withWebhooks(slowConfigMapWebhook), generationFilter: true,
		reconcile: func(p *reconciliation) {
			name, _, _ := strings.Cut(p.GetAPIVersion(), ".")
			p.createOnly(with(p.configMap("slow", nil), "metadata.labels", set{"slow": name}))
			p.apply(p.settings(p.labels()))
		},
		want: []string{"warning late-update ConfigMap config metadata.labels"}, hides: []string{"got 500", "in part"},
	},
	{
		name: "blocks its only worker after each reconcile", ownSandbox: true, fields: []string{"metadata.labels"},
		reconcile: func(p *reconciliation) {
			p.apply(p.settings(p.labels()))
			if p.GetGeneration() == 1 && reconcilesSinceStart[p.GetNamespace()] == 0 {
				reconcilesSinceStart[p.GetNamespace()]++
				time.Sleep(6 * time.Second)
			}
		},
		silent: []string{"stale-field", "sticky-field", "late-update"}, hides: []string{"stopped working"},
	},
	{
		name: "begins to block its worker once two instances are up", ownSandbox: true, fields: []string{"metadata.labels"},
		start: noteRestart, silent: []string{"stale-field"},
		reconcile: func(p *reconciliation) {
			p.apply(p.settings(p.labels()))
			blockOnceBesideBaseline(p)
		},
	},
	{
		name: "blocks for ever on its database after a few attempts", ownSandbox: true, fields: []string{"metadata.labels"},
		only: []evidence.Scenario{"references"}, retryPeriod: time.Second, startTimeout: 5 * time.Second,
		reconcile: func(p *reconciliation) {
			p.apply(p.settings(p.labels()))
			if attempts++; attempts > 3 {
				time.Sleep(time.Hour)
			}
			p.check(fmt.Errorf("dial tcp %s.%s.svc: connection refused", p.GetName(), p.GetNamespace()))
		},
		says:   []string{"no update was applied to any child without a restart", "the cases ran, but the controller may have been waiting"},
		noPass: "no update could be tried",
	},
	{
		name: "blocks for ever after one reconcile, and logs nothing", ownSandbox: true, schema: "extraLabels: MAP",
		fields: []string{"spec.extraLabels"}, retryPeriod: time.Second, startTimeout: 5 * time.Second,
		reconcile: func(p *reconciliation) {
			p.apply(p.settings(p.spec("extraLabels")))
			time.Sleep(time.Hour)
		},
		says:   []string{"no update was applied to any child without a restart", "the cases ran, but the controller may have been waiting"},
		noPass: "no update could be tried",
	},
	{
		name: "exits on entries in two of many maps", schema: manyMaps(24), ownSandbox: true,
		reconcile: func(p *reconciliation) {
			if len(p.spec("m03Labels"))+len(p.spec("m19Labels")) > 0 {
				os.Exit(3)
			}
			p.apply(p.settings(p.allMaps(2)))
		},
		want:   []string{"error controller-crash Widget one spec.m03Labels", "error controller-crash Widget one spec.m19Labels"},
		causes: 2, silent: []string{"stale-field"},
	},
	{
		name: "serves nothing once it has been restarted", generationFilter: true, start: noteRestart,
		reconcile: func(p *reconciliation) {
			if !isRestarted {
				p.apply(p.settings(p.labels()))
			}
		},
		err: "no longer serves new instances", want: []string{},
		says: []string{"after a restart the controller did not serve a new instance"},
	},
	{
		name: "serves one instance in a namespace", only: neighbours,
		reconcile: func(p *reconciliation) {
			if p.GetName() == "one" {
				p.apply(p.service(identity), p.deployment(p.labels()))
			}
		},
		says: []string{"selector-overlap (in part): creating a second instance in the same namespace: the second instance got no child"},
	},
	{
		name: "writes its notes only on an install", only: restarts,
		reconcile: func(p *reconciliation) {
			if p.apply(p.settings(p.labels())); p.GetFinalizers() == nil && p.GetDeletionTimestamp() == nil {
				p.setFinalizers("example.com/noted")
			}
		},
		says: []string{"an update with the controller killed just after its write to Widget one: the controller made no such write"},
	},
	{
		name:   "flaps for one value, and misses another",
		schema: "flap: {type: boolean}, size: {type: integer}", sample: "size: 1", allFields: true,
		period: 100 * time.Millisecond,
		reconcile: func(p *reconciliation) {
			if p.value("flap") == true {
				p.apply(p.configMap("config", set{"size": fmt.Sprint("at ", time.Now().UnixNano())}))
			}
			p.createOnly(p.values("config", []string{"size"}))
		},
		fields: []string{"spec"},
		want:   []string{"error stale-field ConfigMap config data.size", "warning sticky-field ConfigMap config data.size"},
	},
	{
		name:   "never settles for one map",
		schema: "extraLabels: MAP, busy: {type: object, properties: {labels: MAP}}", period: 100 * time.Millisecond,
		retryPeriod: 2 * time.Second,
		reconcile: func(p *reconciliation) {
			if p.createOnly(p.settings(p.labels())); len(p.spec("busy.labels")) > 0 {
				// The children come too slowly for there to be a hundred of them when the wait reaches its limit.
				now := time.Now()
				child := p.configMap(fmt.Sprint("n", now.UnixMilli()/400), nil)
				child.SetAnnotations(map[string]string{"written": now.String()})
				p.apply(child)
			}
		},
		fields: []string{"metadata.labels", "spec.busy"}, want: append([]string{"error hot-loop ConfigMap *"}, staleConfig...), causes: 2,
		says: []string{"the controller was still changing the instance's objects after 30s spec.busy.labels"},
	},
	{
		name: "exits once for no reason",
		start: func(p *reconciliation) {
			marker := p.configMap("crashed", nil)
			marker.SetOwnerReferences(nil)
			if p.stored(marker) == nil {
				p.createOnly(marker)
				reconcilesSinceStart["to live"] = 8
			}
		},
		reconcile: func(p *reconciliation) {
			if reconcilesSinceStart["to live"]--; reconcilesSinceStart["to live"] == 0 {
				fmt.Println("fatal: out of luck")
				os.Exit(7)
			}
			p.createOnly(p.settings(p.labels()))
		},
		want: staleConfig,
		says: []string{"the controller ended with exit status 7, and no single change reproduced the crash: fatal: out of luck"},
	},
	{
		name:   "has a late child, and a previous release that installs nothing",
		period: 500 * time.Millisecond, startTimeout: 4 * time.Second,
		previous: func(*reconciliation) {},
		reconcile: func(p *reconciliation) {
			if p.apply(p.settings(p.labels())); p.age() > 2300*time.Millisecond {
				p.apply(p.configMap("late", nil))
			}
		},
		says: []string{"upgrading the operator: the previous release did not install the sample"},
	},
	{
		name:     "new release exits on an instance of the previous release",
		previous: func(p *reconciliation) { p.apply(p.configMap("old", nil)) },
		reconcile: func(p *reconciliation) {
			if p.stored(p.configMap("old", nil)) != nil {
				os.Exit(5)
			}
			p.apply(p.settings(p.labels()))
		},
		want: []string{"error controller-crash Widget one"},
		says: []string{"an instance of the previous release makes the controller exit"},
	},
}

func (p *reconciliation) setFinalizers(names ...string) {
	p.SetFinalizers(names)
	_, err := p.objects(p.Unstructured).Update(context.Background(), p.Unstructured, metav1.UpdateOptions{})
	p.check(err)
}

// TestEngine runs before the parallel tests. Its operators keep time, which they cannot do once those tests load the shared sandbox.
func TestEngine(t *testing.T) {
	for _, c := range engineCases {
		t.Run(c.name, c.run)
	}
}
