package scenario

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// rollingOut reports whether Kubernetes' own controllers still have work to do.
func (r *runner) rollingOut() bool {
	instances := r.live
	if r.baseline.learning() {
		instances = r.baseline.twins
	}
	return !r.watcher.movement().restlessPods && slices.ContainsFunc(instances, func(in *instance) bool {
		state := r.snapshot(in)
		return (in.release == nil || !hasWaitingPod(state)) && slices.ContainsFunc(state.All(), r.isUnfinished)
	})
}

func hasWaitingPod(s *evidence.State) bool {
	return slices.ContainsFunc(s.All(), func(o *evidence.Object) bool {
		return o.Ref.Kind == "Pod" && o.Text("status", "phase") == "Pending"
	})
}

func isUnfinished(o *evidence.Object) bool {
	behind := o.Int("status", "observedGeneration") < o.GetGeneration()
	status := func(field string) int64 { return o.Int("status", field) }
	wanted := o.Int("spec", "replicas")
	onDelete := o.Text("spec", "updateStrategy", "type") == "OnDelete"
	switch o.Ref.GroupKind() {
	case "Pod":
		return o.GetDeletionTimestamp() != nil || o.Text("status", "phase") == "Pending"
	case "Deployment.apps":
		return behind || o.Value("spec", "paused") != true && (status("updatedReplicas") != wanted || status("replicas") != wanted || status("readyReplicas") != wanted)
	case "StatefulSet.apps":
		rolls := !onDelete && o.Int("spec", "updateStrategy", "rollingUpdate", "partition") == 0
		return behind || status("readyReplicas") != wanted || rolls && status("updatedReplicas") != wanted
	case "DaemonSet.apps":
		wanted = status("desiredNumberScheduled")
		return behind || status("numberReady") != wanted || !onDelete && status("updatedNumberScheduled") != wanted
	case "Job.batch":
		return o.Value("spec", "suspend") != true && !o.Condition("Complete") && !o.Condition("Failed")
	default:
		return false
	}
}
