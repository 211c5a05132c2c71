// Package rule turns evidence into findings. Each rule is one file and a pure
// function of the evidence.
package rule

import (
	"cmp"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// Rule is one kind of fault.
type Rule struct {
	ID string
	// Severity and Remedy are those of a finding that does not have its own.
	Severity finding.Severity
	Meaning  string
	Remedy   string

	// lacks says what evidence is missing, or "" if the rule can be checked.
	lacks func(*evidence.Experiment) string
	check func(*evidence.Experiment) []finding.Finding
	// doubts, if set, lists single objects that the rule could not judge.
	doubts func(*evidence.Experiment) []finding.NotChecked
}

// All lists the rules. Among findings with one cause and one severity, the
// earliest rule here tells the story best, and so leads the entry.
var All = []Rule{
	controllerCrash, forbiddenRequest, danglingSelector, immutableChange, selectorOutage,
	instanceLeak, staleChild, staleField, lateUpdate, stickyField, volatileSelector,
}

// IDs lists the rules' ids, sorted.
func IDs() []string {
	var ids []string
	for _, r := range All {
		ids = append(ids, r.ID)
	}
	slices.Sort(ids)
	return ids
}

// Verdict is all that the rules have to say.
type Verdict struct {
	// Findings has the gravest cause first, and those of one cause together.
	Findings   []finding.Finding
	NotChecked []finding.NotChecked
	// Checked lists, sorted, the rules that had their evidence in any experiment.
	Checked []string
}

// Judge applies every rule to every experiment.
func Judge(experiments []*evidence.Experiment) Verdict {
	var v Verdict
	for _, e := range experiments {
		for _, gap := range e.Gaps {
			v.notChecked(gapOf(e, gap))
		}
		for _, r := range All {
			v.apply(r, e)
		}
	}
	slices.Sort(v.Checked)
	v.Checked = slices.Compact(v.Checked)

	v.Findings = finding.Merge(v.Findings)
	rank := func(id string) int { return slices.IndexFunc(All, func(r Rule) bool { return r.ID == id }) }
	slices.SortFunc(v.Findings, func(a, b finding.Finding) int {
		return cmp.Or(a.Severity.Compare(b.Severity), rank(a.Rule)-rank(b.Rule), prominence(a.Object)-prominence(b.Object),
			a.Object.Compare(b.Object), cmp.Compare(a.Field, b.Field))
	})
	v.Findings = slices.Concat(finding.ByCause(v.Findings)...)
	return v
}

// prominence puts first the objects whose faults users feel soonest.
func prominence(ref evidence.Ref) int {
	kinds := []string{"Service", "StatefulSet.apps", "Deployment.apps", "DaemonSet.apps"}
	if i := slices.Index(kinds, ref.GroupKind()); i >= 0 {
		return i
	}
	return len(kinds)
}

func (v *Verdict) apply(r Rule, e *evidence.Experiment) {
	if r.doubts != nil {
		for _, doubt := range r.doubts(e) {
			doubt.Rule = r.ID
			v.notChecked(doubt)
		}
	}
	if reason := r.lacks(e); reason != "" {
		v.notChecked(finding.NotChecked{Rule: r.ID, Object: e.Owner, Reason: reason})
		return
	}
	v.Checked = append(v.Checked, r.ID)
	for _, f := range r.check(e) {
		f.Rule, f.ID = r.ID, finding.ID(r.ID, f.Object, f.Field)
		f.Severity, f.Remedy = cmp.Or(f.Severity, r.Severity), cmp.Or(f.Remedy, r.Remedy)
		v.Findings = append(v.Findings, f)
	}
}

func (v *Verdict) notChecked(entry finding.NotChecked) {
	if !slices.Contains(v.NotChecked, entry) {
		v.NotChecked = append(v.NotChecked, entry)
	}
}

// gapOf files an unprobed map under stale-field, the first thing that a probe tests.
func gapOf(e *evidence.Experiment, gap evidence.Gap) finding.NotChecked {
	entry := finding.NotChecked{Rule: finding.AnyRule, Object: gap.Object, Field: gap.Source, Reason: gap.Reason}
	if gap.Source != "" {
		entry.Rule = staleField.ID
	}
	if gap.Quote != "" {
		entry.Reason += ": " + quote(e, gap.Quote)
	}
	return entry
}

// confirmed lists the trials that may give a finding.
func confirmed(e *evidence.Experiment) []*evidence.Trial {
	return slices.DeleteFunc(slices.Clone(e.Trials), func(t *evidence.Trial) bool { return !t.Alone })
}

func needsUpdate(e *evidence.Experiment) string {
	if len(e.Trials) == 0 {
		return "no update could be tried"
	}
	return ""
}

// needsArrival asks for a trial of one of the operations whose value reaches a child.
func needsArrival(ops ...evidence.Op) func(*evidence.Experiment) string {
	return func(e *evidence.Experiment) string {
		if slices.ContainsFunc(e.Trials, func(t *evidence.Trial) bool { return slices.Contains(ops, t.Op) && len(t.Routes()) > 0 }) {
			return ""
		}
		return cmp.Or(needsUpdate(e), "nothing that could be updated reaches a child")
	}
}
