package sandbox

import (
	"context"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

type podFault struct {
	kind   evidence.FaultKind
	covers func(*corev1.Pod) bool
	fired  func()
}

// FailPods applies a fault to the pods whose "namespace/name" contains the text, until end is called.
// It calls fired once, when the fault first affects a pod.
func (s *Sandbox) FailPods(kind evidence.FaultKind, text string, fired func()) (end func()) {
	covers := func(pod *corev1.Pod) bool { return strings.Contains(pod.Namespace+"/"+pod.Name, text) }
	return s.nodes.addFault(&podFault{kind, covers, sync.OnceFunc(fired)})
}

// FailPodsIn is FailPods for the pods of one namespace whose names have a prefix.
func (s *Sandbox) FailPodsIn(kind evidence.FaultKind, namespace, prefix string) (end func()) {
	covers := func(pod *corev1.Pod) bool { return pod.Namespace == namespace && strings.HasPrefix(pod.Name, prefix) }
	return s.nodes.addFault(&podFault{kind, covers, func() {}})
}

func (n *nodes) addFault(fault *podFault) (end func()) {
	n.faults.Store(fault, nil)
	n.syncPodsOf(fault)
	return func() {
		n.faults.Delete(fault)
		n.syncPodsOf(fault)
	}
}

// EvictPod makes a pod fail, as a kubelet does when its node is short of memory.
func (s *Sandbox) EvictPod(ctx context.Context, namespace, name string) error {
	pods := s.nodes.client.CoreV1().Pods(namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			markEvicted(pod)
			_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		}
		return err
	})
}

// StartPodsWithoutTheirObjects starts a pod even if it lacks a Secret, a ConfigMap or a PersistentVolumeClaim.
func (s *Sandbox) StartPodsWithoutTheirObjects() { s.nodes.ignoresNeeds.Store(true) }

func (n *nodes) syncPodsOf(fault *podFault) {
	pods, _ := n.core.Pods().Lister().List(labels.Everything()) // reading a cache cannot fail
	for _, pod := range pods {
		if fault.covers(pod) {
			n.queue.Add(task{"pods", cache.MetaObjectToName(pod)})
		}
	}
}

func (n *nodes) hasFault(pod *corev1.Pod, kind evidence.FaultKind) (has bool) {
	for key := range n.faults.Range {
		if fault := key.(*podFault); fault.kind == kind && fault.covers(pod) {
			fault.fired()
			has = true
		}
	}
	return has
}

// outcomeOf decides what becomes of a pod's containers. The faults leave tasks alone, so that an install can finish.
func (n *nodes) outcomeOf(pod *corev1.Pod) containerOutcome {
	isPending, isTask := pod.Status.Phase == corev1.PodPending, runsToCompletion(pod)
	hasNewImage := isPending || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return !slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Image == c.Image })
	})
	if isPending && !n.ignoresNeeds.Load() {
		if outcome := n.missingObject(pod); outcome.waiting != nil {
			return outcome
		}
	}
	isUnready := !isTask && n.hasFault(pod, evidence.UnreadyPods)
	switch {
	case isTask:
		return containerOutcome{}
	case hasNewImage && n.hasFault(pod, evidence.UnpullablePods),
		isWaitingFor(pod, unpullable) && pod.Status.ObservedGeneration == pod.Generation:
		return waitingFor(unpullable, "Back-off pulling image")
	case n.hasFault(pod, evidence.CrashingPods):
		return waitingFor(crashLoop, "back-off restarting failed container")
	default:
		return containerOutcome{isUnready: isUnready}
	}
}
