//go:build linux

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

func withFaults(c operatorCase) operatorCase {
	c.schema, c.sample = levelSchema, "level: 1"
	c.only, c.skipsUpdates, c.retryPeriod = []evidence.Scenario{"faults"}, true, cmp.Or(c.retryPeriod, time.Second)
	return c
}

// createGenerated creates a ConfigMap with a generated name.
func (p *reconciliation) createGenerated() {
	o := p.configMap("", nil)
	o.SetGenerateName("task-")
	p.createOnly(o)
}

// reportRollout retries after the sandbox has finished a rollout, and before a real cluster would have.
func reportRollout(p *reconciliation) {
	web := p.reading(fields{"args": []string{fmt.Sprint(p.value("level"))}})
	p.createOnly(p.level())
	stored := p.stored(web)
	isOutdated := stored == nil || stored.GetGeneration() < p.GetGeneration()
	if isOutdated {
		if err := p.tryApply(web); err != nil {
			time.Sleep(time.Second)
			p.check(err)
		}
	}
	if isUpdating := isOutdated || evidence.NewObject(stored.Object).IsRollingOut(); p.status("updating") != isUpdating {
		p.setStatus(fields{"updating": isUpdating, "observedGeneration": p.GetGeneration()})
	}
}

var faultCases = []operatorCase{
	withFaults(operatorCase{
		name: "returns every error", silent: []string{"lost-update", "controller-crash"}, watches: []string{"configmaps"},
		reconcile: withFinalizer(func(p *reconciliation) { createRole(p); p.apply(p.level()) }, deleteRole),
	}),
	withFaults(operatorCase{
		name: "retries only after a pause", period: 2 * time.Second, silent: []string{"lost-update"},
		reconcile: func(p *reconciliation) { _ = p.tryApply(p.level()) },
	}),
	withFaults(operatorCase{
		name: "drops the error of an update", want: []string{"warning lost-update ConfigMap settings data.level"},
		reconcile: func(p *reconciliation) { p.createOnly(p.level()); _ = p.tryApply(p.level()) },
		says:      []string{"request to update ConfigMap settings fails once or twice with 500", "A restart of the controller repairs it"},
	}),
	withFaults(operatorCase{
		name: "records an update before it makes it", want: []string{"error lost-update ConfigMap settings data.level"},
		reconcile: func(p *reconciliation) {
			if p.createOnly(p.level()); p.status("handled") != p.GetGeneration() {
				p.setStatus(fields{"handled": p.GetGeneration()})
				p.apply(p.level())
			}
		},
	}),
	withFaults(operatorCase{
		name: "drops the error of a conflict that it does not see", want: []string{"warning lost-update ConfigMap settings data.level"},
		reconcile: func(p *reconciliation) {
			p.createOnly(p.level())
			changed := with(p.stored(p.level()), "data", read(p.level(), "data"))
			if _, err := p.objects(changed).Update(context.Background(), changed, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
				p.check(err)
			}
		},
		says: []string{"conflicts once or twice with another writer"},
	}),
	withFaults(operatorCase{
		name: "trusts its cache with a generated name", watches: []string{"configmaps"},
		want: []string{"error lost-update ConfigMap task-*"},
		reconcile: func(p *reconciliation) {
			isTask := func(key string) bool { return strings.HasPrefix(key, p.GetNamespace()+"/task-") }
			if !slices.ContainsFunc(p.cache.ListKeys(), isTask) {
				defer time.Sleep(300 * time.Millisecond) // the cache usually catches up in that time
				p.createGenerated()
			}
		},
		says: []string{"is created once too often if the controller's watch on the kind ConfigMap lags behind"},
	}),
	withFaults(operatorCase{
		name: "removes its finalizer although the clean-up has failed", want: []string{"error lost-update ClusterRole default-one"},
		reconcile: withFinalizer(createRole, func(p *reconciliation) {
			roles, role := p.roles()
			_ = roles.Delete(context.Background(), role.GetName(), metav1.DeleteOptions{})
		}),
	}),
	withFaults(operatorCase{
		name: "waits for each member that exists already", silent: []string{"lost-update"},
		reconcile: func(p *reconciliation) {
			for _, name := range []string{"member-0", "member-1"} {
				member := p.configMap(name, nil)
				if p.stored(member) != nil {
					break
				}
				p.createOnly(member)
			}
			p.check(fmt.Errorf("dial tcp member-0.%s.svc: connection refused", p.GetNamespace()))
		},
		says: []string{"but the controller may wait for ConfigMap member-0 to answer"},
	}),
	withFaults(operatorCase{
		name: "takes its first member as the sign of a whole install", want: []string{"error lost-update ConfigMap member-1"},
		reconcile: func(p *reconciliation) {
			if first := p.configMap("member-0", nil); p.stored(first) == nil {
				p.createOnly(first)
				p.createOnly(p.configMap("member-1", nil))
			}
		},
	}),
	withFaults(operatorCase{
		name: "writes its status only when a rollout begins or ends", watches: []string{"deployments.apps"},
		reconcile: reportRollout, retryPeriod: 5 * time.Second, silent: []string{"lost-update"},
	}),
	withFaults(operatorCase{
		name: "exits when a write fails", want: []string{"error controller-crash Widget one"}, silent: []string{"lost-update"},
		reconcile: func(p *reconciliation) {
			if p.apply(p.configMap("other", nil)); apierrors.IsInternalError(p.tryApply(p.level())) {
				os.Exit(3)
			}
		},
		says: []string{"a failed write or a stale cache makes the controller exit"},
	}),
}

func TestFaults(t *testing.T) {
	runInParallel(t, faultCases)
}
