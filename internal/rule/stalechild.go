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
	Remedy: "On every reconcile, compute the full set of children from the custom resource: " +
		"create the missing children, and delete the children that you own and no longer want.",
	whyNotChecked: orUpgrade(needsUpdate),
	symptoms:      upgradeSymptoms,
	check: func(e *facts) []finding.Finding {
		return append(differenceFindings(e, func(f *finding.Finding, d evidence.Difference) {
			f.Message = fmt.Sprintf("%s is missing after an update of %s", d.Child, d.Mark.Source)
			f.Impact = "The updated instance is missing an object that a fresh install has."
			if d.Kind == evidence.LeftOver {
				f.Message = fmt.Sprintf("%s is left over after an update of %s", d.Child, d.Mark.Source)
				f.Impact = "An object that is no longer wanted stays in effect until the custom resource is deleted."
			}
		}, evidence.Missing, evidence.LeftOver), differencesInUpgrade(e, evidence.Missing, evidence.LeftOver)...)
	},
}
