package rule

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// sharedBudgets lists the budgets that cover a pod which another covers too.
func sharedBudgets(inv *selector.Inventory) []finding.Finding {
	var findings []finding.Finding
	covering, reported := map[*selector.Candidate][]*selector.Use{}, map[*selector.Use]bool{}
	twins := map[selector.View][]*selector.Use{}
	report := func(use, other *selector.Use, c *selector.Candidate) {
		if reported[use] {
			return
		}
		reported[use] = true
		f := about(use, " covers pods that %s covers too", other.Holder.Ref)
		f.Cause = evidence.Digest("budgets", c.Object.Ref.Namespace, c.Object.Workload().Kind, c.Object.Workload().Ref.Name)
		f.Reason = fmt.Sprintf("Both match %s.", whose(c))
		f.Related = []finding.Related{{Relation: "other", Object: other.Holder.Ref, Field: other.Field, Location: other.At()}, related("captured", c)}
		f.Impact, f.Remedy = "Kubernetes refuses to evict a pod that has two budgets, so a node drain never ends.", "Remove one budget, or narrow the selectors until each pod has one."
		findings = append(findings, f)
	}
	for _, use := range inv.Uses {
		if use.Role != selector.Protects {
			continue
		}
		// Two budgets with this selector have done all that a third could do to others. It needs only its own finding.
		view := inv.ViewOf(use)
		isThird := len(twins[view]) == 2
		if !isThird {
			twins[view] = append(twins[view], use)
		} else if !reported[twins[view][0]] {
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
				// Budgets that name single pods of one template need not name the same ones.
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

// picks writes the terms by which a selector chooses among the pods of one template.
func picks(use *selector.Use, template *selector.Candidate) string {
	return selector.Terms(slices.DeleteFunc(slices.Clone(selector.TermsOf(use.Selector)), func(t labels.Requirement) bool { return !template.Gains(t.Key()) }))
}
