package rule

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var lostUpdate = Rule{
	ID:       "lost-update",
	Severity: finding.Error,
	Meaning:  "After a failed write or a stale cache, the instance does not end as it does with no fault.",
	Remedy: "Return every error, so that the reconcile is tried again. Check each child on its own, and not by whether an earlier " +
		"step is done. Give children names that follow from the custom resource, so that a second creation fails.",
	reportsSilence: true,
	whyNotChecked:  needsCase("lost-update", "no write could be made to fail"),
	check:          checkLostUpdate,
	notChecked: func(e *facts) (notChecked []finding.NotChecked) {
		if len(e.casesFor("lost-update")) > 0 && e.awaitsItsPods {
			notChecked = append(notChecked, finding.NotChecked{
				Object: e.Resource, Reason: "workloads were not judged after a failed write, because " + staysPending,
			})
		}
		if len(e.casesFor("lost-update")) > 0 && e.Baseline.InstallIncomplete {
			notChecked = append(notChecked, finding.NotChecked{
				Object: e.Resource, Reason: "daytwo checked that a restart repairs what a failed write leaves undone. " +
					"It could not check that the controller retries by itself, because the controller keeps retrying after another error",
			})
		}
		for _, h := range confirmedFaults(e) {
			if member := awaitedMember(e, h); member != nil {
				notChecked = append(notChecked, finding.NotChecked{
					Object: member.Ref, Code: evidence.NeedsApplication,
					Reason: fmt.Sprintf("after a failed write some members were left out, but the controller may wait for %s to answer",
						member.Ref),
				})
			}
		}
		return append(notChecked, whileRestless(e, "lost-update")...)
	},
	symptoms: func(baseline *evidence.Baseline, h *evidence.History) (symptoms []evidence.Symptom) {
		for _, loss := range lossesIn(baseline, h, h.Last().After) {
			isSlow := !baseline.InstallIncomplete // otherwise only what outlasts the restart counts
			symptoms = append(symptoms, evidence.Symptom{Object: loss.object, Text: loss.field, Pending: true, IsSlow: isSlow})
		}
		return symptoms
	},
}

// confirmedFaults lists the confirmations that still had a loss after the wait, and so went on to a restart.
func confirmedFaults(e *facts) []*evidence.History {
	return slices.DeleteFunc(e.casesFor("lost-update"), func(h *evidence.History) bool {
		return h.Purpose != evidence.Confirms || !h.Last().Has(evidence.Restarts)
	})
}

// awaitedMember returns a member of a numbered series that is complete while another member is missing or not updated, if the
// controller cannot reach its application. A retry may wait for a member that exists, where the first attempt did not.
func awaitedMember(e *facts, h *evidence.History) *evidence.Object {
	if !e.Baseline.Unreachable {
		return nil
	}
	s := h.Last().After
	undone := slices.DeleteFunc(lossesIn(e.Baseline, h, s), func(l loss) bool {
		isMissing := s.Child(l.object) == nil && h.Controls[0].After.Child(l.object) != nil
		return !isMissing && l.field == ""
	})
	for _, member := range s.Children {
		isComplete := !slices.ContainsFunc(undone, func(l loss) bool { return l.object == member.Ref })
		if isComplete && slices.ContainsFunc(undone, func(l loss) bool { return l.object.IsPeerOf(member.Ref) }) {
			return member
		}
	}
	return nil
}

func checkLostUpdate(e *facts) (findings []finding.Finding) {
	for _, h := range confirmedFaults(e) {
		if awaitedMember(e, h) != nil {
			continue
		}
		last := h.Last()
		fault, lasting := h.SinceTrigger()[0].Trigger().Fault, lossesIn(e.Baseline, h, last.After)
		for _, lost := range lossesIn(e.Baseline, h, last.Before) {
			isLasting := slices.ContainsFunc(lasting, func(other loss) bool {
				return other.object == lost.object && other.field == lost.field
			})
			if !isLasting && e.Baseline.InstallIncomplete || isLooping(e, lost.object) || e.awaitsItsPods && lost.object.IsWorkload() {
				continue
			}
			f := finding.Finding{
				Object: lost.object, Field: lost.field, Action: h.Action,
				Cause:     cause(e, "lost", fault.Object.Kind, strings.TrimRight(fault.Object.Name, "0123456789")),
				Snapshots: evidence.Snapshots{Before: h.SinceTrigger()[0].Before, At: last.Before, Fresh: h.Controls[0].After},
				Message:   fmt.Sprintf("%s if %s", lost.what, fault), Fresh: "With no fault, " + lost.expected + ".",
				Updated: fmt.Sprintf("With the fault, %s, even after a restart of the controller.", lost.what),
				Impact:  "A brief failure of the API server leaves the instance wrong for good.",
			}
			if !isLasting {
				f.Severity = finding.Warning
				f.Impact = "A brief failure of the API server leaves the instance wrong until the next reconcile."
				f.Updated = fmt.Sprintf("With the fault, the controller does not try again within %s. A restart of "+
					"the controller repairs it.",
					h.Pace.Longest.Round(time.Second))
			}
			findings = append(findings, f)
		}
	}
	return findings
}
