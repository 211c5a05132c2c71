package testrun

import (
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/engine"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// completeScenarios puts the outcomes in the user's order, and adds the scenarios that no record has.
func (r *Result) completeScenarios(scope scenario.Scope) {
	var all []finding.UserScenario
	for _, u := range scope.OwnUserScenarios() {
		outcome := finding.UserScenario{
			Name: u.Name, Code: evidence.NotServed,
			Reason: fmt.Sprintf("the scenario %q did not run, because its sample was not tested", u.Name),
		}
		if i := slices.IndexFunc(r.Scenarios, func(s finding.UserScenario) bool { return s.Name == u.Name }); i >= 0 {
			outcome = r.Scenarios[i]
		} else if r.CutOff != nil {
			outcome.Code, outcome.Reason = evidence.CutOff, fmt.Sprintf("the run was cut off before the scenario %q", u.Name)
		}
		outcome.Location = u.At
		all = append(all, outcome)
	}
	r.Scenarios = all
}

func podsFail(records []*evidence.Record) string {
	for _, record := range records {
		if record.Baseline != nil && record.Baseline.PodsFail != "" {
			return record.Baseline.PodsFail + ", so this is not a pass"
		}
	}
	return ""
}

// nothingJudged says why the run is not a pass, or returns "". A pass needs a judged update, unless the user asked only
// for other scenarios or there is no sample.
func nothingJudged(v rule.Verdict, options engine.Options) string {
	scope := options.Scope
	hasJudgedScenario := len(v.Checked) > 0 && slices.ContainsFunc(v.Extent.Scenarios, scope.Asks)
	switch {
	case len(options.Samples) == 0 && len(v.Checked) == 0,
		!scope.Asks(evidence.Updating) && len(v.Findings) == 0 && !hasJudgedScenario:
		return "no case could be judged, so this is not a pass; the report says why"
	case len(options.Samples) == 0 || !scope.Asks(evidence.Updating) || v.Extent.AffectsChild:
		return ""
	case scope.AllFields:
		return "no update could be tried that affects a child, so this is not a pass; the report says why"
	default:
		return "no update could be tried that affects a child, so this is not a pass; the report says why, " +
			"and without --fields metadata daytwo tries more fields"
	}
}
