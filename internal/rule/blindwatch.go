package rule

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var blindWatch = Rule{
	ID:       "blind-watch",
	Severity: finding.Error,
	Meaning:  "The controller's watch selector does not match, or stops matching, an object that the controller needs.",
	Remedy: "Take the watch's selector and the children's label from one constant, and set that label last, " +
		"so that nothing overwrites it. Watch a single object by name.",

	unseenOnCluster: needsAuditStream,

	whyNotChecked: func(e *facts) string {
		if len(e.casesFor("blind-watch")) == 0 && (len(e.last().Watches) == 0 || len(e.trials) == 0) {
			return "no update was tried while the controller had a watch open"
		}
		return ""
	},
	check:   checkBlindWatch,
	inspect: inspectBlindWatch,
}

const (
	labelsField  = "metadata.labels"
	followByName = "Watch the object by name, with a field selector on metadata.name, and not by labels that anyone may change."
	outOfDate    = "The controller keeps using an outdated copy of the object until the controller is restarted."
	unmanaged    = "The controller treats the object as missing, so it never updates the object, and the reconcile may stop there."
)

// failedBlindSpots lists the children that the controller's watch does not match and that
// an update was not applied to. An unwatched child is not a bug as long as it needs no update.
func failedBlindSpots(e *facts, t *evidence.Trial) []evidence.BlindSpot {
	differences := t.Differences(t.After)
	if len(differences) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(t.Final().BlindSpots(), t.After.BlindSpots()), func(spot evidence.BlindSpot) bool {
		isBehind := slices.ContainsFunc(differences, func(d evidence.Difference) bool { return d.Child == spot.Child.Ref })
		freshInstall := e.first().Child(spot.Child.Ref)
		return !isBehind || spot.Conflicts == 0 && (freshInstall == nil || !spot.Watch.SeesObject(freshInstall))
	})
}

func blindCause(e *facts, watch evidence.Watch) string {
	var keys []string
	for _, term := range watch.Unmet(nil) {
		keys = append(keys, term.Key())
	}
	return cause(e, "blind", strings.Join(keys, ","))
}

func checkBlindWatch(e *facts) []finding.Finding {
	findings := hiddenByOwnLabel(e)
	for _, t := range confirmed(e) {
		for _, spot := range failedBlindSpots(e, t) {
			f := blindFinding(e, spot)
			f.Action, f.Sources, f.Snapshots = trialAction(e, t), evidence.SourcesOf(t.Marks), t.Snapshots()
			if t.Final().Child(spot.Child.Ref) == spot.Child && t.Restarted != nil {
				f.Snapshots.At = t.Restarted
			}
			f.Fresh = fmt.Sprintf("%s is created with the new value.", spot.Child.Ref)
			f.Updated = describeWatchRedacted(e, spot.Watch, spot.Child, spot.Conflicts)
			findings = append(findings, f)
		}
		for _, capture := range t.Captures() {
			f := captureFinding(e, capture)
			f.Action, f.Sources, f.Snapshots = trialAction(e, t), evidence.SourcesOf(t.Marks), t.Snapshots()
			findings = append(findings, f)
		}
	}
	return append(findings, ownWorkloadLost(e)...)
}

