package scenario

import (
	"regexp"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// outcome is how far a field got, from the least far.
type outcome int

const (
	untried outcome = iota
	refused
	noEffect
	probed
)

// coverage follows the scalar fields that a schema offers.
type coverage struct {
	offered  []string
	outcomes map[string]outcome
	// variations has the fields that a trial of each source stands for.
	variations map[string][]string
}

func newCoverage(offered []string) coverage {
	return coverage{offered: offered, outcomes: map[string]outcome{}, variations: map[string][]string{}}
}

func (c coverage) note(fields []string, result outcome) {
	for _, field := range fields {
		c.outcomes[field] = max(c.outcomes[field], result)
	}
}

var topField = regexp.MustCompile(`^(spec\.)?[^.[]+`)

// recordCoverage counts a field as probed only if an update of it has been compared.
func (r *runner) recordCoverage(c coverage) {
	for _, t := range r.experiment.Trials {
		for _, route := range t.Routes() {
			c.note(append(c.variations[route.Source], route.Source), probed)
		}
	}
	unsaid := map[string]bool{}
	for _, field := range c.offered {
		top := topField.FindString(field)
		if n := len(r.experiment.Coverage); n == 0 || r.experiment.Coverage[n-1].Field != top {
			r.experiment.Coverage = append(r.experiment.Coverage, evidence.Coverage{Owner: r.subject.ref, Field: top})
		}
		count := &r.experiment.Coverage[len(r.experiment.Coverage)-1]
		count.Offered++
		switch c.outcomes[field] {
		case probed:
			count.Probed++
		case noEffect:
			count.NoEffect++
		case refused:
			count.Refused++
		default:
			if !unsaid[top] && !slices.ContainsFunc(r.experiment.NotChecked, func(gap evidence.NotChecked) bool { return gap.Source != "" && evidence.Within(field, gap.Source) }) {
				unsaid[top] = true
				r.skip(top, "daytwo has no valid value for some of the fields in here", "")
			}
		}
	}
}
