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
	lacks: func(e *evidence.Experiment) string {
		if e.NoRestarts {
			return "the controller may not be restarted, so a late update reads as one that never lands; see --restart-controller"
		}
		return needsArrival(evidence.Updates...)(e)
	},
	check: checkLateUpdate,
	doubts: func(e *evidence.Experiment) []finding.NotChecked {
		if !e.InstallIncomplete || e.SkipsUpdates {
			return nil
		}
		return []finding.NotChecked{{Object: e.Owner, Reason: "the controller does not finish a plain install, and its retries can hide that an update starts no pass"}}
	},
}

func checkLateUpdate(e *evidence.Experiment) []finding.Finding {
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
