// Command faulty is a Cache operator that cannot be deleted cleanly. Compare it with ../sound.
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
				// Fault: an entry that is already gone, as with its namespace, fails this reconcile for ever.
				if err := c.Delete(ctx, registry.Entry(cache)); err != nil {
					return ctrl.Result{}, err
				}
				controllerutil.RemoveFinalizer(cache, registry.Finalizer)
				return ctrl.Result{}, client.IgnoreNotFound(c.Update(ctx, cache))
			}
			// Fault: the entry exists before the finalizer does, so a quick deletion leaves the entry behind.
			if err := registry.Write(ctx, c, cache); err != nil || !controllerutil.AddFinalizer(cache, registry.Finalizer) {
				return ctrl.Result{}, err
			}
			return ctrl.Result{}, client.IgnoreNotFound(c.Update(ctx, cache))
		}
	})
}
