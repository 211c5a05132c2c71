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
	Meaning:  "An update changes an immutable field, and the API server keeps rejecting it.",
	Remedy: "Keep values that can change out of this field, and when you update the object, keep the field's current value. " +
		"If the field has to change, replace the object on purpose, or reject the change with a validation rule.",

	unseenOnCluster: needsAuditStream,

	whyNotChecked: orUpgrade(needsUpdate),
	check:         checkImmutableChange,
	inspect:       inspectImmutableChange,
}

// The API server has no code for this, only these wordings.
var saysImmutable = regexp.MustCompile(`immutable|may not (be )?change|updates to .* are forbidden`)

// immutableRejections lists the rejected updates of objects that stayed out of date. A
// controller that works around a rejection, for example by replacing the object, is fine.
func immutableRejections(t *evidence.Trial) []evidence.Rejection {
	return rejectedAsImmutable(t.After.Rejections, t.Persistent())
}

func rejectedAsImmutable(rejections []evidence.Rejection, differences []evidence.Difference) []evidence.Rejection {
	return slices.DeleteFunc(slices.Clone(rejections), func(r evidence.Rejection) bool {
		return r.Code != http.StatusUnprocessableEntity || r.Verb == "create" || !saysImmutable.MatchString(r.Message) ||
			!slices.ContainsFunc(differences, func(d evidence.Difference) bool { return d.Child == r.Object })
	})
}

func checkImmutableChange(e *facts) []finding.Finding {
	var findings []finding.Finding
	for _, t := range confirmed(e) {
		sources := evidence.SourcesOf(t.Marks)
		for _, rejection := range immutableRejections(t) {
			for _, field := range immutableFields(rejection) {
				findings = append(findings, finding.Finding{
					Object: rejection.Object, Field: field, Cause: rejectionCause(e, t), Sources: sources, Snapshots: t.Snapshots(),
					Message: fmt.Sprintf("an update of %s changes %s of %s, which is immutable",
						strings.Join(sources, " and "), field, rejection.Object),
					Action:  trialAction(e, t),
					Fresh:   fmt.Sprintf("%s is created with the new %s.", rejection.Object, field),
					Updated: fmt.Sprintf("The API server answers the controller's %s with 422%s", rejection.Verb, evenAfter(t)),
					Impact:  fmt.Sprintf("No change is applied to %s until you undo this update or delete the object.", rejection.Object),
				})
			}
		}
	}
	// Of two findings on one field only the first is kept. The upgrade goes first, because it affects every user.
	return append(immutableInUpgrade(e), findings...)
}

// immutableFields lists the immutable fields in a rejection, and ignores the request's other errors.
func immutableFields(r evidence.Rejection) []string {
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
