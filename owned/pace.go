package owned

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// delaySelector delays a change to the selector of a Service or PodDisruptionBudget until enough ready pods match the
// new selector.
func (k *Keeper) delaySelector(ctx context.Context, p *plan, all []*plan) error {
	if p.live == nil || !p.selectsPods() {
		return nil
	}
	from, to := selectorOf(p.live), selectorOf(p.wanted)
	if from == nil || to == nil || from.String() == to.String() {
		return nil
	}
	old, err := k.pods(ctx, p, from)
	old = slices.DeleteFunc(old, isUnready)
	if err != nil || len(old) == 0 { // the old selector has no ready pods to lose
		return err
	}
	fresh, err := k.pods(ctx, p, to)
	fresh = slices.DeleteFunc(fresh, isUnready)
	if err != nil || len(fresh) >= len(old) || len(fresh) > 0 && !isRollingOut(old, fresh, to) {
		return err
	}

	p.waits = true
	set(p.wanted, valueAt(p.live, selectorField...), selectorField...)
	// If the new pods will not have the old labels, there is no safe moment to switch. The workload's own selector
	// matches both the old and the new pods, so it is used during the rollout.
	for _, w := range all {
		if !w.isWorkload() || w.live == nil || w.live.GetNamespace() != p.live.GetNamespace() ||
			valueAt(w.live, "spec", "selector", "matchExpressions") != nil {
			continue
		}
		before, after := stringsAt(w.live, podLabels...), stringsAt(w.wanted, podLabels...)
		if from.Matches(before) && !from.Matches(after) && to.Matches(after) {
			p.bridges = w
			set(p.wanted, map[string]any{}, selectorField...)
			setStrings(p.wanted, stringsAt(w.live, matchLabels...), p.termsField()...)
		}
	}
	return nil
}

func (k *Keeper) pods(ctx context.Context, p *plan, selector labels.Selector) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := k.uncached.List(ctx, &list, client.InNamespace(p.wanted.GetNamespace()), client.MatchingLabelsSelector{Selector: selector})
	if err != nil {
		return nil, fmt.Errorf("listing pods to check whether its selector can change: %w", err)
	}
	return list.Items, nil
}

func isUnready(pod corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// isRollingOut reports whether the new selector misses some pods only because a rollout has yet to replace them, and
// not because the selector excludes them on purpose.
func isRollingOut(old, fresh []corev1.Pod, to labels.Selector) bool {
	return slices.ContainsFunc(old, func(missed corev1.Pod) bool {
		workload, revision := originOf(missed)
		return !to.Matches(labels.Set(missed.Labels)) && slices.ContainsFunc(fresh, func(pod corev1.Pod) bool {
			sameWorkload, otherRevision := originOf(pod)
			return sameWorkload == workload && otherRevision != revision
		})
	})
}

func originOf(pod corev1.Pod) (workload, revision string) {
	revision = pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] + pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	if owner := metav1.GetControllerOfNoCopy(&pod); owner != nil {
		workload = owner.Kind + " " + strings.TrimSuffix(owner.Name, "-"+revision)
	}
	return workload, revision
}
