//go:build linux

package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// inOwnNamespace moves a child to the operator's namespace, where it can have no owner reference.
func (p *reconciliation) inOwnNamespace(name string, o object) object {
	namespace, _, _ := strings.Cut(p.GetAPIVersion(), ".")
	o.SetNamespace(namespace)
	o.SetName(name)
	o.SetOwnerReferences(nil)
	return o
}

var createdOnce = []string{"error stale-field ConfigMap one metadata.labels", "warning sticky-field ConfigMap one metadata.labels"}

// placementCases are operators whose instances are not simply one to a namespace.
var placementCases = []operatorCase{
	{
		name: "has a cluster-scoped kind", clusterScoped: true, only: []evidence.Scenario{"restarts", "neighbours"},
		reconcile: func(p *reconciliation) {
			p.createOnly(p.inOwnNamespace(p.GetName(), p.settings(p.GetLabels())))
			p.apply(p.inOwnNamespace(p.GetName(), p.workload("Deployment", p.instance(), p.instance())),
				p.inOwnNamespace(p.GetName(), p.service(p.instance())))
		},
		want: createdOnce, silent: []string{"instance-leak", "dangling-selector", "selector-overlap", "unrepaired-drift"},
	},
	{
		name: "watches its own namespace only", ownNamespace: true,
		reconcile: func(p *reconciliation) {
			p.apply(
				p.inOwnNamespace("shared", p.configMap("", nil)),
				p.named(p.workload("Deployment", p.instance(), union(p.GetLabels(), p.instance()))),
				p.named(p.service(union(p.GetLabels(), p.instance()))),
			)
		},
		want: []string{"error selector-outage Service one spec.selector", "warning volatile-selector Service one spec.selector"},
		says: []string{"2 endpoints became 0", "belongs to no single instance"}, silent: []string{"stale-field"},
	},
	{
		name: "makes a child in another namespace",
		reconcile: func(p *reconciliation) {
			p.createOnly(p.inOwnNamespace(digest(p.GetUID()),
				with(p.settings(p.GetLabels()), "metadata.annotations", set{"for": p.GetNamespace()})))
			p.apply(p.inOwnNamespace("shared", p.configMap("", nil)))
		},
		want: []string{"error stale-field ConfigMap * metadata.labels", "warning sticky-field ConfigMap * metadata.labels"},
		says: []string{"creates a ConfigMap that belongs to no single instance"},
	},
	{
		name: "asks for a kind that is not there",
		reconcile: func(p *reconciliation) {
			p.apply(with(p.configMap("config", nil), "metadata.labels", p.labels()))
			p.check(errNoMonitors)
		},
		says: []string{
			"the controller asks for ServiceMonitor in monitoring.coreos.com/v1, which no CRD serves; add that CRD's file with --install",
		},
	},
}

// loneCases cannot have two instances at once.
var loneCases = []operatorCase{
	{
		name: "serves one name only", clusterScoped: true, fields: []string{"metadata.labels"},
		reconcile: func(p *reconciliation) {
			if p.GetName() == "one" {
				p.createOnly(p.inOwnNamespace("one", p.settings(p.GetLabels())))
			}
		},
		want: createdOnce, says: []string{"instance-leak: no two instances existed at the same time"}, startTimeout: 3 * time.Second,
	},
	{
		name: "takes a fixed node port", schema: "extraLabels: MAP",
		fields: []string{"spec.extraLabels"}, only: []evidence.Scenario{"restarts", "neighbours"},
		reconcile: func(p *reconciliation) {
			p.apply(p.settings(nil), p.onNodePort())
		},
		silent: []string{"stale-field", "sticky-field", "unrepaired-drift", "hot-loop"},
	},
	{
		name: "keeps to what it read at its start", fields: []string{"metadata.labels"}, only: []evidence.Scenario{"restarts"},
		start: func(p *reconciliation) {
			widgets := schema.GroupVersionResource{Group: p.GetNamespace() + ".example.com", Version: "v1", Resource: "widgets"}
			for _, widget := range must(p.client.Resource(widgets).List(context.Background(), metav1.ListOptions{})).Items {
				labelsAtStart[widget.GetUID()] = union(widget.GetLabels())
			}
		},
		reconcile: func(p *reconciliation) {
			if old, isOld := labelsAtStart[p.GetUID()]; isOld {
				p.SetLabels(old)
			}
			p.apply(p.settings(p.GetLabels()), p.onNodePort())
		},
		want: []string{"warning late-update ConfigMap config metadata.labels"}, says: []string{"after a restart of the controller"},
	},
}

var labelsAtStart = map[types.UID]set{}

func (p *reconciliation) onNodePort() object {
	return with(with(p.service(nil), "spec.type", "NodePort"), "spec.ports", []fields{{"port": 80, "nodePort": 30080}})
}

func TestPlacement(t *testing.T) {
	runInParallel(t, placementCases)
}

func TestInstancesThatRunOneAtATime(t *testing.T) {
	t.Parallel()
	for _, c := range loneCases {
		c.ownSandbox = true
		t.Run(c.name, c.run)
	}
}

var errNoMonitors = &meta.NoKindMatchError{
	GroupKind: schema.GroupKind{Group: "monitoring.coreos.com", Kind: "ServiceMonitor"}, SearchedVersions: []string{"v1"},
}
