package rule

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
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

const needsEarlierVersion = "an earlier version is needed: give --from, or both paths and --cluster"

func inspectImmutableChange(s *selector.Survey) inspection {
	if s.Before == nil {
		return inspection{whyNotChecked: needsEarlierVersion}
	}
	in := inspection{whyNotChecked: "no object with an immutable field is in both versions"}
	for _, e := range s.Now.Entries {
		olds := s.Before.Earlier(e)
		if s.Cluster != nil && s.Cluster.Unlisted[e.Kind] != "" && len(olds) == 0 && len(e.Fixed) > 0 {
			in.notChecked = append(in.notChecked, finding.NotChecked{
				Object: e.Ref, Field: e.Fixed[0].Field, Reason: s.Cluster.Unlisted[e.Kind],
			})
		}
		if len(olds) == 0 || len(e.Fixed) == 0 || e.Unit.Cluster {
			continue
		}
		in.judged++
		for _, fixed := range e.Fixed {
			if !e.Hook && !e.Replaced &&
				!slices.ContainsFunc(olds, func(old *selector.Entry) bool { return len(fixed.Changes(old)) == 0 }) {
				in.report(rejectedChange(e, olds[len(olds)-1], fixed))
			}
		}
	}
	return in
}

func rejectedChange(e, old *selector.Entry, fixed selector.Fixed) finding.Finding {
	f := finding.Finding{
		Object: e.Ref, Field: fixed.Field, Location: fixed.At(), Input: e.Unit.Number,
		Cause:   evidence.Digest("immutable", e.Kind, e.Ref.Namespace, e.Ref.Name),
		Message: fmt.Sprintf("%s changes %s, which is immutable", e.Ref.Qualified(), fixed.Field),
		Impact:  "The API server rejects the update, so the upgrade fails until the object is deleted.",
		Remedy: "Keep this field as it is, and put new labels in the metadata only. " +
			"If the field has to change, give the object a new name, or delete the object first: " +
			"with --cascade=orphan its pods keep running.",
	}
	before := old.Fixed[slices.IndexFunc(old.Fixed, func(other selector.Fixed) bool { return other.Field == fixed.Field })]
	f.Related = []finding.Related{{Relation: "before", Object: old.Ref, Field: before.Field, Location: before.At()}}
	if use := old.Use(fixed.Field); use != nil {
		f = writtenBy(f, use)
	}
	var parts []string
	for _, change := range fixed.Changes(old) {
		key := finding.Key{Key: change.Label, Wants: change.Label + "=" + change.New, Has: &change.Old}
		switch {
		case change.Label == "":
			parts = append(parts, "changes "+change.Path)
			continue
		case change.Added:
			key.Has, parts = nil, append(parts, "adds "+key.Wants)
		case change.Removed:
			key.Wants, parts = "", append(parts, "drops "+change.Label+"="+change.Old)
		default:
			parts = append(parts, fmt.Sprintf("changes %s from %s to %s", change.Label, change.Old, change.New))
		}
		f.Keys = append(f.Keys, key)
		if isReleaseLabel(change.Label, change.New) {
			f.Cause = releaseCause(e)
		}
	}
	f.Reason = fmt.Sprintf("The new version %s.", and(parts))
	return f
}
