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
	Meaning:  "A deleted child, or an edited selector, is not put back even after the owner is touched.",
	Remedy:   "On every pass compare each child with what it should be, whatever the owner's status says, and watch the children so that a change to one starts a pass.",
	lacks: func(e *evidence.Experiment) string {
		if !slices.ContainsFunc(e.Meddlings, func(m evidence.Meddling) bool { return m.Meddle != evidence.AddsMetadata }) {
			return "no child was deleted or edited"
		}
		return ""
	},
	check: checkUnrepairedDrift,
	doubts: func(e *evidence.Experiment) (doubts []finding.NotChecked) {
		for _, m := range e.Meddlings {
			if m.Meddle != evidence.AddsMetadata && !m.AsItShould && mayBeOutOfReach(e, m) {
				doubts = append(doubts, finding.NotChecked{Object: m.Child, Reason: fmt.Sprintf("a change to %s was not undone, but the controller's pass may end at an error before it", m.Child)})
			}
		}
		return doubts
	},
}

// mayBeOutOfReach is true of a child that a controller which meets an error was never seen to come back to.
func mayBeOutOfReach(e *evidence.Experiment, m evidence.Meddling) bool {
	isRemade := slices.ContainsFunc(e.Meddlings, func(other evidence.Meddling) bool {
		return other.Child == m.Child && other.Meddle == evidence.Deletes && other.AsItShould
	})
	return e.InstallIncomplete && m.Blind == nil && !isRemade && isNeverUpdated(e, m.Child)
}

func checkUnrepairedDrift(e *evidence.Experiment) []finding.Finding {
	var findings []finding.Finding
	for _, m := range e.Meddlings {
		if m.Meddle == evidence.AddsMetadata || m.AsItShould || isLooping(e, m.Child) || mayBeOutOfReach(e, m) {
			continue
		}
		f := finding.Finding{
			Object: m.Child, Field: m.Field, Cause: objectCause(e, "drift", m.Child), Snapshots: m.Snapshots(),
			Fresh:   fmt.Sprintf("%s has %s=%s.", m.Field, m.Key, e.Secrets.RedactNames(m.Value)),
			Updated: fmt.Sprintf("It is not put back within %s.", m.Waited.Round(time.Second)),
			Impact:  "One slip with kubectl stays in effect until someone notices and mends it by hand.",
		}
		var act string
		switch m.Meddle {
		case evidence.Deletes:
			f.Message, f.Fresh, f.Cause = fmt.Sprintf("%s is not made again once it is deleted", m.Child), m.Child.String()+" exists.", cause(e, "deleted")
			act = "deleted " + m.Child.String()
		case evidence.EditsSelector:
			f.Message, act = fmt.Sprintf("an edit of the selector of %s is not undone", m.Child), fmt.Sprintf("changed %s in the selector of %s", m.Key, m.Child)
		default:
			f.Message, act = fmt.Sprintf("%s is lost to the controller once it lacks the label %s", m.Child, m.Key), fmt.Sprintf("took the label %s off %s", m.Key, m.Child)
			f.Cause, f.Impact = cause(e, "stripped", m.Key), unmanaged
			f.Remedy = "Write children with server-side apply, or when a create gets 409, read the object without the cache and label it again."
		}
		if m.Blind != nil {
			f.Updated += " " + sight(e, m.Blind.Watch, m.Blind.Child, m.Blind.Conflicts)
		}
		f.Action = fmt.Sprintf("Created %s, %s, and then updated the %s.", e.Owner, act, e.Owner.Kind)
		findings = append(findings, f)
	}
	return findings
}
