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
	SchemaVersion int                    `json:"schemaVersion"`
	Findings      []finding.Finding      `json:"findings"`
	NotChecked    []finding.NotChecked   `json:"notChecked"`
	Propagation   []evidence.Flow        `json:"propagation"`
	Masked        []evidence.Noise       `json:"masked"`
	Coverage      []evidence.Coverage    `json:"coverage,omitempty"`
	Accepted      []finding.Accepted     `json:"accepted,omitempty"`
	Stale         []finding.Stale        `json:"staleAcceptances,omitempty"`
	Scenarios     []finding.UserScenario `json:"scenarios,omitempty"`
	Summary       Summary                `json:"summary"`
	// Incomplete says why the run does not pass, whatever it has found.
	Incomplete []string `json:"incomplete,omitempty"`
	// CutOff says that a time-out, a signal or a failure ended the run early. The findings so far are valid.
	CutOff bool `json:"cutOff,omitempty"`
	// Run holds the arguments of `daytwo test`, and Version is the release that wrote the report.
	Run     Run    `json:"run,omitzero"`
	Version string `json:"daytwoVersion,omitempty"`
	Shard   *Shard `json:"shard,omitempty"`

	// FailOn is the lowest severity that fails the run. If it is "", no finding fails the run.
	FailOn finding.Severity `json:"-"`
	// Verbose lists every finding of a cause.
	Verbose bool `json:"-"`
	// OfCheck marks a report of `daytwo check`, even if the command read no object.
	OfCheck bool `json:"-"`
	// Rules describes the rules that the command checks.
	Rules []Rule `json:"-"`
	// Secrets are redacted from whatever a format shows of the findings' snapshots.
	Secrets *evidence.Secrets `json:"-"`
}

// Run has the flags that name the operator and its samples, as they were typed.
type Run struct {
	Dir   string              `json:"dir,omitempty"`
	Flags map[string][]string `json:"flags,omitempty"`
	// Command is the program alone. A report of the first release may have its arguments too.
	Command []string `json:"command,omitempty"`
	// FoundInstall and FoundSamples are the files that daytwo chose by itself.
	FoundInstall []string `json:"foundInstall,omitempty"`
	FoundSamples []string `json:"foundSamples,omitempty"`
	// Withheld names what the test was given and the report leaves out: "set" and "arguments".
	// LocalCopy is the key to the copy of the withheld values on the machine where the test ran.
	Withheld  []string `json:"withheld,omitempty"`
	LocalCopy string   `json:"localCopy,omitempty"`
	// AllFields says that more than the metadata was tried.
	AllFields bool `json:"allFields,omitempty"`
}

// Rule is the description of a rule that a format may print.
type Rule struct {
	ID, Meaning, Remedy string
	Severity            finding.Severity
}

// Comparison counts the findings that the baseline has too, and the baseline's findings that this run did not see.
type Comparison struct {
	Known  int `json:"known"`
	Unseen int `json:"unseen"`
}

// Summary counts the findings and says how much was checked.
type Summary struct {
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
	Notes    int `json:"notes"`
	// Checked lists the rules for which there was evidence.
	Checked []string `json:"checked"`
	// Updates is the number of updates that were compared with a fresh install.
	Updates int    `json:"updates"`
	Tried   *Tried `json:"tried,omitempty"`
	// Objects and Selectors are the numbers that `daytwo check` read.
	Objects   int         `json:"objects,omitempty"`
	Selectors int         `json:"selectors,omitempty"`
	Baseline  *Comparison `json:"baseline,omitempty"`
	Units     *Units      `json:"units,omitempty"`
	Base      *Base       `json:"base,omitempty"`
	// Context names the kubeconfig's context whose cluster was read.
	Context string `json:"context,omitempty"`
}

// Units counts the things that are deployed. All but Changed add up to all units.
type Units struct {
	Rendered   int `json:"rendered"`
	Failed     int `json:"failed"`
	Excluded   int `json:"excluded"`
	Unaffected int `json:"unaffected"`
	Changed    int `json:"changed"`
}

