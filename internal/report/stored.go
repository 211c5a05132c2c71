package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// Parse reads a JSON report of this release or an earlier one.
func Parse(text []byte) (*Report, error) {
	var head struct {
		SchemaVersion int             `json:"schemaVersion"`
		Findings      json.RawMessage `json:"findings"`
	}
	err := json.Unmarshal(text, &head)
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		line := bytes.Count(text[:syntax.Offset], []byte("\n")) + 1
		return nil, fmt.Errorf("line %d: not a JSON report, as --report json=FILE writes: %w", line, err)
	}
	switch {
	case err != nil || head.SchemaVersion < 1 || head.Findings == nil:
		return nil, errors.New("not a JSON report of daytwo: it lacks schemaVersion or findings, or one has the wrong type")
	case head.SchemaVersion > SchemaVersion:
		return nil, fmt.Errorf("the report is of version %d, and this daytwo reads up to %d; upgrade daytwo",
			head.SchemaVersion, SchemaVersion)
	}
	r := &Report{}
	if err := json.Unmarshal(text, r); err != nil {
		return nil, err
	}
	for i, f := range r.Findings {
		if f.ID == "" || !slices.Contains(finding.Severities, f.Severity) {
			return nil, fmt.Errorf("findings[%d] needs an id, and a severity of error, warning or note", i)
		}
	}
	migrate(r)
	return r, nil
}

// Find returns the finding with an id. It searches the accepted findings too.
func (r *Report) Find(id string) (finding.Finding, bool) {
	all := slices.Clone(r.Findings)
	for _, a := range r.Accepted {
		all = append(all, a.Finding)
	}
	if i := slices.IndexFunc(all, func(f finding.Finding) bool { return f.ID == id }); i >= 0 {
		return all[i], true
	}
	return finding.Finding{}, false
}

// Compare marks the findings that a baseline has, unless they have become more severe. A finding of the
// baseline stands for the same unit, or for any unit if its own has no such finding now, as after a file is renamed.
func (r *Report) Compare(baseline *Report) {
	isPresent, hasID := map[finding.Identity]bool{}, map[string]bool{}
	for _, f := range r.Findings {
		isPresent[f.Identity()], hasID[f.ID] = true, true
	}
	for _, a := range r.Accepted {
		hasID[a.ID] = true
	}
	r.Summary.Baseline = &Comparison{}
	was := map[finding.Identity]finding.Severity{}
	for _, f := range baseline.Findings {
		if !isPresent[f.Identity()] {
			f.Unit = ""
		}
		if was[f.Identity()] = f.Severity; !hasID[f.ID] {
			r.Summary.Baseline.Unseen++
		}
	}
	for i, f := range r.Findings {
		if severity := cmp.Or(was[f.Identity()], was[finding.Identity{ID: f.ID}]); severity != "" && f.Severity.Compare(severity) >= 0 {
			r.Findings[i].Known = true
			r.Summary.Baseline.Known++
		}
	}
}
