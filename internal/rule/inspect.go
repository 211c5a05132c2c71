package rule

import (
	"cmp"
	"slices"
	"sync"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// inspection is the result of applying one rule to a survey.
type inspection struct {
	findings []finding.Finding
	// notChecked lists the individual selectors that the rule could not judge.
	notChecked []finding.NotChecked
	// judged counts the objects that the rule could judge. If judged is zero, whyNotChecked says why.
	judged        int
	whyNotChecked string
}

func (in *inspection) report(f finding.Finding) { in.findings = append(in.findings, f) }

func (in *inspection) addNotChecked(use *selector.Use, reason string) {
	in.notChecked = append(in.notChecked, finding.NotChecked{Object: use.Holder.Ref, Field: use.Field, Reason: reason})
}

func (in *inspection) add(other inspection) {
	in.findings, in.notChecked = append(in.findings, other.findings...), append(in.notChecked, other.notChecked...)
	in.judged, in.whyNotChecked = in.judged+other.judged, cmp.Or(in.whyNotChecked, other.whyNotChecked)
}

// Inspect applies the rules of `daytwo check` to the surveys of some clusters. A survey of a live cluster must be the only survey.
func Inspect(surveys []*selector.Survey, acceptances ...finding.Acceptance) Verdict {
	v, acceptances, first := inspectAll(surveys), slices.Clone(acceptances), surveys[0]
	isWhatIf := first.Cluster != nil && first.Before != nil
	if isWhatIf {
		v.dropPreexisting(first)
	}
	for _, s := range surveys {
		for _, e := range s.Now.Entries {
			// Kubernetes copies annotations from a Deployment to its ReplicaSets.
			if e.Accepts != nil && e.Workload() == e {
				acceptances = append(acceptances, annotated(e.Ref, e.At, e.Unit.Number, e.Accepts)...)
			}
		}
	}
	v.conclude(acceptances)
	hasUnbuilt := slices.ContainsFunc(surveys, func(s *selector.Survey) bool { return len(s.Unbuilt) > 0 })
	v.Stale = slices.DeleteFunc(v.Stale, func(stale finding.Stale) bool {
		// The acceptance may be for a namespace or a unit that was not read, or for a finding that the cluster already has.
		return first.Cluster != nil && first.Cluster.Omits(stale.Namespace) ||
			hasUnbuilt && stale.Input == 0 && stale.Problem == matchesNoFinding ||
			isWhatIf && !slices.ContainsFunc(first.Now.Entries, func(e *selector.Entry) bool {
				return !e.Unit.Cluster && stale.ID == "" && stale.Covers(stale.Rule, e.Ref)
			})
	})
	return v
}

func inspectAll(surveys []*selector.Survey) Verdict {
	var v Verdict
	sums := make([]inspection, len(All))
	for _, s := range surveys {
		for _, reason := range s.NotChecked {
			v.notChecked(finding.NotChecked{Rule: finding.AnyRule, Code: evidence.LeftOut, Reason: reason})
		}
		start := len(v.Findings)
		for i, in := range inspectEach(s) {
			if in.judged > 0 || len(in.findings) > 0 {
				v.found(All[i], in.findings)
			}
			sums[i].add(in)
		}
		nameUnits(s, v.Findings[start:])
		if s.Base != "" {
			markKnown(s, v.Findings[start:])
		}
	}
	for i, r := range All {
		if in := sums[i]; r.InCheck() && in.judged+len(in.findings)+len(in.notChecked) == 0 {
			v.notChecked(finding.NotChecked{Rule: r.ID, Code: evidence.NothingToJudge, Reason: in.whyNotChecked})
		}
		for _, entry := range sums[i].notChecked {
			entry.Rule, entry.Code = r.ID, evidence.Inconclusive
			v.notChecked(entry)
		}
	}
	return v
}

// inspectEach returns an inspection for each rule in All.
func inspectEach(s *selector.Survey) []inspection {
	inspections := make([]inspection, len(All))
	var running sync.WaitGroup
	for i, r := range All {
		if r.InCheck() {
			running.Go(func() { inspections[i] = r.inspect(s) })
		}
	}
	running.Wait()
	return inspections
}

func nameUnits(s *selector.Survey, findings []finding.Finding) {
	titles := map[int]string{}
	for _, inv := range []*selector.Inventory{s.Before, s.Now} {
		for i := 0; inv != nil && i < len(inv.Entries); i++ {
			titles[inv.Entries[i].Unit.Number] = inv.Entries[i].Unit.Title
		}
	}
	for i := range findings {
		findings[i].Unit = titles[findings[i].Input]
	}
}

// dropPreexisting keeps only the results on the applied objects,
// and the results that applying them causes on other objects.
func (v *Verdict) dropPreexisting(s *selector.Survey) {
	applied := map[evidence.Ref]bool{}
	for _, e := range s.Now.Entries {
		applied[e.Ref] = applied[e.Ref] || !e.Unit.Cluster
	}
	before := inspectAll([]*selector.Survey{{Now: s.Before, Cluster: s.Cluster}})
	known := map[string]bool{}
	for _, f := range before.Findings {
		known[f.ID] = true
	}
	v.Findings = slices.DeleteFunc(v.Findings, func(f finding.Finding) bool { return known[f.ID] && !applied[f.Object] })
	v.NotChecked = slices.DeleteFunc(v.NotChecked, func(n finding.NotChecked) bool {
		return n.Field != "" && before.said[n] && !applied[n.Object]
	})
}
