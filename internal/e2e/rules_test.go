//go:build linux

package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// sharedLabels is the map that the leaking operator forgets to copy.
var sharedLabels = set{"app": "widget"}

// ruleCases has, for each rule, an operator with the fault and an operator that only seems to have the fault.
var ruleCases = []operatorCase{
	{
		name:   "child is only ever created",
		schema: "serviceAnnotations: MAP",
		reconcile: func(p *reconciliation) {
			p.apply(p.deployment(identity))
			p.createOnly(with(p.service(identity), "metadata.annotations", p.spec("serviceAnnotations")))
		},
		want: []string{"error stale-field Service web metadata.annotations", "warning sticky-field Service web metadata.annotations"},
		says: []string{
			"then added example.com/probe", "metadata.annotations does not have",
			"a restart of the controller", "yes NO NO NO Service web metadata.annotations",
		},
	},
	{
		name:   "one field's update carries another's",
		schema: "nodeSelector: MAP, podAnnotations: MAP",
		reconcile: func(p *reconciliation) {
			wanted := p.deployment(identity)
			if stored := p.stored(wanted); stored == nil ||
				!maps.Equal(read(stored, "spec.template.spec.nodeSelector"), p.spec("nodeSelector")) {
				p.apply(wanted)
			}
		},
		want: []string{
			"error stale-field Deployment web spec.template.metadata.annotations",
			"warning sticky-field Deployment web spec.template.metadata.annotations",
		},
	},
	{
		name:   "value goes stale inside a Secret",
		schema: "extraLabels: MAP",
		reconcile: func(p *reconciliation) {
			file := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "password=hunter2-of-the-operator labels=%v", p.spec("extraLabels")))
			p.createOnly(p.child("v1", "Secret", "config", fields{"data": set{"app.conf": file}}))
		},
		want:  []string{`error stale-field Secret config data["app.conf"]`, `warning sticky-field Secret config data["app.conf"]`},
		hides: []string{"hunter2", "cGFzc3dvcmQ9"},
	},
	{
		name:   "claim template is left alone",
		schema: "claimLabels: MAP",
		reconcile: func(p *reconciliation) {
			p.createOnly(with(p.workload("StatefulSet", identity, identity), "spec.volumeClaimTemplates", []fields{{
				"metadata": fields{"name": "data", "labels": p.spec("claimLabels")},
				"spec":     fields{"accessModes": []string{"ReadWriteOnce"}, "resources": fields{"requests": set{"storage": "1Gi"}}},
			}}))
		},
		want: []string{
			"note stale-field StatefulSet web spec.volumeClaimTemplates[*].metadata.labels",
			"note sticky-field StatefulSet web spec.volumeClaimTemplates[*].metadata.labels",
		},
		silent: []string{"volatile-selector", "immutable-change"},
		says:   []string{"Kubernetes does not let this field be updated"},
	},
	{
		name: "annotations are merged into the old ones",
		reconcile: func(p *reconciliation) {
			wanted, annotations := p.configMap("config", nil), p.GetAnnotations()
			if stored := p.stored(wanted); stored != nil {
				annotations = union(stored.GetAnnotations(), annotations)
			}
			p.apply(with(wanted, "metadata.annotations", union(annotations)))
		},
		want:   []string{"warning sticky-field ConfigMap config metadata.annotations"},
		silent: []string{"stale-field"},
	},
	{
		name: "old value is kept as a record",
		reconcile: func(p *reconciliation) {
			wanted := with(p.configMap("config", nil), "metadata.labels", p.labels())
			if stored := p.stored(wanted); stored != nil && maps.Equal(stored.GetLabels(), p.labels()) {
				return
			} else if stored != nil {
				with(wanted, "data", set{"previous": fmt.Sprint(stored.GetLabels())})
			}
			p.apply(wanted)
		},
		silent: []string{"sticky-field", "instance-leak"},
	},
	{
		name:   "optional child is settled at the first reconcile",
		schema: "routeLabels: MAP",
		reconcile: func(p *reconciliation) {
			main := p.configMap("main", nil)
			route := with(p.configMap("route", nil), "metadata.labels", p.spec("routeLabels"))
			if len(p.spec("routeLabels")) > 0 && (p.stored(main) == nil || p.stored(route) != nil) {
				p.apply(route)
			}
			p.apply(main)
		},
		want: []string{"error stale-child ConfigMap route"},
		says: []string{"ConfigMap route is missing", "yes NO yes NO ConfigMap route"},
	},
	{
		name:   "optional child is never deleted",
		schema: "routeLabels: MAP",
		reconcile: func(p *reconciliation) {
			p.apply(p.configMap("main", nil))
			if len(p.spec("routeLabels")) > 0 {
				p.apply(p.configMap("route", nil))
			}
		},
		want: []string{"error stale-child ConfigMap route"},
		says: []string{"ConfigMap route is left over"},
	},
	{
		name:   "optional child comes and goes, and an update leaves a backup",
		schema: "routeLabels: MAP",
		reconcile: func(p *reconciliation) {
			p.apply(p.configMap("main", nil))
			if route := with(p.configMap("route", nil), "metadata.labels", p.spec("routeLabels")); len(p.spec("routeLabels")) > 0 {
				p.apply(route)
			} else {
				p.remove(route)
			}
			if p.GetGeneration() > 1 {
				p.apply(p.configMap("backup", nil))
			}
		},
		silent: []string{"stale-child"},
	},
	{
		name:             "metadata changes are filtered out",
		generationFilter: true,
		reconcile:        func(p *reconciliation) { p.apply(with(p.configMap("config", nil), "metadata.labels", p.labels())) },
		want:             []string{"warning late-update ConfigMap config metadata.labels"},
		silent:           []string{"stale-field", "sticky-field"},
		says:             []string{"yes LATE LATE LATE ConfigMap config"},
	},
	{
		name:             "metadata changes wait for a timer",
		generationFilter: true,
		period:           2500 * time.Millisecond,
		reconcile:        func(p *reconciliation) { p.apply(with(p.configMap("config", nil), "metadata.labels", p.labels())) },
		silent:           []string{"late-update"},
	},
	{
		name: "default labels are shared between instances",
		reconcile: func(p *reconciliation) {
			maps.Copy(sharedLabels, p.GetLabels())
			p.apply(with(p.configMap("config", nil), "metadata.annotations", sharedLabels))
		},
		want: []string{"error instance-leak ConfigMap config metadata.annotations"},
	},
	{
		name:      "Widget's labels reach the selector and never the pods",
		reconcile: func(p *reconciliation) { p.apply(p.deployment(identity), p.service(p.labels())) },
		want:      []string{"error dangling-selector Service web spec.selector", "warning volatile-selector Service web spec.selector"},
		says:      []string{"selects no pod, even on a fresh install", "the pod template of Deployment web does not have"},
	},
	{
		name: "selector is wrong from the start",
		reconcile: func(p *reconciliation) {
			versioned := union(identity, set{"app.kubernetes.io/version": "1"})
			p.apply(p.workload("Deployment", versioned, versioned), p.service(set{"app": "gadget"}))
		},
		want:   []string{"error dangling-selector Service web spec.selector", "warning volatile-selector Deployment web spec.selector"},
		causes: 2,
		says:   []string{"asks for app=gadget", "changes with every release"},
	},
	{
		name:   "selectors miss for good reasons",
		schema: "podSelector: MAP",
		reconcile: func(p *reconciliation) {
			leader := p.service(union(identity, set{"role": "leader"}))
			users := p.service(union(identity, p.spec("podSelector")))
			first := p.service(set{"statefulset.kubernetes.io/pod-name": "web-7"})
			p.apply(p.workload("StatefulSet", identity, p.labels()),
				with(leader, "metadata.name", "leader"), with(first, "metadata.name", "pod"), users)
		},
		silent: []string{"dangling-selector", "volatile-selector", "selector-outage"},
		says:   []string{"Service leader selects nothing on a fresh install, but no pod is created with the label role"},
	},
	{
		name: "selectors move before the pods",
		reconcile: func(p *reconciliation) {
			pdb := p.child("policy/v1", "PodDisruptionBudget", "web", fields{
				"spec": fields{"maxUnavailable": 1, "selector": fields{"matchLabels": p.labels()}},
			})
			p.apply(p.deployment(p.labels()), p.service(p.labels()), pdb)
		},
		want: []string{
			"error selector-outage Service web spec.selector", "warning volatile-selector Service web spec.selector",
			"error selector-outage PodDisruptionBudget web spec.selector",
			"warning volatile-selector PodDisruptionBudget web spec.selector",
		},
		silent: []string{"dangling-selector"},
		says:   []string{"2 endpoints became 0", "until the first new pod is ready"},
	},
	{
		name:   "selector moves once the pods have rolled",
		period: 300 * time.Millisecond,
		reconcile: func(p *reconciliation) {
			p.apply(p.deployment(p.labels()))
			selector, stored := identity, p.stored(p.deployment(nil))
			number := func(field string) int64 {
				n, _, _ := unstructured.NestedInt64(stored.Object, "status", field)
				return n
			}
			if number("observedGeneration") == stored.GetGeneration() && number("replicas") == 2 && number("updatedReplicas") == 2 {
				selector = p.labels()
			}
			p.apply(p.service(selector))
		},
		want:   []string{"warning volatile-selector Service web spec.selector"},
		silent: []string{"selector-outage"},
	},
	{
		name:      "Widget's labels go into a workload's selector",
		reconcile: func(p *reconciliation) { p.apply(p.workload("Deployment", p.labels(), p.labels())) },
		want: []string{
			"error immutable-change Deployment web spec.selector", "warning volatile-selector Deployment web spec.selector",
			"error stale-field Deployment web spec.template.metadata.labels", "note stale-field Deployment web spec.selector.matchLabels",
			"note sticky-field Deployment web spec.template.metadata.labels", "note sticky-field Deployment web spec.selector.matchLabels",
		},
		says: []string{"error [immutable-change]", "422"},
	},
	{
		name: "workload is replaced when its selector changes",
		reconcile: func(p *reconciliation) {
			wanted := p.workload("Deployment", p.labels(), p.labels())
			if err := p.tryApply(wanted); apierrors.IsInvalid(err) {
				p.remove(wanted)
				p.apply(wanted)
			}
		},
		want:   []string{"warning volatile-selector Deployment web spec.selector"},
		silent: []string{"immutable-change"},
	},
	{
		name:   "schema says that the field is fixed",
		schema: "fixed: {type: object, properties: {labels: MAP}, x-kubernetes-validations: [{rule: self == oldSelf, message: is fixed}]}",
		sample: "fixed: {}",
		reconcile: func(p *reconciliation) {
			p.createOnly(with(p.configMap("config", nil), "metadata.labels", p.spec("fixed.labels")))
		},
		noPass: "no update could be tried",
		says:   []string{"adding an entry: the API server rejects the change", "is fixed", "yes ? ? ? ConfigMap config"},
	},
	{
		name:  "role allows no update",
		verbs: "get, create",
		reconcile: func(p *reconciliation) {
			wanted := with(p.configMap("config", nil), "metadata.labels", p.labels())
			if stored := p.stored(wanted); stored == nil {
				p.createOnly(wanted)
			} else if !maps.Equal(stored.GetLabels(), p.labels()) {
				p.apply(wanted)
			}
		},
		want: []string{
			"error forbidden-request ConfigMap config",
			"error stale-field ConfigMap config metadata.labels", "warning sticky-field ConfigMap config metadata.labels",
		},
		says: []string{"error [forbidden-request]", `{apiGroups: [""], resources: ["configmaps"], verbs: ["patch"]}`},
	},
	{
		name:   "role does not allow an optional child",
		schema: "quota: {type: object, properties: {labels: MAP}}",
		reconcile: func(p *reconciliation) {
			p.apply(p.configMap("config", nil))
			if len(p.spec("quota.labels")) > 0 {
				p.createOnly(p.child("v1", "ResourceQuota", "limits", fields{}))
			}
		},
		want: []string{"error forbidden-request ResourceQuota"},
		says: []string{"may not create ResourceQuota, which an update of spec.quota.labels needs"},
	},
	{
		name: "a rejected request does not matter",
		reconcile: func(p *reconciliation) {
			_, _ = p.objects(p.child("v1", "ResourceQuota", "optional", fields{})).Get(context.Background(), "optional", get)
			p.apply(with(p.configMap("config", nil), "metadata.labels", p.labels()))
		},
		silent: []string{"forbidden-request"},
		says:   []string{"request to get resourcequotas (v1) got 403"},
	},
	{
		name:   "exits when a map is emptied",
		schema: "extraLabels: MAP, otherLabels: MAP",
		reconcile: func(p *reconciliation) {
			wanted := with(p.configMap("config", nil), "metadata.labels", p.spec("extraLabels"))
			if stored := p.stored(wanted); stored != nil && len(stored.GetLabels()) > len(wanted.GetLabels()) {
				fmt.Println("fatal: the labels are gone")
				os.Exit(3)
			}
			p.apply(wanted, with(p.configMap("other", nil), "metadata.labels", p.spec("otherLabels")))
		},
		want:   []string{"error controller-crash Widget one spec.extraLabels"},
		silent: []string{"stale-field", "sticky-field"},
		says:   []string{"then removed example.com/probe", "exit status 3", "fatal: the labels are gone"},
	},
	{
		name:   "panics on a write to a nil map",
		schema: "extraLabels: MAP, storage: {type: object, properties: {labels: MAP}}",
		reconcile: func(p *reconciliation) {
			wanted := p.configMap("config", nil)
			for key, value := range p.spec("storage.labels") {
				wanted.GetLabels()[key] = value
			}
			p.apply(with(wanted, "metadata.labels", p.spec("extraLabels")))
		},
		want:   []string{"error controller-crash Widget one spec.storage.labels"},
		silent: []string{"stale-field"},
		says:   []string{"panic: assignment to entry in nil map"},
	},
	{
		name: "panics on an update, and carries on",
		reconcile: func(p *reconciliation) {
			wanted := with(p.configMap("config", nil), "metadata.labels", p.labels())
			if stored := p.stored(wanted); stored != nil && len(stored.GetLabels()) < len(p.labels()) {
				panic("more labels than before")
			}
			p.apply(wanted)
		},
		want: []string{"error controller-crash Widget one metadata.labels", "error stale-field ConfigMap config metadata.labels"},
		says: []string{"error [controller-crash]", "more labels than before"},
	},
	{
		name: "panics on an update, and does not say over what",
		reconcile: func(p *reconciliation) {
			wanted := with(p.configMap("config", nil), "metadata.annotations", union(p.GetAnnotations()))
			if stored := p.stored(wanted); stored != nil && len(stored.GetAnnotations()) > len(p.GetAnnotations()) {
				fmt.Println("E1225 runtime.go:1] Observed a panic: fewer annotations than before")
				return
			}
			p.apply(wanted)
		},
		want: []string{"error controller-crash Widget one metadata.annotations"},
		says: []string{"fewer annotations than before"},
	},
	{
		name: "panics on every install, after its work",
		reconcile: func(p *reconciliation) {
			p.apply(with(p.configMap("config", nil), "metadata.labels", p.labels()))
			panic("no database")
		},
		silent: []string{"controller-crash", "stale-field"},
		says:   []string{"panics on a fresh install too", "no database"},
	},
}
