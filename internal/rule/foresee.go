package rule

import (
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// Foresee explains an update that is not stored yet, and after which a selector would match none of the
// running pods that it matches now. daytwo cannot know yet whether a rollout will fix the mismatch.
func Foresee(use *selector.Use, nearest *selector.Candidate, had int) finding.Finding {
	f := findingOn(use, " would go from %s to none", finding.Count(had, "running pod"))
	f.Rule, f.Severity, f.Remedy, f.Impact = selectorOutage.ID, selectorOutage.Severity, selectorOutage.Remedy, consequence(use.Role)
	switch unmet := nearest.Unmet(use.Selector); {
	case use.Void != "":
		f.Reason = sentence(use.Void)
	case len(unmet) == 0:
		f.Reason = fmt.Sprintf("It asks for %s.", use.Selector)
	default:
		explainUnmet(&f, use, nearest, unmet)
	}
	return f
}
