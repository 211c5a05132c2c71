package rule

import (
	"slices"
	"strings"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// What each rule finds is tested on real controllers, in internal/e2e, and on manifests, in internal/survey.

func TestNoRulePassesWithoutEvidence(t *testing.T) {
	empty, setup := [2]*evidence.State{{}, {}}, evidence.Setup{RealRBAC: true, SeesRequests: true, CanRestart: true}
	verdict := Judge([]*evidence.Record{{Baseline: &evidence.Baseline{First: empty, Last: empty, Aged: true}, Setup: setup}})
	if len(verdict.Checked) > 0 || len(verdict.NotChecked) != len(IDsOf(Rule.InEveryTest)) {
		t.Errorf("checked: %v; not checked: %v", verdict.Checked, verdict.NotChecked)
	}
	verdict = Inspect([]*selector.Survey{{Now: selector.NewInventory(nil)}})
	if len(verdict.Checked) > 0 || len(verdict.NotChecked) != len(IDsOf(Rule.InCheck)) {
		t.Errorf("checked: %v; not checked: %v", verdict.Checked, verdict.NotChecked)
	}
}

func TestQuoteRedactsBeforeItCuts(t *testing.T) {
	e := &facts{Record: &evidence.Record{Secrets: &evidence.Secrets{}}}
	e.Secrets.Add("secret" + strings.Repeat("s", 500))
	if got := quote(e, "it is secret"+strings.Repeat("s", 500)); got != "it is [redacted]" {
		t.Errorf("got %q", got)
	}
}

func TestOutageComesBeforeAPanic(t *testing.T) {
	var got []string
	for _, f := range InOrder([]finding.Finding{
		{ID: "1", Cause: "1", Rule: "controller-crash", Severity: finding.Error},
		{ID: "2", Cause: "2", Rule: "stale-field", Severity: finding.Error},
		{ID: "3", Cause: "3", Rule: "selector-overlap", Severity: finding.Note},
		{ID: "4", Cause: "4", Rule: "selector-outage", Severity: finding.Error},
	}) {
		got = append(got, f.Rule)
	}
	if want := []string{"selector-outage", "controller-crash", "stale-field", "selector-overlap"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
