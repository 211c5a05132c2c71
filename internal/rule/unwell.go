package rule

import (
	"reflect"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// A careful controller disturbs no pod until its application is healthy, which here it never is.

// awaitsHealth is true of a pod or a Job of a controller that cannot reach its application. It is also true
// of a workload that a failing controller does come back to, and whose pod template it has never touched.
func awaitsHealth(e *evidence.Experiment, t *evidence.Trial, d evidence.Difference) bool {
	if kind := d.Child.GroupKind(); kind == "Pod" || kind == "Job.batch" {
		return e.Unreachable
	}
	if !e.InstallIncomplete || !d.Child.IsWorkload() || d.Field == "" || slices.ContainsFunc(t.Refusals, func(r evidence.Refusal) bool { return r.Object == d.Child }) {
		return false
	}
	updated := updatedFields(e, d.Child)
	return len(updated) > 0 && !slices.ContainsFunc(updated, func(field string) bool { return field == d.Field || evidence.Within(field, "spec.template") })
}

// updatedFields lists those of a child in which an update has changed a token.
func updatedFields(e *evidence.Experiment, child evidence.Ref) (fields []string) {
	for _, t := range slices.Concat(e.Trials, e.Unjudged) {
		before, after := t.Before.Child(child), t.Final().Child(child)
		if before == nil || after == nil {
			continue
		}
		if t.Expected != nil && !reflect.DeepEqual(before.Value("spec", "template"), after.Value("spec", "template")) { // a value has no token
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

func updatesAwaitingHealth(e *evidence.Experiment) (doubts []finding.NotChecked) {
	for _, t := range confirmed(e) {
		for _, d := range t.Lasting() {
			if awaitsHealth(e, t, d) {
				doubts = append(doubts, finding.NotChecked{Object: d.Child, Field: d.Mark.Source, Reason: "an update did not reach it, but the controller may disturb pods only once its application is healthy"})
			}
		}
	}
	return doubts
}
