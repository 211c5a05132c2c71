//go:build linux

package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

var references = []evidence.Scenario{"references"}

const levelSchema = "level: {type: integer}"

// reading is a Deployment whose container has more fields, and whose pod has the settings as a volume.
func (p *reconciliation) reading(container fields) object {
	container["name"], container["image"] = "main", "none"
	o := with(with(p.deployment(identity), "spec.replicas", 1), "spec.template.spec.containers", []fields{container})
	return with(o, "spec.template.spec.volumes", []fields{{"name": "settings", "configMap": set{"name": "settings"}}})
}

func (p *reconciliation) level() object { return p.values("settings", []string{"level"}) }

func throughEnv() fields {
	return fields{"envFrom": []fields{{"configMapRef": set{"name": "settings"}}}}
}

// copyLogin copies the password that the Widget names into a ConfigMap, and waits in silence while there is none.
func copyLogin(p *reconciliation) {
	if login := p.stored(p.child("v1", "Secret", p.value("login").(string), fields{})); login != nil {
		p.apply(p.named(p.configMap("", set{"digest": evidence.Digest(read(login, "data")["password"])})))
	}
}

// applyWhileWidgetExists stands for a timer that only the install sets.
func applyWhileWidgetExists(p *reconciliation, child object) {
	for range time.Tick(300 * time.Millisecond) {
		if _, err := p.objects(p.Unstructured).Get(context.Background(), p.GetName(), get); err != nil || p.tryApply(child) != nil {
			return
		}
	}
}

func withLogin(c operatorCase) operatorCase {
	c.schema, c.sample, c.companions = "login: {type: string}", "login: login", loginSecret
	c.only, c.skipsUpdates, c.retryPeriod = references, true, time.Second
	return c
}

func withLevel(c operatorCase) operatorCase {
	c.schema, c.sample, c.allFields, c.fields = levelSchema, "level: 1", true, []string{"spec.level"}
	return c
}

var referenceCases = []operatorCase{
	withLevel(operatorCase{
		name:      "passes its settings through the environment",
		reconcile: func(p *reconciliation) { p.apply(p.level(), p.reading(throughEnv())) },
		want:      []string{"error missed-rollout Deployment web spec.template"}, says: []string{"which read it through envFrom"},
	}),
	withLevel(operatorCase{
		name: "mounts its settings with a subPath",
		reconcile: func(p *reconciliation) {
			p.apply(p.level(), p.reading(fields{"volumeMounts": []set{{"name": "settings", "mountPath": "/level", "subPath": "level"}}}))
		},
		want: []string{"error missed-rollout Deployment web spec.template"}, says: []string{"which read it through a subPath mount"},
	}),
	withLevel(operatorCase{
		name: "mounts settings that its application reloads", silent: []string{"missed-rollout"},
		reconcile: func(p *reconciliation) {
			p.apply(p.level(), p.reading(fields{"volumeMounts": []set{{"name": "settings", "mountPath": "/settings"}}}))
		},
	}),
	withLevel(operatorCase{
		name: "has a checksum of its settings", silent: []string{"missed-rollout"},
		reconcile: func(p *reconciliation) {
			checksum := set{"checksum": evidence.Digest(fmt.Sprint(p.value("level")))}
			p.apply(p.level(), with(p.reading(throughEnv()), "spec.template.metadata.annotations", checksum))
		},
	}),
	withLevel(operatorCase{
		name: "leaves the rollout to Reloader", silent: []string{"missed-rollout"},
		reconcile: func(p *reconciliation) {
			p.apply(p.level(), with(p.reading(throughEnv()), "metadata.annotations", set{"reloader.stakater.com/auto": "true"}))
		},
	}),
	{
		name: "can be paused", schema: levelSchema + ", paused: {type: boolean}", sample: "level: 1", allFields: true,
		reconcile: func(p *reconciliation) {
			if p.value("paused") != true {
				p.apply(p.level())
			}
		},
		silent: []string{"stale-field", "stale-child"}, says: []string{"with the value true, the controller creates no children"},
	},
	withLogin(operatorCase{
		name: "watches only its custom resource", reconcile: copyLogin, causes: 2,
		want: []string{
			"warning unwatched-object Secret login", "warning unwatched-object Secret login data", "warning unwatched-object ConfigMap one",
		},
		says: []string{
			"the install goes on only after a restart", "ConfigMap one is recreated only after a restart", "Set controller: true",
		},
		hides: []string{"open-sesame"},
	}),
	{
		name: "is the controller of a child that it does not watch", only: references, skipsUpdates: true, retryPeriod: time.Second,
		reconcile: func(p *reconciliation) {
			o := p.configMap("settings", set{"level": "1"})
			o.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(p, p.GroupVersionKind())})
			p.apply(o)
		},
		want: []string{"warning unwatched-object ConfigMap settings"}, says: []string{"use Owns"}, hides: []string{"controller: true"},
	},
	{
		name: "watches no child, but comes back on a timer after an install", only: references, skipsUpdates: true,
		retryPeriod: time.Second,
		reconcile: func(p *reconciliation) {
			settings := p.configMap("settings", nil)
			if isInstall := p.stored(settings) == nil; isInstall {
				go applyWhileWidgetExists(p, settings)
			}
			p.apply(settings)
		},
		want: []string{"warning unwatched-object ConfigMap settings"},
	},
	withLogin(operatorCase{
		name: "watches one namespace, and no Secret in it", reconcile: copyLogin, ownNamespace: true, watches: []string{"configmaps"},
		want: []string{"warning unwatched-object Secret login", "warning unwatched-object Secret login data"},
	}),
	withLogin(operatorCase{
		name: "watches all that it reads and writes", reconcile: copyLogin, watches: []string{"secrets", "configmaps"},
		silent: []string{"unwatched-object"},
	}),
	withLogin(operatorCase{
		name: "polls on a timer that is slower than its retries", reconcile: copyLogin, period: 4 * time.Second,
		silent: []string{"unwatched-object"},
	}),
	withLogin(operatorCase{
		name: "only passes the name of a Secret on, and stamps its start", watches: []string{"configmaps"},
		reconcile: func(p *reconciliation) {
			p.apply(p.configMap("settings", set{"login": p.value("login").(string), "process": processID}))
		},
		silent: []string{"unwatched-object"},
	}),
}

// processID changes with every start of the operator.
var processID = rand.Text()

func TestReferences(t *testing.T) {
	runInParallel(t, referenceCases)
}
