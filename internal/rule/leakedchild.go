package rule

import (
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var leakedChild = Rule{
	ID:       "leaked-child",
	Severity: finding.Warning,
	Meaning:  "A child stays after its custom resource is gone.",
	Remedy: "Give the child an owner reference. A child that is cluster-scoped or in another namespace cannot have " +
		"a namespaced owner, so add a finalizer before you create that child, and delete the child during finalization. " +
		"The owned library does both for a child that sets Anywhere. If instances share the child, delete it with the last instance.",
	whyNotChecked: func(e *facts) string {
		if !slices.ContainsFunc(deletionsIn(e), func(h *evidence.History) bool { return canShowLeaks(h.Last()) }) {
			return "the sample's custom resources were never all seen to go away"
		}
		return ""
	},
	check: checkLeakedChild,
	symptoms: func(baseline *evidence.Baseline, h *evidence.History) (symptoms []evidence.Symptom) {
		if h.Rule != "" {
			return nil
		}
		for _, child := range leakedIn(baseline, h.Last()) {
			symptoms = append(symptoms, evidence.Symptom{Object: child.Ref, Text: "leaked", Pending: true})
		}
		return symptoms
	},
}

// holdsData lists the kinds that an operator is right to keep.
var holdsData = []string{"PersistentVolumeClaim", "PersistentVolume", "Namespace"}

// canShowLeaks is false while another custom resource of the sample exists, since a child that stays may belong to that resource.
func canShowLeaks(o evidence.Observation) bool {
	return isDeletion(o) && o.After.Resource == nil && !slices.ContainsFunc(o.After.Others, (*evidence.Object).IsCustomResource)
}

// leakedIn lists the children that are still there, and that nothing is going to delete.
func leakedIn(baseline *evidence.Baseline, o evidence.Observation) (leaked []*evidence.Object) {
	if !canShowLeaks(o) {
		return nil
	}
	installed := baseline.Last[0]
	keepsData := slices.ContainsFunc(installed.Children, func(child *evidence.Object) bool {
		return slices.Contains(holdsData, child.Ref.GroupKind()) || child.Value("spec", "volumeClaimTemplates") != nil
	})
	for _, child := range o.After.Children {
		kind := child.Ref.GroupKind()
		isKept := slices.Contains(holdsData, kind) || kind == "Secret" && keepsData || child.IsOneShot() ||
			child.GetAnnotations()["helm.sh/resource-policy"] == "keep"
		goesWithNamespace := slices.ContainsFunc(o.Steps, func(s evidence.Step) bool {
			return s.Target.GroupKind() == "Namespace" && s.Target.Name == child.Ref.Namespace
		})
		if installed.Child(child.Ref) != nil && !isKept && !goesWithNamespace && !hasWorkingOwner(child, installed.Resource) {
			leaked = append(leaked, child)
		}
	}
	return leaked
}

// hasWorkingOwner reports whether the garbage collector, or another owner, is responsible for deleting the child.
// The garbage collector ignores a cluster-scoped object whose owner is namespaced.
func hasWorkingOwner(child, resource *evidence.Object) bool {
	return slices.ContainsFunc(child.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return resource == nil || owner.Kind != resource.Ref.Kind || child.Ref.Namespace != "" || resource.Ref.Namespace == ""
	})
}

func checkLeakedChild(e *facts) (findings []finding.Finding) {
	for _, h := range deletionsIn(e) {
		if h.Purpose != evidence.Confirms {
			continue
		}
		for _, child := range leakedIn(e.Baseline, h.Last()) {
			f := finding.Finding{
				Object: child.Ref, Cause: cause(e, "leaked", h.ID), Action: deleted(e, h),
				Snapshots: evidence.Snapshots{Before: h.Last().Before, At: h.Last().After},
				Message:   fmt.Sprintf("%s stays after %s", child.Ref, h.Title),
				Fresh:     fmt.Sprintf("%s is deleted too.", child.Ref),
				Updated:   fmt.Sprintf("%s still exists after %s, and has no owner reference.", child.Ref, h.Pace.Long.Round(time.Second)),
				Impact: "The object stays in effect until someone deletes it by hand, " +
					"and a new instance with the same name inherits it.",
			}
			if len(child.GetOwnerReferences()) > 0 {
				f.Updated = fmt.Sprintf("%s still exists after %s. "+
					"It is cluster-scoped, so Kubernetes ignores its reference to a namespaced owner.",
					child.Ref, h.Pace.Long.Round(time.Second))
			}
			runsPods := child.IsWorkload() || child.Ref.Kind == "Pod"
			switch isNamed := namesInstance(child, e.Resource); {
			case isNamed && runsPods:
				f.Severity, f.Impact = finding.Error, "Its pods keep running, and nothing manages them."
			case !isNamed && (!runsPods || child.Ref.Namespace != e.Resource.Namespace):
				f.Severity = finding.Note
				f.Impact = "Neither its name nor its labels mention the instance, so the object may be shared by all instances."
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// namesInstance reports whether a child's name, labels or owner say which custom resource it is for.
func namesInstance(child *evidence.Object, resource evidence.Ref) bool {
	texts := append(slices.Collect(maps.Values(child.GetLabels())), child.GetName())
	return len(child.GetOwnerReferences()) > 0 ||
		slices.ContainsFunc(texts, func(text string) bool { return selector.ContainsWords(text, resource.Name) })
}
