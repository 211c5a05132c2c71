package rule

import (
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

// Inspect applies the rules of `daytwo check` to a survey.
func Inspect(s *selector.Survey, acceptances ...finding.Acceptance) Verdict {
	v, acceptances := inspectAll(s), slices.Clone(acceptances)
	isWhatIf := s.Cluster != nil && s.Before != nil
	if isWhatIf {
		v.dropPreexisting(s)
	}
	for _, e := range s.Now.Entries {
		// Kubernetes copies annotations from a Deployment to its ReplicaSets.
		if e.Accepts != nil && e.Workload() == e {
			acceptances = append(acceptances, annotated(e.Ref, e.At, e.Unit.Number, e.Accepts)...)
		}
	}
	v.conclude(acceptances)
	if s.Cluster != nil {
		v.Stale = slices.DeleteFunc(v.Stale, func(stale finding.Stale) bool {
			return s.Cluster.Omits(stale.Namespace) // the acceptance may be for a namespace that was not read
		})
	}
	if isWhatIf {
		// The cluster's existing findings were dropped above, and an unused acceptance may be for one of those findings.
		v.Stale = slices.DeleteFunc(v.Stale, func(stale finding.Stale) bool {
			return !slices.ContainsFunc(s.Now.Entries, func(e *selector.Entry) bool {
				return !e.Unit.Cluster && stale.ID == "" && stale.Covers(stale.Rule, e.Ref)
			})
		})
	}
	return v
}

func inspectAll(s *selector.Survey) Verdict {
	var v Verdict
	for _, reason := range s.NotChecked {
		v.notChecked(finding.NotChecked{Rule: finding.AnyRule, Code: evidence.LeftOut, Reason: reason})
	}
	inspections := make([]inspection, len(All))
	var running sync.WaitGroup
	for i, r := range All {
		if r.InCheck() {
			running.Go(func() { inspections[i] = r.inspect(s) })
		}
	}
	running.Wait()
	for i, r := range All {
		if !r.InCheck() {
			continue
		}
		in := inspections[i]
		if in.judged > 0 || len(in.findings) > 0 {
			v.found(r, in.findings)
		} else if len(in.notChecked) == 0 {
			v.notChecked(finding.NotChecked{Rule: r.ID, Code: evidence.NothingToJudge, Reason: in.whyNotChecked})
		}
		for _, entry := range in.notChecked {
			entry.Rule, entry.Code = r.ID, evidence.Inconclusive
			v.notChecked(entry)
		}
	}
	return v
}

// dropPreexisting keeps only the results on the applied objects,
// and the results that applying them causes on other objects.
func (v *Verdict) dropPreexisting(s *selector.Survey) {
	applied := map[evidence.Ref]bool{}
	for _, e := range s.Now.Entries {
		applied[e.Ref] = applied[e.Ref] || !e.Unit.Cluster
	}
	before := inspectAll(&selector.Survey{Now: s.Before, Cluster: s.Cluster})
	known := map[string]bool{}
	for _, f := range before.Findings {
		known[f.ID] = true
	}
	v.Findings = slices.DeleteFunc(v.Findings, func(f finding.Finding) bool { return known[f.ID] && !applied[f.Object] })
	v.NotChecked = slices.DeleteFunc(v.NotChecked, func(n finding.NotChecked) bool {
		return n.Field != "" && before.said[n] && !applied[n.Object]
	})
}
