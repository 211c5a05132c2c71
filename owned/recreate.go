package owned

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// recreate deletes an object and leaves its pods, once it is sure that the next pass can make it again, and that it will adopt them.
func (k *Keeper) recreate(ctx context.Context, p *plan) error {
	if replicas := valueAt(p.live, replicasField...); replicas != nil && replicas != int64(1) && valueAt(p.fresh, replicasField...) == nil {
		return fmt.Errorf("it cannot be recreated with its %d replicas unless the child names them", replicas)
	}
	for _, key := range slices.Sorted(maps.Keys(stringsAt(p.live, "data"))) {
		if p.is("Secret") && valueAt(p.fresh, "data", key) == nil && !k.manages(p.live, fieldpath.MakePathOrDie("data", key)) {
			return fmt.Errorf("it cannot be recreated without losing its key %s, unless the child sets that", key)
		}
	}
	// That the name is taken is the last thing that the server finds.
	if err := k.client.Create(ctx, p.fresh.DeepCopy(), client.DryRunAll); !apierrors.IsAlreadyExists(err) && err != nil {
		return err
	}
	if p.waits = true; p.needsNewSelector() {
		pods, err := k.pods(ctx, p, selectorOf(p.live))
		if err != nil {
			return err
		}
		selector := selectorOf(p.fresh)
		if !selector.Matches(stringsAt(p.live, podLabels...)) {
			return k.labelPods(ctx, p)
		}
		if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return p.mayOwn(pod) && !selector.Matches(labels.Set(pod.Labels)) }) {
			return nil
		}
	}
	return client.IgnoreNotFound(k.client.Delete(ctx, p.live, client.Preconditions{UID: new(p.live.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
}

// mayOwn leaves out the pods that have ended, and those that an old selector captures from others.
func (p *plan) mayOwn(pod corev1.Pod) bool {
	if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return false
	}
	workload, _ := originOf(pod)
	return workload == p.String() || p.is("Deployment.apps") && workload == "ReplicaSet "+p.wanted.GetName()
}

// labelPods starts the rollout that gives the pods the new selector's labels, also where the rest of the change is refused.
func (k *Keeper) labelPods(ctx context.Context, p *plan) error {
	template := labels.Merge(stringsAt(p.live, podLabels...), stringsAt(p.fresh, matchLabels...))
	if !selectorOf(p.live).Matches(template) || !selectorOf(p.fresh).Matches(template) {
		return fmt.Errorf("no pod can meet both its selector (%s) and the new one (%s), so it cannot be recreated with its pods", selectorOf(p.live), selectorOf(p.fresh))
	}
	change := &unstructured.Unstructured{Object: map[string]any{}}
	setStrings(change, template, podLabels...)
	patch, _ := json.Marshal(change.Object) // strings always encode
	return k.client.Patch(ctx, p.live.DeepCopy(), client.RawPatch(types.MergePatchType, patch), client.FieldOwner(k.operator.Name))
}