// Base is the revision that --base names, and its merge base with the work tree.
type Base struct {
	Revision string `json:"revision"`
	Commit   string `json:"commit"`
}

// New puts a report together. No list in it is nil, so none is null in JSON.
func New(findings []finding.Finding, notChecked []finding.NotChecked, checked []string) *Report {
	r := &Report{
		SchemaVersion: SchemaVersion,
		Findings:      append([]finding.Finding{}, findings...),
		NotChecked:    append([]finding.NotChecked{}, notChecked...),
		Propagation:   []evidence.Flow{},
		Masked:        []evidence.Noise{},
		Summary:       Summary{Checked: append([]string{}, checked...)},
	}
	counts := map[finding.Severity]*int{
		finding.Error: &r.Summary.Errors, finding.Warning: &r.Summary.Warnings, finding.Note: &r.Summary.Notes,
	}
	for _, f := range findings {
		*counts[f.Severity]++
	}
	return r
}

// SetExtent adds what a test has tried. scenarios lists all scenarios in run order.
func (r *Report) SetExtent(x finding.Extent, scenarios []evidence.Scenario) {
	r.Propagation, r.Masked = append(r.Propagation, x.Propagation...), append(r.Masked, x.Masked...)
	r.Coverage, r.Summary.Updates = x.Coverage, x.Updates
	tried := &Tried{Fields: len(x.TriedFields), OfFields: x.Fields, Scenarios: []evidence.Scenario{}, OtherScenarios: []evidence.Scenario{}}
	for _, name := range scenarios {
		if slices.Contains(x.Scenarios, name) {
			tried.Scenarios = append(tried.Scenarios, name)
		} else if name != evidence.UserSteps { // Scenarios says more, and most users have none
			tried.OtherScenarios = append(tried.OtherScenarios, name)
		}
	}
	r.Summary.Tried = tried
}

// Tried is the share of the fields and of the scenarios that a test has tried.
type Tried struct {
	// Fields is the number of fields that a case has set, out of OfFields.
	Fields   int `json:"fields"`
	OfFields int `json:"ofFields"`
	// Scenarios lists the scenarios in which a case was checked, and OtherScenarios lists the rest.
	Scenarios      []evidence.Scenario `json:"scenarios"`
	OtherScenarios []evidence.Scenario `json:"otherScenarios"`
}

func (r *Report) isOfCheck() bool { return r.OfCheck || r.Summary.Objects > 0 }

// Fails reports whether a finding makes the exit status 1.
func (r *Report) Fails(f finding.Finding) bool {
	return r.FailOn != "" && !f.Known && f.Severity.Compare(r.FailOn) <= 0
}

// knownFrom names what the known findings were in.
func (r *Report) knownFrom() string {
	if r.Summary.Base == nil {
		return "the baseline"
	} else if r.Summary.Baseline != nil {
		return "the base revision or the baseline"
	}
	return "the base revision"
}

func (r *Report) knownFindings() []finding.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f finding.Finding) bool { return !f.Known })
}

// newFindings lists the findings that neither a baseline nor the base revision has.
func (r *Report) newFindings() []finding.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f finding.Finding) bool { return f.Known })
}

// Format writes a report in one form.
type Format func(io.Writer, *Report) error

var formats = map[string]Format{
	"text": writeText, "json": writeJSON, "junit": writeJUnit, "sarif": writeSARIF, "html": writeHTML, "github": writeGitHub,
	"markdown": writeMarkdown,
}

// FormatNames lists the names of the formats.
func FormatNames() []string { return slices.Sorted(maps.Keys(formats)) }

// FormatNamed looks a format up.
func FormatNamed(name string) (Format, error) {
	if format, known := formats[name]; known {
		return format, nil
	}
	return nil, fmt.Errorf("the format must be one of %s, not %q", strings.Join(FormatNames(), ", "), name)
}

func writeJSON(w io.Writer, r *Report) error { return encodeJSON(w, r) }

func encodeJSON(w io.Writer, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// A CI runner obeys these commands even inside a JSON string.
	_, err := strings.NewReplacer("##[", `##\u005b`, "##vso[", `##vso\u005b`).WriteString(w, text.String())
	return err
}
