package rule

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// WhyUnmet says which terms of a selector the subject's labels fail, and what the subject has instead.
func WhyUnmet(unmet []labels.Requirement, subject string, set labels.Set) string {
	_, reason := describeUnmet(unmet, subject, &selector.Candidate{Labels: set})
	return reason
}
