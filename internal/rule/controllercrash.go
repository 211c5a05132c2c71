package rule

import (
	"fmt"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var controllerCrash = Rule{
	ID:       "controller-crash",
	Severity: finding.Error,
	Meaning:  "A valid change makes the controller exit or panic.",
	Remedy:   "Handle this input: look for a write to a nil map, or a read through an optional field that is not set. If it is not meant to be valid, refuse it in the CRD's schema.",

	unseenOnCluster: "the controller's log and exit are not seen",

	lacks: func(e *evidence.Experiment) string {
		if len(e.Crashes) > 0 {
			return ""
		}
		return needsUpdate(e)
	},
	check: checkControllerCrash,
}

func checkControllerCrash(e *evidence.Experiment) []finding.Finding {
	var findings []finding.Finding
	for _, crash := range e.Crashes {
		sources := sourcesOf(crash.Marks)
		does, outcome := "panic", "The controller panics"
		impact := "The pass ends at the panic, so whatever comes after it is not done for this instance."
		if crash.Exit != "" {
			does, outcome = "exit", "The controller ends with "+crash.Exit
			impact = "One user's valid change stops the controller for every instance."
		}
		if crash.Log != "" {
			outcome += `. Its log says "` + quote(e, crash.Log) + `"`
		}
		f := finding.Finding{
			Object: e.Owner, Field: sources[0], Cause: crashCause(e, crash), Sources: sources, Snapshots: evidence.SnapshotsOf(crash.State),
			Message: fmt.Sprintf("an update of %s makes the controller %s", strings.Join(sources, " and "), does),
			Action:  action(e, crash.Op, crash.Marks),
			Fresh:   "The controller survives a fresh install.",
			Updated: outcome + ".",
			Impact:  impact,
		}
		if crash.Op == evidence.Create {
			what := map[bool]string{false: "an entry", true: "a value"}[crash.Marks[0].Kind == evidence.Value]
			f.Message = fmt.Sprintf("%s in %s makes the controller %s", what, strings.Join(sources, " and "), does)
			f.Fresh, f.Updated = f.Updated, ""
		}
		findings = append(findings, f)
	}
	return findings
}
