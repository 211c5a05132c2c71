package selector

import (
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// Matches yields what a selector matches, or may match once the pods run.
func (inv *Inventory) Matches(u *Use) iter.Seq[*Candidate] { return inv.matches(u, mayFit) }

// Captures yields what a selector is sure to match.
func (inv *Inventory) Captures(u *Use) iter.Seq[*Candidate] { return inv.matches(u, fits) }

func (inv *Inventory) matches(u *Use, least fit) iter.Seq[*Candidate] {
	return func(yield func(*Candidate) bool) {
		if u.Void != "" {
			return
		}
		terms := TermsOf(u.Selector)
		for _, x := range inv.indexesOf(u) {
			for _, part := range x.shortlists(terms)[0] {
				for _, c := range part {
					if c.fit(terms) >= least && inv.covers(u, c.Object.Namespace) >= least && !inv.isShadowed(c.Object, u.Holder) && !yield(c) {
						return
					}
				}
			}
		}
	}
}

// Match returns the first match that passes a test, or nil.
func (inv *Inventory) Match(u *Use, test func(*Candidate) bool) *Candidate {
	for c := range inv.Matches(u) {
		if test(c) {
			return c
		}
	}
	return nil
}

// apiServerLabels are those of the Service that every cluster has in "default".
var apiServerLabels = labels.Set{"component": "apiserver", "provider": "kubernetes"}

// IsSatisfied reports whether the selector has something to act on. A hook's
// pods come and go, so they serve only another hook and their own rules. A
// template's unknown hash is no longer unknown once its pods run.
func (inv *Inventory) IsSatisfied(u *Use) bool {
	if names, named := u.Namespaces(); u.Target == Services && u.Void == "" && u.Selector.Matches(apiServerLabels) && (!named || slices.Contains(names, "default")) {
		return true
	}
	terms := TermsOf(u.Selector)
	return inv.Match(u, func(c *Candidate) bool {
		workload := c.Object.Workload()
		if workload.Test || workload.Batch && workload.Idle && u.Role == Routes {
			return false
		}
		if workload.Hook && c.Target == Pods && !u.Holder.Hook || inv.covers(u, c.Object.Namespace) != fits {
			return false
		}
		return c.fit(terms) == fits || !workload.Live || len(inv.Running(workload)) == 0
	}) != nil
}

// SplitsVersions reports whether a key is all that parts the selector's pods from
// those of another workload, as with two versions that run side by side.
func (inv *Inventory) SplitsVersions(u *Use, key string) bool {
	rest := slices.DeleteFunc(slices.Clone(TermsOf(u.Selector)), func(term labels.Requirement) bool { return term.Key() == key })
	var first *Candidate
	return inv.Match(u.Only(rest), func(c *Candidate) bool {
		if c.Object.IsPod() || c.Object.Batch || !c.Labels.Has(key) {
			return false
		}
		if first == nil {
			first = c
		}
		return c.Labels[key] != first.Labels[key] && AreTogether(c.Object, first.Object) && Kin(c.Object, first.Object) != OtherInstance
	}) != nil
}

// HasBudget reports whether a disruption budget covers any of a workload's pods.
func (inv *Inventory) HasBudget(workload *Entry) bool { return inv.budgeted()[workload] }

func (inv *Inventory) findBudgeted() map[*Entry]bool {
	budgeted := map[*Entry]bool{}
	for _, use := range inv.Uses {
		if use.Role != Protects {
			continue
		}
		for c := range inv.Captures(use) {
			budgeted[c.Object.Workload()] = true
		}
	}
	return budgeted
}
