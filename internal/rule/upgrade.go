package rule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// This file holds the findings that several rules report on an upgrade of the controller.

func upgraded(e *facts) string {
	return fmt.Sprintf("Created %s under the previous release, and replaced the controller and its manifests.", e.Resource)
}

func upgradeSnapshots(e *facts) evidence.Snapshots {
	return evidence.Snapshots{Before: e.upgrade.Before, At: e.upgrade.After, Fresh: e.first()}
}

// orUpgrade lets an upgrade stand in for the updates that a rule asks for.
func orUpgrade(whyNotChecked func(*facts) string) func(*facts) string {
	return func(e *facts) string {
		if e.upgrade != nil {
			return ""
		}
		return whyNotChecked(e)
	}
}

// upgradeCause gives all findings the same cause if a write was rejected, because a controller stops at its first error.
func upgradeCause(e *facts, child evidence.Ref) string {
	if rejected := rejectedAsImmutable(e.upgrade.Rejections, e.upgrade.Differences); len(rejected) > 0 {
		child = rejected[0].Object
	}
	return objectCause(e, "upgrade", child)
}

func immutableInUpgrade(e *facts) (findings []finding.Finding) {
	if e.upgrade == nil {
		return nil
	}
	for _, rejection := range rejectedAsImmutable(e.upgrade.Rejections, e.upgrade.Differences) {
		for _, field := range immutableFields(rejection) {
			findings = append(findings, finding.Finding{
				Object: rejection.Object, Field: field, Cause: upgradeCause(e, rejection.Object),
				Action: upgraded(e), Snapshots: upgradeSnapshots(e),
				Message: fmt.Sprintf("an upgrade of the controller changes %s of %s, which is immutable", field, rejection.Object),
				Fresh:   fmt.Sprintf("%s is created with the new %s.", rejection.Object, field),
				Updated: fmt.Sprintf("The API server answers the new controller's %s with 422, and the object still differs after %s.",
					rejection.Verb, e.upgrade.Waited.Round(time.Second)),
				Impact: fmt.Sprintf("No change is applied to %s of any older instance until the object is deleted.", rejection.Object),
			})
		}
	}
	return findings
}

// differencesInUpgrade are warnings at most: a release may leave old instances alone on purpose.
func differencesInUpgrade(e *facts, kinds ...evidence.DifferenceKind) (findings []finding.Finding) {
	if e.upgrade == nil {
		return nil
	}
	for _, d := range e.upgrade.Differences {
		if !slices.Contains(kinds, d.Kind) || isLooping(e, d.Child) {
			continue
		}
		f := finding.Finding{
			Object: d.Child, Field: d.Field, Severity: finding.Warning,
			Cause: upgradeCause(e, d.Child), Action: upgraded(e), Snapshots: upgradeSnapshots(e),
			Impact: "Instances behave differently depending on the release that created them.",
			Remedy: "Have the new release update the children of older instances, or say in the release notes that it does not.",
		}
		what := cmp.Or(d.Field, d.Child.String())
		switch d.Kind {
		case evidence.Stale:
			f.Message = fmt.Sprintf("after an upgrade, %s of %s differs from a fresh install", d.Field, d.Child)
			f.Fresh = what + " has the new release's value."
			f.Updated = what + " does not have that value"
		case evidence.Sticky:
			f.Message = fmt.Sprintf("after an upgrade, %s of %s keeps what only the previous release set", d.Field, d.Child)
			f.Fresh = what + " does not have the old value."
			f.Updated = what + " still has the old value"
		case evidence.Missing:
			f.Message, f.Fresh, f.Updated = what+" is missing after an upgrade", what+" exists.", what+" does not exist"
		case evidence.LeftOver:
			f.Message, f.Fresh, f.Updated = what+" is left over after an upgrade", what+" does not exist.", what+" still exists"
		}
		f.Updated += fmt.Sprintf(", even after %s.", e.upgrade.Waited.Round(time.Second))
		if slices.ContainsFunc(fixedFields[d.Child.GroupKind()], func(field string) bool { return evidence.Within(d.Field, field) }) {
			f.Severity, f.Impact = finding.Note, "Kubernetes does not let this field be updated. Only a new object gets the new value."
		}
		findings = append(findings, f)
	}
	return findings
}

// selectorsInUpgrade lists the selectors that lose their pods, either permanently or until the pods roll.
func selectorsInUpgrade(e *facts, permanent bool) (findings []finding.Finding) {
	u := e.upgrade
	if u == nil {
		return nil
	}
	for _, old := range selector.Uses(u.Before) {
		now, kept := selector.Of(u.After.Child(old.Holder.Ref))
		if !kept || old.Role == selector.Owns || old.Matching(u.Before) == 0 {
			continue
		}
		f := finding.Finding{
			Object: old.Holder.Ref, Field: now.Field, Cause: upgradeCause(e, old.Holder.Ref),
			Action: upgraded(e), Snapshots: upgradeSnapshots(e),
			Fresh: fmt.Sprintf("%s matches %s, as it did before the upgrade.",
				old.Field, finding.Count(old.Matching(u.Before), string(old.Target))),
		}
		if miss, dangles := now.Misses(u.After); dangles && permanent && miss.Nearest != nil {
			f.Message = fmt.Sprintf("%s selects no %s after an upgrade of the controller", f.Object, now.Target)
			f.Updated, f.Impact = nearMiss(e, miss)+".", lossImpact(old, u.Before, now, u.After)
			findings = append(findings, f)
		} else if outage, found := selector.OutageIn(old, u.WhilePodsPending, u.After); found && !dangles && !permanent {
			f.Message = fmt.Sprintf("%s misses the running pods after an upgrade of the controller, until they roll", f.Object)
			f.Updated = fmt.Sprintf("%s immediately asks for %s, which the running pods do not have.", now.Field, terms(e, outage.Unmet))
			f.Impact, f.Snapshots = lossImpact(old, u.Before, outage.Use, outage.State), f.Snapshots.Midway(outage.State)
			findings = append(findings, f)
		}
	}
	return findings
}
