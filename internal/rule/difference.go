package rule

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// differenceFindings creates a finding for each confirmed difference
// of the given kinds. The rule supplies the texts through describe.
func differenceFindings(
	e *facts, describe func(*finding.Finding, evidence.Difference), kinds ...evidence.DifferenceKind,
) []finding.Finding {
	var findings []finding.Finding
	for _, t := range confirmed(e) {
		for _, d := range t.Persistent() {
			if !slices.Contains(kinds, d.Kind) || whyWithheld(e, t, d) != "" || isKeptForData(e, d) || isEndless(e, d.Child) {
				continue
			}
			f := differenceFinding(e, t, d)
			f.Updated += evenAfter(t)
			describe(&f, d)
			f.Message += circumstance(t)
			if t.Circumstance != "" {
				f.Remedy = "Decide what to write by comparing each child with its desired state. " +
					"A record that an update was handled (in the custom resource, in another child or in memory) " +
					"can be wrong after a restart."
			}
			if successor := successorOf(t, d); successor != nil {
				f.Severity = finding.Note
				f.Impact = successor.Ref.String() + " has replaced this object, which may be an old revision that is kept on purpose."
				f.Remedy = "If the object is not kept on purpose, update or delete it."
			} else if warning := warningAbout(e, t); warning != "" {
				f.Severity, f.Impact = finding.Note, `The update is accepted, and the controller tells its user: "`+quote(e, warning)+`"`
				f.Remedy = "If the controller declines this update on purpose, " +
					"reject the update with a validation rule or a webhook, so that the spec describes what is running."
			} else if reason := whyMayStayUnchanged(t, d); reason != "" {
				f.Severity, f.Impact = finding.Note, reason+" Only a new object gets the new value."
				f.Remedy = "Keep values that can change out of this field. " +
					"If the field is meant for such values, document that, or reject the change with a validation rule (self == oldSelf)."
			} else if d.Kind == evidence.Sticky && isKeptByAPIServer(d) {
				f.Severity, f.Impact = finding.Note, "The API server keeps the old value of this field when an update leaves the field out."
				f.Remedy = "If the custom resource has no value, set the field to its default instead of leaving it out."
			} else if rejection := invalidUpdateOf(t, d.Child); rejection != "" {
				f.Updated += ` The API server rejects the controller's update: "` + quote(e, rejection) + `"`
				f.Remedy = "Make the whole update valid for the existing object, replace the object, " +
					"or reject the change with a validation rule or a webhook."
			}
			findings = append(findings, f)
		}
	}
	return findings
}

func isKeptByAPIServer(d evidence.Difference) bool {
	isField := func(field string) bool { return evidence.Within(d.Field, field) }
	return d.Child.GroupKind() == "Service" &&
		slices.ContainsFunc([]string{"spec.ipFamilyPolicy", "spec.ipFamilies", "spec.healthCheckNodePort"}, isField)
}

// invalidUpdateOf returns the API server's reason for rejecting an update of a child, unless immutable-change reports it.
func invalidUpdateOf(t *evidence.Trial, child evidence.Ref) string {
	for _, r := range t.After.Rejections {
		if r.Object == child && r.Code == http.StatusUnprocessableEntity && r.Verb != "create" && !saysImmutable.MatchString(r.Message) {
			return r.Message
		}
	}
	return ""
}

// isKeptForData is true of a Secret that stays although a fresh install lacks it, because its generated value may open the data.
func isKeptForData(e *facts, d evidence.Difference) bool {
	return d.Kind == evidence.LeftOver && e.Baseline.HasCredential(d.Child) && len(e.last().PVCs()) > 0
}

func differenceFinding(e *facts, t *evidence.Trial, d evidence.Difference) finding.Finding {
	fresh, updated := sides(e, t, d)
	return finding.Finding{
		Object: d.Child, Field: d.Field, Cause: differenceCause(e, t, d), Sources: []string{d.Mark.Source},
		Action: trialAction(e, t), Fresh: fresh, Updated: updated, Snapshots: t.Snapshots(),
	}
}

// successorOf returns a child of the same kind that the update created and that has the new value
// (after a removal: that does not have the old value). It returns nil if there is no such child.
func successorOf(t *evidence.Trial, d evidence.Difference) *evidence.Object {
	for _, child := range t.After.Children {
		current := t.Expected != nil || child.Count(d.Mark.New) > 0 || d.Mark.New == "" && len(d.Mark.FieldsIn(child)) == 0
		if d.Kind != evidence.Missing && current && child.Ref.GroupKind() == d.Child.GroupKind() && t.Before.Child(child.Ref) == nil {
			return child
		}
	}
	return nil
}

// fixedFields lists the immutable fields of each kind.
var fixedFields = map[string][]string{
	"Deployment.apps": {"spec.selector"},
	"ReplicaSet.apps": {"spec.selector"},
	"DaemonSet.apps":  {"spec.selector"},
	"StatefulSet.apps": {
		"spec.selector", selector.VolumeClaimTemplates, "spec.serviceName", "spec.podManagementPolicy",
	},
	"Secret":                                {"type"},
	"Service":                               {"spec.loadBalancerClass"},
	"RoleBinding.rbac.authorization.k8s.io": {"roleRef"},
	"ClusterRoleBinding.rbac.authorization.k8s.io": {"roleRef"},
	"Job.batch":             {"spec.selector", "spec.template"},
	"PersistentVolumeClaim": {"spec"},
	"Pod":                   {"spec"},
}

// whyMayStayUnchanged says why a controller is right to leave a field unchanged, or returns "".
func whyMayStayUnchanged(t *evidence.Trial, d evidence.Difference) string {
	if d.Field == "" {
		return ""
	}
	child := t.After.Child(d.Child)
	within := func(field string) bool { return evidence.Within(d.Field, field) }
	use, selects := selector.Of(child)
	pinned := selects && d.Mark.In(use.Selector.String())
	switch {
	case d.Child.GroupKind() == "PersistentVolumeClaim" && within("spec.resources"):
		return "Kubernetes lets a claim only grow, and only if its storage class allows that."
	case slices.ContainsFunc(fixedFields[d.Child.GroupKind()], within), child.Value("immutable") == true && !within("metadata"):
		return "Kubernetes does not let this field be updated."
	case pinned && use.Role == selector.Owns && strings.HasSuffix(d.Field, "template.metadata.labels"):
		return "The selector holds the old value and cannot be updated, so the template has to keep it."
	case d.Child.GroupKind() == "Job.batch" && child.Condition("Complete"):
		return "The Job has finished."
	case d.Child.GroupKind() != "Job.batch" && child.IsOneShot():
		return fmt.Sprintf("A %s is a task that runs once.", d.Child.Kind)
	case selects && within(use.Field) && d.Mark.Kind == evidence.Labels:
		if _, misses := use.Misses(t.Final()); !misses {
			return "No harm is done while the selector still matches."
		}
	}
	return ""
}

// warningAbout returns a warning that the controller gives for the updated instance but not for the fresh
// install, or "". A controller may decline an update on purpose, for example when it cannot shrink a cluster.
func warningAbout(e *facts, t *evidence.Trial) string {
	if t.Expected == nil || len(e.Baseline.Unusual(t.After.Rejections)) > 0 {
		return ""
	}
	for _, warning := range t.After.Warnings {
		if !slices.Contains(t.Fresh.Warnings, warning) {
			return warning
		}
	}
	return ""
}
