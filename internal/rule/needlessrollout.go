package rule

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var needlessRollout = Rule{
	ID:       "needless-rollout",
	Severity: finding.Warning,
	Meaning:  "A bare version bump, scaling, or a restart or upgrade of the controller alone replaces pods that should stay.",
	inspect:  inspectNeedlessRollout,
	Remedy: "Build the pod template only from the custom resource: " +
		"sort values that come from a map or a set, and keep times, random values and the controller's own version out of the template.",
	isInstant: true,
	whyNotChecked: func(e *facts) string {
		switch {
		case !slices.ContainsFunc(e.first().Children, (*evidence.Object).IsWorkload):
			return "the controller created no workload"
		case e.upgrade == nil && len(e.casesFor("needless-rollout"))+len(e.casesFor("lost-volume")) == 0:
			return "neither a restart of the controller nor scaling was observed"
		default:
			return ""
		}
	},
	check: func(e *facts) []finding.Finding {
		findings := rolloutsOnScaling(e)
		for _, h := range e.casesFor("needless-rollout") {
			if last := h.Last(); h.Purpose == evidence.Confirms && last.Has(evidence.Restarts) {
				action := fmt.Sprintf("Created %s, left it alone, and restarted the controller.", e.Resource)
				findings = append(findings, rollouts(e, evidence.Episode{Before: last.Before, After: last.After}, "a restart", action)...)
			}
		}
		if e.upgrade != nil {
			findings = append(findings, rollouts(e, e.upgrade.Episode, "an upgrade", upgraded(e))...)
		}
		return findings
	},
}

func rollouts(e *facts, episode evidence.Episode, event, action string) []finding.Finding {
	var findings []finding.Finding
	for _, workload := range episode.Rolled() {
		// A controller whose application does not answer may replace a pod for that reason.
		old := episode.Before.Child(workload.Ref)
		if e.Baseline.InstallIncomplete && workload.GetGeneration() == old.GetGeneration() && workload.GetUID() == old.GetUID() {
			continue
		}
		findings = append(findings, finding.Finding{
			Object: workload.Ref, Field: "spec.template", Cause: cause(e, "rollout", event), Action: action, Snapshots: episode.Snapshots(),
			Message: fmt.Sprintf("%s of the controller alone replaces the pods of %s", event, workload.Ref),
			Fresh:   "The pods keep running, since nobody has changed the custom resource.",
			Updated: templateChange(old, workload),
			Impact:  "Every instance in the cluster restarts at once, at a time that their users did not choose.",
		})
	}
	return findings
}

// templateChange names fields but not their values, which may be secret.
func templateChange(before, after *evidence.Object) string {
	var fields []string
	for _, leaf := range evidence.ChangedLeaves(before.Leaves(), after.Leaves()) {
		if evidence.Within(leaf.Field, "spec.template") {
			fields = append(fields, leaf.Field)
		}
	}
	slices.Sort(fields)
	switch {
	case before.GetUID() != after.GetUID():
		return "The workload is deleted and recreated."
	case fields != nil:
		return fmt.Sprintf("The controller changes %s.", and(slices.Compact(fields)))
	case !reflect.DeepEqual(before.Value("spec", "template"), after.Value("spec", "template")):
		return "The template has the same values in another order."
	default:
		return "The pods are replaced, although the template ends up unchanged."
	}
}
