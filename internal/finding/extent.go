package finding

import "github.com/daytwo-k8s/daytwo/internal/evidence"

// Extent is what a test has tried, and what it has seen besides findings.
type Extent struct {
	Propagation []evidence.Flow
	Masked      []evidence.Noise
	Coverage    []evidence.Coverage
	// Updates counts the updates that were compared with a fresh install. AffectsChild is true if any of them affects a child.
	Updates      int
	AffectsChild bool
	// Fields counts the fields of the samples' kinds. TriedFields names, sorted, the fields that a case has set.
	Fields      int
	TriedFields []string
	// Scenarios lists the scenarios in which a case was checked.
	Scenarios []evidence.Scenario
}
