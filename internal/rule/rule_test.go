package rule

import (
	"strings"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// What each rule finds is tested on real controllers, in internal/e2e, and on manifests, in internal/survey.

func TestNoRulePassesWithoutEvidence(t *testing.T) {
	verdict := Judge([]*evidence.Experiment{{Baseline: &evidence.State{}, LastBaseline: &evidence.State{}, RealRBAC: true}})
	if len(verdict.Checked) > 0 || len(verdict.NotChecked) != len(IDsOf(Rule.InTest)) {
		t.Errorf("checked: %v; not checked: %v", verdict.Checked, verdict.NotChecked)
	}
	verdict = Inspect(&selector.Survey{Now: selector.NewInventory(nil)})
	if len(verdict.Checked) > 0 || len(verdict.NotChecked) != len(IDsOf(Rule.InCheck)) {
		t.Errorf("checked: %v; not checked: %v", verdict.Checked, verdict.NotChecked)
	}
}

func TestQuoteRedactsBeforeItCuts(t *testing.T) {
	e := &evidence.Experiment{Secrets: &evidence.Secrets{}}
	e.Secrets.Add("secret" + strings.Repeat("s", 500))
	if got := quote(e, "it is secret"+strings.Repeat("s", 500)); got != "it is [redacted]" {
		t.Errorf("got %q", got)
	}
}
