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
	Meaning:  "Two writers keep undoing each other's changes.",
	Remedy:   "Let only one controller write the field, or give each controller its own object.",

	unseenOnCluster: needsAuditStream,

	whyNotChecked: func(e *facts) string {
		if !e.Setup.HasOtherControllers {
			return "only one controller ran; name others under controllers in daytwo.yaml"
		}
		return needsWatching(e)
	},
	check: func(e *facts) []finding.Finding {
		var findings []finding.Finding
		for _, loop := range e.loops {
			if len(loop.Writers) > 1 {
				f := loopFinding(e, loop, "The controllers take turns")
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
