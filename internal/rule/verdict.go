package rule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// Verdict is the result of applying all rules.
type Verdict struct {
	// Findings has the most severe cause first, and the findings of one cause together.
	Findings   []finding.Finding
	NotChecked []finding.NotChecked
	// Checked lists, sorted, the rules that had their evidence.
	Checked  []string
	Accepted []finding.Accepted
	Stale    []finding.Stale
	// Lacking lists the entries of NotChecked that say that a rule had no evidence at all on a custom resource.
	Lacking []finding.NotChecked

	// Extent is what a test has tried.
	Extent finding.Extent
	// Scenarios are the outcomes of the scenarios that the user has written.
	Scenarios []finding.UserScenario

	said map[finding.NotChecked]bool
}

func (v *Verdict) found(r Rule, findings []finding.Finding) {
	v.Checked = append(v.Checked, r.ID)
	for _, f := range findings {
		f.Rule, f.ID = r.ID, finding.ID(r.ID, f.Object, f.Field)
		f.Severity, f.Remedy = cmp.Or(f.Severity, r.Severity), cmp.Or(f.Remedy, r.Remedy)
		v.Findings = append(v.Findings, f)
	}
}

func (v *Verdict) notChecked(entry finding.NotChecked) {
	if v.said == nil {
		v.said = map[finding.NotChecked]bool{}
	}
	if !v.said[entry] {
		v.said[entry] = true
		v.NotChecked = append(v.NotChecked, entry)
	}
}

// conclude puts the findings in order, and sets aside the accepted findings.
func (v *Verdict) conclude(acceptances []finding.Acceptance) {
	slices.Sort(v.Checked)
	v.Checked = slices.Compact(v.Checked)

	v.accept(acceptances)
	v.Findings = InOrder(v.Findings)
}

// InOrder leaves one finding for each id and unit. The most harmful cause comes first, and the findings of one cause stay together.
func InOrder(findings []finding.Finding) []finding.Finding {
	findings = finding.Merge(findings)
	rank := map[string]int{}
	for i, r := range All {
		rank[r.ID] = i
	}
	slices.SortFunc(findings, func(a, b finding.Finding) int {
		return cmp.Or(a.Severity.Compare(b.Severity), rank[a.Rule]-rank[b.Rule], prominence(a.Object)-prominence(b.Object),
			a.Object.Compare(b.Object), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Unit, b.Unit))
	})
	causes, harm := finding.ByCause(findings), map[string]int{}
	for _, cause := range causes {
		harm[cause[0].Cause] = len(byHarm)
		for _, f := range cause {
			if i := slices.Index(byHarm, f.Rule); i >= 0 && f.Severity == cause[0].Severity {
				harm[f.Cause] = min(harm[f.Cause], i)
			}
		}
	}
	slices.SortStableFunc(causes, func(a, b []finding.Finding) int {
		return cmp.Or(a[0].Severity.Compare(b[0].Severity), harm[a[0].Cause]-harm[b[0].Cause])
	})
	return slices.Concat(causes...)
}

// prominence puts first the objects whose faults users feel soonest.
func prominence(ref evidence.Ref) int {
	kinds := []string{"Service", "StatefulSet.apps", "Deployment.apps", "DaemonSet.apps"}
	if i := slices.Index(kinds, ref.GroupKind()); i >= 0 {
		return i
	}
	return len(kinds)
}

const matchesNoFinding = "it matches no finding"

func (v *Verdict) accept(acceptances []finding.Acceptance) {
	acceptances = slices.DeleteFunc(slices.Clone(acceptances), func(a finding.Acceptance) bool {
		var problem string
		if a.Reason == "" {
			problem = "it gives no reason, so it accepts nothing"
		} else if a.Rule != "" && !slices.Contains(IDs(), a.Rule) {
			problem = fmt.Sprintf("there is no rule %q", a.Rule)
		}
		if problem != "" {
			v.Stale = append(v.Stale, finding.Stale{Acceptance: a, Problem: problem})
		}
		return problem != ""
	})
	var unused []finding.Acceptance
	v.Findings, v.Accepted, unused = finding.Accept(v.Findings, acceptances)
	listed := map[finding.Identity]bool{}
	v.Accepted = slices.DeleteFunc(v.Accepted, func(a finding.Accepted) bool {
		defer func() { listed[a.Identity()] = true }()
		return listed[a.Identity()]
	})
	for _, a := range unused {
		// An acceptance is not stale if its rule or object was not checked, because the finding may still exist.
		unchecked := !slices.Contains(v.Checked, a.Rule) && a.Rule != "" ||
			slices.ContainsFunc(v.NotChecked, func(n finding.NotChecked) bool {
				return a.Covers(n.Rule, n.Object) && (a.ID == "" || a.ID == finding.ID(n.Rule, n.Object, n.Field))
			})
		if !unchecked {
			v.Stale = append(v.Stale, finding.Stale{Acceptance: a, Problem: matchesNoFinding})
		}
	}
}

// annotated lists what an object's annotations accept.
func annotated(object evidence.Ref, at evidence.Location, input int, reasons map[string]string) []finding.Acceptance {
	var acceptances []finding.Acceptance
	for _, id := range slices.Sorted(maps.Keys(reasons)) {
		where := "annotation " + selector.AcceptPrefix + id
		if at.File != "" {
			where = at.String() + ", " + where
		}
		acceptances = append(acceptances, finding.Acceptance{
			Rule: cmp.Or(id, "?"), Kind: object.GroupKind(), Namespace: object.Namespace,
			Name: object.Name, Reason: reasons[id], Where: where, Input: input,
		})
	}
	return acceptances
}
