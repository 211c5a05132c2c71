package evidence

import (
	"regexp"
	"slices"
)

// HasPendingPod reports whether a pod of the instance has yet to start.
func (s *State) HasPendingPod() bool {
	return slices.ContainsFunc(s.All(), func(o *Object) bool { return o.Ref.Kind == "Pod" && o.Text("status", "phase") == "Pending" })
}

// IsRollingOut reports whether Kubernetes' own controllers still have work to do for the instance.
// Real pods run for a while before they are ready, and real finalizers take their time.
func (s *State) IsRollingOut(realPods bool) bool {
	return slices.ContainsFunc(s.All(), func(o *Object) bool {
		isStarting := o.Ref.Kind == "Pod" && o.Text("status", "phase") == "Running" && !o.IsReadyPod()
		return o.IsRollingOut() || realPods && (isStarting || o.GetDeletionTimestamp() != nil)
	})
}

// IsRollingOut reports whether Kubernetes' own controllers still have work to do for the object.
func (o *Object) IsRollingOut() bool {
	behind := o.Int("status", "observedGeneration") < o.GetGeneration()
	wanted := o.Int("spec", "replicas")
	differs := func(field string) bool { return o.Int("status", field) != wanted }
	onDelete := o.Text("spec", "updateStrategy", "type") == "OnDelete"
	switch o.Ref.GroupKind() {
	case "Pod":
		return o.GetDeletionTimestamp() != nil || o.Text("status", "phase") == "Pending"
	case "Deployment.apps":
		return behind || o.Value("spec", "paused") != true &&
			(differs("updatedReplicas") || differs("replicas") || differs("readyReplicas"))
	case "StatefulSet.apps":
		rolls := !onDelete && o.Int("spec", "updateStrategy", "rollingUpdate", "partition") == 0
		return behind || differs("readyReplicas") || rolls && differs("updatedReplicas")
	case "DaemonSet.apps":
		wanted = o.Int("status", "desiredNumberScheduled")
		return behind || differs("numberReady") || !onDelete && differs("updatedNumberScheduled")
	case "Job.batch":
		return o.Value("spec", "suspend") != true && !o.Condition("Complete") && !o.Condition("Failed")
	default:
		return false
	}
}

// WantsPodsAndHasNone is true of a workload that has not created a single pod.
func (o *Object) WantsPodsAndHasNone() bool {
	wanted := o.Int("spec", "replicas") + o.Int("status", "desiredNumberScheduled")
	return o.IsWorkload() && wanted > 0 && o.Int("status", "replicas")+o.Int("status", "currentNumberScheduled") == 0
}

// AwaitsFirstPod is true of a new Deployment whose pods Kubernetes has neither created nor failed to create.
func (o *Object) AwaitsFirstPod() bool {
	isNew := o.Ref.GroupKind() == "Deployment.apps" && o.GetGeneration() == 1 && o.GetDeletionTimestamp() == nil
	hasFailed := o.Condition("ReplicaFailure") || o.Value("status", "conditions") != nil && !o.Condition("Progressing")
	return isNew && o.WantsPodsAndHasNone() && o.Value("spec", "paused") != true && !hasFailed
}

// oneShotKind matches the kinds that operators use for a task which runs once.
var oneShotKind = regexp.MustCompile(`(Job|Run|Backup|Restore|Migration|Snapshot|Import|Export)$`)

// IsOneShot is true of an object that stands for a task which runs once: a Job, a pod that has finished, or a custom
// resource such as a Restore. A scheduled backup is no such task.
func (o *Object) IsOneShot() bool {
	if o.Ref.GroupKind() == "Pod" {
		return o.Text("status", "phase") == "Succeeded"
	}
	isScheduled := o.Value("spec", "schedule") != nil
	hasFinished := o.Condition("Complete") || o.Condition("Completed") || o.Condition("Succeeded")
	return !isScheduled && (oneShotKind.MatchString(o.Ref.Kind) || hasFinished)
}
