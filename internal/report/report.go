// Package report writes a verdict for people and for programs.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// SchemaVersion changes only if a field of the JSON report changes its meaning.
const SchemaVersion = 1

// Report is the result of a run. Its JSON form is described in docs/reports.md.
type Report struct {
	SchemaVersion int                  `json:"schemaVersion"`
	Findings      []finding.Finding    `json:"findings"`
	NotChecked    []finding.NotChecked `json:"notChecked"`
	Propagation   []evidence.Flow      `json:"propagation"`
	Masked        []evidence.Noise     `json:"masked"`
	Coverage      []evidence.Coverage  `json:"coverage,omitempty"`
	Accepted      []finding.Accepted   `json:"accepted,omitempty"`
	Stale         []finding.Stale      `json:"staleAcceptances,omitempty"`
	Summary       Summary              `json:"summary"`
}

// Summary counts the findings and says what they rest on.
type Summary struct {
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
	Notes    int `json:"notes"`
	// Checked lists the rules that had their evidence.
	Checked []string `json:"checked"`
	// Updates is the number of updates that were compared with a fresh install.
	Updates int `json:"updates"`
	// Objects and Selectors are the numbers that `daytwo check` read.
	Objects   int `json:"objects,omitempty"`
	Selectors int `json:"selectors,omitempty"`
}

// New puts a report together. No list in it is nil, so none is null in JSON.
func New(findings []finding.Finding, notChecked []finding.NotChecked, checked []string, experiments []*evidence.Experiment) *Report {
	r := &Report{
		SchemaVersion: SchemaVersion,
		Findings:      append([]finding.Finding{}, findings...),
		NotChecked:    append([]finding.NotChecked{}, notChecked...),
		Propagation:   []evidence.Flow{},
		Masked:        []evidence.Noise{},
		Summary:       Summary{Checked: append([]string{}, checked...)},
	}
	counts := map[finding.Severity]*int{finding.Error: &r.Summary.Errors, finding.Warning: &r.Summary.Warnings, finding.Note: &r.Summary.Notes}
	for _, f := range findings {
		*counts[f.Severity]++
	}
	for _, e := range experiments {
		r.Propagation = append(r.Propagation, e.Propagation()...)
		r.Masked = append(r.Masked, e.Noise...)
		r.Coverage = append(r.Coverage, e.Coverage...)
		r.Summary.Updates += len(e.Trials)
	}
	return r
}

func (r *Report) isOfCheck() bool { return r.Summary.Objects > 0 }

// Format writes a report in one form.
type Format func(io.Writer, *Report) error

var formats = map[string]Format{"text": writeText, "json": writeJSON}

// FormatNamed looks a format up.
func FormatNamed(name string) (Format, error) {
	if format, known := formats[name]; known {
		return format, nil
	}
	return nil, fmt.Errorf("the format must be %s, not %q", strings.Join(slices.Sorted(maps.Keys(formats)), " or "), name)
}

func writeJSON(w io.Writer, r *Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}
