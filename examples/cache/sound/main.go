// Command sound is the Cache operator as it should be. Compare it with ../faulty.
package main

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo-k8s/daytwo/examples/cache/api"
	"github.com/daytwo-k8s/daytwo/examples/cache/operator"
)

func main() { operator.Main(reconcile) }

// reconcile applies every child on every pass, and selects by labels that never change.
func reconcile(ctx context.Context, c client.Client, cache *api.Cache) error {
	return errors.Join(
		operator.Apply(ctx, c, operator.Service(cache, operator.Identity(cache))),
		operator.Apply(ctx, c, operator.StatefulSet(cache)),
		operator.Apply(ctx, c, operator.MetricsService(cache)),
	)
}
