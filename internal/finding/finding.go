// Package finding defines daytwo's results: findings, their ids and causes, and what could not be checked.
package finding

import (
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Severities lists the severities, most severe first.
var Severities = []Severity{Error, Warning, Note}

// Compare is negative if s is more severe than other.
func (s Severity) Compare(other Severity) int {
	return slices.Index(Severities, s) - slices.Index(Severities, other)
}

// Finding is one fault in one field of one object.
type Finding struct {
	ID       string       `json:"id"`
	Cause    string       `json:"cause"`
	Rule     string       `json:"rule"`
	Severity Severity     `json:"severity"`
	Message  string       `json:"message"`
	Field    string       `json:"field"`
	Object   evidence.Ref `json:"object"`
	// Unit is the file, overlay, release or Application that has the object. Findings in two units may have one ID.
	Unit string `json:"unit,omitempty"`

	// Sources are the custom resource's maps whose updates showed the fault.
	Sources []string `json:"sources,omitempty"`
	// Action is what daytwo did, Fresh what a fresh install has, Updated what the updated instance has, and Impact how
	// the difference affects users.
	Action  string `json:"action"`
	Fresh   string `json:"fresh,omitempty"`
	Updated string `json:"updated,omitempty"`
	Impact  string `json:"impact"`
	Remedy  string `json:"remedy"`

	// Location is where the field is written. Related lists other objects involved, such as the workload that a selector misses.
	Location evidence.Location `json:"location,omitzero"`
	Related  []Related         `json:"related,omitempty"`
	// Reason says why the selector and the labels do not match, and Keys says the same for programs.
	Reason string `json:"reason,omitempty"`
	Keys   []Key  `json:"keys,omitempty"`
	// CopiedFrom is the owner from which the selector's faulty keys were copied.
	CopiedFrom evidence.Ref `json:"copiedFrom,omitzero"`
	// Manager is the field manager that owns the selector, and Written the time of its last write.
	Manager string    `json:"manager,omitempty"`
	Written time.Time `json:"written,omitzero"`

	// `daytwo test` sets Replay and Snapshots. Snapshots are not stored in a report.
	Replay    Replay             `json:"replay,omitzero"`
	Snapshots evidence.Snapshots `json:"-"`
	// Known says that the baseline or the base revision has the finding, so that it does not fail the run.
	Known bool `json:"known,omitempty"`

	// Input numbers the input that has the object, since several may define it.
	Input int `json:"-"`
}

// Replay is the smallest run that shows a finding.
type Replay struct {
	Resource evidence.Ref      `json:"owner"`
	Scenario evidence.Scenario `json:"scenario"`
	Fields   []string          `json:"fields,omitempty"`
	// UserScenario is the name of the user's scenario, if Scenario is "steps".
	UserScenario string `json:"name,omitempty"`
	// Location is where the sample sets the first of the fields, or else that field's nearest parent.
	Location evidence.Location `json:"location,omitzero"`
}

// Related is another object that a finding is about.
type Related struct {
	// Relation is "nearest", "maker", "captured", "other" or "before".
	Relation string            `json:"relation"`
	Object   evidence.Ref      `json:"object"`
	Field    string            `json:"field,omitempty"`
	Location evidence.Location `json:"location,omitzero"`
}

// Key is a label on which a finding's object and its related object differ.
type Key struct {
	Key string `json:"key"`
	// Wants is the selector's term, or the new label. Has is the related object's value, if it has the label.
	Wants string  `json:"wants,omitempty"`
	Has   *string `json:"has,omitempty"`
}

// AnyRule is the value of NotChecked.Rule for an entry that applies to every rule.
const AnyRule = "*"

// NotChecked is something that a rule could not look at.
type NotChecked struct {
	Rule   string       `json:"rule"`
	Object evidence.Ref `json:"object"`
	// Field is the custom resource's map that was not tried, or the selector that was not checked.
	Field string `json:"field,omitempty"`
	// Code is for programs, and Reason for people. Reports of the first release have no code.
	Code   evidence.Reason `json:"code,omitempty"`
	Reason string          `json:"reason"`
	// OfCase says that a planned case was not checked.
	OfCase bool `json:"-"`
}

// ID identifies a finding from run to run, and across versions of its object's API.
func ID(rule string, object evidence.Ref, field string) string {
	return evidence.Digest(rule, object.GroupKind(), object.Namespace, object.Name, field)
}

// Identity tells apart the findings of one run.
type Identity struct{ ID, Unit string }

// Identity returns the finding's id and unit.
func (f Finding) Identity() Identity { return Identity{f.ID, f.Unit} }

// Merge keeps one finding for each identity: the most severe, and the first if several are equally severe. The kept finding
// gets the sources of all findings with that id.
func Merge(findings []Finding) []Finding {
	merged := []Finding{}
	index := map[Identity]int{}
	for _, f := range findings {
		i, seen := index[f.Identity()]
		if !seen {
			index[f.Identity()] = len(merged)
			merged = append(merged, f)
			continue
		}
		sources := slices.Concat(merged[i].Sources, f.Sources)
		if f.Severity.Compare(merged[i].Severity) < 0 {
			merged[i] = f
		}
		slices.Sort(sources)
		merged[i].Sources = slices.Compact(sources)
	}
	return merged
}

// ByCause groups findings, keeping their order within and between the groups.
func ByCause(findings []Finding) [][]Finding {
	var groups [][]Finding
	index := map[string]int{}
	for _, f := range findings {
		if _, seen := index[f.Cause]; !seen {
			index[f.Cause] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[f.Cause]] = append(groups[index[f.Cause]], f)
	}
	return groups
}
