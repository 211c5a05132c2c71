package rule

import (
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var foreignMetadataLost = Rule{
	ID:       "foreign-metadata-lost",
	Severity: finding.Warning,
	Meaning:  "The controller wipes a label or annotation that another writer set.",
	Remedy: "Write the child with server-side apply, " +
		"or merge your own keys into the child's existing maps instead of replacing the maps.",
	whyNotChecked: func(e *facts) string {
		if !slices.ContainsFunc(e.changes, func(m changeOutcome) bool { return m.Kind == evidence.AddsMetadata }) {
			return "no child was given another writer's label"
		}
		return ""
	},
	check: checkForeignMetadataLost,
}

func checkForeignMetadataLost(e *facts) []finding.Finding {
	var findings []finding.Finding
	for _, m := range e.changes {
		if m.Kind != evidence.AddsMetadata || m.isCorrect {
			continue
		}
		f := finding.Finding{
			Object: m.child, Field: m.Field, Cause: cause(e, "foreign"), Snapshots: m.Snapshots(),
			Message: fmt.Sprintf("the controller wipes what other writers put in %s of %s", m.Field, m.child),
			Action: fmt.Sprintf("Created %s, added %s=%s to %s of %s, and then updated the %s.",
				e.Resource, m.Key, m.Value, m.Field, m.child, e.Resource.Kind),
			Fresh:   fmt.Sprintf("%s has %s.", m.Field, m.Key),
			Updated: fmt.Sprintf("%s no longer has %s.", m.Field, m.Key),
			Impact:  "Metadata that a mesh, a load balancer or a backup tool stores there is lost, or is rewritten again and again.",
		}
		if evidence.Within(m.Field, "spec.template") {
			f.Impact = "kubectl rollout restart is undone, which stops the rollout or starts a second rollout."
		}
		findings = append(findings, f)
	}
	return findings
}
