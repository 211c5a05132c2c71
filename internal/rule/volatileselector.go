package rule

import (
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var volatileSelector = Rule{
	ID:       "volatile-selector",
	Severity: finding.Warning,
	Meaning:  "A label that changes (a version, a chart, a label copied from the owner) sits in a selector or claim template.",
	Remedy:   "Keep two sets of labels: a few that never change, for selectors and claim templates, and the full set for metadata.",
	lacks: func(e *evidence.Experiment) string {
		if len(selector.Uses(e.LastBaseline)) == 0 && !slices.ContainsFunc(e.Trials, func(t *evidence.Trial) bool { return len(selector.Uses(t.Installed())) > 0 }) {
			return "the controller made nothing with a selector"
		}
		return ""
	},
	check: checkVolatileSelector,
}

// releaseKeys are the standard labels whose value changes with every release.
var releaseKeys = []string{"app.kubernetes.io/version", "helm.sh/chart"}

func checkVolatileSelector(e *evidence.Experiment) []finding.Finding {
	var findings []finding.Finding
	for _, t := range confirmed(e) {
		for _, pin := range selector.Pins(t) {
			mark := pin.Mark
			if t.Op == evidence.Remove {
				mark.New = mark.Old
			}
			findings = append(findings, finding.Finding{
				Object: pin.Holder.Ref, Field: pin.Field, Cause: selectorCause(e, mark.Source), Sources: []string{mark.Source},
				Message: fmt.Sprintf("%s of %s copies %s, which anyone may change", pin.Field, pin.Holder.Ref, mark.Source),
				Action:  action(e, evidence.Create, []evidence.Mark{mark}),
				Fresh:   fmt.Sprintf("%s has %s=%s.", pin.Field, mark.Key, mark.New),
				Impact:  pinImpact(pin.Fixed),
			})
		}
	}
	for _, child := range e.Baseline.Children {
		for _, leaf := range child.Leaves() {
			if field, fixed := selector.Pinning(child, leaf.Field); field != "" && slices.Contains(releaseKeys, leaf.Key) {
				findings = append(findings, finding.Finding{
					Object: child.Ref, Field: field, Cause: cause(e, "release label", leaf.Key),
					Message: fmt.Sprintf("%s of %s holds %s, which changes with every release", field, child.Ref, leaf.Key),
					Action:  fmt.Sprintf("Created %s as the sample has it.", e.Owner),
					Fresh:   fmt.Sprintf("%s has %s.", field, leaf.Key),
					Impact:  pinImpact(fixed),
				})
			}
		}
	}
	return findings
}

func pinImpact(fixed bool) string {
	if fixed {
		return "Kubernetes does not let this field change. When the label does, the update is refused or has to be left out."
	}
	return "When the label changes, the selector moves away from the running pods, or is left behind by the new ones."
}
