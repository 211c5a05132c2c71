package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var lostVolume = Rule{
	ID:       "lost-volume",
	Severity: finding.Error,
	Meaning:  "An upgrade deletes or abandons a PersistentVolumeClaim, or scaling deletes the claim of a member that remains.",
	inspect:  inspectLostVolume,
	Remedy: "Delete only the PersistentVolumeClaims whose ordinal is at least the new number of replicas, " +
		"and compare ordinals as numbers. Or leave it to the StatefulSet's persistentVolumeClaimRetentionPolicy.",
	isInstant: true,
	whyNotChecked: func(e *facts) string {
		if len(e.last().PVCs()) == 0 {
			return "the sample has no PersistentVolumeClaim"
		}
		return needsCase("lost-volume", "the instance could not be scaled")(e)
	},
	notChecked: func(e *facts) (notChecked []finding.NotChecked) {
		for _, h := range e.casesFor("lost-volume") {
			if since := h.SinceTrigger(); len(since) < 3 {
				notChecked = append(notChecked, finding.NotChecked{
					Object: e.Resource,
					Reason: h.Title + ": the pods that were added did not go away again, so daytwo judged only scaling up",
				})
			}
		}
		return notChecked
	},
	check: func(e *facts) (findings []finding.Finding) {
		for _, h := range e.casesFor("lost-volume") {
			for _, o := range h.SinceTrigger() {
				findings = append(findings, lostVolumesIn(e, h, o.Episode())...)
			}
		}
		return findings
	},
}

func claimsOf(pod *evidence.Object) (names []string) {
	for _, volume := range pod.PodSpec().Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}

func lostVolumesIn(e *facts, h *evidence.History, episode evidence.Episode) (findings []finding.Finding) {
	for _, pvc := range episode.Before.PVCs() {
		uses := func(pod *evidence.Object) bool { return slices.Contains(claimsOf(pod), pvc.GetName()) }
		now, pods := episode.After.WithUID(pvc), episode.After.Pods()
		member := slices.IndexFunc(pods, uses)
		if member < 0 || !slices.ContainsFunc(episode.Before.Pods(), uses) || now != nil && now.GetDeletionTimestamp() == nil {
			continue
		}
		f := finding.Finding{
			Object: pvc.Ref, Cause: cause(e, "lost volume"), Action: h.Action, Snapshots: episode.Snapshots(),
			Message: fmt.Sprintf("scaling from %d to %d pods deletes %s, which a remaining pod uses", len(episode.Before.Pods()), len(pods),
				pvc.Ref),
			Fresh:   "A member that remains keeps its PersistentVolumeClaim.",
			Updated: "The PersistentVolumeClaim has been deleted, and the pod has a new and empty one.",
			Impact:  "The member loses its data.",
		}
		if now != nil {
			f.Updated = "The PersistentVolumeClaim is being deleted, and goes as soon as its pod restarts."
		}
		findings = append(findings, f)
	}
	return findings
}

// rolloutsOnScaling serves needless-rollout. It judges only the workloads that were scaled, since another workload may
// need a list of the members.
func rolloutsOnScaling(e *facts) (findings []finding.Finding) {
	for _, h := range e.casesFor("lost-volume") {
		for _, o := range h.SinceTrigger() {
			for _, workload := range o.Episode().Retemplated() {
				old := o.Before.Child(workload.Ref)
				replicas := []int64{old.Int("spec", "replicas"), workload.Int("spec", "replicas")}
				if o.After.PodsFlap || replicas[0] == replicas[1] || int64(len(o.Episode().KeptPods(old))) >= slices.Min(replicas) {
					continue
				}
				findings = append(findings, rolloutOnScaling(e, h, o, old, workload))
			}
		}
	}
	return findings
}

func rolloutOnScaling(e *facts, h *evidence.History, o evidence.Observation, old, workload *evidence.Object) finding.Finding {
	f := finding.Finding{
		Object: workload.Ref, Field: "spec.replicas", Cause: cause(e, "rollout", h.Field), Action: h.Action,
		Snapshots: o.Episode().Snapshots(),
		Message:   fmt.Sprintf("changing %s replaces the pods of %s that should stay", h.Field, workload.Ref),
		Fresh:     "Scaling adds or removes pods, and leaves the other pods running.",
		Updated:   templateChange(old, workload),
		Impact:    "Every member restarts just when the instance needs more capacity.",
		Remedy:    "Keep the number of replicas, and any checksum that depends on it, out of the pod template.",
	}
	lastMember := fmt.Sprintf("%s-%d", workload.GetName(), max(old.Int("spec", "replicas"), workload.Int("spec", "replicas"))-1)
	listsMembers := slices.ContainsFunc(slices.Concat(o.Before.Children, o.After.Children), func(child *evidence.Object) bool {
		isConfig := child.Ref == workload.Ref || child.Ref.Kind == "ConfigMap" || child.Ref.Kind == "Secret"
		return isConfig && slices.ContainsFunc(child.Leaves(), func(leaf evidence.Leaf) bool {
			return strings.Contains(leaf.Value, lastMember)
		})
	})
	if listsMembers {
		f.Severity, f.Impact = finding.Note, f.Impact+" The configuration lists the members, so the application may need that restart."
	}
	return f
}
