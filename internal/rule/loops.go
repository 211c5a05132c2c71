package rule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// How often a field must change while daytwo watches, for one writer and for two writers.
// The threshold for two writers is lower, because the slower writer's timer limits the rate.
const changesOfOne, changesOfTwo = 5, 3

// loopsIn lists the fields that kept changing while nobody touched an instance.
func loopsIn(e *facts) (loops []evidence.Loop) {
	for _, h := range e.idleCases() {
		found, _ := loopsOf(h.Last())
		loops = append(loops, found...)
	}
	compare := func(a, b evidence.Loop) int {
		return cmp.Or(a.Object.Compare(b.Object), strings.Compare(a.Field, b.Field))
	}
	slices.SortStableFunc(loops, compare)
	return slices.CompactFunc(loops, func(a, b evidence.Loop) bool { return compare(a, b) == 0 })
}

// loopsOf also returns the fields that may be in a loop, and have not yet changed often enough.
func loopsOf(o evidence.Observation) (loops []evidence.Loop, open []evidence.Noise) {
	flapping, shared := o.Before.Contested()
	for _, field := range slices.Concat(flapping, shared) {
		before, now := o.Before.Changes[field], o.After.Changes[field]
		var writers []string
		for user, writes := range o.After.Writes[field.Object] {
			if writes > o.Before.Writes[field.Object][user] {
				writers = append(writers, user)
			}
		}
		slices.Sort(writers)
		isFight := len(writers) > 1 && now >= before+changesOfTwo
		// A single writer that keeps changing spec.replicas is scaling the workload, however long the scaling takes.
		isLoop := len(writers) == 1 && now >= max(before, evidence.FlappingAfter)+changesOfOne && field.Field != "spec.replicas"
		if isFight || isLoop {
			loops = append(loops, evidence.Loop{Object: field.Object, Field: field.Field, Writers: writers})
		} else {
			open = append(open, field)
		}
	}
	return loops, open
}

func openLoops(_ *evidence.Baseline, h *evidence.History) (symptoms []evidence.Symptom) {
	if !h.IsIdle {
		return nil
	}
	if isRestlessnessOpen(h) {
		symptoms = append(symptoms, evidence.Symptom{Text: "restless", Pending: true})
	}
	_, open := loopsOf(h.Last())
	for _, field := range open {
		symptoms = append(symptoms, evidence.Symptom{Object: field.Object, Text: "changes " + field.Field, Pending: true})
	}
	return symptoms
}
