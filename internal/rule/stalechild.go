package rule

import (
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var staleChild = Rule{
	ID:       "stale-child",
	Severity: finding.Error,
	Meaning:  "After an update a child is missing, or left over.",
	Remedy:   "On every pass work out the whole set of children from the owner: create those that are missing, and delete those that you own and no longer want.",
	lacks:    orUpgrade(needsUpdate),
	symptoms: upgradeSymptoms,
	check: func(e *facts) []finding.Finding {
		return append(lasting(e, func(f *finding.Finding, d evidence.Difference) {
			f.Message = fmt.Sprintf("%s is missing after an update of %s", d.Child, d.Mark.Source)
			f.Impact = "An install that was updated lacks an object that a new one has."
			if d.Kind == evidence.LeftOver {
				f.Message = fmt.Sprintf("%s is left over after an update of %s", d.Child, d.Mark.Source)
				f.Impact = "An object that nothing asks for any more stays in effect until the owner is deleted."
			}
		}, evidence.Missing, evidence.LeftOver), differencesInUpgrade(e, evidence.Missing, evidence.LeftOver)...)
	},
}
