package rule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// This file finds the loops that change no field of a child: in the status, and in the number of children.

// hasLoopingStatus reports whether the status changed far more often than a heartbeat would, while daytwo watched.
func hasLoopingStatus(h *evidence.History) bool {
	const perSecond = 4
	o := h.Last()
	return o.Before.StatusBurst >= evidence.LoopingStatusAfter &&
		o.After.StatusChanges-o.Before.StatusChanges >= max(evidence.LoopingStatusAfter, int(perSecond*h.Pace.Long.Seconds()))
}

// endlessChildren also returns the sorts of children that have not yet grown by enough.
func endlessChildren(o evidence.Observation) (endless, open []evidence.Ref) {
	const more = 10
	for _, sort := range slices.SortedFunc(maps.Keys(o.Before.Endless), evidence.Ref.Compare) {
		if o.After.Endless[sort] >= o.Before.Endless[sort]+more {
			endless = append(endless, sort)
		} else {
			open = append(open, sort)
		}
	}
	return endless, open
}

func isRestlessnessOpen(h *evidence.History) bool {
	_, open := endlessChildren(h.Last())
	return open != nil || h.Last().Before.StatusBurst >= evidence.LoopingStatusAfter && !hasLoopingStatus(h)
}

func restlessness(e *facts) (findings []finding.Finding) {
	action := fmt.Sprintf("Created %s, and left it alone.", e.Resource)
	for _, h := range e.idleCases() {
		// An error about the application can differ each time, and would be gone if the application ran.
		if hasLoopingStatus(h) && !e.Baseline.Unreachable {
			findings = append(findings, finding.Finding{
				Object: e.Resource, Field: "status", Cause: cause(e, "status loop"), Action: action,
				Message: fmt.Sprintf("the controller keeps changing the status of %s", e.Resource),
				Fresh: fmt.Sprintf("The controller changes %s several times a second, for as long as daytwo watches.",
					changedStatus(h.Last())),
				Impact: "Each write starts the next reconcile, which loads the API server and keeps other instances waiting.",
				Remedy: "Write the status only if it differs, and keep the time of the last reconcile out of it. " +
					"Change a condition's lastTransitionTime only when its status changes.",
			})
		}
		endless, _ := endlessChildren(h.Last())
		for _, sort := range endless {
			findings = append(findings, endlessFinding(e, sort, action))
		}
	}
	return append(findings, endlessInCases(e)...)
}

// endlessInCases finds the children that the controller creates without end only after some step.
func endlessInCases(e *facts) (findings []finding.Finding) {
	replaced := evidence.Replaced(e.Cases)
	for _, h := range e.Cases {
		if h.Unsettled == nil || replaced[h.ID] || h.Action == "" && h.Marks == nil {
			continue
		}
		for _, sort := range slices.SortedFunc(maps.Keys(h.Unsettled.Endless), evidence.Ref.Compare) {
			f := endlessFinding(e, sort, h.Action)
			if f.Snapshots, f.Sources = evidence.SnapshotsOf(h.Unsettled), h.Fields(); f.Action == "" {
				f.Action = action(e, h.Op, h.Marks)
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// isEndless reports whether a case has shown that children like this child are created without end. An instance with only a few of them
// so far differs from every other instance.
func isEndless(e *facts, child evidence.Ref) bool {
	return slices.ContainsFunc(e.Cases, func(h *evidence.History) bool {
		return h.Unsettled != nil && slices.ContainsFunc(slices.Collect(maps.Keys(h.Unsettled.Endless)), func(sort evidence.Ref) bool {
			return sort == child.Sort()
		})
	})
}

func endlessFinding(e *facts, sort evidence.Ref, action string) finding.Finding {
	return finding.Finding{
		Object: sort, Cause: objectCause(e, "loop", sort), Action: action,
		Message: fmt.Sprintf("the controller keeps creating another %s", sort),
		Fresh:   "The controller has created more than a hundred of them, and goes on for as long as daytwo watches.",
		Impact:  "The objects fill the cluster's storage, until the API server fails for everyone.",
		Remedy:  "Give the child a name that follows from the custom resource, so that a second creation fails.",
	}
}

func changedStatus(o evidence.Observation) string {
	var fields []string
	if o.Before.Resource != nil && o.After.Resource != nil {
		for _, leaf := range evidence.ChangedLeaves(o.Before.Resource.StatusLeaves(), o.After.Resource.StatusLeaves()) {
			fields = append(fields, leaf.Field)
		}
	}
	return cmp.Or(and(slices.Compact(fields)), "the status")
}

func unexplainedStatusLoops(e *facts) []finding.NotChecked {
	if !e.Baseline.Unreachable || !slices.ContainsFunc(e.idleCases(), hasLoopingStatus) {
		return nil
	}
	const reason = "the status keeps changing, perhaps only because the controller cannot reach its application"
	return []finding.NotChecked{{Object: e.Resource, Code: evidence.NeedsApplication, Reason: reason}}
}

// whileRestless says that a rule cannot tell what starts a reconcile, because the controller reconciles all the time.
func whileRestless(e *facts, rule string) []finding.NotChecked {
	if len(e.casesFor(rule)) == 0 || !slices.ContainsFunc(e.idleCases(), hasLoopingStatus) && len(e.loops) == 0 {
		return nil
	}
	return []finding.NotChecked{{
		Object: e.Resource, Reason: "the controller reconciles all the time, which hides a missing watch or retry",
	}}
}
