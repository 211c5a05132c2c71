package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Status makes pods fail and recover, and compares the custom resource's status with what the pods do.
var Status = &Scenario{
	Name: "status", Title: "making pods fail", Requires: []*Scenario{SpecUpdates}, After: []*Scenario{SpecUpdates},
	Needs: []Capability{CanFailPods}, GoesEarly: true, Plan: planStatus,
}

func planStatus(p *Planner) {
	if p.Sample.Resource == nil {
		return
	}
	updates, installed := p.workingUpdates, p.Baseline().Last[0]
	// The status is the last thing that a controller writes, so a young baseline may not say Ready yet.
	if installed.Readiness() == nil {
		installed = p.AgeBaseline().Last[0]
	}
	var drafts []draft
	hasPods := installed.ReadyPods() > 0 && p.ownsPods()
	if hasPods {
		drafts = append(drafts, p.evicting)
	}
	if hasPods && installed.Readiness() != nil {
		drafts = append(drafts, p.startingUnready, p.crashing)
	} else {
		p.AddNotChecked(evidence.NotChecked{
			Code: evidence.NothingToJudge, Rule: "wrong-status",
			Reason: "making all pods fail: a fresh install has no ready pod of its own, or its status says neither Ready nor Available",
		})
	}
	if len(updates) > 0 && len(installed.ObservedGenerations()) > 0 {
		drafts = append(drafts, func(purpose evidence.Purpose) Case { return p.awaitingGeneration(updates[0], purpose) })
	}
	if i := slices.IndexFunc(updates, func(u specUpdate) bool { return u.canBeReverted }); i >= 0 {
		drafts = append(drafts, func(purpose evidence.Purpose) Case { return p.reverting(updates[i], purpose) })
	}
	p.screenThenConfirm("making pods fail", drafts)
}

func (p *Planner) statusCase(purpose evidence.Purpose, title, action string, phases ...Phase) Case {
	plan := p.plan("wrong-status", purpose, title, action)
	plan.Field = "status"
	return Case{Plan: plan, Phases: phases}
}

func (p *Planner) watchingStatus(steps ...evidence.Step) Phase {
	return Phase{Steps: steps, Wait: p.symptoms().inLastPhase}
}

// failingPods injects the fault, takes any further steps, and watches the status once no pod is ready.
func (p *Planner) failingPods(kind evidence.FaultKind, more ...evidence.Step) Phase {
	phase := p.watchingStatus(slices.Insert(more, 0, trigger(injecting(evidence.Fault{Kind: kind})))...)
	wait := phase.Wait
	phase.Check, phase.Wait = allPodsFail, func(h *evidence.History) time.Duration {
		if allPodsFail(h) != nil {
			return h.Pace.Long
		}
		return wait(h)
	}
	return phase
}

func allPodsFail(h *evidence.History) *evidence.NotChecked {
	if s := h.Last().After; len(s.Pods()) == 0 || s.ReadyPods() > 0 {
		return evidence.Because(evidence.NotTriggered, "there was no pod, or daytwo could not make every pod fail")
	}
	return nil
}

// startingUnready skips a phase, so that its pods fail while those of the other cases do, and the cases share the longest wait.
func (p *Planner) startingUnready(purpose evidence.Purpose) Case {
	starting := p.failingPods(evidence.UnreadyPods, p.sampleInstall().Steps...)
	starting.MayBlock = true
	return p.statusCase(purpose, "installing with pods that are not ready", ", kept its pods from becoming ready, and then let them",
		skipped, starting, p.watchingStatus(recovering))
}

func (p *Planner) crashing(purpose evidence.Purpose) Case {
	return p.statusCase(purpose, "making all pods crash", ", made all its pods crash, and then let them recover",
		p.readyInstall(), p.failingPods(evidence.CrashingPods), p.watchingStatus(recovering))
}

func (p *Planner) evicting(purpose evidence.Purpose) Case {
	return p.statusCase(purpose, "evicting a pod", ", and had the kubelet evict one of its pods",
		p.readyInstall(), p.watchingStatus(trigger(injecting(evidence.Fault{Kind: evidence.EvictsPod}))))
}

func (p *Planner) awaitingGeneration(u specUpdate, purpose evidence.Purpose) Case {
	return p.statusCase(purpose, u.title+" and reading the status", ", and then updated it by "+u.title,
		p.readyInstall(), p.watchingStatus(trigger(applying(u.version))))
}

func (p *Planner) reverting(u specUpdate, purpose evidence.Purpose) Case {
	symptoms := p.symptoms()
	breaking := Phase{
		Steps: []evidence.Step{injecting(evidence.Fault{Kind: evidence.UnpullablePods}), applying(u.version)}, MayBlock: true,
		Wait: func(h *evidence.History) time.Duration {
			switch last := h.Last(); {
			case len(last.Episode().Retemplated()) == 0:
				return h.Pace.Long
			case !last.After.HasPendingPod():
				return h.Pace.Short
			default:
				return 0
			}
		},
		Check: func(h *evidence.History) *evidence.NotChecked {
			if len(h.Last().Episode().Retemplated()) == 0 || !h.Last().After.HasPendingPod() {
				return evidence.Because(evidence.NotTriggered, "the update replaced no pod")
			}
			return nil
		},
	}
	reverting := Phase{
		Steps: []evidence.Step{recovering, trigger(applying(p.Sample.Resource.Object))}, Wait: symptoms.inLastPhase, MayBlock: true,
	}
	plan := p.plan("stuck-rollout", purpose, "reverting an update whose pods never start",
		fmt.Sprintf(", updated it by %s while new pods could not pull their image, and then reverted the update", u.title))
	plan.Field = "status"
	// A controller that waits for the rollout inside its reconcile would keep the other cases from being served.
	return Case{Plan: plan, Phases: []Phase{p.readyInstall(), breaking, reverting}, Exclusive: purpose == evidence.Confirms}
}
