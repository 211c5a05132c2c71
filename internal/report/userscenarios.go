package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// failuresOf lists the findings of a user's scenario that fail the run.
func (r *Report) failuresOf(s finding.UserScenario) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f finding.Finding) bool {
		return !slices.Contains(s.Findings, f.ID) || !r.Fails(f)
	})
}

// UnfinishedScenario says why a user's scenario keeps the run from passing, or returns "".
func (r *Report) UnfinishedScenario() string {
	if i := slices.IndexFunc(r.Scenarios, finding.UserScenario.KeepsFromPassing); i >= 0 {
		return r.Scenarios[i].Reason + ", so this is not a pass"
	}
	return ""
}

// scenarioRows has a row for each of the user's scenarios: its result, its name, its place and its findings.
func (r *Report) scenarioRows() (rows [][]string) {
	for _, s := range r.Scenarios {
		result := "passed"
		if len(r.failuresOf(s)) > 0 {
			result = "failed"
		} else if s.Code != "" {
			result = "not checked"
		}
		var found string
		if len(s.Findings) > 0 {
			found = finding.Count(len(s.Findings), "finding")
		}
		rows = append(rows, []string{result, s.Name, columns(s.Location.String(), found)})
	}
	return rows
}

func (p *page) scenarios(r *Report) {
	if len(r.Scenarios) > 0 {
		p.line("Your scenarios")
		p.table("  ", r.scenarioRows())
		p.blank()
	}
}

// scenarioCounts is a sentence for the summary of every format, or "".
func (r *Report) scenarioCounts() string {
	counts := map[string]int{}
	for _, row := range r.scenarioRows() {
		counts[row[0]]++
	}
	var parts []string
	for _, result := range []string{"passed", "failed", "not checked"} {
		if counts[result] > 0 {
			parts = append(parts, fmt.Sprint(counts[result], " ", result))
		}
	}
	if parts == nil {
		return ""
	}
	return " Your scenarios: " + strings.Join(parts, ", ") + "."
}

func (r *Report) junitCaseOf(s finding.UserScenario) junitCase {
	c := junitCase{Class: "scenario", Name: s.Name, File: Printable(s.Location.File), Line: s.Location.Line}
	var details string
	for _, f := range r.Findings {
		if slices.Contains(s.Findings, f.ID) {
			details += fmt.Sprintf("%s [%s] %s\n%s\n", f.Severity, f.Rule, Printable(f.Message), detailLines(f))
		}
	}
	if failures := r.failuresOf(s); len(failures) > 0 {
		c.Failure = &junitOutcome{Message: failures[0].Message, Type: failures[0].Rule, Text: details}
	} else if c.Output = details; s.Code != "" {
		c.Skipped = &junitOutcome{Message: s.Reason}
	}
	return c
}
