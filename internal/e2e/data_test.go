//go:build linux

package e2e

import (
	"crypto/rand"
	"fmt"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

var scaling = []evidence.Scenario{"scaling"}

func (p *reconciliation) replicas() int {
	replicas, isSet := p.value("replicas").(int64)
	return map[bool]int{true: int(replicas), false: 1}[isSet]
}

// database is a StatefulSet with a volume for each pod.
func (p *reconciliation) database() object {
	storage := fields{"accessModes": []string{"ReadWriteOnce"}, "resources": fields{"requests": set{"storage": "1Gi"}}}
	o := with(p.workload("StatefulSet", identity, identity), "spec.replicas", p.replicas())
	return with(o, "spec.volumeClaimTemplates", []fields{{"metadata": set{"name": "data"}, "spec": storage}})
}

func (p *reconciliation) secret(name string, data set) object {
	return p.child("v1", "Secret", name, fields{"stringData": data})
}

// pruningFrom deletes the volumes from an ordinal on, once there are too many pods.
func pruningFrom(offset int) func(*reconciliation) {
	return func(p *reconciliation) {
		old := p.stored(p.database())
		p.apply(p.database())
		if old == nil {
			return
		}
		had := int(evidence.NewObject(old.Object).Int("spec", "replicas"))
		for i := p.replicas() + offset; had > p.replicas() && i < had; i++ {
			p.remove(p.child("v1", "PersistentVolumeClaim", fmt.Sprint("data-web-", i), fields{}))
		}
	}
}

func withReplicas(c operatorCase) operatorCase {
	c.schema, c.sample, c.only, c.skipsUpdates = "replicas: {type: integer}", "replicas: 1", scaling, true
	return c
}

func withArgument(argument func(*reconciliation) string) func(*reconciliation) {
	return func(p *reconciliation) {
		containers := []fields{{"name": "main", "image": "none", "args": []string{argument(p)}}}
		p.apply(with(p.database(), "spec.template.spec.containers", containers))
	}
}

var dataCases = []operatorCase{
	withReplicas(operatorCase{
		name: "prunes one volume too many", reconcile: pruningFrom(-1), silent: []string{"needless-rollout"},
		want: []string{"error lost-volume PersistentVolumeClaim data-web-0"},
		says: []string{"set spec.replicas to 3, to 1, and to 3 again"},
	}),
	withReplicas(operatorCase{
		name: "prunes the volumes of the members that leave", reconcile: pruningFrom(0),
		silent: []string{"lost-volume", "needless-rollout"},
	}),
	withReplicas(operatorCase{
		name: "tells each pod the number of replicas", want: []string{"warning needless-rollout StatefulSet web spec.replicas"},
		reconcile: withArgument(func(p *reconciliation) string { return fmt.Sprint("--replicas=", p.replicas()) }),
	}),
	withReplicas(operatorCase{
		name: "tells each pod its peers", want: []string{"note needless-rollout StatefulSet web spec.replicas"},
		reconcile: withArgument(func(p *reconciliation) string { return fmt.Sprint("--last-peer=web-", p.replicas()-1) }),
	}),
	{
		name: "generates its password on every reconcile", fields: []string{"metadata.labels"},
		reconcile: func(p *reconciliation) {
			p.apply(p.secret("admin", set{"password": rand.Text()}), p.database(), p.settings(p.labels()))
		},
		want: []string{"error regenerated-secret Secret admin data"},
		says: []string{"an update of metadata.labels gives Secret admin a new"},
	},
	{
		name: "keeps its password in memory", only: []evidence.Scenario{"restarts"}, skipsUpdates: true,
		reconcile: func(p *reconciliation) {
			p.apply(p.secret("admin", set{"url": "db://admin:" + evidence.Digest(processID, string(p.GetUID())) + "@web"}), p.database())
		},
		want: []string{"error regenerated-secret Secret admin data"},
		says: []string{"a restart of the controller gives Secret admin a new"},
	},
	{
		name: "lets its password go before its volumes", only: deletion, skipsUpdates: true,
		reconcile: func(p *reconciliation) {
			p.createOnly(p.secret("admin", set{"password": rand.Text()}))
			p.apply(p.database())
		},
		want: []string{"warning regenerated-secret Secret admin metadata.ownerReferences"},
	},
	{
		name: "gives its password to the server at every start", only: deletion, skipsUpdates: true, silent: []string{"regenerated-secret"},
		reconcile: func(p *reconciliation) {
			p.createOnly(p.secret("admin", set{"password": rand.Text()}))
			variable := fields{"name": "PASSWORD", "valueFrom": fields{"secretKeyRef": set{"name": "admin", "key": "password"}}}
			container := fields{"name": "main", "image": "none", "env": []fields{variable}, "args": []string{"--password=$(PASSWORD)"}}
			p.apply(with(p.database(), "spec.template.spec.containers", []fields{container}))
		},
	},
	{
		name: "keeps a password that is no longer asked for", schema: "open: {type: boolean}", allFields: true,
		fields: []string{"spec.open"},
		reconcile: func(p *reconciliation) {
			if p.apply(p.database(), p.configMap("other", nil)); p.value("open") != true {
				p.createOnly(p.secret("admin", set{"password": rand.Text()}))
			}
		},
		silent: []string{"stale-child"},
	},
	{
		name: "deletes its volumes with its password", only: deletion, skipsUpdates: true, silent: []string{"regenerated-secret"},
		reconcile: func(p *reconciliation) {
			p.createOnly(p.secret("admin", set{"password": rand.Text()}))
			p.apply(with(p.database(), "spec.persistentVolumeClaimRetentionPolicy", set{"whenDeleted": "Delete"}))
		},
	},
	{
		name: "keeps its password, and renews its certificate", only: []evidence.Scenario{"restarts", "deletion"}, skipsUpdates: true,
		reconcile: func(p *reconciliation) {
			p.createOnly(unowned(p.secret("admin", set{"password": rand.Text()})))
			certificate := "-----BEGIN CERTIFICATE-----\n" + evidence.Digest(processID, string(p.GetUID()))
			p.apply(p.secret("tls", set{"server": certificate}), p.database())
		},
		silent: []string{"regenerated-secret", "leaked-child"},
	},
}

func TestData(t *testing.T) {
	runInParallel(t, dataCases)
}
