package rule

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var unwatchedObject = Rule{
	ID:       "unwatched-object",
	Severity: finding.Warning,
	Meaning:  "The controller reacts to a change of an object only after an unrelated event or a restart.",
	Remedy: "Watch this kind, and map each object to the custom resources that own it or name it. " +
		"With controller-runtime, use Owns for children, and Watches with an index for objects that the spec names.",
	reportsSilence: true,
	whyNotChecked:  needsCase("unwatched-object", "no object could be changed or deleted on its own"),
	check:          checkUnwatchedObject,
	notChecked: func(e *facts) []finding.NotChecked {
		if len(e.casesFor("unwatched-object")) > 0 && e.Baseline.InstallIncomplete {
			return []finding.NotChecked{{
				Object: e.Resource, Reason: "the controller keeps retrying after an error, which can hide a missing watch",
			}}
		}
		return whileRestless(e, "unwatched-object")
	},
	symptoms: func(baseline *evidence.Baseline, h *evidence.History) []evidence.Symptom {
		since := h.SinceTrigger()
		switch {
		case h.Rule != "unwatched-object" || since == nil:
			return nil
		case len(since) == 1 && !hasReacted(baseline, since[0], since[0].Episode().Effects()):
			return []evidence.Symptom{{Text: "unnoticed", Pending: true, IsSlow: true}}
		case lateEffects(baseline, h) != nil:
			return []evidence.Symptom{{Text: "noticed late"}}
		default:
			return nil
		}
	},
}

// hasReacted reports whether the instance shows an answer to the observation's trigger. For a deleted child, only a new child counts.
func hasReacted(baseline *evidence.Baseline, o evidence.Observation, effects []evidence.Effect) bool {
	switch step := o.Trigger(); {
	case step.Act == evidence.Removes:
		isDeleting := slices.ContainsFunc(o.After.Others, func(other *evidence.Object) bool { return other.Ref == step.Target })
		now, before := o.After.Child(step.Target), o.Before.Child(step.Target)
		return before == nil || isDeleting || now != nil && now.GetUID() != before.GetUID()
	case isCreatedLate(o):
		return len(effects) > 0 || baseline.MissingFrom(o.Before) == nil
	default:
		return len(effects) > 0
	}
}

func isCreatedLate(o evidence.Observation) bool {
	step := o.Trigger()
	return step.Act == evidence.Applies &&
		!slices.ContainsFunc(o.Before.All(), func(other *evidence.Object) bool { return other.Ref == step.Objects[0].Ref })
}

// lateEffects lists what the controller did about the trigger only once it was woken. It leaves out what the controller
// also did when it was woken before the trigger.
func lateEffects(baseline *evidence.Baseline, h *evidence.History) []evidence.Effect {
	since := h.SinceTrigger()
	if len(since) < 2 || hasReacted(baseline, since[0], since[0].Episode().Effects()) {
		return nil
	}
	var anyway []evidence.Effect
	for _, o := range h.Observations[1 : len(h.Observations)-len(since)] {
		anyway = append(anyway, o.Episode().Effects()...)
	}
	step := since[0].Trigger()
	effects := slices.DeleteFunc(since[1].Episode().Effects(), func(effect evidence.Effect) bool {
		if step.Act == evidence.Removes {
			return effect.Child != step.Target
		}
		return slices.Contains(anyway, effect)
	})
	if len(effects) == 0 {
		return nil
	}
	return effects
}

func isOwnedWithoutController(child *evidence.Object) bool {
	return child != nil && len(child.GetOwnerReferences()) > 0 && metav1.GetControllerOfNoCopy(child) == nil
}

func checkUnwatchedObject(e *facts) (findings []finding.Finding) {
	for _, h := range e.casesFor("unwatched-object") {
		effects := lateEffects(e.Baseline, h)
		if h.Purpose != evidence.Confirms || effects == nil {
			continue
		}
		waiting, wake := h.SinceTrigger()[0], "a restart of the controller"
		if !h.Last().Has(evidence.Restarts) {
			wake = "an unrelated change to the " + e.Resource.Kind
		}
		f := finding.Finding{
			Object: waiting.Trigger().Target, Action: h.Action, Snapshots: waiting.Episode().Snapshots(),
			Fresh: "The controller acts on the change as soon as it happens.",
			Updated: fmt.Sprintf("Nothing happens within %s. After %s, the controller writes %s.", h.Pace.Longest.Round(time.Second), wake,
				effects[0].Child),
		}
		switch step := waiting.Trigger(); {
		case step.Act == evidence.Removes:
			f.Message = fmt.Sprintf("%s is recreated only after %s", f.Object, wake)
			f.Impact = "The object stays missing until something else makes the controller reconcile."
			f.Cause = cause(e, "unwatched child")
			if isOwnedWithoutController(waiting.Before.Child(step.Target)) {
				f.Remedy = "Set controller: true in the child's owner reference, as SetControllerReference does, " +
					"and watch the child's kind. With controller-runtime, Owns ignores a child that has owners but no controller."
			}
		case isCreatedLate(waiting):
			f.Object = step.Objects[0].Ref
			f.Message = fmt.Sprintf("if %s is created after the %s, the install goes on only after %s", f.Object, e.Resource.Kind, wake)
			f.Impact = "An install hangs when its objects arrive in another order, as they may with a GitOps tool or a secret manager."
			f.Cause = cause(e, "unwatched", f.Object.Kind)
		default:
			f.Object, f.Field = step.Objects[0].Ref, "data"
			f.Message = fmt.Sprintf("a change to %s is applied only after %s", f.Object, wake)
			f.Impact = "The change seems to do nothing, and then takes effect at an unpredictable time."
			f.Cause = cause(e, "unwatched", f.Object.Kind)
		}
		findings = append(findings, f)
	}
	return findings
}
