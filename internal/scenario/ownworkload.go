package scenario

import (
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// OwnWorkload labels the controller's own workload, and changes the label if a watch has come to select on it.
var OwnWorkload = &Scenario{
	Name: evidence.Install, Title: ownWorkloadTitle, Needs: []Capability{CanStop}, InEveryShard: true, Essential: true,
	Plan: planOwnWorkload,
}

const ownWorkloadTitle = "changing a label of the controller's own workload"

func planOwnWorkload(p *Planner) {
	workload := p.Setup.Controller
	if workload.Name == "" || !p.Sample.IsFirst {
		return
	}
	selectsOn := func(value string) func(*evidence.History) bool {
		return func(h *evidence.History) bool {
			return h.Last().After.WatchSelecting(workload.GroupKind(), releaseKey, value) != nil
		}
	}
	label := func(value string) evidence.Step { return patching(workload, "metadata.labels", releaseKey, value) }
	starting := Phase{Steps: []evidence.Step{label("first"), restart}, Wait: func(h *evidence.History) time.Duration {
		// With no child to wait for, only the long wait shows that the controller will not open such a watch later.
		if p.Sample.Resource == nil && !selectsOn("first")(h) {
			return h.Pace.Long
		}
		return 0
	}}
	changing := Phase{If: selectsOn("first"), Steps: []evidence.Step{label("second")}, Wait: func(h *evidence.History) time.Duration {
		if selectsOn("second")(h) {
			return 0
		}
		return h.Pace.Long
	}}
	p.Run(ownWorkloadTitle, []Case{{
		Plan:   evidence.Plan{ID: "own workload", Purpose: evidence.Confirms, Title: ownWorkloadTitle, Rule: "blind-watch"},
		Phases: []Phase{starting, changing},
	}})
}
