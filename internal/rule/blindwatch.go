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
	Meaning:  "The controller's watch selector misses, or comes to miss, an object that it needs.",
	Remedy:   "Take the watch's selector and the children's label from one constant, and set that label last, so that nothing overwrites it. Follow a single object by its name.",

	unseenOnCluster: needsAuditStream,

	lacks: func(e *facts) string {
		if len(e.casesFor("blind-watch")) == 0 && (len(e.last().Watches) == 0 || len(e.trials) == 0) {
			return "no update was tried under a watch of the controller"
		}
		return ""
	},
	check:   checkBlindWatch,
	inspect: inspectBlindWatch,
}

const (
	labelsField  = "metadata.labels"
	followByName = "Follow the object by its name, with a field selector on metadata.name, and not by labels that anyone may change."
	outOfDate    = "The controller goes on with what it last saw of the object, until it is restarted."
	unmanaged    = "The controller takes the object to be missing, so no update reaches it, and its pass may end there."
)

// failedBlindSpots lists the children that their maker cannot see, and that an update
// did not reach. Without that, a child that is created blindly and then left alone is no fault.
func failedBlindSpots(e *facts, t *evidence.Trial) []evidence.BlindSpot {
	differences := t.Differences(t.After)
	if len(differences) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(t.Final().BlindSpots(), t.After.BlindSpots()), func(spot evidence.BlindSpot) bool {
		isBehind := slices.ContainsFunc(differences, func(d evidence.Difference) bool { return d.Child == spot.Child.Ref })
		plain := e.first().Child(spot.Child.Ref)
		return !isBehind || spot.Conflicts == 0 && (plain == nil || !spot.Watch.SeesObject(plain))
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
			f.Action, f.Sources, f.Snapshots = done(e, t), evidence.SourcesOf(t.Marks), t.Snapshots()
			if t.Final().Child(spot.Child.Ref) == spot.Child && t.Restarted != nil {
				f.Snapshots.At = t.Restarted
			}
			f.Fresh, f.Updated = fmt.Sprintf("%s is created with the new value.", spot.Child.Ref), sight(e, spot.Watch, spot.Child, spot.Conflicts)
			findings = append(findings, f)
		}
		for _, capture := range t.Captures() {
			f := captureFinding(e, capture)
			f.Action, f.Sources, f.Snapshots = done(e, t), evidence.SourcesOf(t.Marks), t.Snapshots()
			findings = append(findings, f)
		}
	}
	return append(findings, ownWorkloadLost(e)...)
}

// hiddenByOwnLabel finds a label of the custom resource that has taken the place of a label which a watch selects on.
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
				f.Message = fmt.Sprintf("the %s's own label %s hides %s from the controller's watch", e.Resource.Kind, mark.Key, spot.Child.Ref)
				f.Action, f.Sources = fmt.Sprintf("Gave %s the label %s, with a value of its own.", e.Resource, mark.Key), []string{mark.Source}
				f.Snapshots = evidence.Snapshots{At: e.withSourceOf(token, seen.State), Fresh: e.first()}
				f.Fresh, f.Updated = fmt.Sprintf("The watch shows %s, as it does without that label.", spot.Child.Ref), sight(e, spot.Watch, spot.Child, 0)
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// ownWorkloadLost finds a watch that took up a label of the controller's own workload, and did not follow when the label changed.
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
		Message: fmt.Sprintf("the controller makes %s, and no watch of its own shows it", spot.Child.Ref),
	}
}

func captureFinding(e *facts, c evidence.Capture) finding.Finding {
	return finding.Finding{
		Object: c.Object.Ref, Field: labelsField, Cause: cause(e, "captured", c.Watch.Kind), Remedy: followByName,
		Message: fmt.Sprintf("the controller watches %s by the labels that it first had, and loses it when one changes", c.Object.Ref),
		Fresh:   fmt.Sprintf("The watch takes up %s=%s.", c.Mark.Key, c.Mark.Old),
		Updated: sight(e, c.Watch, c.Object, 0) + " No new watch follows.",
		Impact:  outOfDate,
	}
}

func sight(e *facts, watch evidence.Watch, o *evidence.Object, conflicts int) string {
	return e.Secrets.RedactNames(describeSight(watch, o.Ref, o.GetLabels(), conflicts))
}

func describeSight(watch evidence.Watch, object evidence.Ref, set labels.Set, conflicts int) string {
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

// An audit log shows no updates that should have landed, so there a failure must repeat itself.
const leastRepeats = 3

const needsAuditLog = "it takes an audit log: give --audit-log"

func inspectBlindWatch(s *selector.Survey) inspection {
	if s.Audit == nil {
		return inspection{lacks: needsAuditLog}
	}
	in := inspection{lacks: "the audit log has no watch of a service account; its policy must record watches at the level Metadata"}
	in.judged = s.Audit.Watches
	for _, c := range s.Audit.Conflicts {
		doubt := func(reason string) {
			in.doubts = append(in.doubts, finding.NotChecked{Object: c.Ref, Field: labelsField, Reason: "a controller keeps creating it and gets 409, but " + reason})
		}
		sees := func(w evidence.Watch) bool {
			return w.Labels == "" && w.Fields == "" || c.Found && w.Sees(c.Labels, c.Field)
		}
		watches := slices.DeleteFunc(slices.Clone(c.Watches), func(w evidence.Watch) bool { return w.Labels == "" })
		switch {
		case c.Count < leastRepeats || slices.ContainsFunc(c.Watches, sees):
		case len(watches) == 0:
			doubt("the log has no watch of its kind by that controller")
		case !c.Found:
			doubt("the object was not read, so its labels are unknown")
		default:
			in.report(loggedBlindness(c, watches[0], c.Count, fmt.Sprintf("no watch of %s shows %s", account(c.User), c.Ref.Qualified())))
		}
	}
	for _, c := range s.Audit.Followed {
		watch := c.Watches[0]
		// A watch that shares no term with the object was never meant for it.
		if unmet := len(watch.Unmet(c.Labels)); c.Found && unmet > 0 && unmet < len(watch.Unmet(nil)) && !c.ShowsOthers {
			f := loggedBlindness(c, watch, 0, fmt.Sprintf("%s read %s and then watched it by labels that it no longer has", account(c.User), c.Ref.Qualified()))
			f.Impact, f.Remedy = outOfDate, followByName
			in.report(f)
		}
	}
	return in
}

func loggedBlindness(c *evidence.Logged, watch evidence.Watch, conflicts int, message string) finding.Finding {
	return finding.Finding{
		Object: c.Ref, Field: labelsField, Location: c.At, Cause: evidence.Digest("blind", c.User, watch.Kind, watch.Labels),
		Message: message, Reason: describeSight(watch, c.Ref, c.Labels, conflicts), Impact: unmanaged,
	}
}

// account names a controller by its service account.
func account(user string) string { return user[strings.LastIndexByte(user, ':')+1:] }
