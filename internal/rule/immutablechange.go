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
	Meaning:  "An update changes an immutable field, and stays refused.",
	Remedy:   "Keep values that can change out of this field, and when you update the object, keep what the field already has. If it has to change, replace the object on purpose, or refuse the change with a validation rule.",

	unseenOnCluster: needsAuditStream,

	lacks:   orUpgrade(needsUpdate),
	check:   checkImmutableChange,
	inspect: inspectImmutableChange,
}

// The API server has no code for this, only these wordings.
var saysImmutable = regexp.MustCompile(`immutable|may not (be )?change|updates to .* are forbidden`)

// immutableRefusals lists the refused updates of objects that stayed behind. A
// controller that gets round a refusal, as by replacing the object, is fine.
func immutableRefusals(t *evidence.Trial) []evidence.Rejection {
	return refusedAsImmutable(t.After.Rejections, t.Lasting())
}

func refusedAsImmutable(refusals []evidence.Rejection, differences []evidence.Difference) []evidence.Rejection {
	return slices.DeleteFunc(slices.Clone(refusals), func(r evidence.Rejection) bool {
		return r.Code != http.StatusUnprocessableEntity || r.Verb == "create" || !saysImmutable.MatchString(r.Message) ||
			!slices.ContainsFunc(differences, func(d evidence.Difference) bool { return d.Child == r.Object })
	})
}

func checkImmutableChange(e *facts) []finding.Finding {
	var findings []finding.Finding
	for _, t := range confirmed(e) {
		sources := evidence.SourcesOf(t.Marks)
		for _, refusal := range immutableRefusals(t) {
			for _, field := range immutableFields(refusal) {
				findings = append(findings, finding.Finding{
					Object: refusal.Object, Field: field, Cause: refusalCause(e, t), Sources: sources, Snapshots: t.Snapshots(),
					Message: fmt.Sprintf("an update of %s changes %s of %s, which is immutable", strings.Join(sources, " and "), field, refusal.Object),
					Action:  done(e, t),
					Fresh:   fmt.Sprintf("%s is created with the new %s.", refusal.Object, field),
					Updated: fmt.Sprintf("The API server answers the controller's %s with 422%s", refusal.Verb, despite(t)),
					Impact:  fmt.Sprintf("No change reaches %s until this one is undone or the object is deleted.", refusal.Object),
				})
			}
		}
	}
	// Of two findings on one field the first is kept, and every user meets an upgrade.
	return append(immutableInUpgrade(e), findings...)
}

// immutableFields leaves out what else was wrong with the same request.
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

const needsPast = "it takes an earlier version: give --from, or both paths and --cluster"

func inspectImmutableChange(s *selector.Survey) inspection {
	if s.Before == nil {
		return inspection{lacks: needsPast}
	}
	in := inspection{lacks: "no object with an immutable field is in both versions"}
	for _, e := range s.Now.Entries {
		olds := s.Before.Earlier(e)
		if s.Cluster != nil && s.Cluster.Unlisted[e.Kind] != "" && len(olds) == 0 && len(e.Fixed) > 0 {
			in.doubts = append(in.doubts, finding.NotChecked{Object: e.Ref, Field: e.Fixed[0].Field, Reason: s.Cluster.Unlisted[e.Kind]})
		}
		if len(olds) == 0 || len(e.Fixed) == 0 || e.Unit.Cluster {
			continue
		}
		in.judged++
		for _, fixed := range e.Fixed {
			if !e.Hook && !e.Replaced && !slices.ContainsFunc(olds, func(old *selector.Entry) bool { return len(fixed.Changes(old)) == 0 }) {
				in.report(refusedChange(e, olds[len(olds)-1], fixed))
			}
		}
	}
	return in
}

func refusedChange(e, old *selector.Entry, fixed selector.Fixed) finding.Finding {
	f := finding.Finding{
		Object: e.Ref, Field: fixed.Field, Location: fixed.At(), Input: e.Unit.Number, Cause: evidence.Digest("immutable", e.Kind, e.Ref.Namespace, e.Ref.Name),
		Message: fmt.Sprintf("%s changes %s, which is immutable", e.Ref.Qualified(), fixed.Field),
		Impact:  "The API server refuses the update, so the upgrade fails until the object is deleted.",
		Remedy:  "Keep this field as it is, and put new labels in the metadata only. If it has to change, give the object a new name, or delete it first: with --cascade=orphan its pods keep running.",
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
		if f.Keys = append(f.Keys, key); isReleaseLabel(change.Label, change.New) {
			f.Cause = releaseCause(e)
		}
	}
	f.Reason = fmt.Sprintf("The new version %s.", and(parts))
	return f
}
