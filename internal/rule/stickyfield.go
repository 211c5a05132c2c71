package rule

import (
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var stickyField = Rule{
	ID:       "sticky-field",
	Severity: finding.Warning,
	Meaning:  "A value removed from the owner stays on the child.",
	Remedy:   "Write the child with server-side apply, which takes away the keys that you no longer send and leaves other writers' alone. Or record the keys that you set, and delete those that are no longer wanted.",
	lacks:    orUpgrade(needsArrival(evidence.Remove)),
	check: func(e *facts) []finding.Finding {
		return append(lasting(e, func(f *finding.Finding, d evidence.Difference) {
			f.Message = fmt.Sprintf("a value taken out of the %s's %s stays on %s", e.Resource.Kind, d.Mark.Source, d.Child)
			f.Impact = "Whatever the old value switched on stays on, and nothing in the owner shows it."
		}, evidence.Sticky), differencesInUpgrade(e, evidence.Sticky)...)
	},
}
