package rule

import (
	"fmt"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var lateUpdate = Rule{
	ID:       "late-update",
	Severity: finding.Warning,
	Meaning:  "An update lands only after a restart or an unrelated event.",
	Remedy:   "Let this change start a pass. A filter on metadata.generation drops changes to labels and annotations, so combine it with filters for those; and do not skip work on what is remembered from an earlier pass.",
	lacks: func(e *facts) string {
		if !e.Setup.CanRestart {
			return "the controller may not be restarted, so a late update reads as one that never lands; see --restart-controller"
		}
		return needsArrival(evidence.Updates...)(e)
	},
	check: checkLateUpdate,
	doubts: func(e *facts) []finding.NotChecked {
		if !e.Baseline.InstallIncomplete || len(e.trials) == 0 {
			return nil
		}
		const reason = "daytwo checked that no update needs a restart. It could not check that an update starts a reconcile by itself, " +
			"because the controller keeps retrying after an error"
		return []finding.NotChecked{{Object: e.Resource, Reason: reason}}
	},
}

func checkLateUpdate(e *facts) []finding.Finding {
	var findings []finding.Finding
	for _, t := range confirmed(e) {
		for _, d := range t.Mended() {
			if len(failedBlindSpots(e, t))+len(t.Captures()) > 0 {
				continue // blind-watch says why
			}
			f := differenceFinding(e, t, d)
			// One filter hides all of the metadata, and one cache all of the spec.
			part, _, _ := strings.Cut(d.Mark.Source, ".")
			f.Cause = cause(e, "late", part)
			f.Message = fmt.Sprintf("an update of %s reached %s only when the controller was restarted", d.Mark.Source, d.Child) + circumstance(t)
			f.Updated += fmt.Sprintf(" after %s. A restart of the controller put that right.", t.Waited.Round(time.Second))
			f.Impact = "The update seems to do nothing, and then takes effect at a moment that nobody chose."
			findings = append(findings, f)
		}
	}
	return findings
}
