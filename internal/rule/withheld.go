package rule

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// whyWithheld says why a difference from a fresh install may be no fault, or is "".
func whyWithheld(e *facts, t *evidence.Trial, d evidence.Difference) string {
	switch {
	case awaitsHealth(e, t, d):
		return "an update was not applied to this object, " +
			"but the controller may replace pods only once its application is healthy" + widerScope(e)
	case e.awaitsItsPods && (d.Child.IsWorkload() || d.Field == ""):
		return "an update was not applied to this object, but " + staysPending
	case d.Kind == evidence.LeftOver && d.Child.IsWorkload() && e.Baseline.InstallIncomplete &&
		!slices.ContainsFunc(slices.Concat(e.last().Children, t.Fresh.Children), (*evidence.Object).IsWorkload):
		return "a fresh install lacks this workload, but the controller hits an error before it creates any workload"
	case awaitsATimer(t, d):
		return "an update was not applied to this object in time, but the controller may update one member at a time, with long pauses"
	case d.Kind == evidence.LeftOver && t.Expected != nil && t.Fresh.IsRollingOut(false) && !t.Before.IsRollingOut(false):
		return "a fresh install with the new value lacks this object, but its pods do not start, which the controller may wait for"
	case t.Expected != nil && stopsBefore(t, d):
		return "the updated instance or a fresh install lacks this object, but that instance has stopped at a call to its application"
	default:
		return ""
	}
}

// stopsBefore reports whether only the install that lacks a child has made a call to its application, which always fails.
func stopsBefore(t *evidence.Trial, d evidence.Difference) bool {
	old, fresh := talksToApplication(t.Before), talksToApplication(t.Fresh)
	return d.Kind == evidence.Missing && old && !fresh || d.Kind == evidence.LeftOver && fresh && !old
}

// awaitsATimer is true of a workload in a series of which one member got the update at once, and another after the restart.
func awaitsATimer(t *evidence.Trial, d evidence.Difference) bool {
	return d.Child.IsWorkload() && awaitsItsTurn(t, d) &&
		slices.ContainsFunc(t.FixedByRestart(), func(other evidence.Difference) bool { return other.Child.Series() == d.Child.Series() })
}

// withheldDifferences lists a difference that the restart has fixed only if late-update leaves it out too.
func withheldDifferences(e *facts) (notChecked []finding.NotChecked) {
	for _, t := range confirmed(e) {
		late := slices.DeleteFunc(t.FixedByRestart(), func(d evidence.Difference) bool { return !awaitsATimer(t, d) })
		for _, d := range slices.Concat(t.Persistent(), late) {
			if reason := whyWithheld(e, t, d); reason != "" {
				notChecked = append(notChecked, finding.NotChecked{
					Object: d.Child, Field: d.Mark.Source, Code: evidence.NeedsApplication, Reason: reason,
				})
			}
		}
	}
	return notChecked
}
