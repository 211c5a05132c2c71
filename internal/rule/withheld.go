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
			"but the controller may change this object only once its application is healthy" + widerScope(e)
	case e.awaitsItsPods && (d.Child.IsWorkload() || d.Field == ""):
		return "an update was not applied to this object, but " + staysPending
	case awaitsATimer(t, d):
		return "an update was not applied to this object in time, but the controller may update one member at a time, with long pauses"
	case awaitsARollout(t, d):
		return "an update was not applied to this object, but the controller may wait for another workload, whose pods do not start"
	case d.Kind == evidence.LeftOver && d.Child.IsWorkload() && e.Baseline.InstallIncomplete &&
		!slices.ContainsFunc(slices.Concat(e.last().Children, t.Fresh.Children), (*evidence.Object).IsWorkload):
		return "a fresh install lacks this workload, but the controller hits an error before it creates any workload"
	case t.Expected != nil && d.Kind == evidence.LeftOver:
		return whyUnfinished("a fresh install with the new value", t.Fresh, t.Fresh, t.Before)
	case t.Expected != nil && d.Kind == evidence.Missing:
		return whyUnfinished("the updated instance", t.Before, t.Final(), t.Fresh)
	default:
		return ""
	}
}

// whyUnfinished says why an instance may lack a child only because its install has stopped early, or is "". first and last
// are states of that instance, and complete is an install that has the child.
func whyUnfinished(instance string, first, last, complete *evidence.State) string {
	switch {
	case first.IsRollingOut(false) && last.IsRollingOut(false) && !complete.IsRollingOut(false):
		return instance + " lacks this object, but its pods do not start, which the controller may wait for"
	case talksToApplication(first) && !talksToApplication(complete): // such a call always fails
		return instance + " lacks this object, but has stopped at a call to its application"
	case mayAwaitPods(first) && mayAwaitPods(last) && len(complete.Pods()) == 0:
		return instance + " lacks this object, but may wait for its application, unlike an instance with no pods"
	default:
		return ""
	}
}

// mayAwaitPods is true of an instance that has pods, and a status that does not say that the application works.
func mayAwaitPods(s *evidence.State) bool {
	return len(s.Pods()) > 0 && s.Resource != nil && s.Resource.Value("status") != nil && len(s.Readiness()) == 0
}

// awaitsATimer is true of a workload in a series of which one member got the update at once, and another after the restart.
func awaitsATimer(t *evidence.Trial, d evidence.Difference) bool {
	return d.Child.IsWorkload() && awaitsItsTurn(t, d) &&
		slices.ContainsFunc(t.FixedByRestart(), func(other evidence.Difference) bool { return other.Child.Series() == d.Child.Series() })
}

// awaitsARollout is true of a workload if a made-up value keeps pods from starting, and so another workload that has got the update
// cannot finish its rollout.
func awaitsARollout(t *evidence.Trial, d evidence.Difference) bool {
	isStuck := func(o *evidence.Object) bool {
		return o.Ref != d.Child && o.IsWorkload() && o.IsRollingOut() && t.Changed(o.Ref)
	}
	blocksPods := t.Expected != nil && (t.Fresh.IsRollingOut(false) || t.Before.IsRollingOut(false))
	return d.Child.IsWorkload() && blocksPods && slices.ContainsFunc(t.Final().Children, isStuck)
}

// withheldIn lists a difference that the restart has fixed only if late-update leaves it out too.
func (e *facts) withheldIn(t *evidence.Trial) []evidence.Difference {
	late := slices.DeleteFunc(t.FixedByRestart(), func(d evidence.Difference) bool { return !awaitsATimer(t, d) })
	return slices.DeleteFunc(slices.Concat(t.Persistent(), late), func(d evidence.Difference) bool { return whyWithheld(e, t, d) == "" })
}

func withheldDifferences(e *facts) (notChecked []finding.NotChecked) {
	for _, t := range confirmed(e) {
		for _, d := range e.withheldIn(t) {
			notChecked = append(notChecked, finding.NotChecked{
				Object: d.Child, Field: d.Mark.Source, Code: evidence.NeedsApplication, Reason: whyWithheld(e, t, d),
			})
		}
	}
	return notChecked
}
