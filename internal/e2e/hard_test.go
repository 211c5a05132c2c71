//go:build linux

package e2e

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/rule"
)

const affinitySchema = `affinity: {type: object, properties: {podAntiAffinity: {type: object, properties: {
  requiredDuringSchedulingIgnoredDuringExecution: {type: array, items: {type: object, required: [topologyKey], properties: {
    topologyKey: {type: string},
    labelSelector: {type: object, properties: {matchLabels: MAP}}, namespaceSelector: {type: object, properties: {matchLabels: MAP}}}}}}}}}`

func digest(value any) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, value)))[:8] }

// hardCases imitate habits of real operators that could mislead daytwo.
var hardCases = []operatorCase{
	{
		name: "sound but noisy",
		reconcile: func(p *reconciliation) {
			ports := []fields{{"name": "a", "port": 1}, {"name": "b", "port": 2}, {"name": "c", "port": 3}}
			mathrand.Shuffle(len(ports), func(i, j int) { ports[i], ports[j] = ports[j], ports[i] })
			settings := must(json.Marshal(fields{"id": p.GetUID(), "host": "web." + p.GetNamespace(), "labels": p.labels()}))
			config := p.configMap("config-"+digest(p.GetUID()), set{"settings.json": string(settings)})
			if p.stored(config) != nil {
				config.SetAnnotations(set{"updated-at": p.GetResourceVersion()})
			}
			p.createOnly(p.child("v1", "Secret", "key", fields{
				"stringData": set{"password": rand.Text(), "address": "web." + p.GetNamespace()},
			}))
			p.apply(config, with(p.service(identity), "spec.ports", ports), p.deployment(p.labels()))
		},
		only: []evidence.Scenario{"restarts", "neighbours", "deletion", evidence.Install},
		silent: slices.DeleteFunc(rule.IDsOf(rule.Rule.InEveryTest), func(id string) bool {
			return slices.Contains([]string{
				"controller-fight", "dangling-placement", "dangling-reference", "broken-install", "lost-update", "lost-volume",
				"name-clash",
				"regenerated-secret", "stuck-rollout", "unwatched-object", "wrong-status",
			}, id)
		}),
		says: []string{
			`same sample ConfigMap config-* metadata.name ConfigMap config-* data["settings.json"] Secret key data.password Not checked`,
			`yes yes yes yes ConfigMap config-* data["settings.json"]`,
		},
	},
	{
		name: "children are named by their content",
		reconcile: func(p *reconciliation) {
			wanted := p.configMap("config-"+digest(p.labels()), set{"labels": fmt.Sprint(p.labels())})
			p.apply(with(wanted, "metadata.labels", identity))
			for _, old := range must(p.objects(wanted).List(context.Background(), metav1.ListOptions{LabelSelector: "app"})).Items {
				if old.GetName() != wanted.GetName() {
					p.remove(&old)
				}
			}
		},
		silent: []string{"stale-child", "stale-field", "sticky-field"},
	},
	{
		name: "notes in the Widget that it has been handled",
		reconcile: func(p *reconciliation) {
			if state := digest(p.GetLabels()); p.GetAnnotations()["handled"] != state {
				p.apply(with(p.configMap("config", nil), "metadata.labels", p.labels()))
				p.SetAnnotations(union(p.GetAnnotations(), set{"handled": state}))
				p.SetFinalizers([]string{"example.com/never-removed"})
				_, err := p.objects(p.Unstructured).Update(context.Background(), p.Unstructured, metav1.UpdateOptions{})
				p.check(err)
			}
		},
		silent: []string{"stale-field", "sticky-field"},
		hides:  []string{"was not tried"},
	},
	{
		name:   "stamps its child on every reconcile",
		period: 200 * time.Millisecond,
		reconcile: func(p *reconciliation) {
			p.apply(with(p.configMap("config", set{"seen": time.Now().String()}), "metadata.labels", p.labels()))
		},
		silent: []string{"stale-field"},
		says:   []string{"data.seen of ConfigMap config kept changing on its own"},
	},
	{
		name:   "makes its faulty child seconds after the first",
		schema: "lateLabels: MAP",
		period: 500 * time.Millisecond,
		reconcile: func(p *reconciliation) {
			p.apply(p.configMap("early", nil))
			if p.age() > 2300*time.Millisecond { // past the short wait, and well within the retry period
				p.createOnly(with(p.configMap("late", nil), "metadata.labels", p.spec("lateLabels")))
			}
		},
		want: []string{"error stale-field ConfigMap late metadata.labels", "warning sticky-field ConfigMap late metadata.labels"},
	},
	{
		name: "one map takes another's place, and one breaks the install",
		schema: "labels: MAP, overrideLabels: MAP, unusedLabels: MAP, broken: {type: object, properties: {labels: MAP}}, " +
			"refusedLabels: {type: object, maxProperties: 0, additionalProperties: {type: string}}",
		reconcile: func(p *reconciliation) {
			wanted := p.configMap("config", nil)
			if len(p.spec("broken.labels")) > 0 {
				wanted.SetName("Not Valid")
			}
			if override := p.spec("overrideLabels"); len(override) > 0 {
				p.apply(with(wanted, "metadata.labels", override))
			} else {
				p.apply(with(wanted, "metadata.labels", p.spec("labels")))
			}
		},
		silent: []string{"stale-field"},
		says: []string{
			"spec.labels yes yes yes yes", "spec.overrideLabels yes yes yes yes",
			"changes no child on a fresh install of this sample metadata.annotations metadata.labels spec.unusedLabels",
			"a fresh install has no ConfigMap config", "the API server rejects the change",
		},
	},
	{
		name:   "maps inside lists that the sample lacks",
		schema: affinitySchema,
		reconcile: func(p *reconciliation) {
			p.createOnly(with(p.deployment(identity), "spec.template.spec.affinity", p.Object["spec"].(fields)["affinity"]))
		},
		want: []string{
			"error stale-field Deployment web " +
				"spec.template.spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[*].labelSelector.matchLabels",
			"error stale-field Deployment web " +
				"spec.template.spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[*]." +
				"namespaceSelector.matchLabels",
			"warning sticky-field Deployment web " +
				"spec.template.spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[*].labelSelector.matchLabels",
			"warning sticky-field Deployment web " +
				"spec.template.spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[*]." +
				"namespaceSelector.matchLabels",
		},
		says: []string{"spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0] (2 fields) yes NO NO NO"},
	},
	{
		name: "a deployment tool's label overwrites the operator's own",
		reconcile: func(p *reconciliation) {
			own := set{"app.kubernetes.io/instance": p.GetName()}
			p.apply(p.deployment(union(identity, own, p.GetLabels())), p.service(own))
		},
		want: []string{"error dangling-selector Service web spec.selector"},
		says: []string{"app.kubernetes.io/instance=new"},
	},
	{
		name:       "cannot reach its database, and logs the password",
		companions: "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: correct-horse}}",
		reconcile: func(p *reconciliation) {
			secret := read(p.stored(p.child("v1", "Secret", "login", fields{})), "data")["password"]
			p.apply(p.deployment(p.labels()), p.service(set{"app": "made-after-the-database-answers"}))
			p.check(fmt.Errorf("dial tcp db.%s.svc as correct-horse (%s): connection refused", p.GetNamespace(), secret))
		},
		silent: []string{"stale-field"},
		says: []string{
			"cannot reach its application", "dial tcp db.default.svc as [redacted] ([redacted])",
			"hit an error during the install", "keeps retrying after an error",
		},
		hides: []string{"correct-horse"},
	},
	{
		name: "rolls its pods only once they are healthy", schema: "podLabels: MAP",
		reconcile: func(p *reconciliation) {
			pods := union(p.spec("podLabels"), identity)
			if stored := p.stored(p.deployment(identity)); stored != nil {
				pods = read(stored, "spec.template.metadata.labels")
			}
			p.apply(with(p.deployment(pods), "metadata.labels", p.labels()))
			p.check(errors.New("the first member has not joined"))
		},
		silent: []string{"stale-field", "sticky-field"}, says: []string{"Deployment web: an update was not applied to this object"},
	},
	{
		name: "replaces its own pods only once its database answers",
		reconcile: func(p *reconciliation) {
			p.apply(with(p.configMap("settings", nil), "metadata.labels", p.labels()))
			p.createOnly(with(
				p.child("v1", "Pod", "member", fields{"spec": fields{"containers": []any{fields{"name": "db", "image": "none"}}}}),
				"metadata.labels", p.labels(),
			))
			p.check(fmt.Errorf("dial tcp db.%s.svc: connection refused", p.GetNamespace()))
		},
		silent: []string{"stale-field", "sticky-field"}, says: []string{"Pod member: an update was not applied to this object"},
	},
	{
		name: "updates its next member only once the first answers", fields: []string{"metadata.labels"},
		reconcile: func(p *reconciliation) {
			labelled := func(name string) object { return with(p.configMap(name, nil), "metadata.labels", p.labels()) }
			p.apply(labelled("member-0"))
			p.createOnly(labelled("member-1"))
			p.createOnly(labelled("forgotten"))
			p.check(fmt.Errorf("dial tcp member-0.%s.svc: connection refused", p.GetNamespace()))
		},
		want: []string{"error stale-field ConfigMap forgotten metadata.labels", "warning sticky-field ConfigMap forgotten metadata.labels"},
		says: []string{"ConfigMap member-1: an update was not applied to this object"},
	},
	{
		name: "pauses for long between its members", fields: []string{"metadata.labels"},
		reconcile: func(p *reconciliation) {
			for _, member := range p.members(3) {
				stored := p.stored(member)
				if stored == nil {
					p.apply(member)
				} else if !maps.Equal(stored.GetLabels(), member.GetLabels()) {
					p.apply(member)
					return // a timer would bring the controller back
				}
			}
		},
		silent: []string{"stale-field", "late-update"}, says: []string{"may update one member at a time", "yes ? ? ? Deployment one-2"},
		hides: []string{"LATE", " NO "},
	},
	{
		name: "replaces a lost member after a failover", skipsUpdates: true, only: []evidence.Scenario{"neighbours"},
		period: 200 * time.Millisecond, silent: []string{"unrepaired-drift"},
		reconcile: func(p *reconciliation) {
			for _, member := range p.members(2) {
				key := p.GetNamespace() + "/" + p.GetName() + "/" + member.GetName()
				seen, wasSeen := lastSeen.Load(key)
				if p.stored(member) != nil || !wasSeen || time.Since(seen.(time.Time)) > 6*time.Second {
					p.apply(member)
					lastSeen.Store(key, time.Now())
				}
			}
		},
	},
	{
		name: "waits far longer before it replaces its last member", skipsUpdates: true, only: []evidence.Scenario{"neighbours"},
		retryPeriod: time.Second, reconcile: replacingMembers(1),
		silent: []string{"unrepaired-drift"}, says: []string{"Deployment one-1 was not recreated in time, but the controller replaces"},
	},
	{
		name: "replaces no member", skipsUpdates: true, only: []evidence.Scenario{"neighbours"},
		retryPeriod: time.Second, reconcile: replacingMembers(0),
		want: []string{"warning unrepaired-drift Deployment one-0", "warning unrepaired-drift Deployment one-1"},
	},
	{
		name: "panics on a block that lacks a field", fields: []string{"spec.proxy"},
		schema: "proxy: {type: object, properties: {size: {type: integer}, labels: MAP}}",
		reconcile: func(p *reconciliation) {
			if p.apply(p.settings(nil)); p.value("proxy") != nil {
				_ = p.value("proxy", "size").(int64)
			}
		},
		want: []string{"error controller-crash Widget one spec.proxy.labels"},
		says: []string{"spec.proxy with only its required fields and an entry in", "The sample has no spec.proxy"},
	},
	{
		name: "keeps an old copy of its child in an annotation", fields: []string{"metadata.labels"}, silent: []string{"stale-field"},
		reconcile: func(p *reconciliation) {
			child := p.settings(p.labels())
			annotations := set{"example.com/written": string(must(json.Marshal(child)))}
			if stored := p.stored(child); stored != nil {
				annotations = read(stored, "metadata.annotations")
			}
			p.apply(with(child, "metadata.annotations", annotations))
		},
	},
	{
		name: "never resizes its claim", schema: "size: {type: string}", sample: "size: 1Gi",
		allFields: true, fields: []string{"spec.size"},
		reconcile: func(p *reconciliation) {
			p.createOnly(p.child("v1", "PersistentVolumeClaim", "data", fields{"spec": fields{
				"accessModes": []string{"ReadWriteOnce"}, "resources": fields{"requests": fields{"storage": p.value("size")}},
			}}))
		},
		want: []string{"note stale-field PersistentVolumeClaim data spec.resources"}, says: []string{"lets a claim only grow"},
	},
	{
		name: "takes updates only once its database answers, and logs its address",
		reconcile: func(p *reconciliation) {
			address := "db://admin:battery-staple@db." + p.GetNamespace() + ".svc"
			p.createOnly(with(p.child("v1", "Secret", "login", fields{"stringData": set{"url": address}}), "metadata.labels", p.labels()))
			p.check(fmt.Errorf("%s: connection refused", address))
		},
		says:   []string{"no update was applied to any child", "Compared 0 updates", "that error: [redacted]: connection refused"},
		noPass: "no update could be tried",
		hides:  []string{"battery-staple"},
	},
	{
		name: "keeps old revisions of a child",
		reconcile: func(p *reconciliation) {
			p.apply(p.configMap(fmt.Sprint("config-", p.GetGeneration()), set{"labels": fmt.Sprint(p.spec("labels"))}))
		},
		schema: "labels: MAP",
		want:   []string{"note stale-field ConfigMap config-1 data.labels", "note sticky-field ConfigMap config-1 data.labels"},
		says:   []string{"ConfigMap config-2 has replaced this object"},
	},
	{
		name: "has maps under open names and where there is no schema",
		schema: "pools: {type: object, additionalProperties: {type: object, properties: {labels: MAP}}}, " +
			"raw: {type: object, x-kubernetes-preserve-unknown-fields: true}",
		sample: "pools: {main: {}}, raw: {pod: {labels: {a: b}}}",
		reconcile: func(p *reconciliation) {
			p.apply(with(p.configMap("config", nil), "metadata.labels", union(p.spec("pools.main.labels"), p.spec("raw.pod.labels"))))
		},
		says: []string{"spec.pools.main.labels yes yes yes yes", "spec.raw.pod.labels yes yes yes yes", "the sample sets in it spec.raw -"},
	},
	{
		name:   "hangs for good on one map",
		schema: "labels: MAP, route: {type: object, properties: {labels: MAP}}",
		reconcile: func(p *reconciliation) {
			if len(p.spec("route.labels")) > 0 {
				time.Sleep(time.Hour)
			}
			p.apply(with(p.configMap("config", nil), "metadata.labels", p.spec("labels")))
		},
		silent: []string{"stale-field"},
		says:   []string{"spec.labels yes yes yes yes", "the controller stopped working spec.route.labels"},
	},
	{
		name:       "leaves one of the samples alone",
		companions: "{apiVersion: UNIQUE.example.com/v1, kind: Widget, metadata: {name: passive}}",
		reconcile: func(p *reconciliation) {
			if p.GetName() != "passive" {
				p.apply(with(p.configMap("config", nil), "metadata.labels", p.labels()))
			}
		},
		silent: []string{"stale-field"},
		says:   []string{"Widget passive was not tested: the controller created nothing"},
	},
	{
		name:       "has CRDs and no workload",
		noWorkload: true,
		reconcile:  func(p *reconciliation) { p.apply(with(p.configMap("config", nil), "metadata.labels", p.labels())) },
		silent:     []string{"stale-field"},
		says:       []string{"forbidden-request: RBAC was not checked"},
	},
	{
		name:      "makes nothing",
		verbs:     "get",
		reconcile: func(p *reconciliation) { p.createOnly(p.configMap("config", nil)) },
		err: "created nothing for Widget one within 15s, so there is nothing to check\n  " +
			"the controller's request to create configmaps (v1) got 403",
	},
	{
		name:      "exits on the plain sample",
		reconcile: func(*reconciliation) { os.Exit(4) },
		err:       "ended with exit status 4 once Widget one was created",
	},
	{
		name:   "is given a sample that its CRD rejects",
		schema: "size: {type: integer}",
		sample: "size: large",
		err:    `manifests.yaml:1: Widget one: the API server rejects it: Widget.`,
	},
}

// lastSeen has the time at which each member last existed.
var lastSeen sync.Map

// replacingMembers creates two members, and creates only the first few again once they are deleted.
func replacingMembers(few int) func(*reconciliation) {
	return func(p *reconciliation) {
		for i, member := range p.members(2) {
			_, wasCreated := lastSeen.LoadOrStore(string(p.GetUID())+member.GetName(), time.Now())
			if i < few || !wasCreated || p.stored(member) != nil {
				p.apply(member)
			}
		}
	}
}

// members are Deployments in a numbered series.
func (p *reconciliation) members(count int) (members []object) {
	for i := range count {
		name := fmt.Sprint(p.GetName(), "-", i)
		pods := set{"member": name}
		member := with(p.workload("Deployment", pods, pods), "spec.replicas", 1)
		members = append(members, with(with(member, "metadata.name", name), "metadata.labels", p.labels()))
	}
	return members
}
