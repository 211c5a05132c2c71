package rule

import (
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// Foresee explains an update that is yet to be stored, after which a selector would have none of
// the running pods that it has now. Whether a rollout will mend that cannot be known yet.
func Foresee(use *selector.Use, nearest *selector.Candidate, had int) finding.Finding {
	f := about(use, " would go from %s to none", finding.Count(had, "running pod"))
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
