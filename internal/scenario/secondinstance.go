package scenario

import (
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

func (p *Planner) canHaveSecondInstance() bool {
	return len(p.Sample.workloads()) == 0 && p.Baseline().Placement != evidence.OneAtATime
}

// secondInstance lists the case as not checked if it cannot run.
func (p *Planner) secondInstance(rule, title string) (c Case, canRun bool) {
	if !p.canHaveSecondInstance() {
		p.AddNotChecked(evidence.NotChecked{Code: evidence.Unsupported, Rule: rule, Reason: title + ": two instances cannot run side by side"})
		return Case{}, false
	}
	plan := evidence.Plan{ID: title, Purpose: evidence.Confirms, Title: title, Rule: rule}
	return Case{Plan: plan, Phases: []Phase{p.sampleInstall(), p.addingInstance("b-" + p.Sample.Resource.Ref.Name)}}, true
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
			if added(h) <= 0 {
				return evidence.Because(evidence.NotServed, "the second instance got no child of its own")
			}
			return nil
		},
	}
}
