//go:build linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const restoreCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: restores.UNIQUE.example.com}
spec:
  group: UNIQUE.example.com
  scope: Namespaced
  names: {kind: Restore, plural: restores}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func withRestores(text string) string { return text + restoreCRD }

func (p *reconciliation) restore() object {
	return with(p.child(p.GetAPIVersion(), "Restore", "init", fields{}), "metadata.labels", p.spec("initFrom.labels"))
}

// manyMaps is a schema with the maps m00Labels, m01Labels and so on.
func manyMaps(n int) string {
	var properties []string
	for i := range n {
		properties = append(properties, fmt.Sprintf("m%02dLabels: MAP", i))
	}
	return strings.Join(properties, ", ")
}

// allMaps joins the entries of the first maps of manyMaps.
func (p *reconciliation) allMaps(n int) set {
	all := set{}
	for i := range n {
		maps.Copy(all, p.spec(fmt.Sprintf("m%02dLabels", i)))
	}
	return all
}

var staleConfig = []string{"error stale-field ConfigMap config metadata.labels", "warning sticky-field ConfigMap config metadata.labels"}

// verdictCases are operators that are easy to pass, or to blame, for the wrong reason.
var verdictCases = []operatorCase{
	{
		name: "gets 404 for a missing kind, and for a missing role", skipsUpdates: true, only: []evidence.Scenario{evidence.Install},
		install: func(manifests string) string {
			return strings.Replace(manifests, "rules:", `rules:
  - {apiGroups: [rbac.authorization.k8s.io, example.org], resources: [rolebindings, gadgets], verbs: [create]}`, 1)
		},
		reconcile: func(p *reconciliation) {
			p.apply(p.service(identity), p.deployment(identity))
			role := set{"kind": "Role", "name": "absent"}
			binding := p.child("rbac.authorization.k8s.io/v1", "RoleBinding", "web", fields{"roleRef": role})
			for _, o := range []object{binding, p.child("example.org/v1", "Gadget", "web", fields{})} {
				_, _ = p.objects(o).Create(context.Background(), o, metav1.CreateOptions{})
			}
		},
		says: []string{"asks for gadgets in example.org/v1, which no CRD serves"}, hides: []string{"asks for rolebindings"},
	},
	{
		name: "never updates anything that a map propagates to", schema: "note: {type: string}", sample: "note: hello",
		reconcile: func(p *reconciliation) { p.createOnly(p.values("config", []string{"note"})) },
		noPass:    "no update could be tried that affects a child",
		says:      []string{"Tried 2 of 3 fields (66%)"},
	},
	{
		name: "makes a StatefulSet that can create no pod",
		reconcile: func(p *reconciliation) {
			p.apply(p.settings(p.labels()),
				with(p.workload("StatefulSet", identity, identity), "spec.template.spec.serviceAccountName", "missing"))
		},
		noPass: "Kubernetes cannot create the pods of StatefulSet web", says: []string{`serviceaccount "missing" not found`},
	},
	{
		name: "panics on an optional block that lacks a field", allFields: true, fields: []string{"spec.backup.target"},
		schema: "backup: {type: object, properties: {enabled: {type: boolean}, target: {type: string}}}",
		reconcile: func(p *reconciliation) {
			if p.value("backup", "enabled") == true {
				p.apply(p.configMap("backup", set{"target": p.value("backup", "target").(string)}))
			}
			p.apply(p.settings(p.labels()))
		},
		want: []string{"error controller-crash Widget one spec.backup"},
		says: []string{`merged with {"spec":{"backup":{"enabled":true}}}`, "The controller panics at e2e/verdict_test.go:"},
	},
	{
		name:   "panics on a block whose map is empty",
		schema: "backup: {type: object, required: [size], properties: {size: {type: integer}, labels: MAP}}",
		fields: []string{"spec.backup.labels"},
		reconcile: func(p *reconciliation) {
			p.apply(p.settings(p.spec("backup.labels")))
			if p.value("backup") != nil {
				_ = p.value("backup", "labels").(fields)
			}
		},
		want: []string{"error controller-crash Widget one spec.backup", "error controller-crash Widget one spec.backup.labels"},
		says: []string{"spec.backup with only its required fields makes the controller panic"},
	},
	{
		name: "may not list the pods that it needs for a repair", verbs: "get, create, patch", only: neighbours,
		reconcile: func(p *reconciliation) {
			if isNew := p.stored(p.settings(nil)) == nil && p.stored(p.service(nil)) == nil; isNew {
				p.apply(p.service(identity))
			}
			if p.apply(p.settings(p.GetLabels())); read(p.stored(p.service(nil)), "spec.selector")["app"] != "widget" {
				_, err := p.objects(p.child("v1", "Pod", "any", fields{})).List(context.Background(), metav1.ListOptions{})
				p.check(err)
			}
		},
		want:  []string{"warning unrepaired-drift Service web spec.selector"},
		says:  []string{"RBAC denies the controller's requests to list pods", `resources: ["pods"], verbs: ["list"]`},
		hides: []string{"watch the children"},
	},
	{
		name:    "never gets past a restore from a made-up source",
		schema:  "extraLabels: MAP, initFrom: {type: object, properties: {labels: MAP}}",
		install: withRestores,
		reconcile: func(p *reconciliation) {
			if p.stored(p.settings(nil)) == nil {
				p.apply(p.settings(p.labels()))
			}
			if p.value("initFrom") != nil {
				p.createOnly(p.restore())
				p.check(errors.New("the restore has not completed"))
			}
			p.apply(p.settings(p.labels()))
		},
		silent: []string{"stale-field", "stale-child"},
		says:   []string{"keeps logging an error for that block: the restore has not completed spec.initFrom.labels"},
	},
	{
		name: "restores only at creation", schema: "initFrom: {type: object, properties: {labels: MAP}}", install: withRestores,
		reconcile: func(p *reconciliation) {
			if p.value("initFrom") != nil && p.stored(p.settings(nil)) == nil {
				p.createOnly(p.restore())
			}
			p.apply(p.settings(p.labels()))
		},
		want:   []string{"note stale-field Restore init metadata.labels"},
		silent: []string{"stale-child"}, says: []string{"A Restore is a task that runs once."},
	},
	{
		name: "fails, and exits on any map but the one that is asked for", schema: manyMaps(6), fields: []string{"spec.m05Labels"},
		reconcile: func(p *reconciliation) {
			if len(p.allMaps(5))+len(p.GetLabels())+len(p.GetAnnotations()) > 0 {
				os.Exit(3)
			}
			p.createOnly(p.deployment(union(identity, p.spec("m05Labels"))))
			p.check(fmt.Errorf("dial tcp web.%s.svc:80: connection refused", p.GetNamespace()))
		},
		noPass: "no update could be tried", says: []string{"add a field whose updates work to --only"}, hides: []string{"exit status"},
	},
	{
		name: "skips three Services while its own hash is unchanged", only: neighbours,
		reconcile: func(p *reconciliation) {
			for _, name := range []string{"a", "b", "c"} {
				service := with(with(p.service(identity), "metadata.name", name), "metadata.annotations", set{"hash": "1"})
				if stored := p.stored(service); stored == nil || stored.GetAnnotations()["hash"] != "1" {
					p.apply(service)
				}
			}
			p.apply(p.settings(p.labels()))
		},
		want: []string{
			"warning unrepaired-drift Service a spec.selector", "warning unrepaired-drift Service b spec.selector",
			"warning unrepaired-drift Service c spec.selector",
		},
	},
	{
		name: "creates nothing while it is paused", schema: "paused: {type: boolean}", allFields: true,
		reconcile: func(p *reconciliation) {
			if p.value("paused") != true {
				p.apply(p.settings(p.labels()))
			}
		},
		says: []string{"with the value true, the controller creates no children on a fresh install spec.paused"},
	},
	{
		name: "is copied a version once", schema: "version: {type: string}",
		sample: "version: '16.1'", allFields: true, fields: []string{"spec.version"},
		reconcile: func(p *reconciliation) {
			p.createOnly(p.configMap("config", set{"image": fmt.Sprint("postgres:", p.value("version"))}))
		},
		want: []string{"error stale-field ConfigMap config data.image", "warning sticky-field ConfigMap config data.image"},
		says: []string{
			`changed spec.version from "16.1" to "16.2"`,
			"Expected data.image has postgres:16.2.", "Observed data.image has postgres:16.1,",
		},
	},
	{
		name: "cannot reach its telemetry collector",
		reconcile: func(p *reconciliation) {
			fmt.Println("ERROR traces export: dial tcp 192.0.2.1:4317: connect: network is unreachable")
			p.createOnly(p.settings(p.labels()))
		},
		want: staleConfig, hides: []string{"its application"},
	},
	{
		name: "logs that its database has no leader",
		reconcile: func(p *reconciliation) {
			p.apply(p.settings(p.labels()))
			p.check(errors.New("the cluster has no leader yet"))
		},
		silent: []string{"stale-field"},
		says: []string{
			"the cluster has no leader yet", "late-update (in part): daytwo checked that no update needs a restart",
			"Checked in part: late-update",
		},
	},
	{
		name: "tries in a dry run what Kubernetes then creates",
		reconcile: func(p *reconciliation) {
			pod := p.child("v1", "Pod", "web-0", fields{"spec": fields{"containers": []fields{{"name": "main", "image": "none"}}}})
			_, _ = p.objects(pod).Create(context.Background(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			p.apply(p.workload("StatefulSet", identity, p.labels()))
		},
		silent: []string{"stale-field"}, hides: []string{"Pod web-0"},
	},
}

func TestVerdicts(t *testing.T) {
	runInParallel(t, verdictCases)
}
