package evidence

import "slices"

// Episode is an instance before and after something other than a probe.
type Episode struct {
	Before, After *State
}

// Loop is a field that kept changing while no one touched the instance.
type Loop struct {
	Object Ref
	// Field is "" if the object is deleted and created again.
	Field   string
	Writers []string
}

// Rolled lists the children whose pods were replaced, or whose template was
// changed so that they will be.
func (e Episode) Rolled() []*Object {
	var rolled []*Object
	for _, before := range e.Before.Children {
		after := e.After.Child(before.Ref)
		if after == nil || !before.IsWorkload() {
			continue
		}
		if before.GetUID() != after.GetUID() || !before.HasSameTemplate(after) || e.lostPodOf(before) {
			rolled = append(rolled, after)
		}
	}
	return rolled
}

// lostPodOf reports whether a ready pod of the workload is gone. That also reveals a template that changed and changed back.
func (e Episode) lostPodOf(workload *Object) bool {
	return slices.ContainsFunc(e.Before.Others, func(pod *Object) bool {
		return isPodOf(pod, workload) && pod.IsReadyPod() &&
			workload.Int("spec", "replicas") == e.After.Child(workload.Ref).Int("spec", "replicas") &&
			!slices.ContainsFunc(e.After.Others, func(o *Object) bool { return o.GetUID() == pod.GetUID() })
	})
}

// IsWorkload reports whether the object is a workload whose pods are meant to stay.
func (o *Object) IsWorkload() bool { return o.Ref.IsWorkload() }

// IsWorkload reports whether the reference names a Deployment, a StatefulSet or a DaemonSet.
func (r Ref) IsWorkload() bool {
	return slices.Contains([]string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps"}, r.GroupKind())
}

// IsIrreplaceable is true of what a controller rightly does not create again: data, credentials, and tasks that have run.
func (o *Object) IsIrreplaceable() bool {
	return o.isHistorical() || slices.Contains([]string{"PersistentVolumeClaim", "Secret", "Namespace", "Pod"}, o.Ref.GroupKind())
}
