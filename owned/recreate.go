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

// recreate deletes an object and orphans its pods. It first makes sure that the next reconcile can create the object
// again, and that the new object will adopt the pods.
func (k *Keeper) recreate(ctx context.Context, p *plan) error {
	if replicas := valueAt(p.live, replicasField...); replicas != nil && replicas != int64(1) && valueAt(p.fresh, replicasField...) == nil {
		return fmt.Errorf("it cannot be recreated with its %d replicas unless the child sets spec.replicas", replicas)
	}
	for _, key := range slices.Sorted(maps.Keys(stringsAt(p.live, "data"))) {
		if p.is("Secret") && valueAt(p.fresh, "data", key) == nil && !k.manages(p.live, fieldpath.MakePathOrDie("data", key)) {
			return fmt.Errorf("it cannot be recreated without losing its key %s, unless the child sets that key", key)
		}
	}
	// AlreadyExists counts as valid, because the API server checks the name only after validation and admission.
	if err := k.client.Create(ctx, p.fresh.DeepCopy(), client.DryRunAll); !apierrors.IsAlreadyExists(err) && err != nil {
		return err
	}
	p.waits = true
	if p.needsNewSelector() {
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
	sameObject := client.Preconditions{UID: new(p.live.GetUID())}
	return client.IgnoreNotFound(k.client.Delete(ctx, p.live, sameObject, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
}

// mayOwn is false for a pod that has finished, and for another workload's pod that the old selector happens to match.
func (p *plan) mayOwn(pod corev1.Pod) bool {
	if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return false
	}
	workload, _ := originOf(pod)
	return workload == p.String() || p.is("Deployment.apps") && workload == "ReplicaSet "+p.wanted.GetName()
}

// labelPods starts the rollout that gives the pods the new selector's labels, even if the API server rejects the rest
// of the change.
func (k *Keeper) labelPods(ctx context.Context, p *plan) error {
	template := labels.Merge(stringsAt(p.live, podLabels...), stringsAt(p.fresh, matchLabels...))
	if !selectorOf(p.live).Matches(template) || !selectorOf(p.fresh).Matches(template) {
		return fmt.Errorf("no pod can match both its old selector (%s) and its new selector (%s), so it cannot be recreated with its pods",
			selectorOf(p.live), selectorOf(p.fresh))
	}
	change := &unstructured.Unstructured{Object: map[string]any{}}
	setStrings(change, template, podLabels...)
	patch, _ := json.Marshal(change.Object) // strings always encode
	return k.client.Patch(ctx, p.live.DeepCopy(), client.RawPatch(types.MergePatchType, patch), client.FieldOwner(k.operator.Name))
}
