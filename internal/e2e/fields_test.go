//go:build linux

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const shapesSchema = `tolerations: {type: array, items: {type: object, properties: {key: {type: string}, ` +
	`operator: {type: string}, effect: {type: string}, value: {type: string}}}},
  resources: {type: object, properties: {limits: MAP, requests: MAP}}`

func (p *reconciliation) value(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(p.Object, append([]string{"spec"}, path...)...)
	return value
}

func (p *reconciliation) values(name string, paths ...[]string) object {
	data := set{}
	for _, path := range paths {
		if value := p.value(path...); value != nil {
			data[path[len(path)-1]] = fmt.Sprint(value)
		}
	}
	return p.configMap(name, data)
}

func (p *reconciliation) shapedDeployment() object {
	o := with(p.deployment(identity), "spec.template.spec.containers",
		[]fields{{"name": "main", "image": "none", "resources": p.value("resources")}})
	return with(with(o, "spec.replicas", 1), "spec.template.spec.tolerations", p.value("tolerations"))
}

// staleInPodSpec is an operator that updates a Deployment's labels, and of the fields of its pod spec only the named fields.
func staleInPodSpec(name string, causes int, updated ...string) operatorCase {
	names := []string{"hostname", "subdomain", "schedulerName"}
	return operatorCase{
		name: name, causes: causes, schema: "hostname: {type: string}, subdomain: {type: string}, schedulerName: {type: string}",
		sample: "hostname: a, subdomain: b, schedulerName: default-scheduler",
		fields: []string{"metadata.labels", "spec.hostname", "spec.subdomain", "spec.schedulerName"}[:3+len(updated)],
		reconcile: func(p *reconciliation) {
			o := with(p.deployment(identity), "metadata.labels", p.labels())
			stored := p.stored(o)
			for _, field := range names {
				value := p.value(field)
				if stored != nil && !slices.Contains(updated, field) {
					value = evidence.NewObject(stored.Object).Value("spec", "template", "spec", field)
				}
				o = with(o, "spec.template.spec."+field, value)
			}
			p.apply(o)
		},
		want: []string{
			"error stale-field Deployment web spec.template.spec.hostname", "error stale-field Deployment web spec.template.spec.subdomain",
			"warning sticky-field Deployment web spec.template.spec.hostname",
			"warning sticky-field Deployment web spec.template.spec.subdomain",
		},
	}
}

// withStopSwitch creates a Service only for an instance that is stopped, and never deletes the Service.
func withStopSwitch(c operatorCase, status fields) operatorCase {
	c.schema, c.fields = "stopped: {type: boolean}", []string{"spec.stopped"}
	c.reconcile = func(p *reconciliation) {
		replicas := 1
		if p.value("stopped") == true {
			replicas = 0
			p.apply(p.child("v1", "Service", "web", fields{"spec": fields{"ports": []fields{{"port": 80}}}}))
		}
		p.apply(with(p.deployment(identity), "spec.replicas", replicas))
		p.setStatus(status)
	}
	return c
}

