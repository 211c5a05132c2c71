package sandbox

import (
	"context"
	"errors"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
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
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return nil
	case pod.Status.Phase == corev1.PodPending && (n.hasFault(pod, evidence.PendingPods) || len(pod.Spec.SchedulingGates) > 0):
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
	}
	updated := pod.DeepCopy()
	n.writeStatus(updated, n.outcomeOf(pod))
	if equality.Semantic.DeepEqual(pod.Status, updated.Status) {
		return nil
	}
	_, err = pods.UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	return ignoreNotFound(err)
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

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
