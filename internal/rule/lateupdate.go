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
	Meaning:  "An update is applied only after a restart or an unrelated event.",
	Remedy: "Make this change trigger a reconcile. " +
		"A filter on metadata.generation drops changes to labels and annotations, so add filters for labels and annotations. " +
		"Do not skip work because of state remembered from an earlier reconcile.",
	whyNotChecked: func(e *facts) string {
		if !e.Setup.CanRestart {
			return "daytwo may not restart the controller, so a late update looks like an update that is never applied; " +
				"see --restart-controller"
		}
		return needsPropagation(evidence.Updates...)(e)
	},
	check: checkLateUpdate,
	notChecked: func(e *facts) []finding.NotChecked {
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
		for _, d := range t.FixedByRestart() {
			if len(failedBlindSpots(e, t))+len(t.Captures()) > 0 {
				continue // blind-watch says why
			}
			if awaitsATimer(t, d) {
				continue
			}
			f := differenceFinding(e, t, d)
			// A single event filter hides all metadata changes, and a single cache hides all spec changes, so each is one cause.
			part, _, _ := strings.Cut(d.Mark.Source, ".")
			f.Cause = cause(e, "late", part)
			f.Message = fmt.Sprintf("an update of %s was applied to %s only when the controller was restarted",
				d.Mark.Source, d.Child) + circumstance(t)
			f.Updated += fmt.Sprintf(" after %s. A restart of the controller applied the update.", t.Waited.Round(time.Second))
			f.Impact = "The update seems to do nothing, and then takes effect at an unpredictable time."
			findings = append(findings, f)
		}
	}
	return findings
}
