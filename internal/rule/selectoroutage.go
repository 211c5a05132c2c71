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
	Meaning:  "A new selector misses the running pods until they roll.",
	Remedy:   "Build the selector from a few labels that never change. If it has to change, put the new labels on the pods first, and change it once they have all rolled.",
	lacks:    needsSelectedPods,
	check:    checkSelectorOutage,
}

func needsSelectedPods(e *evidence.Experiment) string {
	for _, t := range e.Trials {
		if slices.ContainsFunc(selector.Uses(t.Before), func(u selector.Use) bool {
			return u.Role != selector.Owns && u.Target == selector.Pods && u.Matching(t.Before) > 0
		}) {
			return ""
		}
	}
	return "no Service, budget, policy or monitor selected a running pod before an update"
}

func checkSelectorOutage(e *evidence.Experiment) []finding.Finding {
	var findings []finding.Finding
	for _, t := range confirmed(e) {
		sources := sourcesOf(t.Marks)
		for _, outage := range selector.Outages(t) {
			until := "That lasts until the first new pod is ready."
			if final, _ := selector.Of(t.Final().Child(outage.Holder.Ref)); final.Matching(t.Final()) == 0 {
				until = "That lasts until something replaces the pods, which nothing did here."
			}
			fresh := outage.Holder.Ref.String() + " has no such selector."
			if use, ok := selector.Of(t.Fresh.Child(outage.Holder.Ref)); ok {
				fresh = fmt.Sprintf("%s matches %s.", use.Field, count(use.Matching(t.Fresh), "pod"))
			}
			findings = append(findings, finding.Finding{
				Object: outage.Holder.Ref, Field: outage.Field, Cause: selectorCause(e, sources[0]), Sources: sources,
				Message: fmt.Sprintf("%s misses the running pods after an update of %s, until they roll", outage.Holder.Ref, strings.Join(sources, " and ")),
				Action:  action(e, t.Op, t.Marks),
				Fresh:   fresh,
				Updated: fmt.Sprintf("%s asks at once for %s, which the running pods do not have.", outage.Field, terms(e, outage.Unmet)),
				Impact:  loss(outage.Old, t.Before, outage.Use, outage.State) + " " + until,
			})
		}
	}
	return findings
}
