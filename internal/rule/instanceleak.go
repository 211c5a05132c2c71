package rule

import (
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var instanceLeak = Rule{
	ID:       "instance-leak",
	Severity: finding.Error,
	Meaning:  "One instance's values turn up in another's children.",
	Remedy:   "Look for a map that outlives a pass, such as a package variable of default labels or an object from the cache, and copy it before you write to it.",
	lacks: func(e *evidence.Experiment) string {
		if e.Apart {
			return "no two instances were there at one time"
		}
		return needsArrival(evidence.Updates...)(e)
	},
	check: checkInstanceLeak,
}

func checkInstanceLeak(e *evidence.Experiment) []finding.Finding {
	var findings []finding.Finding
	for _, leak := range e.Leaks {
		findings = append(findings, finding.Finding{
			Object: leak.Child, Field: leak.Field, Cause: cause(e, "leak", leak.Mark.Source), Sources: []string{leak.Mark.Source},
			Snapshots: evidence.Snapshots{At: leak.State, Fresh: e.Baseline},
			Message:   fmt.Sprintf("%s of one %s turns up in %s of another's %s", leak.Mark.Source, e.Owner.Kind, leak.Field, leak.Child),
			Action:    fmt.Sprintf("Put %s in %s of one %s, beside others in namespaces of their own.", leak.Mark.Key, leak.Mark.Source, e.Owner.Kind),
			Fresh:     fmt.Sprintf("Installed alone, %s has only its own owner's values.", leak.Child),
			Updated:   fmt.Sprintf("%s of an instance that never had %s holds it or its value.", leak.Field, leak.Mark.Key),
			Impact:    "One user's settings are applied to another's objects, and which ones depends on the order of the passes.",
		})
	}
	return findings
}