// fieldCases are run with all fields.
var fieldCases = []operatorCase{
	{
		name: "creates its Service once the pods are ready", schema: "runtimeClassName: {type: string}",
		fields: []string{"spec.runtimeClassName"},
		reconcile: func(p *reconciliation) {
			o := with(p.deployment(identity), "spec.template.spec.runtimeClassName", p.value("runtimeClassName"))
			if p.apply(o); evidence.NewObject(p.stored(o).Object).Int("status", "readyReplicas") > 0 {
				p.apply(p.service(identity))
			}
		},
		period: 100 * time.Millisecond, silent: []string{"stale-child"}, says: []string{"its pods do not start"},
	},
	{
		name: "never updates the pods that its Service waits for", schema: "runtimeClassName: {type: string}",
		fields: []string{"spec.runtimeClassName"}, period: 100 * time.Millisecond,
		reconcile: func(p *reconciliation) {
			o := with(p.deployment(identity), "spec.template.spec.runtimeClassName", p.value("runtimeClassName"))
			if p.createOnly(o); evidence.NewObject(p.stored(o).Object).Int("status", "readyReplicas") > 0 {
				p.apply(p.service(identity))
			}
		},
		want: []string{
			"error stale-field Deployment web spec.template.spec.runtimeClassName",
			"warning sticky-field Deployment web spec.template.spec.runtimeClassName",
		},
		silent: []string{"stale-child"},
	},
	{
		name: "updates one workload at a time", schema: "runtimeClassName: {type: string}",
		fields: []string{"spec.runtimeClassName"}, period: 100 * time.Millisecond,
		reconcile: func(p *reconciliation) {
			named := func(name string) object {
				pods := set{"part": name}
				o := with(p.workload("Deployment", pods, pods), "metadata.name", name)
				return with(o, "spec.template.spec.runtimeClassName", p.value("runtimeClassName"))
			}
			p.createOnly(named("reader"))
			if p.apply(named("writer")); !evidence.NewObject(p.stored(named("writer")).Object).IsRollingOut() {
				p.apply(named("reader"))
			}
		},
		silent: []string{"stale-field"}, says: []string{"Deployment reader: an update was not applied", "may wait for another workload"},
	},
	{
		name: "gives up when it cannot read the log of a pod", schema: "skipsCheck: {type: boolean}, image: {type: string}",
		sample: "image: none", fields: []string{"spec.skipsCheck", "spec.image"}, watches: []string{"pods"},
		install: func(text string) string { return strings.Replace(text, "[pods, ", "[pods, pods/log, ", 1) },
		reconcile: func(p *reconciliation) {
			container := fields{"name": "main", "image": cmp.Or(p.value("image"), "none")}
			pod := p.child("v1", "Pod", "check", fields{"spec": fields{"containers": []fields{container}}})
			p.createOnly(pod)
			p.apply(p.values("config", []string{"skipsCheck"}))
			// A request for the log of a pod that has no node yet gets an empty answer, and no error.
			if stored := p.stored(pod); stored == nil || !evidence.NewObject(stored.Object).IsReadyPod() || p.status("stage") == "error" {
				return
			}
			if p.value("skipsCheck") != true {
				if _, err := p.objects(pod).Get(context.Background(), pod.GetName(), get, "log"); err != nil {
					p.setStatus(fields{"stage": "error"})
					return
				}
			}
			p.apply(p.service(identity))
		},
		silent: []string{"stale-child"},
		says:   []string{"has stopped at a call to its application", "changes at most pods and one-time tasks"},
	},
	withStopSwitch(operatorCase{
		name: "creates its Service once it has no pod to wait for", silent: []string{"stale-child"},
		says: []string{"may wait for its application, unlike an instance with no pods"},
	}, fields{"progress": "Updating"}),
	withStopSwitch(operatorCase{
		name: "keeps the Service of a stopped instance", want: []string{"error stale-child Service web"},
	}, fields{"conditions": readyIf(true)}),
	{
		name: "waits for its pods to report to it", schema: "debug: {type: boolean}", fields: []string{"metadata.labels", "spec.debug"},
		reconcile: func(p *reconciliation) {
			p.apply(p.values("config", []string{"debug"}))
			p.createOnly(with(p.deployment(identity), "metadata.labels", p.labels()))
			p.setStatus(fields{"phase": "Pending"})
		},
		silent: []string{"stale-field"}, says: []string{"the status stays pending with every pod ready"},
	},
	{
		name: "hits an error before its workload", schema: "cluster: {type: string}", sample: "cluster: absent",
		fields: []string{"spec.cluster"},
		reconcile: func(p *reconciliation) {
			if p.apply(p.values("config", []string{"cluster"})); p.value("cluster") == "absent" {
				p.check(errors.New("the cluster was not found"))
			}
			p.apply(p.deployment(identity))
		},
		silent: []string{"stale-child"}, says: []string{"before it creates any workload"},
	},
	{
		name: "grows its claim only once its application answers", schema: "isLarge: {type: boolean}", fields: []string{"spec.isLarge"},
		reconcile: func(p *reconciliation) {
			p.apply(p.values("config", []string{"isLarge"}))
			requests := fields{"requests": fields{"storage": map[bool]string{false: "1Gi", true: "2Gi"}[p.value("isLarge") == true]}}
			spec := fields{"accessModes": []string{"ReadWriteOnce"}, "resources": requests}
			p.createOnly(p.child("v1", "PersistentVolumeClaim", "data", fields{"spec": spec}))
			p.check(fmt.Errorf("dial tcp db.%s.svc: connection refused", p.GetNamespace()))
		},
		silent: []string{"stale-field"}, says: []string{"PersistentVolumeClaim data: an update was not applied"},
	},
	staleInPodSpec("never updates a pod spec", 1),
	staleInPodSpec("updates one field of a pod spec", 2, "schedulerName"),
	{
		name: "does not restore the defaults of a Service", causes: 2,
		schema: "sessionAffinity: {type: string}, ipFamilyPolicy: {type: string}",
		fields: []string{"spec.sessionAffinity", "spec.ipFamilyPolicy"},
		reconcile: func(p *reconciliation) {
			spec := fields{"ports": []fields{{"port": 80}}}
			service := p.child("v1", "Service", "web", fields{"spec": spec})
			if stored := p.stored(service); stored != nil {
				spec["sessionAffinity"] = evidence.NewObject(stored.Object).Value("spec", "sessionAffinity")
			}
			for _, name := range []string{"sessionAffinity", "ipFamilyPolicy"} {
				if value := p.value(name); value != nil {
					spec[name] = value
				}
			}
			p.apply(p.child("v1", "Service", "web", fields{"spec": spec}))
		},
		want: []string{
			"note sticky-field Service web spec.ipFamilyPolicy", "warning sticky-field Service web spec.sessionAffinity",
			"warning sticky-field Service web spec.sessionAffinityConfig.clientIP.timeoutSeconds",
		},
		says: []string{"spec.ipFamilyPolicy has the value of an install without the field"},
	},
	{
		name: "adds a mount on update, and its volume only at creation", schema: "scratch: {type: boolean}",
		fields: []string{"spec.scratch"},
		reconcile: func(p *reconciliation) {
			o, container := p.shapedDeployment(), fields{"name": "main", "image": "none"}
			volumes := []fields{{"name": "scratch", "emptyDir": fields{}}}
			if p.value("scratch") == true {
				container["volumeMounts"] = []fields{{"name": "scratch", "mountPath": "/scratch"}}
			}
			stored := p.stored(o)
			if stored == nil && p.value("scratch") == true ||
				stored != nil && strings.Contains(fmt.Sprint(stored.Object["spec"]), "emptyDir") {
				o = with(o, "spec.template.spec.volumes", volumes)
			}
			p.apply(with(o, "spec.template.spec.containers", []fields{container}))
		},
		want: []string{
			"error stale-field Deployment web spec.template.spec.containers[*].volumeMounts",
			"error stale-field Deployment web spec.template.spec.volumes", "warning sticky-field Deployment web spec.template.spec.volumes",
		},
		says: []string{"The API server rejects the controller's update", "Make the whole update valid"},
	},
	{
		name: "some scalars count only at creation",
		schema: "debug: {type: boolean}, mode: {type: string, enum: [fast, safe]}, " +
			"workers: {type: integer, minimum: 4, maximum: 5}, address: {type: string}, unused: {type: string}",
		sample: "mode: safe, workers: 5, address: 'db://admin:hunter@db:5432'",
		reconcile: func(p *reconciliation) {
			p.createOnly(p.values("once", []string{"debug"}, []string{"workers"}, []string{"address"}))
			p.apply(p.values("always", []string{"mode"}, []string{"workers"}))
		},
		want: []string{
			"error stale-field ConfigMap once data.debug", "warning sticky-field ConfigMap once data.debug",
			"error stale-field ConfigMap once data.workers", "error stale-field ConfigMap once data.address",
			"warning sticky-field ConfigMap once data.workers", "warning sticky-field ConfigMap once data.address",
		},
		says: []string{
			"set spec.address to the sample's value with its last number raised by one.",
			"4 of 5 were updated and compared. Of the others, 1 had no effect",
			"changes no child on a fresh install of this sample spec.unused",
		},
		hides: []string{"hunter"},
	},
	{
		name: "every field is applied, among noise",
		schema: shapesSchema + `, metrics: {type: object, properties: {enabled: {type: boolean}, port: {type: integer}}},
  fixed: {type: string, x-kubernetes-validations: [{rule: "self == 'a'"}]}, childName: {type: string, enum: [Not_Valid]}`,
		reconcile: func(p *reconciliation) {
			metrics := with(p.values("metrics", []string{"metrics", "port"}), "metadata.annotations", set{"uid": string(p.GetUID())})
			if p.value("metrics", "enabled") == true {
				p.apply(metrics)
			} else {
				p.remove(metrics)
			}
			if name, named := p.value("childName").(string); named {
				p.apply(p.configMap(name, nil))
			}
			p.apply(p.shapedDeployment())
		},
		silent: []string{"stale-field", "sticky-field", "stale-child"},
		says:   []string{"8 of 10 were updated and compared. Of the others, 0 had no effect on a fresh install, 2 were rejected"},
	},
	{
		name: "one of Kubernetes' types is copied once", schema: shapesSchema, fields: []string{"spec.tolerations"},
		reconcile: func(p *reconciliation) { p.createOnly(p.shapedDeployment()) },
		want: []string{
			"error stale-field Deployment web spec.template.spec.tolerations",
			"warning sticky-field Deployment web spec.template.spec.tolerations",
		},
		says: []string{"4 of 4 were updated and compared", "only these fields were asked for: spec.tolerations"},
	},
	{
		name: "declines to shrink, and says so", schema: "size: {type: integer}", sample: "size: 2", fields: []string{"spec.size"},
		reconcile: func(p *reconciliation) {
			wanted := p.values("config", []string{"size"})
			if stored := p.stored(wanted); stored == nil || read(stored, "data")["size"] <= read(wanted, "data")["size"] {
				p.apply(wanted)
				return
			}
			p.createOnly(p.child("v1", "Event", "no", fields{
				"type": "Warning", "message": "cannot shrink", "involvedObject": fields{"namespace": p.GetNamespace(), "uid": p.GetUID()},
			}))
		},
		want: []string{"note stale-field ConfigMap config data.size", "note sticky-field ConfigMap config data.size"},
		says: []string{`the controller tells its user: "cannot shrink"`, "data.size has 2.", "data.size has 3,"},
	},
	{
		name: "panics on a value", schema: "debug: {type: boolean}, quiet: {type: boolean}", fields: []string{"spec"},
		reconcile: func(p *reconciliation) {
			if p.value("debug") == true {
				panic("no logger")
			}
			p.apply(p.values("config", []string{"quiet"}))
		},
		want: []string{"error controller-crash Widget one spec.debug"},
		says: []string{"a value in spec.debug makes the controller panic", "1 of 2 were updated and compared"},
	},
	{
		name: "only a second sample shows the fault", schema: "raw: {type: object, x-kubernetes-preserve-unknown-fields: true}",
		sample: "raw: {engine: old}", fields: []string{"spec"},
		companions: "{apiVersion: UNIQUE.example.com/v1, kind: Widget, metadata: {name: two}, spec: {raw: {engine: new}}}",
		reconcile:  func(p *reconciliation) { p.createOnly(p.values("config", []string{"raw", "engine"})) },
		want:       []string{"error stale-field ConfigMap config data.engine", "warning sticky-field ConfigMap config data.engine"},
		says:       []string{"then set spec to the spec of Widget two in"},
	},
	{
		name: "schema says that the value is fixed", schema: "zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}",
		sample: "zone: a", fields: []string{"spec.zone"},
		reconcile: func(p *reconciliation) { p.createOnly(p.values("config", []string{"zone"})) },
		noPass:    "no update could be tried",
		says:      []string{"the API server rejects the change", "0 of 1 were updated and compared", "Compared 0 updates"},
	},
	{
		name: "has no time for its fields", schema: "debug: {type: boolean}", timeLimit: 1,
		reconcile: func(p *reconciliation) {
			p.apply(with(p.values("config", []string{"debug"}), "metadata.labels", p.labels()))
		},
		says: []string{"0 of 1 were updated and compared", "the time limit (--budget) was reached first spec.debug"},
	},
	{
		name: "stops with a warning at a name that does not exist", schema: "scaler: {type: string}", noPass: "no update could be tried",
		fields: []string{"spec.scaler"},
		reconcile: func(p *reconciliation) {
			if p.apply(p.configMap("first", nil), p.configMap("second", nil)); p.value("scaler") == nil {
				p.apply(p.service(nil))
				return
			}
			p.createOnly(p.child("v1", "Event", "no", fields{
				"type": "Warning", "message": "the scaler is not found", "involvedObject": fields{"namespace": p.GetNamespace(),
					"uid": p.GetUID()},
			}))
		},
		says: []string{"a fresh install has no Service web"},
	},
	{
		name: "reaches the default time limit", schema: "debug: {type: boolean}", fieldTime: 1, only: deletion,
		reconcile: func(p *reconciliation) {
			p.apply(with(p.values("config", []string{"debug"}), "metadata.labels", p.labels()))
		},
		silent: []string{"stuck-deletion"}, says: []string{"--fields all has no limit spec.debug"},
	},
	{
		name: "ignores the removal of a field, and needs a field of a block", causes: 2, sample: "mode: safe",
		schema: "mode: {type: string}, backup: {type: object, properties: {target: {type: string}}}",
		reconcile: func(p *reconciliation) {
			if p.value("backup") != nil {
				_ = p.value("backup", "target").(string)
			}
			if p.createOnly(p.values("config")); p.value("mode") != nil {
				p.apply(p.values("config", []string{"mode"}))
			}
		},
		want: []string{"warning sticky-field ConfigMap config data.mode", "error controller-crash Widget one spec.backup"},
		says: []string{"then removed spec.mode", "with spec.backup set to {}"},
	},
}

func TestAllFields(t *testing.T) {
	t.Parallel()
	for _, c := range fieldCases {
		c.allFields = true
		t.Run(c.name, c.run)
	}
}
