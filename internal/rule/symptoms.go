package rule

import (
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// Symptoms is the rules' own test for what is suspect in a case. Scenarios use it to end
// a wait early and to pick the cases to confirm, so that the test is not written twice.
func Symptoms(baseline *evidence.Baseline, h *evidence.History) (symptoms []evidence.Symptom) {
	if h.User != nil {
		return userSymptoms(baseline, h)
	}
	for _, r := range All {
		if r.symptoms != nil {
			symptoms = append(symptoms, r.symptoms(baseline, h)...)
		}
	}
	return symptoms
}

// updateSymptoms serves all the rules that judge trials.
func updateSymptoms(baseline *evidence.Baseline, h *evidence.History) (symptoms []evidence.Symptom) {
	for _, t := range h.Trials() {
		t.After = t.Final()
		add := func(isPending bool, parts ...any) {
			symptoms = append(symptoms, evidence.Symptom{Trial: t.ID, Text: fmt.Sprintln(parts...), Pending: isPending})
		}
		for _, d := range t.Differences(t.After) {
			add(true, "differs", d.Kind, d.Child, d.Field)
		}
		for _, state := range []*evidence.State{t.Fresh, t.After} {
			for _, miss := range selector.Broken(t, state) {
				add(true, "dangles", state == t.Fresh, miss.Holder.Ref)
			}
		}
		for _, capture := range t.Captures() {
			add(true, "captured", capture.Object.Ref)
		}
		if t.Confirmed { // waiting longer cannot change the remaining symptoms
			continue
		}
		for _, outage := range selector.Outages(t) {
			add(false, "outage", outage.Holder.Ref)
		}
		for _, pin := range selector.Pins(t) {
			add(false, "pinned", pin.Holder.Ref, pin.Field)
		}
		if t.After.Panic != nil || t.Before.Panic != nil || t.Fresh.Panic != nil {
			add(false, "panics")
		}
		if len(evidence.Denied(baseline.Unusual(t.After.Rejections))) > 0 {
			add(false, "denied")
		}
	}
	return symptoms
}
