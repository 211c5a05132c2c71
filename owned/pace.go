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

// pace holds a Service's or a budget's selector back until the pods have caught up with it.
func (k *Keeper) pace(ctx context.Context, p *plan, all []*plan) error {
	if p.live == nil || !p.selectsPods() {
		return nil
	}
	from, to := selectorOf(p.live), selectorOf(p.wanted)
	if from == nil || to == nil || from.String() == to.String() {
		return nil
	}
	old, err := k.pods(ctx, p, from)
	if old = slices.DeleteFunc(old, isUnready); err != nil || len(old) == 0 { // there is nothing to lose
		return err
	}
	fresh, err := k.pods(ctx, p, to)
	if fresh = slices.DeleteFunc(fresh, isUnready); err != nil || len(fresh) >= len(old) || len(fresh) > 0 && !isRollingOut(old, fresh, to) {
		return err
	}

	p.waits = true
	set(p.wanted, valueAt(p.live, selectorField...), selectorField...)
	// If the new pods will lack the old labels, no moment is safe to switch at. The workload's own selector has both.
	for _, w := range all {
		if !w.isWorkload() || w.live == nil || w.live.GetNamespace() != p.live.GetNamespace() || valueAt(w.live, "spec", "selector", "matchExpressions") != nil {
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
	if err := k.uncached.List(ctx, &list, client.InNamespace(p.wanted.GetNamespace()), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, fmt.Errorf("finding out whether its selector may change: %w", err)
	}
	return list.Items, nil
}

func isUnready(pod corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// isRollingOut tells pods that a selector misses because they are yet to be replaced, from those that it leaves out on purpose.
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
