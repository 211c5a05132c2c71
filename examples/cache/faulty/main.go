// Command faulty is the Cache operator with faults that real operators have
// shipped. Every first install works. Compare it with ../sound.
package main

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo-k8s/daytwo/examples/cache/api"
	"github.com/daytwo-k8s/daytwo/examples/cache/operator"
)

func main() { operator.Main(reconcile) }

func reconcile(ctx context.Context, c client.Client, cache *api.Cache) error {
	return errors.Join(
		// Fault: the selector follows the Cache's own labels, which anyone may change.
		operator.Apply(ctx, c, operator.Service(cache, operator.Labels(cache))),
		reconcileStatefulSet(ctx, c, cache),
		reconcileMetricsService(ctx, c, cache),
	)
}

// Fault: only the replicas and the image are updated, so the pods keep their first labels.
func reconcileStatefulSet(ctx context.Context, c client.Client, cache *api.Cache) error {
	var set appsv1.StatefulSet
	if err := c.Get(ctx, client.ObjectKeyFromObject(cache), &set); apierrors.IsNotFound(err) {
		return operator.Apply(ctx, c, operator.StatefulSet(cache))
	} else if err != nil {
		return err
	}
	container := &set.Spec.Template.Spec.Containers[0]
	if *set.Spec.Replicas == cache.Spec.Replicas && container.Image == cache.Spec.Image {
		return nil
	}
	set.Spec.Replicas, container.Image = &cache.Spec.Replicas, cache.Spec.Image
	return c.Update(ctx, &set)
}

// Fault: the Service is created if it is missing, and never looked at again.
func reconcileMetricsService(ctx context.Context, c client.Client, cache *api.Cache) error {
	service := operator.MetricsService(cache)
	err := c.Get(ctx, client.ObjectKey{Namespace: cache.Namespace, Name: *service.Name}, &corev1.Service{})
	if apierrors.IsNotFound(err) {
		return operator.Apply(ctx, c, service)
	}
	return err
}
