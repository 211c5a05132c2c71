package scenario

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// draft plans one case for a purpose: first to screen, and again to confirm what the screening has shown.
type draft func(evidence.Purpose) Case

// screenThenConfirm runs the drafts with short waits, and then runs those that show a symptom again with the full wait.
func (p *Planner) screenThenConfirm(activity string, drafts []draft) {
	var screenings, confirmations []Case
	for _, plan := range drafts {
		screenings = append(screenings, plan(evidence.Screens))
	}
	histories, symptoms := p.Run(activity, screenings), p.symptoms()
	for i, h := range histories {
		if len(h.Observations) > 0 && h.Crash == nil && len(symptoms(h)) > 0 {
			c := drafts[i](evidence.Confirms)
			c.ID, c.Replaces = "confirm "+c.ID, []string{h.ID}
			confirmations = append(confirmations, c)
		}
	}
	p.Run("confirming what went wrong when "+activity, confirmations)
}

// plan describes a case that has no marks. action continues the sentence "Created KIND NAME".
func (p *Planner) plan(rule string, purpose evidence.Purpose, title, action string) evidence.Plan {
	return evidence.Plan{
		ID: title, Title: title, Rule: rule, Purpose: purpose, Action: fmt.Sprintf("Created %s%s.", p.Sample.Resource.Ref, action),
	}
}

// inLastPhase waits as long as more time could change the verdict on the latest phase.
func (of symptomsOf) inLastPhase(h *evidence.History) (patience time.Duration) {
	for _, s := range of(h) {
		switch {
		case !s.Pending:
		case h.Purpose != evidence.Confirms:
			patience = max(patience, h.Pace.Short)
		case s.IsSlow:
			patience = max(patience, h.Pace.Longest)
		default:
			patience = max(patience, h.Pace.Long)
		}
	}
	return patience
}

func trigger(step evidence.Step) evidence.Step {
	step.IsTrigger = true
	return step
}

func removing(target evidence.Ref) evidence.Step {
	return evidence.Step{Act: evidence.Removes, Target: target}
}

func injecting(fault evidence.Fault) evidence.Step {
	return evidence.Step{Act: evidence.Injects, Fault: fault}
}

var recovering = evidence.Step{Act: evidence.Recovers}

// skipped stands in for a phase that other cases have, so that the cases restart the controller, or wait, together.
var skipped = Phase{If: func(*evidence.History) bool { return false }}

// apart says where a case can have objects of its own besides the custom resource.
func (p *Planner) apart() Where {
	if p.Baseline().Placement == evidence.ByName {
		return OwnSandbox
	}
	return NewInstance
}

// readyInstall installs the sample, and gives its status the time to become like the baseline's.
func (p *Planner) readyInstall() Phase {
	phase, model := p.sampleInstall(), p.Baseline().Last[0]
	wait := phase.Wait
	phase.Wait = func(h *evidence.History) time.Duration {
		if len(h.Last().After.LostReadiness(model)) > 0 {
			return max(wait(h), h.Pace.Long)
		}
		return wait(h)
	}
	return phase
}

// awaitCollection waits until the custom resource is gone, and the garbage collector has deleted what it owned.
func awaitCollection(h *evidence.History) time.Duration {
	last := h.Last()
	isDue := func(o *evidence.Object) bool {
		return o.GetDeletionTimestamp() != nil || slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
			isOwner := func(other *evidence.Object) bool { return other != nil && other.GetUID() == owner.UID }
			wasThere := isOwner(last.Before.Resource) || slices.ContainsFunc(last.Before.All(), isOwner)
			return wasThere && o.Ref.Namespace != "" && !slices.ContainsFunc(last.After.All(), isOwner)
		})
	}
	if last.After.Resource != nil || slices.ContainsFunc(last.After.All(), isDue) {
		return h.Pace.Long
	}
	return 0
}
