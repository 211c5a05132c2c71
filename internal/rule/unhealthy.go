package rule

import (
	"reflect"
	"slices"
	"sync"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// A careful controller does not disturb pods until its application is healthy. In the sandbox the application never is.

// awaitsHealth reports whether the controller may be delaying an update until its application is healthy.
// That holds for a pod, a Job or the spec of a claim if the controller cannot reach the application. It also holds for a
// member that waits for its turn, and for a workload that a failing controller does update, but whose pod template the
// controller has never changed.
func awaitsHealth(e *facts, t *evidence.Trial, d evidence.Difference) bool {
	kind := d.Child.GroupKind()
	if kind == "Pod" || kind == "Job.batch" || kind == "PersistentVolumeClaim" && !evidence.Within(d.Field, "metadata") {
		return e.Baseline.Unreachable
	}
	if e.Baseline.Unreachable && awaitsItsTurn(t, d) {
		return true
	}
	if !e.Baseline.InstallIncomplete || !d.Child.IsWorkload() || d.Field == "" ||
		slices.ContainsFunc(t.After.Rejections, func(r evidence.Rejection) bool { return r.Object == d.Child }) {
		return false
	}
	updated := updatedFields(e, d.Child)
	if len(updated) == 0 { // updates of other fields might have shown that the controller does update the workload
		return e.Setup.SomeFields && !slices.ContainsFunc(e.trials, func(other *evidence.Trial) bool {
			return len(evidence.Episode{Before: other.Before, After: other.After}.Rolled()) > 0
		})
	}
	return !slices.ContainsFunc(updated, func(field string) bool { return field == d.Field || evidence.Within(field, "spec.template") })
}

// awaitsItsTurn reports whether another member of a numbered series has got the update. A controller that updates one
// member at a time goes on only once that member answers.
func awaitsItsTurn(t *evidence.Trial, d evidence.Difference) bool {
	differences := sync.OnceValue(func() []evidence.Difference { return t.Differences(t.After) })
	return slices.ContainsFunc(t.After.Children, func(other *evidence.Object) bool {
		differsToo := func(of evidence.Difference) bool { return of.Child == other.Ref && of.Field == d.Field }
		return other.Ref.IsPeerOf(d.Child) && t.Changed(other.Ref) && !slices.ContainsFunc(differences(), differsToo)
	})
}

// updatedFields lists the fields of a child in which an update has changed a token.
func updatedFields(e *facts, child evidence.Ref) (fields []string) {
	for _, t := range slices.Concat(e.trials, e.controls) {
		before, after := t.Before.Child(child), t.Final().Child(child)
		if before == nil || after == nil {
			continue
		}
		// A value has no token, so compare the whole template.
		if t.Expected != nil && !reflect.DeepEqual(before.Value("spec", "template"), after.Value("spec", "template")) {
			fields = append(fields, "spec.template")
		}
		for _, o := range []*evidence.Object{before, after} {
			for place := range o.Tokens() {
				if before.Tokens()[place] != after.Tokens()[place] && !slices.Contains(fields, place.Field) {
					fields = append(fields, place.Field)
				}
			}
		}
	}
	return fields
}

// widerScope tells a user who has named fields how to get a verdict.
func widerScope(e *facts) string {
	if !e.Setup.SomeFields {
		return ""
	}
	return "; to tell, add a field whose updates work to --only"
}

// withdraw removes the cases whose result may be due to an unhealthy application rather than to the controller's code.
func (e *facts) withdraw() {
	if e.seemsStuck() {
		e.hadCases = IDsOf(func(r Rule) bool { return r.InTest() && r.whyNotChecked(e) == "" })
		e.trials, e.changes, e.upgrade = nil, nil, nil
		ofSilence := IDsOf(func(r Rule) bool { return r.reportsSilence })
		e.judged = slices.DeleteFunc(e.judged, func(h *evidence.History) bool { return slices.Contains(ofSilence, h.Rule) })
		e.withdrawn = append(e.withdrawn, evidence.NotChecked{
			Code: evidence.NeedsApplication, OfCase: true,
			Reason: "no update was applied to any child without a restart, " +
				"perhaps because the controller applies updates only once its application answers" + widerScope(e),
		})
	}
	e.awaitsItsPods = e.last().IsPendingWithReadyPods() && !e.hasUpdatedAWorkload()
	e.trials = slices.DeleteFunc(e.trials, func(t *evidence.Trial) bool {
		reason := e.whyUnhealthy(t)
		if reason != "" {
			e.withdrawn = append(e.withdrawn, evidence.NotChecked{
				Code: evidence.NeedsApplication, Field: t.Marks[0].Source, Reason: reason,
			})
		}
		return reason != ""
	})
}

const staysPending = "the status stays pending with every pod ready, and no update reached a workload, " +
	"so the controller may be waiting for the pods to report to it"

func (e *facts) hasUpdatedAWorkload() bool {
	return slices.ContainsFunc(slices.Concat(e.trials, e.controls), func(t *evidence.Trial) bool {
		return slices.ContainsFunc(t.Before.Children, func(o *evidence.Object) bool { return o.IsWorkload() && t.Changed(o.Ref) })
	})
}

// seemsStuck is true of a controller that cannot reach its application, and has acted on no update at all. What a new
// process does before it blocks on the application does not count.
func (e *facts) seemsStuck() bool {
	hasActed := func(whole *evidence.Trial) bool {
		if whole.Circumstance != "" {
			return false
		}
		t := *whole
		t.Restarted = nil
		return slices.ContainsFunc(t.After.Rejections, func(r evidence.Rejection) bool { return t.Before.Child(r.Object) != nil }) ||
			slices.ContainsFunc(t.After.Children, func(c *evidence.Object) bool {
				return t.Changed(c.Ref) || t.Before.Child(c.Ref) == nil
			})
	}
	hasEffect := len(e.destinations) > 0 || slices.ContainsFunc(e.trials, func(t *evidence.Trial) bool { return t.Expected != nil })
	mayBeBlocked := e.Baseline.Unreachable || e.mayHangSilently()
	return mayBeBlocked && hasEffect && !slices.ContainsFunc(slices.Concat(e.trials, e.controls), hasActed)
}

// mayHangSilently is true if only a restart has applied a change of the spec, where no second instance could show that the
// controller was still working. A call with no time-out logs nothing.
func (e *facts) mayHangSilently() bool {
	isOfSpec := func(d evidence.Difference) bool { return evidence.Within(d.Mark.Source, "spec") }
	return e.Baseline.Placement == evidence.OneAtATime &&
		slices.ContainsFunc(e.trials, func(t *evidence.Trial) bool { return slices.ContainsFunc(t.FixedByRestart(), isOfSpec) })
}

// whyUnhealthy says why a trial's differences may be right, or is "".
func (e *facts) whyUnhealthy(t *evidence.Trial) string {
	// Members are added and drained through the application.
	resizes := func(d evidence.Difference) bool {
		return d.Field == "spec.replicas" || d.Field == "" && (d.Child.IsWorkload() || d.Child.Kind == "Pod")
	}
	switch {
	case e.Baseline.Unreachable && t.Expected != nil && slices.ContainsFunc(t.Differences(t.After), resizes):
		return "an update did not change the number of pods, which may need the application to answer"
	case e.Setup.RealPods && (t.Before.IsRollingOut(true) || t.After.IsRollingOut(true)) && len(t.Differences(t.After)) > 0:
		return "an update was not applied, but the instance's pods were not ready, which the controller may wait for"
	default:
		return ""
	}
}

// talksToApplication reports whether the controller has tried to reach the instance's pods since the last step.
func talksToApplication(s *evidence.State) bool {
	entersPod := slices.ContainsFunc(s.Rejections, func(r evidence.Rejection) bool {
		return !r.DeniedByRBAC && slices.Contains([]string{"exec", "attach", "portforward", "proxy", "log"}, r.Subresource)
	})
	return entersPod || slices.ContainsFunc(s.Errors, func(logged evidence.LoggedError) bool { return logged.Network })
}
