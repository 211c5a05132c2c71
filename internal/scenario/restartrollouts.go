package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// RestartRollouts restarts the controller a few times, to see whether that alone replaces pods.
var RestartRollouts = &Scenario{
	Name: restarts, Title: "restarting the controller", Needs: []Capability{CanRestart}, Plan: planRestartRollouts,
}

// With two instances and this many restarts, a rollout that happens half the time is missed once in 64 runs.
const leastRestarts = 3

func planRestartRollouts(p *Planner) {
	baseline := p.Baseline()
	if !slices.ContainsFunc(baseline.First[0].Children, (*evidence.Object).IsWorkload) {
		return
	}
	confirmations := []Case{p.confirmingRollout(0)}
	if baseline.Placement != evidence.OneAtATime {
		screenings := p.Run("restarting the controller", []Case{
			screeningRollout(FirstBaseline, baseline.First[0]), screeningRollout(SecondBaseline, baseline.First[1]),
		})
		hasRolled := func(i int) bool { return screenings[i].IsJudged() && hasChangedSince(baseline.First[i], screenings[i]) }
		if !hasRolled(0) && !hasRolled(1) {
			return
		}
		confirmations = append(confirmations, p.confirmingRollout(1))
		confirmations[0].Replaces = []string{screenings[0].ID, screenings[1].ID}
	}
	p.Run("checking whether a restart alone replaces pods", confirmations)
}

func hasRolledSince(before *evidence.State, h *evidence.History) bool {
	return len(evidence.Episode{Before: before, After: h.Last().After}.Rolled()) > 0
}

// hasChangedSince also detects a flapping template that happens to be back at its earlier value.
func hasChangedSince(before *evidence.State, h *evidence.History) bool {
	now := h.Last().After
	return hasRolledSince(before, h) || now.PodsFlap && slices.ContainsFunc(before.Children, func(old *evidence.Object) bool {
		return old.IsWorkload() && now.Child(old.Ref) != nil && now.Child(old.Ref).GetGeneration() != old.GetGeneration()
	})
}

func rolloutPlan(id string, purpose evidence.Purpose) evidence.Plan {
	return evidence.Plan{ID: id, Purpose: purpose, Title: "restarting the controller", Rule: "needless-rollout"}
}

func screeningRollout(where Where, installed *evidence.State) Case {
	restarting := Phase{Steps: []evidence.Step{restart}, If: func(h *evidence.History) bool { return !hasChangedSince(installed, h) }}
	phases := append([]Phase{{}}, slices.Repeat([]Phase{restarting}, leastRestarts)...)
	return Case{Plan: rolloutPlan(fmt.Sprint("restart baseline ", where), evidence.Screens), Where: where, Phases: phases}
}

// confirmingRollout rules out a timer as the cause: the instance must keep its pods through the long wait before the first restart.
func (p *Planner) confirmingRollout(number int) Case {
	isRolling := func(h *evidence.History) bool { return hasChangedSince(h.Last().Before, h) }
	wait := func(h *evidence.History) time.Duration { return h.Pace.Long }
	phases := []Phase{p.sampleInstall(), {Wait: wait}, {If: isRolling, Wait: wait, Check: func(h *evidence.History) *evidence.NotChecked {
		if isRolling(h) {
			return evidence.Because(evidence.Flapping, "the pods are replaced all the time, so daytwo cannot tell what a restart does")
		}
		return nil
	}}}
	restarting := Phase{Steps: []evidence.Step{restart}, If: func(h *evidence.History) bool { return !hasRolledSince(h.Last().Before, h) }}
	restarting.Wait = func(h *evidence.History) time.Duration {
		if h.Last().After.PodsFlap { // the engine does not wait for a template that flaps
			return h.Pace.Short
		}
		return 0
	}
	phases = append(phases, slices.Repeat([]Phase{restarting}, 2*leastRestarts)...)
	return Case{Plan: rolloutPlan(fmt.Sprint("confirm rollout ", number), evidence.Confirms), Phases: phases}
}
