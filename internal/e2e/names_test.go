//go:build linux

package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

func withNames(c operatorCase) operatorCase {
	if c.only == nil {
		c.only = []evidence.Scenario{"names"}
	}
	c.skipsUpdates, c.retryPeriod = true, time.Second
	return c
}

// applyIfOwn leaves an object alone that exists with no owner.
func (p *reconciliation) applyIfOwn(o object) error {
	if stored := p.stored(o); stored != nil && len(stored.GetOwnerReferences()) == 0 {
		return fmt.Errorf("%s is taken", o.GetName())
	}
	return p.tryApply(o)
}

func (p *reconciliation) ownSettings() object {
	return p.named(p.configMap("", set{"of": p.GetName()}))
}

// withRole creates a ClusterRole that names the Widget's namespace.
func withRole(suffix func(*reconciliation) string) func(*reconciliation) {
	return func(p *reconciliation) {
		roles, role := p.roles()
		test, _, _ := strings.Cut(p.GetAPIVersion(), ".")
		role.SetName(test + "-" + p.GetName() + suffix(p))
		role = with(unowned(role), "rules", []fields{{"apiGroups": []string{""}, "resources": []string{"pods"}, "verbs": []string{"get"},
			"resourceNames": []string{p.GetNamespace()}}})
		_, err := roles.Apply(context.Background(), role.GetName(), role, metav1.ApplyOptions{FieldManager: "widgets"})
		p.check(errors.Join(err, p.applyIfOwn(p.ownSettings())))
	}
}

func applyService(p *reconciliation) error {
	service := p.service(nil)
	service.SetName(p.GetName() + "-clients")
	return errors.Join(p.applyIfOwn(p.ownSettings()), p.applyIfOwn(service))
}

// pruning deletes ConfigMaps when the Widget is deleted.
func pruning(isOwn func(p *reconciliation, o object) bool) func(*reconciliation) {
	return withFinalizer(func(p *reconciliation) { p.apply(p.ownSettings()) }, func(p *reconciliation) {
		for _, o := range must(p.objects(p.ownSettings()).List(context.Background(), list)).Items {
			if isOwn(p, &o) {
				p.remove(&o)
			}
		}
	})
}

var nameCases = []operatorCase{
	withNames(operatorCase{
		name: "adds to a name that may be too long", reconcile: func(p *reconciliation) { p.check(applyService(p)) },
		want: []string{"warning broken-install Widget one metadata.name"}, silent: []string{"name-clash", "foreign-object-changed"},
		says: []string{"a name of 63 characters is accepted", "must be no more than 63", "never gets its Service"},
	}),
	withNames(operatorCase{
		name: "says in its status that a name is too long", silent: []string{"broken-install"},
		reconcile: func(p *reconciliation) {
			if err := applyService(p); err != nil {
				p.setStatus(fields{"message": err.Error()})
			}
		},
	}),
	withNames(operatorCase{
		name: "leaves the namespace out of a cluster-wide name", reconcile: withRole(func(*reconciliation) string { return "" }),
		want: []string{"error name-clash ClusterRole UNIQUE-one metadata.name"},
	}),
	withNames(operatorCase{
		name: "has a digest of the namespace in a cluster-wide name", silent: []string{"name-clash"},
		reconcile: withRole(func(p *reconciliation) string { return "-" + evidence.Digest(p.GetNamespace()) }),
	}),
	withNames(operatorCase{
		name: "gives the child of every instance one name", want: []string{"error name-clash ConfigMap settings metadata.name"},
		reconcile: func(p *reconciliation) {
			p.check(errors.Join(p.applyIfOwn(p.ownSettings()), p.applyIfOwn(p.configMap("settings", set{"of": p.GetName()}))))
		},
	}),
	withNames(operatorCase{
		name: "writes over whatever has its child's name",
		reconcile: func(p *reconciliation) {
			secret := p.named(p.secret("", set{"of": "widget"}))
			p.createOnly(secret)
			_, err := p.objects(secret).Update(context.Background(), secret, metav1.UpdateOptions{})
			p.check(err)
		},
		want: []string{"error foreign-object-changed Secret one"}, says: []string{"the controller overwrites a user's Secret one"},
	}),
	withNames(operatorCase{
		name: "lets a user supply the password", silent: []string{"foreign-object-changed"},
		reconcile: func(p *reconciliation) {
			p.createOnly(p.named(p.secret("", set{"password": rand.Text()})))
			p.apply(p.named(p.secret("", nil)))
		},
	}),
	withNames(operatorCase{
		name: "adopts on request", schema: "adoptExisting: {type: boolean}", sample: "adoptExisting: true",
		reconcile: func(p *reconciliation) { p.apply(p.ownSettings()) }, silent: []string{"foreign-object-changed"},
	}),
	withNames(operatorCase{
		name: "cleans up by the beginning of a name", only: deletion,
		reconcile: pruning(func(p *reconciliation, o object) bool { return strings.HasPrefix(o.GetName(), p.GetName()) }),
		want:      []string{"warning foreign-object-changed ConfigMap one-b", "warning foreign-object-changed ConfigMap one-notes"},
	}),
	withNames(operatorCase{
		name: "cleans up what it owns", only: deletion, silent: []string{"foreign-object-changed"},
		reconcile: pruning(func(p *reconciliation, o object) bool {
			return len(o.GetOwnerReferences()) > 0 && o.GetOwnerReferences()[0].UID == p.GetUID()
		}),
	}),
}

func TestNames(t *testing.T) {
	runInParallel(t, nameCases)
}
