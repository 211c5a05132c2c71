package scenario

import (
	"cmp"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Replay is the case that takes the steps of a finding again. If the finding lasts only
// while new pods are pending, the phases from the update on hold the pods.
func Replay(snapshots evidence.Snapshots, ready string) Case {
	steps, model := snapshots.At.Timeline.Steps, cmp.Or(snapshots.Before, snapshots.At)
	c := Case{Plan: evidence.Plan{ID: "replay"}}
	var phase Phase
	for i, step := range steps {
		if step.Act == evidence.Expects && i+1 == len(steps) { // this expectation is the finding
			break
		}
		phase.Steps = append(phase.Steps, step)
		phase.HoldsPods = snapshots.WhilePodsPending && i >= len(snapshots.Before.Timeline.Steps)
		// No wait is needed between other writers' changes, or while the controller is down.
		isDown := step.Act == evidence.Stops || i > 0 && steps[i-1].Act == evidence.Stops
		isPrepared := i+1 < len(steps) && steps[i+1].Act <= evidence.Removes &&
			(step.Act == evidence.Injects || step.Act == evidence.Recovers)
		if i+1 < len(steps) &&
			(isDown || isPrepared || steps[i+1].AfterWrite.Name != "" || step.ExternalChange != nil && steps[i+1].ExternalChange != nil) {
			continue
		}
		isInstall, isHeld := len(c.Phases) == 0 && len(phase.Steps) == 1, phase.HoldsPods
		phase.Wait = func(h *evidence.History) time.Duration {
			switch s := h.Last().After; {
			case isInstall && s.MissingChild(model) != nil:
				return h.Pace.Start
			case !isHeld && s.Resource != nil && s.Resource.GetDeletionTimestamp() == nil && !s.IsReady(ready):
				return ReadyLimit
			default:
				return twiceShort(h.Pace)
			}
		}
		c.Phases, phase = append(c.Phases, phase), Phase{}
	}
	return c
}
