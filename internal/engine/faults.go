package engine

import (
	"context"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// inject starts a fault for an instance. The fault lasts until a step ends it, or until the instance is removed.
func (all *instances) inject(ctx context.Context, in *instance, fault evidence.Fault) error {
	all.observer.ExpectChanges(in.id)
	switch {
	case fault.Kind == evidence.EvictsPod:
		return all.evictPod(ctx, in)
	case fault.Kind.IsOfPods():
		in.faults = append(in.faults, all.env.Pods.FailPods(fault.Kind, all.podText(in)))
	default:
		matches := func(write evidence.Request) bool {
			return write.Verb == fault.Verb && write.Subresource == fault.Subresource && all.observer.IsAbout(write, in.id, fault.Object)
		}
		in.faults = append(in.faults, all.env.Faults.Inject(fault.Kind, matches, func() { all.observer.NoteFault(in.id) }))
	}
	return nil
}

func (in *instance) endFaults() {
	for _, end := range in.faults {
		end()
	}
	in.faults = nil
}

// evictPod prefers a pod that the controller has created itself, since no workload replaces such a pod.
func (all *instances) evictPod(ctx context.Context, in *instance) error {
	for _, pod := range all.snapshot(in).Pods() {
		if at, exists := all.observer.Locate(in.id, pod); exists && pod.IsReadyPod() {
			all.observer.NoteFault(in.id)
			return ignoreNotFound(all.env.Pods.EvictPod(ctx, at.Namespace, at.Name))
		}
	}
	return nil
}

// holdPods keeps an instance's new pods pending, where that is possible.
func (all *instances) holdPods(in *instance) {
	if all.env.Pods != nil {
		in.release = all.env.Pods.FailPods(evidence.PendingPods, all.podText(in))
	}
}

// podText is a text that the "namespace/name" of the instance's pods contains.
func (all *instances) podText(in *instance) string {
	if all.placement != evidence.OneAtATime {
		return in.id
	}
	namespace, children := all.sample.ref.Namespace, all.snapshot(in).Children
	if i := slices.IndexFunc(children, (*evidence.Object).IsWorkload); i >= 0 && namespace == "" {
		namespace = children[i].Ref.Namespace
	}
	return namespace + "/"
}
