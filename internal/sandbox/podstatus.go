package sandbox

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// The reasons that a kubelet gives for a container that does not run.
const (
	crashLoop  = "CrashLoopBackOff"
	unpullable = "ImagePullBackOff"
)

// containerOutcome is what becomes of a pod's containers. The zero value is containers that run and are ready.
type containerOutcome struct {
	// waiting is set if the containers do not run.
	waiting   *corev1.ContainerStateWaiting
	isUnready bool
}

func waitingFor(reason, format string, args ...any) containerOutcome {
	return containerOutcome{waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

func isWaitingFor(pod *corev1.Pod, reason string) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && c.State.Waiting.Reason == reason
	})
}

// runsToCompletion is true of a Job's pod, and of a pod that is not restarted and shows no sign of being a server.
func runsToCompletion(pod *corev1.Pod) bool {
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "Job" {
		return true
	}
	return pod.Spec.RestartPolicy != corev1.RestartPolicyAlways && !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return len(c.Ports) > 0 || c.ReadinessProbe != nil || c.LivenessProbe != nil || c.StartupProbe != nil
	})
}

// writeStatus gives a pod the status that a kubelet would report. It changes nothing if the status is right already.
func (n *nodes) writeStatus(pod *corev1.Pod, outcome containerOutcome) {
	status := &pod.Status
	if status.StartTime == nil {
		address, host := n.podAddresses.next(), hostAddress(pod.Spec.NodeName)
		status.StartTime = new(metav1.Now().Rfc3339Copy())
		status.PodIP, status.PodIPs = address, []corev1.PodIP{{IP: address}}
		status.HostIP, status.HostIPs = host, []corev1.HostIP{{IP: host}}
	}
	status.ObservedGeneration = pod.Generation
	switch {
	case outcome.waiting == nil && runsToCompletion(pod):
		status.Phase = corev1.PodSucceeded
	case outcome.waiting == nil || outcome.waiting.Reason == crashLoop:
		status.Phase = corev1.PodRunning
	}
	hasFinished, earlier := status.Phase == corev1.PodSucceeded, slices.Concat(status.InitContainerStatuses, status.ContainerStatuses)
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, c := range pod.Spec.InitContainers {
		own := containerOutcome{}
		if status.Phase == corev1.PodPending {
			own = outcome
		}
		isSidecar := c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		status.InitContainerStatuses = append(status.InitContainerStatuses,
			containerStatus(pod, c, earlier, own, hasFinished || !isSidecar))
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, containerStatus(pod, c, earlier, outcome, hasFinished))
	}
	areReady := !hasFinished && outcome == containerOutcome{}
	setCondition(pod, corev1.PodScheduled, "")
	setCondition(pod, corev1.PodReadyToStartContainers, unless(!hasFinished, "PodCompleted"))
	isInitialized := status.Phase != corev1.PodPending || len(pod.Spec.InitContainers) == 0
	setCondition(pod, corev1.PodInitialized, unless(isInitialized, "ContainersNotInitialized"))
	whyNotReady := cmp.Or(unless(!hasFinished, "PodCompleted"), unless(areReady, "ContainersNotReady"))
	setCondition(pod, corev1.ContainersReady, whyNotReady)
	setCondition(pod, corev1.PodReady, cmp.Or(whyNotReady, unless(gatesOpen(pod), "ReadinessGatesNotReady")))
}

func containerStatus(
	pod *corev1.Pod, c corev1.Container, earlier []corev1.ContainerStatus, outcome containerOutcome, completes bool,
) corev1.ContainerStatus {
	status, now := corev1.ContainerStatus{Name: c.Name}, metav1.Now().Rfc3339Copy()
	if i := slices.IndexFunc(earlier, func(old corev1.ContainerStatus) bool { return old.Name == c.Name }); i >= 0 {
		status = earlier[i]
	}
	was := status.State
	isCrashing := outcome.waiting != nil && outcome.waiting.Reason == crashLoop
	hasCrashed := isCrashing && (was.Waiting == nil || was.Waiting.Reason != crashLoop)
	if hasCrashed || was.Running != nil && status.Image != c.Image {
		ended := &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: *pod.Status.StartTime, FinishedAt: now}
		if hasCrashed {
			ended.Reason, ended.ExitCode = "Error", 1
		}
		status.LastTerminationState, was = corev1.ContainerState{Terminated: ended}, corev1.ContainerState{}
		status.RestartCount++
	}
	switch {
	case outcome.waiting != nil:
		status.State = corev1.ContainerState{Waiting: outcome.waiting}
	case completes && was.Terminated == nil:
		status.State = corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now},
		}
	case !completes && was.Running == nil:
		status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
	}
	status.Image, status.Started = c.Image, new(status.State.Running != nil)
	status.Ready = pod.Status.Phase == corev1.PodRunning && outcome == containerOutcome{}
	if outcome.waiting == nil || isCrashing {
		status.ImageID, status.ContainerID = c.Image, fmt.Sprintf("simulated://%s-%s-%d", pod.UID, c.Name, status.RestartCount)
		status.Resources, status.AllocatedResources = &c.Resources, c.Resources.Requests
	}
	return status
}

// markEvicted gives a pod the status of one that its kubelet has evicted.
func markEvicted(pod *corev1.Pod) {
	const killed = 137
	status := &pod.Status
	status.Phase, status.Reason, status.Message = corev1.PodFailed, "Evicted", "The node was low on resource: memory."
	for _, containers := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range containers {
			if c := &containers[i]; c.State.Terminated == nil {
				ended := &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: killed, FinishedAt: metav1.Now()}
				c.State, c.Ready, c.Started = corev1.ContainerState{Terminated: ended}, false, new(false)
			}
		}
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.ContainersReady, corev1.PodReady} {
		setCondition(pod, kind, "PodFailed")
	}
	podutil.UpdatePodCondition(status, &corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonTerminationByKubelet,
	})
}

func gatesOpen(pod *corev1.Pod) bool {
	for _, gate := range pod.Spec.ReadinessGates {
		_, condition := podutil.GetPodCondition(&pod.Status, gate.ConditionType)
		if condition == nil || condition.Status != corev1.ConditionTrue {
			return false
		}
	}
	return true
}

func unless(holds bool, reason string) string {
	if holds {
		return ""
	}
	return reason
}

// setCondition takes the reason why the condition is false, or "" if it is true.
func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, whyFalse string) {
	status := corev1.ConditionTrue
	if whyFalse != "" {
		status = corev1.ConditionFalse
	}
	podutil.UpdatePodCondition(&pod.Status, &corev1.PodCondition{Type: kind, Status: status, Reason: whyFalse})
}
