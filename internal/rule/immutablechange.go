package rule

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var immutableChange = Rule{
	ID:       "immutable-change",
	Severity: finding.Error,
	Meaning:  "An update changes an immutable field, and stays refused.",
	Remedy:   "Keep values that can change out of this field, and when you update the object, keep what the field already has. If it has to change, replace the object on purpose, or refuse the change with a validation rule.",
	lacks:    needsUpdate,
	check:    checkImmutableChange,
}

// The API server has no code for this, only these wordings.
var saysImmutable = regexp.MustCompile(`immutable|may not (be )?change|updates to .* are forbidden`)

// immutableRefusals lists the refused updates of objects that stayed behind. A
// controller that gets round a refusal, as by replacing the object, is fine.
func immutableRefusals(t *evidence.Trial) []evidence.Refusal {
	differences := t.Lasting()
	return slices.DeleteFunc(slices.Clone(t.Refusals), func(r evidence.Refusal) bool {
		return r.Code != http.StatusUnprocessableEntity || r.Verb == "create" || !saysImmutable.MatchString(r.Message) ||
			!slices.ContainsFunc(differences, func(d evidence.Difference) bool { return d.Child == r.Object })
	})
}

func checkImmutableChange(e *evidence.Experiment) []finding.Finding {
	var findings []finding.Finding
	for _, t := range confirmed(e) {
		sources := sourcesOf(t.Marks)
		for _, refusal := range immutableRefusals(t) {
			for _, field := range immutableFields(refusal) {
				findings = append(findings, finding.Finding{
					Object: refusal.Object, Field: field, Cause: refusalCause(e, t), Sources: sources,
					Message: fmt.Sprintf("an update of %s changes %s of %s, which is immutable", strings.Join(sources, " and "), field, refusal.Object),
					Action:  action(e, t.Op, t.Marks),
					Fresh:   fmt.Sprintf("%s is created with the new %s.", refusal.Object, field),
					Updated: fmt.Sprintf("The API server answers the controller's %s with 422%s", refusal.Verb, despite(t)),
					Impact:  fmt.Sprintf("No change reaches %s until this one is undone or the object is deleted.", refusal.Object),
				})
			}
		}
	}
	return findings
}

// immutableFields leaves out what else was wrong with the same request.
func immutableFields(r evidence.Refusal) []string {
	var fields []string
	for _, cause := range r.Causes {
		if saysImmutable.MatchString(cause.Message) {
			fields = append(fields, cause.Field)
		}
	}
	if len(fields) == 0 {
		return []string{"spec"}
	}
	return fields
}
