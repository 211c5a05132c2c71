package rule

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// exclusiveKind is a kind of which only one object may select a pod.
type exclusiveKind struct{ kind, cause, impact, remedy string }

var exclusiveKinds = []exclusiveKind{{
	kind: "PodDisruptionBudget.policy", cause: "budgets",
	impact: "Kubernetes cannot evict a pod that has two PodDisruptionBudgets, so a node drain never ends.",
	remedy: "Remove one PDB, or narrow the selectors until each pod has only one PDB.",
}, {
	kind: "Sidecar.networking.istio.io", cause: "sidecars",
	impact: "Istio does not define which of two Sidecars applies to a pod.",
	remedy: "Narrow the selectors until each pod has only one Sidecar. A Sidecar with no selector is the namespace's default.",
}}

// overlaps reports each object of the kind that covers a pod which another also covers.
func (k exclusiveKind) overlaps(inv *selector.Inventory) []finding.Finding {
	var findings []finding.Finding
	covering, reported := map[*selector.Candidate][]*selector.Use{}, map[*selector.Use]bool{}
	sameSelector := map[selector.View][]*selector.Use{}
	report := func(use, other *selector.Use, c *selector.Candidate) {
		if reported[use] {
			return
		}
		reported[use] = true
		f := findingOn(use, " covers pods that %s covers too", other.Holder.Ref)
		f.Cause = evidence.Digest(k.cause, c.Object.Ref.Namespace, c.Object.Workload().Kind, c.Object.Workload().Ref.Name)
		f.Reason = fmt.Sprintf("Both match %s.", describeCandidate(c))
		f.Related = []finding.Related{
			{Relation: "other", Object: other.Holder.Ref, Field: other.Field, Location: other.At()}, related("captured", c),
		}
		f.Impact, f.Remedy = k.impact, k.remedy
		findings = append(findings, f)
	}
	for _, use := range inv.Uses {
		if use.Holder.Kind != k.kind {
			continue
		}
		// The first two holders of a selector already cause every finding on other
		// holders. A third holder of the same selector needs only its own finding.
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
				// Two holders that select single pods of one template may select different pods.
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
