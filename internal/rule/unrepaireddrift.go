package rule

import (
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var unrepairedDrift = Rule{
	ID:       "unrepaired-drift",
	Severity: finding.Warning,
	Meaning:  "A deleted child, or an edited selector, is not restored even after the custom resource is updated.",
	Remedy: "Compare each child with its desired state, whatever the custom resource's status says. " +
		"Do that on every reconcile, and watch the children so that a change to a child triggers a reconcile.",
	isSlow: true,
	whyNotChecked: func(e *facts) string {
		if !slices.ContainsFunc(e.changes, func(m changeOutcome) bool { return m.Kind != evidence.AddsMetadata }) {
			return "no child was deleted or edited"
		}
		return ""
	},
	check:    checkUnrepairedDrift,
	symptoms: unrepairedChanges,
	notChecked: func(e *facts) (notChecked []finding.NotChecked) {
		for _, m := range e.changes {
			if reason := whyRepairMayCome(e, m); m.Kind != evidence.AddsMetadata && !m.isCorrect && reason != "" {
				if denied := deniedDuring(e, m); denied != nil {
					reason += ". " + describeDenied(denied)
				}
				notChecked = append(notChecked, finding.NotChecked{Object: m.child, Reason: reason})
			}
		}
		return notChecked
	},
}

// whyRepairMayCome says why a real cluster may see the repair that daytwo has not seen, or is "".
func whyRepairMayCome(e *facts, m changeOutcome) string {
	isReplacedPeer := func(other changeOutcome) bool {
		return other.Kind == evidence.Deletes && other.isCorrect && other.child.IsPeerOf(m.child)
	}
	switch {
	case reconcileMayEndBefore(e, m):
		return fmt.Sprintf("a change to %s was not undone, but the controller's reconcile may end at an error before that child", m.child)
	case m.isLossOfMember() && slices.ContainsFunc(e.changes, isReplacedPeer):
		return fmt.Sprintf("%s was not recreated in time, but the controller replaces other members, and may wait longer for this member",
			m.child)
	default:
		return ""
	}
}

// reconcileMayEndBefore reports whether the reconcile may end at an error before it gets to the
// child: the install hit an error, and daytwo never saw the controller update or recreate the child.
func reconcileMayEndBefore(e *facts, m changeOutcome) bool {
	isRecreated := slices.ContainsFunc(e.changes, func(other changeOutcome) bool {
		return other.child == m.child && other.Kind == evidence.Deletes && other.isCorrect
	})
	return e.Baseline.InstallIncomplete && m.blind == nil && !isRecreated && isNeverUpdated(e, m.child)
}

func checkUnrepairedDrift(e *facts) []finding.Finding {
	var findings []finding.Finding
	for _, m := range e.changes {
		if m.Kind == evidence.AddsMetadata || m.isCorrect || isLooping(e, m.child) || whyRepairMayCome(e, m) != "" {
			continue
		}
		f := finding.Finding{
			Object: m.child, Field: m.Field, Cause: cause(e, "drift"), Snapshots: m.Snapshots(),
			Fresh:   fmt.Sprintf("%s has %s=%s.", m.Field, m.Key, e.Secrets.RedactNames(m.valueIn(m.Before))),
			Updated: fmt.Sprintf("The controller does not undo the change within %s.", m.waited.Round(time.Second)),
			Impact:  "A mistake with kubectl stays in effect until someone notices and fixes it by hand.",
		}
		var act string
		switch m.Kind {
		case evidence.Deletes:
			f.Message = fmt.Sprintf("%s is not recreated after it is deleted", m.child)
			f.Fresh = m.child.String() + " exists."
			f.Cause = cause(e, "deleted")
			act = "deleted " + m.child.String()
		case evidence.EditsSelector:
			f.Message = fmt.Sprintf("an edit of the selector of %s is not undone", m.child)
			act = fmt.Sprintf("changed %s in the selector of %s", m.Key, m.child)
		default:
			f.Message = fmt.Sprintf("the controller loses track of %s once the label %s is removed", m.child, m.Key)
			act = fmt.Sprintf("removed the label %s from %s", m.Key, m.child)
			f.Cause, f.Impact = cause(e, "stripped", m.Key), unmanaged
			f.Remedy = "Write children with server-side apply, or when a create gets 409, " +
				"read the object without the cache and label it again."
		}
		if m.blind != nil {
			f.Updated += " " + describeWatchRedacted(e, m.blind.Watch, m.blind.Child, m.blind.Conflicts)
		}
		if denied := deniedDuring(e, m); denied != nil {
			f.Updated += " " + describeDenied(denied) + "."
			f.Cause = cause(e, "rbac", denied[0].Resource.GroupResource().String())
			f.Remedy = "The repair may need a request that RBAC denies. " + grant(denied[0].Request)
		}
		f.Action = fmt.Sprintf("Created %s, %s, and then updated the %s.", e.Resource, act, e.Resource.Kind)
		findings = append(findings, f)
	}
	return findings
}

// deniedDuring lists the requests that RBAC denied while a change was waiting to be undone, each kind once.
func deniedDuring(e *facts, m changeOutcome) (denied []evidence.Rejection) {
	for _, r := range slices.Concat(evidence.Denied(m.After.Rejections), e.Baseline.Denied) {
		if !slices.ContainsFunc(denied, func(old evidence.Rejection) bool { return old.Outcome() == r.Outcome() }) {
			denied = append(denied, r)
		}
	}
	return denied
}

func describeDenied(denied []evidence.Rejection) string {
	var requests []string
	for _, r := range denied {
		requests = append(requests, r.Verb+" "+r.RBACResource())
	}
	return "RBAC denies the controller's requests to " + and(requests)
}
