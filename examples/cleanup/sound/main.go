// Command sound is a Cache operator that cleans up after itself. Compare it with ../faulty.
package main

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/daytwo-k8s/daytwo/examples/cache/api"
	"github.com/daytwo-k8s/daytwo/examples/cache/operator"
	"github.com/daytwo-k8s/daytwo/examples/cleanup/registry"
)

func main() {
	operator.Main(nil, func(manager ctrl.Manager) operator.Reconciler {
		c := manager.GetClient()
		return func(ctx context.Context, cache *api.Cache) (ctrl.Result, error) {
			if cache.DeletionTimestamp != nil {
				if err := c.Delete(ctx, registry.Entry(cache)); client.IgnoreNotFound(err) != nil {
					return ctrl.Result{}, err
				}
				controllerutil.RemoveFinalizer(cache, registry.Finalizer)
				return ctrl.Result{}, client.IgnoreNotFound(c.Update(ctx, cache))
			}
			// Adding the finalizer starts the next reconcile, which writes the entry.
			if controllerutil.AddFinalizer(cache, registry.Finalizer) {
				return ctrl.Result{}, client.IgnoreNotFound(c.Update(ctx, cache))
			}
			return ctrl.Result{}, registry.Write(ctx, c, cache)
		}
	})
}
