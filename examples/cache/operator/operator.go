// Package operator is what the faulty and the sound Cache operator share: the
// manager, and the children that a Cache should have.
package operator

import (
	"context"
	"flag"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo-k8s/daytwo/examples/cache/api"
)

// Reconciler brings one Cache's children in line with it.
type Reconciler func(context.Context, client.Client, *api.Cache) error

// Main runs the operator until it is stopped.
func Main(reconciler Reconciler) {
	leaderElect := flag.Bool("leader-elect", false, "work only while holding the leader lease")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(reconciler, *leaderElect); err != nil {
		slog.Error("the operator stopped", "error", err)
		os.Exit(1)
	}
}

func run(reconciler Reconciler, leaderElect bool) error {
	api.AddToScheme(scheme.Scheme)
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Metrics:                 metricsserver.Options{BindAddress: "0"},
		LeaderElection:          leaderElect,
		LeaderElectionID:        "cache-operator",
		LeaderElectionNamespace: os.Getenv("POD_NAMESPACE"),
	})
	if err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(manager).
		For(&api.Cache{}).Owns(&appsv1.StatefulSet{}).Owns(&corev1.Service{}).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			var cache api.Cache
			if err := manager.GetClient().Get(ctx, request.NamespacedName, &cache); err != nil {
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}
			return reconcile.Result{}, reconciler(ctx, manager.GetClient(), &cache)
		}))
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

// Apply makes a child as described, whether or not it exists.
func Apply(ctx context.Context, c client.Client, child runtime.ApplyConfiguration) error {
	return c.Apply(ctx, child, client.FieldOwner("cache-operator"), client.ForceOwnership)
}
