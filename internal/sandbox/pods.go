package sandbox

import (
	"context"
	"errors"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

func (n *nodes) syncPod(ctx context.Context, name cache.ObjectName) error {
	pod, err := n.core.Pods().Lister().Pods(name.Namespace).Get(name.Name)
	if err != nil {
		return ignoreNotFound(err)
	}
	pods := n.client.CoreV1().Pods(pod.Namespace)
	switch {
	case pod.DeletionTimestamp != nil:
		return ignoreNotFound(pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		}))
	case pod.Status.Phase == corev1.PodPending && (n.isHeld(name) || len(pod.Spec.SchedulingGates) > 0):
		return nil
	case pod.Spec.NodeName == "":
		node, err := n.pickNode(pod)
		if err != nil {
			return err
		}
		return pods.Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: node},
		}, metav1.CreateOptions{})
	case pod.Status.Phase == corev1.PodPending:
		pod = pod.DeepCopy()
		n.start(pod)
	case pod.Status.Phase == corev1.PodRunning && podutil.IsPodReady(pod) != gatesOpen(pod):
		pod = pod.DeepCopy()
		setCondition(pod, corev1.PodReady, gatesOpen(pod))
	default:
		return nil
	}
	_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// pickNode honours node selectors and affinity if a node fits. Otherwise it picks any node, so that a sample written
// for another cluster runs here too.
func (n *nodes) pickNode(pod *corev1.Pod) (string, error) {
	all, err := n.core.Nodes().Lister().List(labels.Everything())
	if err != nil || len(all) == 0 {
		return "", errors.Join(errors.New("no nodes"), err)
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	var names, fitting []string
	for _, node := range all {
		names = append(names, node.Name)
		if fits, _ := affinity.Match(node); fits {
			fitting = append(fitting, node.Name)
		}
	}
	if len(fitting) > 0 {
		names = fitting
	}
	slices.Sort(names)
	return names[spread(pod.Name)%len(names)], nil
}

// spread returns a number that assigns a StatefulSet's pods to the zones in turn, and other pods by a hash of their
// name.
func spread(podName string) int {
	if ordinal, err := strconv.Atoi(podName[strings.LastIndex(podName, "-")+1:]); err == nil {
		return ordinal
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(podName))
	return int(hash.Sum32() >> 1)
}

// start marks a pod as ready, or as succeeded if a Job owns it.
func (n *nodes) start(pod *corev1.Pod) {
	owner := metav1.GetControllerOf(pod)
	finishes := owner != nil && owner.Kind == "Job"
	now := metav1.Now()
	address := n.podAddresses.next()

	status := &pod.Status
	status.Phase = corev1.PodRunning
	status.StartTime = &now
	status.ObservedGeneration = pod.Generation
	if finishes {
		status.Phase = corev1.PodSucceeded
	}
	status.PodIP, status.PodIPs = address, []corev1.PodIP{{IP: address}}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, c := range pod.Spec.InitContainers {
		sidecar := c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		status.InitContainerStatuses = append(status.InitContainerStatuses, containerStatus(pod, c, sidecar && !finishes))
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, containerStatus(pod, c, !finishes))
	}
	setCondition(pod, corev1.PodScheduled, true)
	setCondition(pod, corev1.PodReadyToStartContainers, !finishes)
	setCondition(pod, corev1.PodInitialized, true)
	setCondition(pod, corev1.ContainersReady, !finishes)
	setCondition(pod, corev1.PodReady, !finishes && gatesOpen(pod))
}

func containerStatus(pod *corev1.Pod, c corev1.Container, running bool) corev1.ContainerStatus {
	at := *pod.Status.StartTime
	status := corev1.ContainerStatus{
		Name: c.Name, Image: c.Image, ImageID: c.Image, ContainerID: "simulated://" + string(pod.UID) + "-" + c.Name,
		Ready: pod.Status.Phase == corev1.PodRunning, Started: &running,
	}
	if running {
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: at}
	} else {
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: at, FinishedAt: at}
	}
	return status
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

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool) {
	status := corev1.ConditionFalse
	if holds {
		status = corev1.ConditionTrue
	}
	podutil.UpdatePodCondition(&pod.Status, &corev1.PodCondition{Type: kind, Status: status})
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
