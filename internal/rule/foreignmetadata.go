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
	Meaning:  "The controller wipes a label or annotation that someone else set.",
	Remedy:   "Write the child with server-side apply, or merge your own keys into the maps that it has, and do not replace them.",
	lacks: func(e *facts) string {
		if !slices.ContainsFunc(e.changes, func(m changeOutcome) bool { return m.Kind == evidence.AddsMetadata }) {
			return "no child was given another's label"
		}
		return ""
	},
	check: checkForeignMetadataLost,
}

func checkForeignMetadataLost(e *facts) []finding.Finding {
	var findings []finding.Finding
	for _, m := range e.changes {
		if m.Kind != evidence.AddsMetadata || m.isAsItShould {
			continue
		}
		f := finding.Finding{
			Object: m.child, Field: m.Field, Cause: cause(e, "foreign"), Snapshots: m.Snapshots(),
			Message: fmt.Sprintf("the controller wipes what others put in %s of %s", m.Field, m.child),
			Action:  fmt.Sprintf("Created %s, added %s=%s to %s of %s, and then updated the %s.", e.Resource, m.Key, m.Value, m.Field, m.child, e.Resource.Kind),
			Fresh:   fmt.Sprintf("%s has %s.", m.Field, m.Key),
			Updated: fmt.Sprintf("%s no longer has it.", m.Field),
			Impact:  "What a mesh, a load balancer or a backup tool notes there is lost, or is fought over.",
		}
		if evidence.Within(m.Field, "spec.template") {
			f.Impact = "kubectl rollout restart is undone, which stops the rollout or starts another."
		}
		findings = append(findings, f)
	}
	return findings
}
