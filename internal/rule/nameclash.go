package rule

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var nameClash = Rule{
	ID:       "name-clash",
	Severity: finding.Error,
	Meaning:  "Two instances each need a child of their own, and get the same child.",
	Remedy: "Put the instance's name in the name of every child, and its namespace too if the child is cluster-scoped " +
		"or in another namespace.",
	unseenOnCluster: "children outside the instance's namespace are not seen",
	whyNotChecked:   needsCase("name-clash", "no second instance could be tried"),
	check: func(e *facts) (findings []finding.Finding) {
		for _, h := range e.casesFor("name-clash") {
			if len(h.Observations) == 0 {
				findings = append(findings, clashesAcrossNamespaces(e, h)...)
			} else {
				findings = append(findings, clashesInNamespace(e, h.Last())...)
			}
		}
		return findings
	},
}

const clashImpact = "The instance that was reconciled last has the child, and the other instance breaks."

func clashesAcrossNamespaces(e *facts, h *evidence.History) (findings []finding.Finding) {
	for _, child := range e.Baseline.NameClashes {
		state, again := *e.last(), e.last().Timeline.Steps[0]
		again.Objects = slices.Clone(again.Objects)
		for i, object := range again.Objects {
			if moved := object.DeepCopy(); object.Ref.Namespace != "" {
				moved.SetNamespace("other")
				again.Objects[i] = evidence.NewObject(moved.Object)
			}
		}
		state.Timeline = evidence.Timeline{Scenario: h.Scenario, Steps: []evidence.Step{state.Timeline.Steps[0], again}}
		state.Others = append(slices.Clip(state.Others), child)
		findings = append(findings, finding.Finding{
			Object: child.Ref, Field: "metadata.name", Cause: cause(e, "clash"), Action: h.Action, Snapshots: evidence.SnapshotsOf(&state),
			Message: fmt.Sprintf("two instances of one name in two namespaces share %s", child.Ref),
			Fresh:   fmt.Sprintf("Each instance has a %s of its own.", child.Ref.Kind),
			Updated: fmt.Sprintf("There is one %s, and it names the namespace of only one instance.", child.Ref.Kind),
			Impact:  "Only one of the two instances has what it needs, and deleting either may take the child from the other.",
		})
	}
	return findings
}

// clashesInNamespace finds the children in which the second instance's name has taken the place of the first's.
func clashesInNamespace(e *facts, o evidence.Observation) (findings []finding.Finding) {
	second := o.Trigger().Objects[0].Ref.Name
	for _, before := range o.Before.Children {
		after := o.After.Child(before.Ref)
		if after == nil || before.Ref.IsPattern() || o.Trigger().Objects[0].Names(before.Ref) { // a user would choose another name
			continue
		}
		isRenamed := func(leaf evidence.Leaf) bool {
			old, now := before.ValuesAt(leaf.Path), after.ValuesAt(leaf.Path)
			return len(old) == 1 && len(now) == 1 && strings.Contains(now[0], second) &&
				strings.ReplaceAll(now[0], second, e.Resource.Name) == old[0]
		}
		owner := metav1.GetControllerOfNoCopy(after)
		isTakenOver := owner != nil && owner.Name == second && metav1.GetControllerOfNoCopy(before) != nil
		if !isTakenOver && !slices.ContainsFunc(evidence.ChangedLeaves(before.Leaves(), after.Leaves()), isRenamed) {
			continue
		}
		findings = append(findings, finding.Finding{
			Object: before.Ref, Field: "metadata.name", Cause: cause(e, "clash in namespace"), Snapshots: o.Episode().Snapshots(),
			Action:  fmt.Sprintf("Created %s, and then a second instance named %s.", e.Resource, second),
			Message: fmt.Sprintf("a second instance takes %s from the first", before.Ref),
			Fresh:   fmt.Sprintf("Each instance has a %s of its own.", before.Ref.Kind),
			Updated: fmt.Sprintf("%s now names the second instance where it named the first.", before.Ref), Impact: clashImpact,
		})
	}
	return findings
}
