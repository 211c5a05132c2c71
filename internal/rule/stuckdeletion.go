package rule

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var stuckDeletion = Rule{
	ID:       "stuck-deletion",
	Severity: finding.Error,
	Meaning:  "A deleted custom resource never goes away, because a finalizer stays on it.",
	Remedy: "Remove the finalizer once the clean-up is done, and treat whatever is already gone as cleaned up. " +
		"Look only at the instance's own objects, and return and requeue instead of waiting inside a reconcile.",
	isSlow: true,
	whyNotChecked: func(e *facts) string {
		if !slices.ContainsFunc(deletionsIn(e), e.isDeletionDecided) {
			return "no deletion of the custom resource could be judged"
		}
		return ""
	},
	check: checkStuckDeletion,
	notChecked: func(e *facts) (notChecked []finding.NotChecked) {
		for _, h := range deletionsIn(e) {
			if reason := whyFinalizerMayWait(e.Baseline, h.Last().After); reason != "" {
				notChecked = append(notChecked, finding.NotChecked{
					Object: e.Resource, Code: evidence.NeedsApplication,
					Reason: "the custom resource stays after it is deleted, but " + reason,
				})
			}
		}
		return notChecked
	},
	symptoms: func(baseline *evidence.Baseline, h *evidence.History) []evidence.Symptom {
		if isStuck(baseline, h) {
			return []evidence.Symptom{{Text: "stuck", Pending: true}}
		}
		return nil
	},
}

// isDeletion is true of an observation in which daytwo deleted the custom resource.
func isDeletion(o evidence.Observation) bool {
	resource := cmp.Or(o.After.Resource, o.Before.Resource)
	return slices.ContainsFunc(o.Steps, func(s evidence.Step) bool {
		isResource := resource == nil || s.Target.GroupKind() == resource.Ref.GroupKind()
		return s.Act == evidence.Removes && s.ExternalChange == nil && isResource
	})
}

func deletionsIn(e *facts) []*evidence.History {
	return slices.DeleteFunc(slices.Clone(e.judged), func(h *evidence.History) bool {
		return len(h.Observations) == 0 || h.Rule != "" || h.Purpose == evidence.Learns || !isDeletion(h.Last())
	})
}

// isDeletionDecided is false of a custom resource that stays for a reason that may lie in the sandbox.
func (e *facts) isDeletionDecided(h *evidence.History) bool {
	return h.Last().After.Resource == nil || h.Purpose == evidence.Confirms && isStuck(e.Baseline, h)
}

func isStuck(baseline *evidence.Baseline, h *evidence.History) bool {
	last := h.Last()
	return h.Rule == "" && isDeletion(last) && last.After.Resource != nil && whyFinalizerMayWait(baseline, last.After) == ""
}

var absentDependency = regexp.MustCompile(`no matches for kind|could not find the requested resource|no such host|` +
	`(?i:deadline ?exceeded|i/o timeout|timed out)`)

// whyFinalizerMayWait names something that a finalizer may be right
// to wait for and that does not exist in the sandbox, or returns "".
func whyFinalizerMayWait(baseline *evidence.Baseline, s *evidence.State) string {
	if s.Resource == nil {
		return ""
	}
	if baseline.Unreachable || talksToApplication(s) {
		return "its finalizer may be waiting for an application that does not run here"
	}
	if baseline.PodsFail != "" {
		return "its finalizer may be waiting for pods that do not run here"
	}
	if slices.ContainsFunc(s.Errors, func(logged evidence.LoggedError) bool { return absentDependency.MatchString(logged.Message) }) {
		return "its finalizer needs a kind or a server that is not available here"
	}
	if baseline.InstallIncomplete && s.Panic == nil && len(evidence.Denied(baseline.Unusual(s.Rejections))) == 0 {
		return "the error that the controller hits during the install may also stop its finalizer"
	}
	for _, o := range s.All() {
		isCustom := o.IsCustomResource() || o.IsOneShot() && o.Ref.Kind != "Job"
		// The operator has asked for something, and nothing in the sandbox answers.
		if isCustom && (o.GetDeletionTimestamp() != nil || s.Child(o.Ref) != nil && baseline.Last[0].Child(o.Ref) == nil) {
			return fmt.Sprintf("its finalizer may be waiting for %s, whose controller may not be running", o.Ref)
		}
	}
	return ""
}

func checkStuckDeletion(e *facts) (findings []finding.Finding) {
	for _, h := range deletionsIn(e) {
		if h.Purpose != evidence.Confirms || !isStuck(e.Baseline, h) {
			continue
		}
		last := h.Last()
		f := finding.Finding{
			Object: e.Resource, Field: "metadata.finalizers", Cause: cause(e, "stuck"), Action: deleted(e, h),
			Snapshots: evidence.Snapshots{Before: last.Before, At: last.After},
			Message:   fmt.Sprintf("%s does not go away after %s", e.Resource, strings.Replace(h.Title, "the custom resource", "it", 1)),
			Fresh:     "The controller removes its finalizer, and the custom resource goes away.",
			Updated: fmt.Sprintf("The custom resource still has the finalizer %s after %s in which no child and no finalizer changed.%s",
				and(last.After.Resource.GetFinalizers()), h.Pace.Longest.Round(time.Second), describeBlocker(e, last.After)),
			Impact: "kubectl delete does not return, and neither the namespace nor the CRD can be deleted, " +
				"until someone removes the finalizer by hand.",
		}
		if !e.Setup.SeesRequests {
			f.Severity = finding.Warning
			f.Updated += " daytwo cannot read the controller's log on a cluster, so the finalizer may only be slow."
		}
		findings = append(findings, f)
	}
	return findings
}

// deleted says what a deletion case did.
func deleted(e *facts, h *evidence.History) string {
	return fmt.Sprintf("Created %s, and deleted it%s.", e.Resource, strings.TrimPrefix(h.Title, "deleting the custom resource"))
}

// describeBlocker returns a sentence on the errors that the controller has hit since the deletion, or "".
func describeBlocker(e *facts, s *evidence.State) string {
	switch {
	case s.Panic != nil:
		return ` The controller panics: "` + quote(e, s.Panic.Log) + `"`
	case len(evidence.Denied(s.Rejections)) > 0:
		return " " + describeDenied(evidence.Denied(s.Rejections)) + "."
	case len(s.Errors) > 0:
		most := slices.MaxFunc(s.Errors, func(a, b evidence.LoggedError) int { return a.Count - b.Count })
		return ` The controller logs: "` + quote(e, most.Message) + `"`
	default:
		return ""
	}
}