// hiddenByOwnLabel finds children on which a label of the custom resource has overwritten a label that a watch selects on.
func hiddenByOwnLabel(e *facts) (findings []finding.Finding) {
	for _, seen := range e.finalStates() {
		for _, spot := range seen.BlindSpots() {
			usual := e.first().Child(spot.Child.Ref)
			for _, term := range spot.Watch.Unmet(spot.Child.GetLabels()) {
				token := spot.Child.GetLabels()[term.Key()]
				mark, known := e.tokens[token]
				if !known || mark.Key != term.Key() || usual == nil || !spot.Watch.SeesObject(usual) {
					continue
				}
				f := blindFinding(e, spot)
				f.Message = fmt.Sprintf("the %s's own label %s hides %s from the controller's watch",
					e.Resource.Kind, mark.Key, spot.Child.Ref)
				f.Action = fmt.Sprintf("Set the label %s on %s to a different value.", mark.Key, e.Resource)
				f.Sources = []string{mark.Source}
				f.Snapshots = evidence.Snapshots{At: e.withSourceOf(token, seen.State), Fresh: e.first()}
				f.Fresh = fmt.Sprintf("The watch matches %s, as it does without that label.", spot.Child.Ref)
				f.Updated = describeWatchRedacted(e, spot.Watch, spot.Child, 0)
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// ownWorkloadLost finds a watch that selects on a label copied from the
// controller's own workload, and that was not renewed when the label changed.
func ownWorkloadLost(e *facts) (findings []finding.Finding) {
	for _, h := range e.casesFor("blind-watch") {
		if len(h.Observations) < 2 {
			continue
		}
		last := h.Last()
		before, now := last.Before.Others[0], last.After.Others[0]
		for key, value := range now.GetLabels() {
			old := before.GetLabels()[key]
			watch := last.After.WatchSelecting(now.Ref.GroupKind(), key, old)
			if old == value || watch == nil || last.After.WatchSelecting(now.Ref.GroupKind(), key, value) != nil {
				continue
			}
			f := captureFinding(e, evidence.Capture{Watch: *watch, Object: now, Mark: evidence.Mark{Key: key, Old: old, New: value}})
			f.Snapshots = evidence.SnapshotsOf(last.After)
			f.Action = fmt.Sprintf("Gave the controller's own %s the label %s=%s, restarted the controller, and changed the label to %s.",
				now.Ref, key, old, value)
			findings = append(findings, f)
		}
	}
	return findings
}

func blindFinding(e *facts, spot evidence.BlindSpot) finding.Finding {
	return finding.Finding{
		Object: spot.Child.Ref, Field: labelsField, Cause: blindCause(e, spot.Watch), Impact: unmanaged,
		Message: fmt.Sprintf("the controller creates %s, but none of its watches matches the object", spot.Child.Ref),
	}
}

func captureFinding(e *facts, c evidence.Capture) finding.Finding {
	return finding.Finding{
		Object: c.Object.Ref, Field: labelsField, Cause: cause(e, "captured", c.Watch.Kind), Remedy: followByName,
		Message: fmt.Sprintf("the controller watches %s by its original labels, and loses the object when a label changes", c.Object.Ref),
		Fresh:   fmt.Sprintf("The controller still sees the object after the label %s=%s changes.", c.Mark.Key, c.Mark.Old),
		Updated: describeWatchRedacted(e, c.Watch, c.Object, 0) + " The controller starts no new watch.",
		Impact:  outOfDate,
	}
}

func describeWatchRedacted(e *facts, watch evidence.Watch, o *evidence.Object, conflicts int) string {
	return e.Secrets.RedactNames(describeWatch(watch, o.Ref, o.GetLabels(), conflicts))
}

func describeWatch(watch evidence.Watch, object evidence.Ref, set labels.Set, conflicts int) string {
	has := "no labels"
	if len(set) > 0 {
		has = "the labels " + set.String()
	}
	view := map[bool]string{false: "watch on", true: "list of"}[watch.Polled]
	text := fmt.Sprintf("The %s %s selects %s, and %s has %s.", view, object.Kind, watch, object, has)
	if conflicts > 0 {
		text += " The controller tries to create it again, gets 409 AlreadyExists, and does not update it."
	}
	return text
}

// leastRepeats is how often a request must fail in an audit log to be reported. The log
// does not show which updates should have been applied, so a single failure proves nothing.
const leastRepeats = 3

const needsAuditLog = "an audit log is needed: give --audit-log"

func inspectBlindWatch(s *selector.Survey) inspection {
	if s.Audit == nil {
		return inspection{whyNotChecked: needsAuditLog}
	}
	in := inspection{
		whyNotChecked: "the audit log has no watch by a service account; the audit policy must record watches at the level Metadata",
	}
	in.judged = s.Audit.Watches
	for _, c := range s.Audit.Conflicts {
		addNotChecked := func(reason string) {
			in.notChecked = append(in.notChecked, finding.NotChecked{
				Object: c.Ref, Field: labelsField, Reason: "a controller keeps creating this object and gets 409, but " + reason,
			})
		}
		sees := func(w evidence.Watch) bool {
			return w.Labels == "" && w.Fields == "" || c.Found && w.Sees(c.Labels, c.Field)
		}
		watches := slices.DeleteFunc(slices.Clone(c.Watches), func(w evidence.Watch) bool { return w.Labels == "" })
		switch {
		case c.Count < leastRepeats || slices.ContainsFunc(c.Watches, sees):
		case len(watches) == 0:
			addNotChecked("the log has no watch of this kind by that controller")
		case !c.Found:
			addNotChecked("the object was not read, so its labels are unknown")
		default:
			in.report(loggedBlindness(c, watches[0], c.Count, fmt.Sprintf("no watch of %s shows %s", account(c.User), c.Ref.Qualified())))
		}
	}
	for _, c := range s.Audit.Followed {
		watch := c.Watches[0]
		// If the object meets no term of the watch's selector, the watch was never meant for the object.
		if unmet := len(watch.Unmet(c.Labels)); c.Found && unmet > 0 && unmet < len(watch.Unmet(nil)) && !c.ShowsOthers {
			f := loggedBlindness(c, watch, 0,
				fmt.Sprintf("%s read %s and then watched it by labels that it no longer has", account(c.User), c.Ref.Qualified()))
			f.Impact, f.Remedy = outOfDate, followByName
			in.report(f)
		}
	}
	return in
}

func loggedBlindness(c *evidence.Logged, watch evidence.Watch, conflicts int, message string) finding.Finding {
	return finding.Finding{
		Object: c.Ref, Field: labelsField, Location: c.At, Cause: evidence.Digest("blind", c.User, watch.Kind, watch.Labels),
		Message: message, Reason: describeWatch(watch, c.Ref, c.Labels, conflicts), Impact: unmanaged,
	}
}

// account names a controller by its service account.
func account(user string) string { return user[strings.LastIndexByte(user, ':')+1:] }
