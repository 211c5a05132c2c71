package rule

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// overlappingPDBs reports each PodDisruptionBudget that covers a pod which another PDB also covers.
func overlappingPDBs(inv *selector.Inventory) []finding.Finding {
	var findings []finding.Finding
	covering, reported := map[*selector.Candidate][]*selector.Use{}, map[*selector.Use]bool{}
	sameSelector := map[selector.View][]*selector.Use{}
	report := func(use, other *selector.Use, c *selector.Candidate) {
		if reported[use] {
			return
		}
		reported[use] = true
		f := findingOn(use, " covers pods that %s covers too", other.Holder.Ref)
		f.Cause = evidence.Digest("budgets", c.Object.Ref.Namespace, c.Object.Workload().Kind, c.Object.Workload().Ref.Name)
		f.Reason = fmt.Sprintf("Both match %s.", describeCandidate(c))
		f.Related = []finding.Related{
			{Relation: "other", Object: other.Holder.Ref, Field: other.Field, Location: other.At()}, related("captured", c),
		}
		f.Impact = "Kubernetes cannot evict a pod that has two PodDisruptionBudgets, so a node drain never ends."
		f.Remedy = "Remove one PDB, or narrow the selectors until each pod has only one PDB."
		findings = append(findings, f)
	}
	for _, use := range inv.Uses {
		if use.Role != selector.Protects {
			continue
		}
		// The first two PDBs with a selector already cause every finding on other
		// PDBs. A third PDB with the same selector needs only its own finding.
		view := inv.ViewOf(use)
		isThird := len(sameSelector[view]) == 2
		if !isThird {
			sameSelector[view] = append(sameSelector[view], use)
		} else if !reported[sameSelector[view][0]] {
			continue
		}
		for c := range inv.Captures(use) {
			if isThird && reported[use] {
				break
			}
			if c.Object.Test || c.Object.Idle || c.Object.Operated || !c.Object.IsPod() && len(inv.Running(c.Object)) > 0 {
				continue
			}
			if i := slices.IndexFunc(covering[c], func(other *selector.Use) bool {
				// Two PDBs that select single pods of one template may select different pods.
				mine, theirs := picks(use, c), picks(other, c)
				return selector.AreTogether(use.Holder, other.Holder) && (mine == "" || theirs == "" || mine == theirs)
			}); i >= 0 {
				report(covering[c][i], use, c)
				report(use, covering[c][i], c)
			}
			if !isThird {
				covering[c] = append(covering[c], use)
			}
		}
	}
	return findings
}

// picks returns the terms by which a selector chooses among the pods of one template.
func picks(use *selector.Use, template *selector.Candidate) string {
	return selector.Terms(slices.DeleteFunc(slices.Clone(selector.TermsOf(use.Selector)), func(t labels.Requirement) bool {
		return !template.GetsAtRuntime(t.Key())
	}))
}
