package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var staleField = Rule{
	ID:       "stale-field",
	Severity: finding.Error,
	Meaning:  "A value is applied to a child at creation, but not on update.",
	Remedy: "Build the child from the custom resource on every reconcile and write it whenever it differs, " +
		"with server-side apply or CreateOrUpdate, not only when it is missing.",
	whyNotChecked: orUpgrade(needsPropagation(evidence.Add, evidence.Change)),
	symptoms:      updateSymptoms,
	notChecked:    withheldDifferences,
	check: func(e *facts) []finding.Finding {
		return slices.Concat(differenceFindings(e, func(f *finding.Finding, d evidence.Difference) {
			f.Message = fmt.Sprintf("the %s's %s is applied to %s at creation, but not on update", e.Resource.Kind, d.Mark.Source, d.Child)
			f.Impact = "The update is accepted but not applied to this object, " +
				"so the same manifest gives different results on new and existing clusters."
			if strings.Contains(d.Field, "template.") {
				f.Impact = "The update is accepted, but neither the running pods nor their replacements get the new value."
			}
		}, evidence.Stale), differencesInUpgrade(e, evidence.Stale), differencesAtEnd(e))
	},
}
