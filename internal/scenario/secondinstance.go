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
	plan := evidence.Plan{ID: "second instance", Purpose: evidence.Confirms, Title: secondInstanceTitle, Rule: "selector-overlap"}
	if p.Sample.workloads() != nil || p.Baseline().Placement == evidence.OneAtATime {
		p.AddNotChecked(evidence.NotChecked{
			Code: evidence.Unsupported, Rule: plan.Rule, Reason: plan.Title + ": two instances cannot run side by side",
		})
		return
	}
	second := p.Sample.Resource.DeepCopy()
	second.SetName("b-" + second.GetName())
	added := func(h *evidence.History) int { return len(h.Last().After.Children) - len(h.Last().Before.Children) }
	creating := Phase{
		Steps: []evidence.Step{applying(second.Object)},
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
	p.Run(plan.Title, []Case{{Plan: plan, Phases: []Phase{p.sampleInstall(), creating}}})
}
