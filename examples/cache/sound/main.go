// Command sound is the Cache operator as it should be. Compare it with ../faulty.
package main

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo-k8s/daytwo/examples/cache/api"
	"github.com/daytwo-k8s/daytwo/examples/cache/operator"
	"github.com/daytwo-k8s/daytwo/owned"
)

func main() {
	children := owned.Operator{
		Name:  operator.Name,
		Kinds: []client.Object{&appsv1.StatefulSet{}, &corev1.Service{}},
	}
	operator.Main(children.Cache(), func(manager ctrl.Manager) operator.Reconciler {
		keeper := children.Keeper(manager)
		return func(ctx context.Context, cache *api.Cache) (ctrl.Result, error) {
			return keeper.Sync(ctx, cache,
				owned.Child{Object: operator.StatefulSet(cache), Component: "server", ToPods: true},
				owned.Child{Object: operator.Service(cache), Component: "server"},
				owned.Child{Object: operator.MetricsService(cache), Component: "server"},
			)
		}
	})
}
