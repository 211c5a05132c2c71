package rule

import (
	"fmt"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var staleField = Rule{
	ID:       "stale-field",
	Severity: finding.Error,
	Meaning:  "A value reaches a child at creation, but not on update.",
	Remedy:   "Build the child from the owner on every pass and write it whenever it differs, with server-side apply or CreateOrUpdate, not only when it is missing.",
	lacks:    orUpgrade(needsArrival(evidence.Add, evidence.Change)),
	symptoms: updateSymptoms,
	doubts:   updatesAwaitingHealth,
	check: func(e *facts) []finding.Finding {
		return append(lasting(e, func(f *finding.Finding, d evidence.Difference) {
			f.Message = fmt.Sprintf("the %s's %s reaches %s at creation, but not on update", e.Resource.Kind, d.Mark.Source, d.Child)
			f.Impact = "The update is accepted and does nothing here, so the same manifest gives one result on a new cluster and another on an old one."
			if strings.Contains(d.Field, "template.") {
				f.Impact = "The update is accepted, but neither the running pods nor any that replace them get it."
			}
		}, evidence.Stale), differencesInUpgrade(e, evidence.Stale)...)
	},
}
