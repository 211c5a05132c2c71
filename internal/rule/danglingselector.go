package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var danglingSelector = Rule{
	ID:       "dangling-selector",
	Severity: finding.Error,
	Meaning:  "A Service, PDB, policy, monitor or mesh selector permanently matches nothing.",
	Remedy: "Build the selector from a few labels that never change, such as the name and the instance, " +
		"and put those same labels on the pods. Copy the custom resource's labels to metadata only.",
	whyNotChecked: needsSelector,
	check:         checkDanglingSelector,
	notChecked:    inconclusiveMisses,
	inspect:       inspectDanglingSelector,
}

// needsSelector says why no selector can be judged, or returns "".
func needsSelector(e *facts) string {
	var states []*evidence.State
	if e.Baseline.Aged {
		states = append(states, e.last())
	}
	for _, t := range confirmed(e) {
		if len(selector.Broken(t, t.Installed()))+len(selector.Broken(t, t.Final())) > 0 {
			return ""
		}
		states = append(states, t.Installed())
	}
	reason := "the controller created no Service, PDB, policy or monitor with a selector"
	for _, state := range states {
		for _, use := range selector.Uses(state) {
			if use.Role == selector.Owns {
				continue
			}
			if miss, misses := use.Misses(state); !misses || whyInconclusive(e, miss, state) == "" {
				return ""
			}
			reason = "no selector matched anything on a fresh install"
		}
	}
	return reason
}

// whyInconclusive says why the sandbox may be the reason that a selector matches nothing on a fresh install, or returns "".
func whyInconclusive(e *facts, miss selector.Miss, s *evidence.State) string {
	if miss.Nearest == nil {
		return fmt.Sprintf("the controller created no %s and nothing that would create one", miss.Target)
	}
	// Ignore the labels on pods, because the controller may have set them at run time.
	candidates := slices.DeleteFunc(selector.Candidates(s, miss.Target), func(c *selector.Candidate) bool {
		return c.Object.Ref.Kind == "Pod"
	})
	for _, requirement := range miss.Unmet {
		if !slices.ContainsFunc(candidates, func(c *selector.Candidate) bool { return c.Labels.Has(requirement.Key()) }) {
			return fmt.Sprintf("no %s is created with the label %s, which the controller may set once a real application answers",
				miss.Target, requirement.Key())
		}
	}
	if e.Baseline.InstallIncomplete {
		return "the operator hit an error during the install, so it may not have created the pods for this selector yet"
	}
	for _, child := range s.Children {
		if selector.MayMakePods(child) {
			return fmt.Sprintf("the selected objects may be created by %s, whose controller is not running", child.Ref)
		}
	}
	return ""
}

// baselineMisses lists the selectors that matched nothing in both the first and the last baseline snapshot.
func baselineMisses(e *facts) []selector.Miss {
	if !e.Baseline.Aged {
		return nil
	}
	return slices.DeleteFunc(selector.Misses(e.last()), func(miss selector.Miss) bool {
		first, existed := selector.Of(e.first().Child(miss.Holder.Ref))
		if !existed {
			return true
		}
		_, missed := first.Misses(e.first())
		return !missed
	})
}

func inconclusiveMisses(e *facts) []finding.NotChecked {
	var notChecked []finding.NotChecked
	for _, miss := range baselineMisses(e) {
		if reason := whyInconclusive(e, miss, e.last()); reason != "" {
			notChecked = append(notChecked, finding.NotChecked{
				Object: miss.Holder.Ref, Reason: fmt.Sprintf("%s selects nothing on a fresh install, but %s", miss.Holder.Ref, reason),
			})
		}
	}
	return notChecked
}

func inspectDanglingSelector(s *selector.Survey) inspection {
	in := inspectMisses(s, "no Service, PDB, policy or monitor with a selector was read", func(role selector.Role) bool {
		return role != selector.Owns && !role.Places()
	})
	for _, e := range s.Now.Entries {
		if e.CannotMiss() {
			in.judged++
		}
	}
	for _, use := range s.Now.SubsetsWithoutService {
		in.addNotChecked(use, "the subset's host is not a Service with a selector in the input")
	}
	return in
}

func checkDanglingSelector(e *facts) []finding.Finding {
	var findings []finding.Finding
	for _, miss := range baselineMisses(e) {
		if whyInconclusive(e, miss, e.last()) == "" {
			f := danglesWhenFresh(e, miss, fmt.Sprintf("Created %s from the unchanged sample.", e.Resource))
			f.Cause = objectCause(e, "dangling", miss.Holder.Ref)
			findings = append(findings, f)
		}
	}
	for _, t := range confirmed(e) {
		sources := evidence.SourcesOf(t.Marks)
		if t.Op != evidence.Remove {
			for _, miss := range selector.Broken(t, t.Fresh) {
				f := danglesWhenFresh(e, miss, action(e, evidence.Create, t.Marks))
				f.Message += " when " + strings.Join(sources, " and ") + " has an entry"
				f.Cause, f.Sources, f.Snapshots = selectorCause(e, sources[0]), sources, evidence.SnapshotsOf(t.Fresh)
				findings = append(findings, f)
			}
		}
		for _, miss := range selector.Broken(t, t.Final()) {
			findings = append(findings, danglesAfterUpdate(e, t, miss))
		}
	}
	findings = append(findings, selectorsInUpgrade(e, true)...)
	return slices.DeleteFunc(findings, func(f finding.Finding) bool { return isLooping(e, f.Object) })
}

func danglesWhenFresh(e *facts, miss selector.Miss, steps string) finding.Finding {
	return finding.Finding{
		Object: miss.Holder.Ref, Field: miss.Field, Action: steps,
		Message: fmt.Sprintf("%s selects no %s, even on a fresh install", miss.Holder.Ref, miss.Target),
		Fresh:   nearMiss(e, miss) + ".",
		Impact:  Consequence(miss.Role),
	}
}

func danglesAfterUpdate(e *facts, t *evidence.Trial, miss selector.Miss) finding.Finding {
	sources := evidence.SourcesOf(t.Marks)
	f := finding.Finding{
		Object: miss.Holder.Ref, Field: miss.Field, Sources: sources, Action: trialAction(e, t), Snapshots: t.Snapshots(),
		Cause:   selectorCause(e, sources[0]),
		Message: fmt.Sprintf("%s selects no %s after an update of %s", miss.Holder.Ref, miss.Target, strings.Join(sources, " and ")),
		Fresh:   miss.Holder.Ref.String() + " has no such selector.",
		Updated: nearMiss(e, miss) + evenAfter(t),
		Impact:  Consequence(miss.Role),
	}
	if rejection := rejectionCause(e, t); rejection != "" {
		f.Cause = rejection
	}
	if fresh, ok := selector.Of(t.Fresh.Child(miss.Holder.Ref)); ok {
		f.Fresh = fmt.Sprintf("%s matches %s.", miss.Field, finding.Count(fresh.Matching(t.Fresh), string(miss.Target)))
	}
	if before, ok := selector.Of(t.Before.Child(miss.Holder.Ref)); ok {
		f.Impact = lossImpact(before, t.Before, miss.Use, t.Final())
	}
	return f
}
