//go:build linux

package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

var (
	restarts   = []evidence.Scenario{"restarts"}
	neighbours = []evidence.Scenario{"neighbours"}
	managed    = set{"managed-by": "widgets"}
	// started differs from one process of an operator to the next.
	started = time.Now().String()
)

func (p *reconciliation) settings(labels set) object {
	return with(p.configMap("config", set{"labels": fmt.Sprint(p.spec("extraLabels"))}), "metadata.labels", labels)
}

// throughCache writes as most operators do: it creates an object
// that is not in its cache, and otherwise updates the object.
func (p *reconciliation) throughCache(o object) {
	if p.cached(o) == nil {
		_, err := p.objects(o).Create(context.Background(), o, metav1.CreateOptions{FieldManager: "widgets"})
		p.check(err)
		return
	}
	p.apply(o)
}

// named makes a child and its pods belong to one Widget, of several in a namespace.
func (p *reconciliation) named(o object) object {
	o.SetName(p.GetName())
	return o
}

func (p *reconciliation) instance() set { return union(identity, set{"instance": p.GetName()}) }

func antiAffinity(o object, selector set) object {
	return with(o, "spec.template.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution", []fields{{
		"weight": 1, "podAffinityTerm": fields{"topologyKey": "kubernetes.io/hostname", "labelSelector": fields{"matchLabels": selector}},
	}})
}

const sampleDeployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {app: original}},
  template: {metadata: {labels: {app: original}}, spec: {containers: [{name: main, image: none}]}}}}`

// takeOver acts like a canary release tool: its copy of the
// Deployment gets the traffic, and it scales the original to zero.
func takeOver(p *reconciliation) {
	p.apply(p.deployment(identity), with(p.service(set{"app": "original"}), "metadata.name", "idle"))
	_, err := p.objects(p.deployment(nil)).Patch(context.Background(), "app",
		"application/merge-patch+json", []byte(`{"spec":{"replicas":0}}`), metav1.PatchOptions{})
	if !apierrors.IsNotFound(err) {
		p.check(err)
	}
}

// lifeCases are ruleCases for the events in a running operator's life: restarts, other writers and upgrades.
var lifeCases = []operatorCase{
	{
		name: "child lacks the label that the cache selects on", schema: "extraLabels: MAP", cacheLabels: managed,
		reconcile: func(p *reconciliation) { p.throughCache(p.settings(identity)) },
		want: []string{
			"error blind-watch ConfigMap config metadata.labels", "error stale-field ConfigMap config data.labels",
			"warning sticky-field ConfigMap config data.labels",
		},
		says: []string{
			"The watch on ConfigMap selects managed-by=widgets, and ConfigMap config has the labels app=widget.", "gets 409 AlreadyExists",
		},
	},
	{
		name: "child lacks the label that a list selects on", schema: "extraLabels: MAP",
		reconcile: func(p *reconciliation) {
			child := p.settings(identity)
			if len(must(p.objects(child).List(context.Background(), metav1.ListOptions{LabelSelector: "managed-by=widgets"})).Items) > 0 {
				p.apply(child)
			} else {
				p.createOnly(child)
			}
		},
		want: []string{
			"error blind-watch ConfigMap config metadata.labels", "error stale-field ConfigMap config data.labels",
			"warning sticky-field ConfigMap config data.labels",
		},
		says: []string{"The list of ConfigMap selects managed-by=widgets"},
	},
	{
		name: "Widget's label overwrites the cache's", cacheLabels: managed,
		reconcile: func(p *reconciliation) {
			if child := p.settings(union(managed, p.GetLabels())); p.cached(child) == nil ||
				!maps.Equal(p.cached(child).GetLabels(), child.GetLabels()) {
				p.apply(child)
			}
		},
		want: []string{"error blind-watch ConfigMap config metadata.labels"},
		says: []string{"the Widget's own label managed-by hides ConfigMap config"},
	},
	{
		name:   "watches what others opt in, and creates before it updates",
		schema: "extraLabels: MAP", cacheLabels: set{"import": "me"}, only: restarts,
		reconcile: func(p *reconciliation) {
			p.createOnly(p.configMap("seed", set{"made": "once"}))
			p.createOnly(p.settings(identity))
			p.apply(p.settings(identity))
		},
		silent: []string{"blind-watch"},
	},
	{
		name: "watches its own workload by its labels", only: []evidence.Scenario{evidence.Install},
		start: func(p *reconciliation) {
			own := must(p.objects(p.deployment(nil)).Get(context.Background(), "operator", get))
			must(p.objects(own).Watch(context.Background(), metav1.ListOptions{LabelSelector: labels.Set(own.GetLabels()).String()}))
		},
		reconcile: func(p *reconciliation) { p.apply(p.settings(p.labels())) },
		want:      []string{"error blind-watch Deployment operator metadata.labels"},
		says:      []string{"selects example.com/release=first, and Deployment operator has the labels example.com/release=second"},
	},
	{
		name: "acts on a built-in kind", builtIn: true,
		companions: "{apiVersion: v1, kind: Service, metadata: {name: exposed}, spec: {ports: [{port: 80}]}}",
		reconcile:  func(p *reconciliation) { p.createOnly(p.settings(p.GetLabels())) },
		want:       []string{"error stale-field ConfigMap config metadata.labels", "warning sticky-field ConfigMap config metadata.labels"},
		says:       []string{"the Service's metadata.labels is applied to ConfigMap config at creation"},
	},
	{
		name: "takes one child as proof of the other", schema: "podAnnotations: MAP", only: restarts,
		reconcile: func(p *reconciliation) {
			note := p.configMap("config", set{"pods": fmt.Sprint(p.spec("podAnnotations"))})
			if stored := p.stored(note); stored == nil ||
				!maps.Equal(read(stored, "data"), read(note, "data")) || p.stored(p.deployment(identity)) == nil {
				p.apply(note, p.deployment(identity))
			}
		},
		want:   []string{"error stale-field Deployment web spec.template.metadata.annotations"},
		silent: []string{"needless-rollout"},
		says:   []string{"with the controller killed just after its write to ConfigMap config"},
	},
	{
		name: "takes what it first sees as done", schema: "extraLabels: MAP", only: restarts,
		reconcile: func(p *reconciliation) {
			if seen := os.Getenv(p.GetNamespace()) != ""; seen || p.stored(p.settings(nil)) == nil {
				p.apply(p.settings(nil))
			}
			p.check(os.Setenv(p.GetNamespace(), "seen"))
		},
		want: []string{"error stale-field ConfigMap config data.labels"},
		says: []string{"while the controller was down"},
	},
	{
		name: "stamps the pods with its start", only: restarts,
		reconcile: func(p *reconciliation) {
			p.apply(with(p.deployment(p.labels()), "spec.template.metadata.annotations", set{"since": started}))
		},
		want:  []string{"warning needless-rollout Deployment web spec.template"},
		says:  []string{"The controller changes spec.template.metadata.annotations."},
		hides: []string{started[:len("2006-01-02")]},
	},
	{
		name: "shuffles its arguments for a while after each start", only: []evidence.Scenario{"restarts", evidence.Install},
		fields: []string{"spec.none"}, period: 100 * time.Millisecond,
		reconcile: func(p *reconciliation) {
			// An odd number of turns, so that each start leaves the other order.
			reconcilesSinceStart[p.GetNamespace()]++
			if reconcilesSinceStart[p.GetNamespace()] <= 7 {
				p.apply(p.withArgsReversed())
			}
		},
		want: []string{"warning needless-rollout Deployment web spec.template"},
	},
	{
		name: "shuffles its arguments on every reconcile", only: neighbours, period: 300 * time.Millisecond,
		reconcile: func(p *reconciliation) {
			p.apply(p.settings(p.labels()), p.withArgsReversed())
		},
		want: []string{"error hot-loop Deployment web spec.template.spec"},
	},
	{
		name: "replaces its child's metadata, and makes the other once", only: neighbours,
		reconcile: func(p *reconciliation) {
			child := p.settings(p.labels())
			if stored := p.stored(child); stored == nil {
				p.createOnly(p.service(identity))
				p.createOnly(child)
			} else {
				stored.SetLabels(p.labels())
				_, err := p.objects(child).Update(context.Background(), stored, metav1.UpdateOptions{})
				p.check(err)
			}
			p.apply(p.deployment(identity))
		},
		want: []string{
			"warning foreign-metadata-lost ConfigMap config metadata.labels", "warning unrepaired-drift Service web spec.selector",
		},
		causes: 2, silent: []string{"hot-loop"},
	},
	{
		name: "replaces its child's labels on a timer, and copies nothing",
		only: neighbours, generationFilter: true, period: 2500 * time.Millisecond,
		reconcile: func(p *reconciliation) {
			child := p.child("v1", "Secret", "login", fields{})
			if stored := p.stored(child); stored == nil {
				p.createOnly(child)
			} else {
				stored.SetLabels(nil)
				_, err := p.objects(child).Update(context.Background(), stored, metav1.UpdateOptions{})
				p.check(err)
			}
		},
		want: []string{"warning foreign-metadata-lost Secret login metadata.labels"},
	},
	{
		name: "never gets back a child that has lost the cache's label", schema: "extraLabels: MAP", only: neighbours, cacheLabels: managed,
		reconcile: func(p *reconciliation) {
			if child := p.settings(managed); p.cached(child) != nil {
				_, err := p.objects(child).Patch(context.Background(), "config", "application/merge-patch+json",
					must(with(p.configMap("config", nil), "data", read(child, "data")).MarshalJSON()), metav1.PatchOptions{})
				p.check(err)
			} else {
				p.throughCache(child)
			}
		},
		want:   []string{"warning unrepaired-drift ConfigMap config metadata.labels"},
		silent: []string{"blind-watch", "foreign-metadata-lost"},
		says:   []string{"removed the label managed-by from ConfigMap config", "gets 409"},
	},
	{
		name: "is held up if it loses all its children at once", only: neighbours,
		reconcile: func(p *reconciliation) {
			if reconcilesSinceStart[p.GetNamespace()]++; reconcilesSinceStart[p.GetNamespace()] == 1 ||
				p.stored(p.settings(nil)) != nil || p.stored(p.service(nil)) != nil {
				p.apply(p.settings(p.GetLabels()), p.service(nil))
			}
		},
		silent: []string{"unrepaired-drift"},
	},
	{
		name: "makes one child again, and not the other", only: neighbours,
		reconcile: func(p *reconciliation) {
			if reconcilesSinceStart[p.GetNamespace()]++; reconcilesSinceStart[p.GetNamespace()] == 1 {
				p.apply(p.service(nil))
			}
			if p.stored(p.service(nil)) != nil {
				p.apply(p.settings(p.GetLabels()))
			}
		},
		want: []string{"warning unrepaired-drift Service web"}, says: []string{"deleted Service web, and then"},
	},
	{
		name: "selects every instance's pods, and avoids none", only: neighbours,
		reconcile: func(p *reconciliation) {
			p.apply(
				p.named(p.service(identity)),
				p.named(antiAffinity(p.workload("Deployment", p.instance(), union(p.labels(), p.instance())),
					set{"app": "widget", "tier": "old"})),
			)
		},
		want: []string{
			"error selector-overlap Service one spec.selector",
			"error dangling-placement Deployment one " +
				"spec.template.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[0]." +
				"podAffinityTerm.labelSelector",
		},
		causes: 2, says: []string{"instance=one would tell them apart"},
	},
	{
		name: "sends its Service to a port that the pods do not have", only: []evidence.Scenario{evidence.Install},
		reconcile: func(p *reconciliation) { applyWithPorts(p, "http", "web") },
		want:      []string{"error dangling-reference Service web spec.ports[0].targetPort"},
	},
	{
		name: "sends its Service to a named port", only: []evidence.Scenario{evidence.Install}, skipsUpdates: true,
		reconcile: func(p *reconciliation) { applyWithPorts(p, "http", "http") },
		silent:    []string{"dangling-reference"},
	},
	{
		name: "names a child by its content", schema: "extraLabels: MAP", only: neighbours,
		reconcile: func(p *reconciliation) {
			wanted := with(p.settings(managed), "metadata.name", "config-"+digest(p.spec("extraLabels")))
			p.apply(wanted)
			for _, old := range must(p.objects(wanted).List(context.Background(), metav1.ListOptions{LabelSelector: "managed-by"})).Items {
				if old.GetName() != wanted.GetName() {
					p.remove(&old)
				}
			}
		},
		silent: []string{"unrepaired-drift"},
	},
	{
		name: "keeps its instances apart, but for a Service that they share", only: neighbours,
		reconcile: func(p *reconciliation) {
			p.apply(p.named(p.service(p.instance())), p.service(identity),
				p.named(antiAffinity(p.workload("Deployment", p.instance(), union(p.labels(), p.instance())), p.instance())))
		},
		silent: []string{"selector-overlap", "dangling-placement", "unrepaired-drift", "foreign-metadata-lost"},
	},
	{
		name: "scales down what another controller's Service selects", companions: sampleDeployment, only: neighbours,
		reconcile: takeOver,
		beside:    func(p *reconciliation) { p.apply(with(p.service(set{"app": "original"}), "metadata.name", "sidecar")) },
		want:      []string{"error selector-outage Service sidecar spec.selector"},
		silent:    []string{"controller-fight", "dangling-selector"},
		says:      []string{"Service sidecar of beside has no endpoints, because operator scaled Deployment app to zero"},
	},
	{
		name: "fights another controller over a selector", only: neighbours, period: 400 * time.Millisecond,
		reconcile: func(p *reconciliation) { p.apply(p.deployment(union(p.labels(), managed)), p.service(identity)) },
		beside:    func(p *reconciliation) { p.apply(p.service(managed)) },
		want:      []string{"error controller-fight Service web spec.selector"},
		says:      []string{"beside and operator keep changing spec.selector of Service web"},
	},
	{
		name: "fights on a timer, in a run too short to show it", only: []evidence.Scenario{evidence.Install},
		fields: []string{"spec.none"}, period: 2 * time.Second,
		reconcile: func(p *reconciliation) { p.apply(p.deployment(union(identity, managed)), p.service(identity)) },
		beside:    func(p *reconciliation) { p.apply(p.service(managed)) },
		want:      []string{"error controller-fight Service web spec.selector"},
	},
	{
		name:     "new release selects on more labels",
		previous: func(p *reconciliation) { p.apply(p.service(identity), p.deployment(identity)) },
		reconcile: func(p *reconciliation) {
			p.apply(p.service(managed), p.workload("Deployment", managed, union(p.labels(), managed)))
		},
		want: []string{
			"error immutable-change Deployment web spec.selector", "error dangling-selector Service web spec.selector",
			"warning stale-field Deployment web spec.template.metadata.labels",
			"note stale-field Deployment web spec.selector.matchLabels", "note sticky-field Deployment web spec.selector.matchLabels",
		},
		causes: 1, says: []string{"under the previous release", "2 endpoints became 0"},
	},
	{
		name:      "new release relabels the pods, and drops a child",
		previous:  func(p *reconciliation) { p.apply(p.service(identity), p.deployment(identity), p.configMap("old", nil)) },
		reconcile: func(p *reconciliation) { p.apply(p.service(managed), p.deployment(union(p.labels(), managed))) },
		want: []string{
			"error selector-outage Service web spec.selector", "warning stale-child ConfigMap old",
			"warning needless-rollout Deployment web spec.template",
		},
		causes: 3,
	},
	{
		name:      "new release changes nothing that runs",
		previous:  func(p *reconciliation) { p.apply(p.service(identity), p.deployment(p.labels())) },
		reconcile: func(p *reconciliation) { p.apply(p.service(identity), p.deployment(p.labels()), p.settings(nil)) },
		silent:    []string{"immutable-change", "needless-rollout", "selector-outage", "stale-child"},
	},
}

var reconcilesSinceStart = map[string]int{}

func (p *reconciliation) withArgsReversed() object {
	args := []string{"--a", "--b", "--c"}
	if stored := p.stored(p.deployment(identity)); stored != nil && strings.Contains(fmt.Sprint(stored.Object["spec"]), "--a --b") {
		slices.Reverse(args)
	}
	return with(with(p.deployment(identity), "spec.paused", true),
		"spec.template.spec.containers", []fields{{"name": "main", "image": "none", "args": args}})
}

func applyWithPorts(p *reconciliation, name, target string) {
	containers := []fields{{"name": "main", "image": "app", "ports": []fields{{"name": name, "containerPort": 8080}}}}
	p.apply(
		with(p.deployment(identity), "spec.template.spec.containers", containers),
		with(p.service(identity), "spec.ports", []fields{{"port": 80, "targetPort": target}}),
	)
}
