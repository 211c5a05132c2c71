package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// This file is immutable-change for `daytwo check`.

const needsEarlierVersion = "an earlier version is needed: give --from or --base, or both paths and --cluster"

func inspectImmutableChange(s *selector.Survey) inspection {
	if s.Before == nil {
		return inspection{whyNotChecked: needsEarlierVersion}
	}
	in := inspection{whyNotChecked: "no object of a built-in kind is in both versions"}
	for _, e := range s.Now.Entries {
		if e.Stored == nil || e.Unit.Cluster {
			continue
		}
		old, rejected, err := rejectionsOf(s, e)
		switch {
		case old == nil && s.Cluster != nil && s.Cluster.Unlisted[e.Kind] != "":
			in.notChecked = append(in.notChecked, finding.NotChecked{Object: e.Ref, Field: "spec", Reason: s.Cluster.Unlisted[e.Kind]})
		case err != nil:
			in.notChecked = append(in.notChecked, finding.NotChecked{Object: e.Ref, Field: "spec", Reason: err.Error()})
		case old != nil:
			in.judged++
		}
		for _, r := range rejected {
			if !e.Replaced {
				in.report(rejectedChange(e, old, r))
			}
		}
	}
	return in
}

// rejectionsOf lists the fields for which the update to an entry would be rejected. If several objects could be its
// earlier version, the update must be rejected from each.
func rejectionsOf(s *selector.Survey, e *selector.Entry) (old *selector.Entry, rejected []evidence.RejectedField, err error) {
	for _, candidate := range s.Earlier(e) {
		if candidate.Stored == nil {
			continue
		}
		if old = candidate; old == e || e.Hook || old.Hook || e.Skipped || strings.HasSuffix(e.Ref.Name, "*") {
			return old, nil, nil
		}
		rejected, err = s.Rejections(old, e)
		rejected = slices.DeleteFunc(rejected, func(r evidence.RejectedField) bool {
			isWritten := func(c evidence.ChangedValue) bool { return !e.Ignores(c.Path) }
			return r.OnlyServerSide && e.ClientSide || e.Ignores(r.Field) || r.Changes != nil && !slices.ContainsFunc(r.Changes, isWritten)
		})
		if len(rejected) == 0 {
			break
		}
	}
	return old, rejected, err
}

var fieldSteps = strings.NewReplacer("[", ".", "]", "")

func locateField(e *selector.Entry, field string) evidence.Location {
	return e.Locate(strings.Split(fieldSteps.Replace(field), ".")...)()
}

func rejectedChange(e, old *selector.Entry, r evidence.RejectedField) finding.Finding {
	f := finding.Finding{
		Object: e.Ref, Field: r.Field, Location: locateField(e, r.Field), Input: e.Unit.Number,
		Cause:   evidence.Digest("immutable", e.Kind, e.Ref.Namespace, e.Ref.Name),
		Message: fmt.Sprintf("%s changes %s, which is immutable", e.Ref.Qualified(), r.Field),
		Related: []finding.Related{{Relation: "before", Object: old.Ref, Field: r.Field, Location: locateField(old, r.Field)}},
		Impact:  "The API server rejects the update, so the upgrade fails until the change is undone or the object is deleted.",
		Remedy:  "Keep this field as it is. If the field has to change, " + wayToChange(e) + ".",
	}
	if use := old.Use(r.Field); use != nil {
		f = writtenBy(f, use)
	}
	describeChanges(&f, e, r.Changes)
	if !r.IsImmutable {
		f.Message = fmt.Sprintf("%s changes %s in a way that the API server rejects", e.Ref.Qualified(), r.Field)
		f.Reason = strings.TrimSpace(fmt.Sprintf("%s The API server answers: %s.", f.Reason, strings.TrimSuffix(r.Detail, ".")))
	}
	if strings.HasSuffix(r.Field, ".rollingUpdate") {
		f.Reason += " The stored object keeps the default of that field."
		f.Remedy = "Remove the field from the live object with kubectl patch, in the request that changes the strategy's type."
	}
	if e.Batch && e.Unit.IsUndeployed {
		f.Severity = finding.Warning
		f.Impact = "Neither Flux nor Argo CD applies this Job, so it may run only once, as at a bootstrap. If it is applied again: " +
			f.Impact
	}
	if r.OnlyServerSide && !e.ServerSide {
		f.Severity, f.Impact = finding.Warning, "A server-side apply, which Flux and Helm 4 use, is rejected. A client-side apply succeeds."
	}
	return f
}

func wayToChange(e *selector.Entry) string {
	switch {
	case e.Kind == selector.ClaimKind || e.Kind == "PersistentVolume":
		return "create another object and copy the data, since deleting this one can delete the data"
	case e.Ref.Kind == "CustomResourceDefinition":
		return "migrate the custom resources first, since deleting the CRD deletes them all"
	case e.Batch:
		return "give the Job a new name, make it a hook, or have it replaced with Flux's force: enabled or Argo CD's Force=true"
	case e.Template != nil:
		return "give the object a new name, or delete the object first: with --cascade=orphan its pods keep running"
	default:
		return "give the object a new name, or delete the object first"
	}
}

func describeChanges(f *finding.Finding, e *selector.Entry, changes []evidence.ChangedValue) {
	var parts []string
	for _, change := range changes {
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
		if selector.IsReleaseLabel(change.Label, change.New) {
			f.Cause = releaseCause(e)
		}
	}
	if parts != nil {
		f.Reason = fmt.Sprintf("The new version %s.", and(parts))
	}
}
