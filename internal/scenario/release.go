package scenario

import (
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Release rolls out a new version of the workloads in the sample. A controller that manages releases acts on nothing else.
var Release = &Scenario{Name: neighbours, Title: "rolling out a new version of the sample's workload", Plan: planRelease}

// releaseKey is not a token, since a controller may rightly copy a workload's labels anywhere.
const releaseKey = "example.com/release"

func planRelease(p *Planner) {
	var steps []evidence.Step
	for _, workload := range p.Sample.workloads() {
		steps = append(steps, patching(workload.Ref, "spec.template.metadata.annotations", releaseKey, "second"))
	}
	if steps == nil {
		return
	}
	const title = "rolling out a new version of the sample's workload"
	isReady := func(h *evidence.History) bool { return h.Last().After.IsReady(p.Ready) }
	noticing := Phase{Steps: steps, Wait: func(h *evidence.History) time.Duration {
		if p.Ready != "" && isReady(h) {
			return 2 * h.Pace.Long
		}
		return 0
	}}
	finishing := Phase{
		Wait: func(h *evidence.History) time.Duration {
			if !isReady(h) {
				return ReadyLimit
			}
			return h.Pace.Short
		},
		Check: func(h *evidence.History) *evidence.NotChecked {
			if !isReady(h) {
				return evidence.Because(evidence.NotServed, "%s did not become %s again", p.Sample.Resource.Ref, p.Ready)
			}
			return nil
		},
	}
	p.Run(title, []Case{{
		Plan:   evidence.Plan{ID: "release", Purpose: evidence.Confirms, Title: title},
		Phases: []Phase{p.sampleInstall(), noticing, finishing},
	}})
}
