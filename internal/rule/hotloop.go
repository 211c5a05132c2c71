package rule

import (
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var hotLoop = Rule{
	ID:       "hot-loop",
	Severity: finding.Error,
	Meaning:  "One writer keeps changing an object while its input stands still.",
	Remedy:   "Make the object a function of the owner alone, with no time or random value and with sorted lists, and write only if it differs. What changes on every pass belongs in the status, or in a metric.",
	lacks:    needsWatching,
	check: func(e *evidence.Experiment) []finding.Finding {
		var findings []finding.Finding
		for _, loop := range e.Loops {
			if len(loop.Writers) == 1 {
				f := loopFinding(e, loop, "The controller keeps")
				f.Message, f.Cause = "the controller keeps "+changing(loop), objectCause(e, "loop", loop.Object)
				if e.Several {
					f.Message = fmt.Sprintf("%s keeps %s", account(loop.Writers[0]), changing(loop))
				}
				findings = append(findings, f)
			}
		}
		return findings
	},
}

func needsWatching(e *evidence.Experiment) string {
	if !e.Watched {
		return "no instance was watched at rest"
	}
	return ""
}

func changing(loop evidence.Loop) string {
	if loop.Field == "" {
		return fmt.Sprintf("deleting and making %s", loop.Object)
	}
	return fmt.Sprintf("changing %s of %s", loop.Field, loop.Object)
}

func loopFinding(e *evidence.Experiment, loop evidence.Loop, who string) finding.Finding {
	f := finding.Finding{
		Object: loop.Object, Field: loop.Field, Action: fmt.Sprintf("Created %s, and left it alone.", e.Owner),
		Fresh:  fmt.Sprintf("%s %s, for as long as it is watched.", who, changing(loop)),
		Impact: "Each write wakes all who watch the object, and whoever reads it gets a different answer each time.",
	}
	if evidence.Within(loop.Field, "spec.template") {
		f.Impact = "The pods are replaced again and again."
	}
	return f
}

// isLooping reports whether any state of an object is only a matter of the moment.
func isLooping(e *evidence.Experiment, object evidence.Ref) bool {
	return slices.ContainsFunc(e.Loops, func(loop evidence.Loop) bool { return loop.Object == object })
}
