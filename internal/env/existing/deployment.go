package existing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// deployment is a controller that runs in the cluster. daytwo sees only its pods.
type deployment struct {
	client          kubernetes.Interface
	namespace, name string
	limit           time.Duration
}

// pods lists the Deployment's own pods, and leaves out other pods that its selector happens to match.
func (d *deployment) pods(ctx context.Context) ([]corev1.Pod, error) {
	stored, err := d.client.AppsV1().Deployments(d.namespace).Get(ctx, d.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	options := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(stored.Spec.Selector)}
	pods, err := d.client.CoreV1().Pods(d.namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(&pod)
		return owner == nil || owner.Name != d.name+"-"+pod.Labels["pod-template-hash"]
	}), nil
}

// restart deletes the pods, which leaves the Deployment as it is, and waits for their successors.
func (d *deployment) restart(ctx context.Context) error {
	old, err := d.pods(ctx)
	if err == nil && len(old) == 0 {
		err = errors.New("it has no pods")
	}
	for i := 0; err == nil && i < len(old); i++ {
		err = d.client.CoreV1().Pods(d.namespace).Delete(ctx, old[i].Name, metav1.DeleteOptions{})
	}
	if err == nil {
		err = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, d.limit, true, func(ctx context.Context) (bool, error) {
			now, err := d.pods(ctx)
			return len(now) > 0 && !slices.ContainsFunc(now, func(pod corev1.Pod) bool {
				return pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
					return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
				})
			}), err
		})
	}
	if err != nil {
		return fmt.Errorf("restarting the Deployment %s/%s: %w", d.namespace, d.name, err)
	}
	return nil
}
