package rule

import (
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var stickyField = Rule{
	ID:       "sticky-field",
	Severity: finding.Warning,
	Meaning:  "A value removed from the custom resource stays on the child.",
	Remedy: "Create and update the child with server-side apply, which removes the keys that an earlier apply has set " +
		"and keeps other writers' keys. An apply cannot remove a key that a create or an update has set. " +
		"Or record the keys that you set, and delete the keys that are no longer wanted.",
	whyNotChecked: orUpgrade(needsPropagation(evidence.Remove)),
	check: func(e *facts) []finding.Finding {
		return append(differenceFindings(e, func(f *finding.Finding, d evidence.Difference) {
			f.Message = fmt.Sprintf("a value removed from the %s's %s stays on %s", e.Resource.Kind, d.Mark.Source, d.Child)
			if d.Mark.Kind == evidence.Value && d.Mark.New != "" && d.Mark.New != evidence.AsInSample {
				f.Message = fmt.Sprintf("an old value stays on %s after an update of the %s's %s", d.Child, e.Resource.Kind, d.Mark.Source)
			}
			f.Impact = "Whatever the old value switched on stays on, and the custom resource does not show it."
		}, evidence.Sticky), differencesInUpgrade(e, evidence.Sticky)...)
	},
}
