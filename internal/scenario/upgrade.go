package scenario

import (
	"fmt"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Upgrade has the previous release install the sample, and then replaces that release with the present one.
var Upgrade = &Scenario{Name: evidence.Upgrading, Title: upgradeTitle, Needs: []Capability{HasPrevious}, Essential: true, Plan: planUpgrade}

const upgradeTitle = "upgrading the operator"

// planUpgrade upgrades two instances, since only what both have in common can be told from noise.
func planUpgrade(p *Planner) {
	isInstalled := func(s *evidence.State) bool { return len(s.Children) > 0 && s.IsReady(p.Ready) }
	installing := Phase{
		Steps: []evidence.Step{p.Sample.creation(p.Sample.Resource.Object)},
		// The previous release need not create the children that the baseline has.
		Wait: func(h *evidence.History) time.Duration {
			if !isInstalled(h.Last().After) {
				return h.Pace.Start
			}
			return h.Pace.Short
		},
		Check: func(h *evidence.History) *evidence.NotChecked {
			if !isInstalled(h.Last().After) {
				return evidence.Because(evidence.InstallFailed, "the previous release did not install the sample")
			}
			return nil
		},
		MayBlock: true,
	}
	symptoms := p.symptoms()
	upgrading := Phase{Steps: []evidence.Step{{Act: evidence.Upgrades}}, HoldsPods: true, Wait: func(h *evidence.History) time.Duration {
		switch last := h.Last(); {
		case arePodsHeld(last):
			return 0
		case symptoms.arePending(h) || !last.After.IsReady(p.Ready):
			return h.Pace.Long
		default:
			return 0
		}
	}}
	var cases []Case
	for i := range 2 {
		plan := evidence.Plan{ID: fmt.Sprint("upgrade ", i), Purpose: evidence.Confirms, Title: upgradeTitle}
		cases = append(cases, Case{Plan: plan, Where: PreviousRelease, Phases: []Phase{installing, upgrading}})
	}
	p.Run("upgrading two instances, each in a sandbox of its own", cases)
}
