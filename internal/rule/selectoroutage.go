package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var selectorOutage = Rule{
	ID:       "selector-outage",
	Severity: finding.Error,
	Meaning: "A new selector misses the running pods until they roll, " +
		"or a Service loses every endpoint because a controller other than its creator scaled its workload to zero.",
	Remedy: "Build the selector from a few labels that never change. " +
		"If the selector has to change, put the new labels on the pods first, and change the selector once all pods have rolled.",
	isInstant:     true,
	whyNotChecked: orUpgrade(needsSelectedPods),
	check:         checkSelectorOutage,
	notChecked: func(e *facts) []finding.NotChecked {
		if !e.Setup.RealPods {
			return nil
		}
		return []finding.NotChecked{
			{
				Object: e.Resource,
				Reason: "on a cluster daytwo cannot hold new pods back, " +
					"so it may have missed an outage that ends when the new pods are ready",
			},
		}
	},
	inspect: inspectSelectorOutage,
}

func needsSelectedPods(e *facts) string {
	if len(emptiedServices(e)) > 0 {
		return ""
	}
	for _, t := range e.trials {
		if slices.ContainsFunc(selector.Uses(t.Before), func(u *selector.Use) bool {
			return u.Role != selector.Owns && u.Target == selector.Pods && u.Matching(t.Before) > 0
		}) {
			return ""
		}
	}
	return "no Service, PDB, policy or monitor selected a running pod before an update"
}

func checkSelectorOutage(e *facts) []finding.Finding {
	var findings []finding.Finding
	for _, t := range confirmed(e) {
		sources := evidence.SourcesOf(t.Marks)
		for _, outage := range selector.Outages(t) {
			until := "That lasts until the first new pod is ready."
			if final, _ := selector.Of(t.Final().Child(outage.Holder.Ref)); final.Matching(t.Final()) == 0 {
				until = "That lasts until something replaces the pods, and nothing replaced them in this run."
				if e.Baseline.Unreachable {
					until += " The controller may replace them once its application answers."
				}
			}
			fresh := outage.Holder.Ref.String() + " has no such selector."
			if use, ok := selector.Of(t.Fresh.Child(outage.Holder.Ref)); ok {
				fresh = fmt.Sprintf("%s matches %s.", use.Field, finding.Count(use.Matching(t.Fresh), "pod"))
			}
			findings = append(findings, finding.Finding{
				Object: outage.Holder.Ref, Field: outage.Field, Cause: selectorCause(e, sources[0]), Sources: sources,
				Message: fmt.Sprintf("%s misses the running pods after an update of %s, until they roll",
					outage.Holder.Ref, strings.Join(sources, " and ")),
				Action:    trialAction(e, t),
				Snapshots: t.Snapshots().Midway(outage.State),
				Fresh:     fresh,
				Updated: fmt.Sprintf("%s immediately asks for %s, which the running pods do not have.",
					outage.Field, terms(e, outage.Unmet)),
				Impact: lossImpact(outage.Old, t.Before, outage.Use, outage.State) + " " + until,
			})
		}
	}
	findings = slices.Concat(findings, selectorsInUpgrade(e, false), emptiedServices(e))
	return slices.DeleteFunc(findings, func(f finding.Finding) bool { return isLooping(e, f.Object) })
}

// emptiedServices lists the Services whose workload another controller has scaled to zero. If
// a controller scales the workload behind its own Service to zero, it does so on purpose.
func emptiedServices(e *facts) []finding.Finding {
	var findings []finding.Finding
	for _, state := range freshInstalls(e) {
		for _, use := range selector.Uses(state.State) {
			creator := state.Handling[use.Holder.Ref].Creator
			if use.Role != selector.Routes || use.Matching(state.State) > 0 {
				continue
			}
			for _, c := range selector.Candidates(state.State, selector.Pods) {
				h := state.Handling[c.Object.Ref]
				if len(c.Unmet(use.Selector)) > 0 || !c.Object.Idle || !h.ScaledToZero ||
					len(h.Writers) == 0 || slices.Contains(h.Writers, creator) {
					continue
				}
				findings = append(findings, finding.Finding{
					Object: use.Holder.Ref, Field: use.Field, Cause: objectCause(e, "emptied", c.Object.Ref),
					Action: state.action, Snapshots: evidence.SnapshotsOf(state.State),
					Message: fmt.Sprintf("%s of %s has no endpoints, because %s scaled %s to zero",
						use.Holder.Ref, account(creator), account(h.Writers[0]), c.Object.Ref),
					Fresh: fmt.Sprintf("%s asks for %s, which only the pods of %s had.",
						use.Field, terms(e, selector.TermsOf(use.Selector)), c.Object.Ref),
					Impact: Consequence(use.Role),
					Remedy: "Select on labels that the replacement pods also have, " +
						"or leave this Service to the controller that moves the pods.",
				})
			}
		}
	}
	return findings
}
