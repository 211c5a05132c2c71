package rule

import (
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var danglingPlacement = Rule{
	ID:       "dangling-placement",
	Severity: finding.Error,
	Meaning:  "An affinity, anti-affinity or spread selector matches no pod.",
	Remedy:   "Build the rule's selector from the same labels as the selector of the workload that it is about.",
	inspect: func(s *selector.Survey) inspection {
		return inspectMisses(s, "no affinity, anti-affinity or spread rule was read", selector.Role.Places)
	},
}
