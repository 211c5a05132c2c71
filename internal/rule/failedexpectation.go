package rule

import (
	"cmp"
	"fmt"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var failedExpectation = Rule{
	ID:       "failed-expectation",
	Severity: finding.Error,
	Meaning:  "A step of one of your own scenarios does not have the result that the scenario expects.",
	Remedy:   "Fix the operator, or else the scenario. If the operator only needs more time, give the expectation a within.",

	needsUserScenario: true,
	whyNotChecked: func(e *facts) string {
		if !e.hasJudgedUserScenario() {
			return "none of your scenarios ran to its end"
		}
		return ""
	},
	check: func(e *facts) (findings []finding.Finding) {
		for _, h := range e.Cases {
			if h.User != nil && h.Purpose == evidence.Screens && h.HasMismatch() {
				findings = append(findings, mismatchFinding(e, h))
			}
		}
		return findings
	},
}

func mismatchFinding(e *facts, h *evidence.History) finding.Finding {
	last := h.Last()
	steps, mismatch := last.After.Timeline.Steps, last.Mismatch
	step := steps[len(steps)-1].User
	f := finding.Finding{
		Object: e.Resource, Field: fmt.Sprintf("%s, step %d", h.User.Name, step.Number), Cause: cause(e, "expectation", h.User.Name),
		Location: evidence.Location{File: step.At.File, Line: cmp.Or(mismatch.Line, step.At.Line)},
		Action:   evidence.DescribeSteps(steps), Snapshots: last.Episode().Snapshots(),
		Message: fmt.Sprintf("the scenario %q fails at step %d", h.User.Name, step.Number),
		Fresh:   quote(e, mismatch.Expected) + ".", Updated: quote(e, mismatch.Found),
		Impact: "The scenario ends here, so daytwo has not taken or judged any later step.",
	}
	if step.Number == 0 {
		f.Message = fmt.Sprintf("the scenario %q fails at its install", h.User.Name)
	}
	switch waited := mismatch.Waited.Round(time.Second); {
	case mismatch.HadHeld:
		f.Updated += fmt.Sprintf(" Until then the expectation had held, for %s of %s.", waited, step.Length)
	case waited > 0:
		f.Updated += fmt.Sprintf(" That is the last difference, after %s.", waited)
	}
	return f
}
