package scenario

import (
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// SecondInstance creates two custom resources in one namespace.
var SecondInstance = &Scenario{Name: neighbours, Title: secondInstanceTitle, Plan: planSecondInstance}

const secondInstanceTitle = "creating a second instance in the same namespace"

func planSecondInstance(p *Planner) {
	if p.Sample.Resource == nil {
		return
	}
	if c, canRun := p.secondInstance("selector-overlap", secondInstanceTitle); canRun {
		p.Run(c.Title, []Case{c})
	}
}

// canHaveSecondInstance lists the case as not checked if it cannot run.
func (p *Planner) canHaveSecondInstance(plan evidence.Plan) bool {
	if len(p.Sample.workloads()) == 0 && p.Baseline().Placement != evidence.OneAtATime {
		return true
	}
	p.AddNotChecked(evidence.NotChecked{
		Code: evidence.Unsupported, Rule: plan.Rule, Reason: plan.Title + ": two instances cannot run side by side",
	})
	return false
}

func (p *Planner) secondInstance(rule, title string) (c Case, canRun bool) {
	plan := evidence.Plan{ID: title, Purpose: evidence.Confirms, Title: title, Rule: rule}
	c = Case{Plan: plan, Phases: []Phase{p.sampleInstall(), p.addingInstance("b-" + p.Sample.Resource.Ref.Name)}}
	return c, p.canHaveSecondInstance(plan)
}

// addingInstance creates the sample once more in the same namespace.
func (p *Planner) addingInstance(name string) Phase {
	second := p.Sample.Resource.DeepCopy()
	second.SetName(name)
	added := func(h *evidence.History) int { return len(h.Last().After.Children) - len(h.Last().Before.Children) }
	return Phase{
		Steps: []evidence.Step{trigger(applying(second.Object))},
		Wait: func(h *evidence.History) time.Duration {
			switch {
			case added(h) <= 0:
				return h.Pace.Long
			case added(h) < len(h.Last().Before.Children):
				return h.Pace.Short
			default:
				return 0
			}
		},
		Check: func(h *evidence.History) *evidence.NotChecked {
			if added(h) <= 0 && (h.Rule != "name-clash" || !hasTakenOver(h.Last())) {
				return evidence.Because(evidence.NotServed, "the second instance got no child of its own")
			}
			return nil
		},
	}
}

// hasTakenOver reports whether the second instance has written to a child of the first.
func hasTakenOver(o evidence.Observation) bool {
	return slices.ContainsFunc(o.Before.Children, func(child *evidence.Object) bool {
		now := o.After.Child(child.Ref)
		return now != nil && now.GetResourceVersion() != child.GetResourceVersion()
	})
}
