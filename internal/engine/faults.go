package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// inject starts a fault for an instance. The fault lasts until a step ends it, or until the instance is removed.
func (all *instances) inject(ctx context.Context, in *instance, fault evidence.Fault) error {
	all.observer.ExpectChanges(in.id)
	switch {
	case fault.Kind == evidence.EvictsPod:
		return all.evictPod(ctx, in, fault)
	case fault.Kind.IsOfPods():
		end := all.env.Pods.FailPods(fault.Kind, all.podText(in)+fault.Object.Name, func() { all.observer.NoteFault(in.id, fault) })
		in.faults = append(in.faults, injected{fault.Kind, end})
	default:
		matches := func(write evidence.Request) bool {
			// Some controllers always try a creation first. That request fails anyway, and must not use up a fault for any write.
			if fault.Verb == "" && write.Verb == "create" && all.observer.Exists(write) {
				return false
			}
			return write.Verb == cmp.Or(fault.Verb, write.Verb) && write.Subresource == fault.Subresource &&
				all.observer.IsAbout(write, in.id, fault.Object)
		}
		end := all.env.Faults.Inject(fault.Kind, matches, func() { all.observer.NoteFault(in.id, fault) })
		in.faults = append(in.faults, injected{fault.Kind, end})
	}
	return nil
}

// injected is a fault that has not been ended.
type injected struct {
	kind evidence.FaultKind
	end  func()
}

func anyFault(evidence.FaultKind) bool { return true }

func (in *instance) endFaults(ends func(evidence.FaultKind) bool) {
	in.faults = slices.DeleteFunc(in.faults, func(fault injected) bool {
		if ends(fault.kind) {
			fault.end()
		}
		return ends(fault.kind)
	})
}

// evictPod prefers a pod that the controller has created itself, since no workload replaces such a pod.
func (all *instances) evictPod(ctx context.Context, in *instance, fault evidence.Fault) error {
	for _, pod := range all.snapshot(in).Pods() {
		if at, exists := all.observer.Locate(in.id, pod); exists && pod.IsReadyPod() && strings.HasPrefix(at.Name, fault.Object.Name) {
			all.observer.NoteFault(in.id, fault)
			return ignoreNotFound(all.env.Pods.EvictPod(ctx, at.Namespace, at.Name))
		}
	}
	return nil
}

// holdPods keeps an instance's new pods pending, where that is possible.
func (all *instances) holdPods(in *instance) {
	if all.env.Pods != nil {
		in.release = all.env.Pods.FailPods(evidence.PendingPods, all.podText(in), func() {})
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
