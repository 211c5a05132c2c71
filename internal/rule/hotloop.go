package rule

import (
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var hotLoop = Rule{
	ID:       "hot-loop",
	Severity: finding.Error,
	Meaning:  "One writer keeps changing an object although its input does not change.",
	Remedy: "Build the object only from the custom resource, with sorted lists and no time or random value, " +
		"and write the object only if it differs. A value that changes on every reconcile belongs in a metric.",

	unseenOnCluster: needsAuditStream,

	whyNotChecked: needsWatching,
	symptoms:      openLoops,
	notChecked:    unexplainedStatusLoops,
	inspect:       func(s *selector.Survey) inspection { return inspectLoops(s, 1) },
	check: func(e *facts) []finding.Finding {
		findings := restlessness(e)
		for _, loop := range e.loops {
			if len(loop.Writers) == 1 {
				f := loopFinding(e, loop, "The controller keeps")
				f.Message, f.Cause = "the controller keeps "+changing(loop), objectCause(e, "loop", loop.Object)
				if e.Setup.HasOtherControllers {
					f.Message = fmt.Sprintf("%s keeps %s", account(loop.Writers[0]), changing(loop))
				}
				findings = append(findings, f)
			}
		}
		return findings
	},
}

func needsWatching(e *facts) string {
	if !e.isWatched {
		return "no instance was watched after it had settled"
	}
	return ""
}

func changing(loop evidence.Loop) string {
	if loop.Field == "" {
		return fmt.Sprintf("deleting and recreating %s", loop.Object)
	}
	return fmt.Sprintf("changing %s of %s", loop.Field, loop.Object)
}

func loopFinding(e *facts, loop evidence.Loop, who string) finding.Finding {
	return finding.Finding{
		Object: loop.Object, Field: loop.Field, Action: fmt.Sprintf("Created %s, and left it alone.", e.Resource),
		Fresh: fmt.Sprintf("%s %s, for as long as daytwo watches.", who, changing(loop)), Impact: loopImpact(loop),
	}
}

func loopImpact(loop evidence.Loop) string {
	if evidence.Within(loop.Field, "spec.template") {
		return "The pods are replaced again and again."
	}
	return "Each write triggers every watcher of the object, and readers get a different value each time."
}

// inspectLoops reports the loops in an audit log that have the given number of writers.
func inspectLoops(s *selector.Survey, writers int) inspection {
	if s.Audit == nil {
		return inspection{whyNotChecked: needsAuditLog}
	}
	in := inspection{
		judged: s.Audit.Results, whyNotChecked: "the audit log does not show what its writes changed; that needs the level RequestResponse",
	}
	for _, loop := range s.Audit.Loops {
		if len(loop.Writers) != writers {
			continue
		}
		f := finding.Finding{
			Object: loop.Object, Field: loop.Field, Location: s.Audit.At,
			Cause: evidence.Digest("loop", loop.Object.Qualified()), Impact: loopImpact(loop),
			Message: fmt.Sprintf("%s keeps %s", account(loop.Writers[0]), changing(loop)),
			Reason:  "The log shows repeated writes that change the field, with no write to the object's owner in between.",
		}
		if writers > 1 {
			f.Message, f.Reason = fightMessage(loop), "In the log the writers take turns, and each writer restores its own value."
		}
		in.report(f)
	}
	return in
}

// isLooping reports whether a controller keeps rewriting the object, so that no snapshot of it can be trusted.
// If the run was cut off before daytwo watched the baseline, every object that may be in a loop counts as looping.
func isLooping(e *facts, object evidence.Ref) bool {
	if e.CutOff && !e.isWatched {
		flapping, shared := e.last().Contested()
		return slices.ContainsFunc(slices.Concat(flapping, shared), func(field evidence.Noise) bool { return field.Object == object })
	}
	return slices.ContainsFunc(e.loops, func(loop evidence.Loop) bool { return loop.Object == object })
}
