package rule

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var foreignObjectChanged = Rule{
	ID:       "foreign-object-changed",
	Severity: finding.Note,
	Meaning:  "The controller overwrites, adopts or deletes an object that is not its own.",
	Remedy: "Before you change or delete an object, check that the custom resource owns it, and report a taken name in the status. " +
		"The owned library checks this by default.",
	whyNotChecked: needsCase("foreign-object-changed", "no object of a user could be put beside the instance"),
	check: func(e *facts) (findings []finding.Finding) {
		for _, h := range e.casesFor("foreign-object-changed") {
			for _, foreign := range foreignObjects(e, h) {
				if f, isHarmed := harmTo(e, h, foreign); isHarmed {
					findings = append(findings, f)
				}
			}
		}
		return findings
	},
}

// isSecondInstance is true of a case whose trigger creates another custom resource.
func isSecondInstance(e *facts, h *evidence.History) bool {
	return h.SinceTrigger()[0].Trigger().Objects[0].Ref.GroupKind() == e.Resource.GroupKind()
}

// foreignObjects lists a user's objects, or the children and PersistentVolumeClaims of a second instance, as they were at first.
func foreignObjects(e *facts, h *evidence.History) []*evidence.Object {
	o := h.SinceTrigger()[0]
	return slices.DeleteFunc(o.After.All(), func(object *evidence.Object) bool {
		if isSecondInstance(e, h) {
			isOfInstance := o.After.Child(object.Ref) != nil || object.Ref.Kind == "PersistentVolumeClaim"
			return !isOfInstance || o.Before.WithUID(object) != nil || object.IsOneShot() || object.Ref.Kind == "Pod" ||
				!strings.Contains(object.GetName(), o.Trigger().Objects[0].Ref.Name)
		}
		return !slices.ContainsFunc(o.Trigger().Objects, func(applied *evidence.Object) bool { return applied.Ref == object.Ref })
	})
}

var adoption = regexp.MustCompile(`(?i)adopt(ed|ing|s\b|$)|adopt\w*existing`)

// isAdoptedOnPurpose is true if the spec asks for adoption, or if the status reports it.
func isAdoptedOnPurpose(s *evidence.State) bool {
	if s.Resource == nil {
		return false
	}
	return slices.ContainsFunc(slices.Concat(s.Resource.Leaves(), s.Resource.StatusLeaves()), func(leaf evidence.Leaf) bool {
		return adoption.MatchString(leaf.Key) && leaf.Value != "false" || adoption.MatchString(leaf.Value)
	})
}

func harmTo(e *facts, h *evidence.History, foreign *evidence.Object) (f finding.Finding, isHarmed bool) {
	beforeDeletion, kind := h.Last().Before, foreign.Ref.Kind
	during, after := beforeDeletion.WithUID(foreign), h.Last().After.WithUID(foreign)
	isGone := func(o *evidence.Object) bool { return o == nil || o.GetDeletionTimestamp() != nil }
	isAdopted := !isGone(during) && len(during.GetOwnerReferences()) > len(foreign.GetOwnerReferences())
	// Creating a PersistentVolumeClaim under the expected name is the usual way to hand data to an instance.
	if isAdoptedOnPurpose(beforeDeletion) || isAdopted && kind == "PersistentVolumeClaim" && h.Scenario == "names" {
		return f, false
	}
	whose := "a user's"
	if isSecondInstance(e, h) {
		whose = "another instance's"
	}
	f = finding.Finding{
		Object: foreign.Ref, Cause: cause(e, "foreign", string(h.Scenario)), Action: h.Action,
		Snapshots: evidence.Snapshots{Before: h.SinceTrigger()[0].After, At: beforeDeletion},
		Fresh:     "The controller leaves the object as it is.", Impact: "Whatever used the object breaks, and its user is not told.",
	}
	holdsData := map[string]finding.Severity{"Secret": finding.Error, "PersistentVolumeClaim": finding.Error, "ConfigMap": finding.Warning}
	switch {
	case isGone(during) || isGone(after) && !isAdopted:
		f.Message, f.Updated = fmt.Sprintf("the controller deletes %s %s", whose, foreign.Ref), "The object is deleted."
		f.Severity, f.Snapshots.At = cmp.Or(holdsData[kind], finding.Warning), h.Last().After
	case isSecondInstance(e, h):
		return f, false
	case hasLostContent(foreign, during):
		f.Message, f.Updated = fmt.Sprintf("the controller overwrites %s %s", whose, foreign.Ref), "The user's entries or ports are gone."
		f.Severity = holdsData[kind]
	case isAdopted && e.Baseline.HasCredential(foreign.Ref): // many operators let a user supply the password in this way
		return f, false
	case isAdopted:
		f.Message = fmt.Sprintf("the controller adopts %s %s", whose, foreign.Ref)
		f.Updated = fmt.Sprintf("The object gets an owner reference, so Kubernetes deletes it with the %s.", e.Resource.Kind)
		if holdsData[kind] != "" {
			f.Severity = finding.Warning
		}
	case kind == "Service" && during.Value("spec", "selector") != nil:
		f.Message = fmt.Sprintf("the controller overwrites %s %s", whose, foreign.Ref)
		f.Updated = "The Service selects the instance's pods."
	default:
		return f, false
	}
	if f.Severity == finding.Error {
		f.Impact = "The data in the object is lost."
	}
	return f, true
}

func hasLostContent(before, after *evidence.Object) bool {
	return slices.ContainsFunc(before.Leaves(), func(leaf evidence.Leaf) bool {
		isContent := evidence.Within(leaf.Path, "data") || evidence.Within(leaf.Path, "spec.ports")
		return isContent && !slices.Contains(after.ValuesAt(leaf.Path), leaf.Value)
	})
}
