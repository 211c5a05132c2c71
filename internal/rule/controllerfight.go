package rule

import (
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var controllerFight = Rule{
	ID:       "controller-fight",
	Severity: finding.Error,
	Meaning:  "Two writers keep undoing each other.",
	Remedy:   "Give the field one owner: have one controller leave it alone, or let each have an object of its own.",

	unseenOnCluster: needsAuditStream,

	lacks: func(e *facts) string {
		if !e.Setup.Several {
			return "only one controller ran; name others under controllers in daytwo.yaml"
		}
		return needsWatching(e)
	},
	check: func(e *facts) []finding.Finding {
		var findings []finding.Finding
		for _, loop := range e.loops {
			if len(loop.Writers) > 1 {
				f := loopFinding(e, loop, "They take turns at")
				f.Message, f.Cause = fightMessage(loop), objectCause(e, "fight", loop.Object)
				findings = append(findings, f)
			}
		}
		return findings
	},
	inspect: func(s *selector.Survey) inspection { return inspectLoops(s, 2) },
}

func fightMessage(loop evidence.Loop) string {
	var names []string
	for _, writer := range loop.Writers {
		names = append(names, account(writer))
	}
	return fmt.Sprintf("%s keep %s, each undoing the other", and(names), changing(loop))
}
