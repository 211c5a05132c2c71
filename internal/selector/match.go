package selector

import (
	"fmt"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// Matches yields what a selector matches, or may match once the pods run.
func (inv *Inventory) Matches(u *Use) iter.Seq[*Candidate] {
	return inv.matches(u, mayFit, mayFit, u.Holder)
}

// Captures yields what a selector is sure to match.
func (inv *Inventory) Captures(u *Use) iter.Seq[*Candidate] {
	return inv.matches(u, fits, fits, u.Holder)
}

// CapturesInAnyInput is like Captures, but includes the definitions that are shadowed for the holder. Selectors with
// the same Question get the same result.
func (inv *Inventory) CapturesInAnyInput(u *Use) iter.Seq[*Candidate] {
	return inv.matches(u, fits, fits, nil)
}

// matches yields the candidates whose labels fit at least as well as labelFit, and whose namespace fits at least as
// well as scopeFit. If holder is not nil, it skips the definitions that are shadowed for holder.
func (inv *Inventory) matches(u *Use, labelFit, scopeFit fit, holder *Entry) iter.Seq[*Candidate] {
	return func(yield func(*Candidate) bool) {
		if u.Void != "" {
			return
		}
		terms := TermsOf(u.Selector)
		for _, x := range inv.indexesOf(u, scopeFit) {
			for _, part := range x.shortlists(terms)[0] {
				for _, c := range inv.nearestOf(part, holder) {
					if c.fit(terms) >= labelFit && inv.covers(u, c.Object.Namespace) >= scopeFit &&
						(holder == nil || !inv.IsShadowed(c.Object, holder)) && !yield(c) {
						return
					}
				}
			}
		}
	}
}

// Question is all that decides what a selector matches, apart from where its holder is defined.
type Question struct {
	target                 Target
	namespace, terms, rest string
}

// Question returns a key that is equal for selectors with the same target, terms and scope.
func (u *Use) Question() Question {
	q := Question{u.Target, u.Holder.Namespace, u.Selector.String(), u.Void}
	if !u.Scope.IsOwn() {
		q.rest = fmt.Sprint(u.Void, u.Scope.All, u.Scope.Names, u.Scope.Selector)
	}
	return q
}

// View is a key that is equal for selectors that match the same candidates, and whose holders are installed together.
type View struct {
	Question
	unit *Unit
}

// ViewOf returns the selector's View. The View includes the input only if some inputs are alternatives to each other.
func (inv *Inventory) ViewOf(u *Use) View {
	if inv.hasAlternatives {
		return View{u.Question(), u.Holder.Unit}
	}
	return View{Question: u.Question()}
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

// apiServerLabels are the labels of the "kubernetes" Service, which every cluster has in "default".
var apiServerLabels = labels.Set{"component": "apiserver", "provider": "kubernetes"}

// IsSatisfied reports whether the selector has something to act on. A hook's pods are short-lived, so they satisfy
// only the selectors of hooks. Once a workload has running pods, their labels decide a term that the template leaves
// open, such as pod-template-hash.
func (inv *Inventory) IsSatisfied(u *Use) bool {
	names, named := u.Namespaces()
	if u.Target == Services && u.Void == "" && u.Selector.Matches(apiServerLabels) && (!named || slices.Contains(names, "default")) {
		return true
	}
	terms := TermsOf(u.Selector)
	for c := range inv.matches(u, mayFit, fits, u.Holder) {
		switch workload := c.Object.Workload(); {
		case workload.Test || workload.Batch && workload.Idle && u.Role == Routes:
		case workload.Hook && c.Target == Pods && !u.Holder.Hook:
		case c.fit(terms) == fits || !workload.Live || len(inv.Running(workload)) == 0:
			return true
		}
	}
	return false
}

// SplitsVersions reports whether only the key separates the selector's pods from the pods of another workload, as
// when two versions run at the same time.
func (inv *Inventory) SplitsVersions(u *Use, key string) bool {
	rest := slices.DeleteFunc(slices.Clone(TermsOf(u.Selector)), func(term labels.Requirement) bool { return term.Key() == key })
	question := [2]any{inv.ViewOf(u.Only(rest)), key}
	if answer, isKnown := inv.splits.Load(question); isKnown {
		return answer.(bool)
	}
	var first *Candidate
	splits := inv.Match(u.Only(rest), func(c *Candidate) bool {
		if c.Object.IsPod() || c.Object.Batch || !c.Labels.Has(key) {
			return false
		}
		if first == nil {
			first = c
		}
		return c.Labels[key] != first.Labels[key] && AreTogether(c.Object, first.Object) &&
			CompareInstances(c.Object, first.Object) != OtherInstance
	}) != nil
	inv.splits.Store(question, splits)
	return splits
}

// HasPDB reports whether a PodDisruptionBudget covers any of a workload's pods.
func (inv *Inventory) HasPDB(workload *Entry) bool { return inv.coveredByPDB()[workload] }

func (inv *Inventory) findCoveredByPDB() map[*Entry]bool {
	coveredByPDB, seen := map[*Entry]bool{}, map[View]bool{}
	for _, use := range inv.Uses {
		if use.Role != Protects || seen[inv.ViewOf(use)] {
			continue
		}
		seen[inv.ViewOf(use)] = true
		for c := range inv.Captures(use) {
			coveredByPDB[c.Object.Workload()] = true
		}
	}
	return coveredByPDB
}
