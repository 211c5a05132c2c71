package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// mostListed is how many findings of one cause are listed without --verbose.
const mostListed = 5

// Leading picks the most important findings of a cause, and keeps their order. It ranks them by severity, and then
// prefers the first finding of each rule. It returns all findings if only one would be left out.
func (r *Report) Leading(findings []finding.Finding) []finding.Finding {
	if r.Verbose || len(findings) <= mostListed+1 {
		return findings
	}
	seen, turn := map[string]int{}, map[finding.Identity]int{}
	for _, f := range findings {
		turn[f.Identity()] = min(seen[f.Rule], 1)
		seen[f.Rule]++
	}
	ranked := slices.SortedStableFunc(slices.Values(findings), func(a, b finding.Finding) int {
		return cmp.Or(a.Severity.Compare(b.Severity), turn[a.Identity()]-turn[b.Identity()])
	})
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return !has(ranked[:mostListed], f) })
}

// Rest is the findings of a cause that Leading leaves out, or nil.
func (r *Report) Rest(findings []finding.Finding) (rest []finding.Finding) {
	leading := r.Leading(findings)
	if len(leading) == len(findings) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return has(leading, f) })
}

func has(findings []finding.Finding, wanted finding.Finding) bool {
	return slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Identity() == wanted.Identity() })
}

// countRest reads as in "and 7 more: 2 errors, 5 notes".
func countRest(rest []finding.Finding) string {
	var counts []string
	for _, severity := range finding.Severities {
		if n := len(slices.DeleteFunc(slices.Clone(rest), func(f finding.Finding) bool { return f.Severity != severity })); n > 0 {
			counts = append(counts, finding.Count(n, string(severity)))
		}
	}
	return fmt.Sprintf("and %d more: %s", len(rest), strings.Join(counts, ", "))
}
