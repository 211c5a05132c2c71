package rule

import (
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var stuckRollout = Rule{
	ID:       "stuck-rollout",
	Severity: finding.Error,
	Meaning:  "After an update whose pods never start, going back to the old spec does not bring the pods back.",
	Remedy: "Apply the spec to the workload even while a rollout is unfinished. " +
		"Waiting for ready pods may delay the next member's restart, but never the change that repairs a broken member.",
	isSlow:         true,
	reportsSilence: true,
	whyNotChecked:  needsCase("stuck-rollout", "no update was found that replaces pods and can be reverted"),
	check:          checkStuckRollout,
	notChecked: func(e *facts) (notChecked []finding.NotChecked) {
		for _, h := range e.casesFor("stuck-rollout") {
			if unreverted, _ := stuckWorkloads(h); unreverted != nil && mayAwaitApplication(e.Baseline, h.Last().After) {
				notChecked = append(notChecked, finding.NotChecked{
					Object: unreverted[0].Ref, Code: evidence.NeedsApplication,
					Reason: "a revert was not applied, but the controller may be waiting for an application that does not run here",
				})
			}
		}
		return notChecked
	},
	symptoms: func(_ *evidence.Baseline, h *evidence.History) (symptoms []evidence.Symptom) {
		if unreverted, blocked := stuckWorkloads(h); unreverted != nil || blocked != nil {
			symptoms = append(symptoms, evidence.Symptom{Text: "stuck", Pending: true, IsSlow: unreverted != nil})
		}
		return symptoms
	},
}

// mayAwaitApplication is false of a controller that has reverted the same update before, with no application either.
func mayAwaitApplication(baseline *evidence.Baseline, s *evidence.State) bool {
	return !baseline.Unreachable && talksToApplication(s)
}

// stuckWorkloads lists the workloads that still have the broken template, and the StatefulSets that have the old
// template again but are blocked by a broken pod.
func stuckWorkloads(h *evidence.History) (unreverted, blocked []*evidence.Object) {
	if h.Rule != "stuck-rollout" || h.SinceTrigger() == nil {
		return nil, nil
	}
	last := h.Last()
	for _, broken := range (evidence.Episode{Before: h.Installed(), After: last.Before}).Retemplated() {
		now := last.After.Child(broken.Ref)
		if now == nil || !slices.ContainsFunc(last.After.PodsOf(now), func(pod *evidence.Object) bool { return !pod.IsReadyPod() }) {
			continue
		}
		if now.HasSameTemplate(broken) {
			unreverted = append(unreverted, now)
		} else if now.Ref.Kind == "StatefulSet" {
			blocked = append(blocked, now)
		}
	}
	return unreverted, blocked
}

func checkStuckRollout(e *facts) (findings []finding.Finding) {
	for _, h := range e.casesFor("stuck-rollout") {
		if h.Purpose != evidence.Confirms {
			continue
		}
		unreverted, blocked := stuckWorkloads(h)
		f := finding.Finding{
			Action: h.Action, Snapshots: h.Last().Episode().Snapshots(), Fresh: "The pods run with the old spec again.",
		}
		for _, workload := range blocked {
			f := f
			f.Object, f.Field, f.Severity, f.Cause = workload.Ref, "spec.updateStrategy", finding.Note, cause(e, "broken pod")
			f.Message = fmt.Sprintf("after a revert, %s keeps the pod that never started", workload.Ref)
			f.Updated = "The pod template has been reverted, and the broken pod is still there."
			f.Impact = "Someone has to delete that pod by hand. This is a limit of Kubernetes' StatefulSets."
			f.Remedy = "Delete a pod that is not ready and whose revision is no longer the StatefulSet's, or use " +
				"podManagementPolicy Parallel."
			if workload.Text("spec", "updateStrategy", "type") == "OnDelete" {
				f.Impact = "Someone has to delete that pod by hand. With the strategy OnDelete, Kubernetes leaves that to the controller."
				f.Remedy = "Delete a pod that is not ready and whose revision is no longer the StatefulSet's, even while other pods " +
					"are not ready."
			}
			findings = append(findings, f)
		}
		if mayAwaitApplication(e.Baseline, h.Last().After) {
			continue
		}
		for _, workload := range unreverted {
			f.Object, f.Field, f.Cause = workload.Ref, "spec.template", cause(e, "stuck rollout")
			f.Message = fmt.Sprintf("the revert of an update whose pods never start is not applied to %s", workload.Ref)
			f.Updated = fmt.Sprintf("The workload still has the broken pod template after %s. With healthy pods, "+
				"the same revert is applied.",
				h.Pace.Longest.Round(time.Second))
			f.Impact = "One mistyped image leaves the instance broken, and no change to the custom resource repairs it."
			findings = append(findings, f)
		}
	}
	return findings
}
