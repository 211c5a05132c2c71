package guard

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// auditor periodically applies the rules of `daytwo check --cluster` to the cache.
type auditor struct {
	store       *store
	metrics     *instruments
	log         logr.Logger
	interval    time.Duration
	acceptances []finding.Acceptance
	// open has the findings of the last audit, which have already been logged.
	open map[string]bool
}

func (a *auditor) Start(ctx context.Context) error {
	for pause := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		pause = min(a.interval, 200*time.Millisecond)
		if a.store.isFresh() { // otherwise the time of the last audit would hide that the cache is stale
			a.audit()
			pause = a.interval
		}
	}
}

func (a *auditor) audit() {
	inventory := a.store.inventory()
	// A selector that a custom resource or a role might exempt is reported as not checked instead of as a finding.
	const unread = "the guard reads neither roles nor custom resources"
	seen := &selector.Cluster{Unlisted: map[string]string{"Role.rbac.authorization.k8s.io": unread}}
	operated, hasWorkload := map[evidence.Ref]selector.Key{}, map[selector.Key]bool{}
	for _, e := range inventory.Entries {
		if owner, owned := e.Controller(); owned && strings.Count(owner.Kind, ".") > 1 {
			seen.Unlisted[owner.Kind] = unread
			operated[e.Ref] = owner
			hasWorkload[owner] = hasWorkload[owner] || len(e.Offers) > 0 && e.Offers[0].Target == selector.Pods
		}
	}
	verdict := rule.Inspect([]*selector.Survey{{Now: inventory, Cluster: seen}}, a.acceptances...)
	// If a custom resource has no workload at present, for example because it is suspended, its operator may create the
	// pods later.
	verdict.Findings = slices.DeleteFunc(verdict.Findings, func(f finding.Finding) bool {
		owner, isOperated := operated[f.Object]
		mayGetPodsLater := isOperated && !hasWorkload[owner] && f.Rule == "dangling-selector"
		if mayGetPodsLater {
			verdict.NotChecked = append(verdict.NotChecked, finding.NotChecked{
				Rule: f.Rule, Object: f.Object, Field: f.Field, Reason: unread,
			})
		}
		return mayGetPodsLater
	})
	a.metrics.audited(verdict)

	open := map[string]bool{}
	for _, f := range verdict.Findings {
		open[f.ID] = true
		if !a.open[f.ID] {
			a.log.Info(f.Message,
				"id", f.ID, "rule", f.Rule, "severity", f.Severity, "namespace", f.Object.Namespace, "field", f.Field, "reason", f.Reason)
		}
	}
	a.open = open
}
