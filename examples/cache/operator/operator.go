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
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo-k8s/daytwo/examples/cache/api"
)

// Name is the operator's field manager.
const Name = "cache-operator"

// Reconciler updates one Cache's children to match the Cache.
type Reconciler func(context.Context, *api.Cache) (ctrl.Result, error)

// Main runs the operator until it is stopped. filters, which may be nil, narrow what its manager caches.
func Main(filters map[client.Object]cache.ByObject, newReconciler func(ctrl.Manager) Reconciler) {
	leaderElect := flag.Bool("leader-elect", false, "work only while holding the leader lease")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(filters, newReconciler, *leaderElect); err != nil {
		slog.Error("the operator stopped", "error", err)
		os.Exit(1)
	}
}

func run(filters map[client.Object]cache.ByObject, newReconciler func(ctrl.Manager) Reconciler, leaderElect bool) error {
	api.AddToScheme(scheme.Scheme)
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Cache:                   cache.Options{ByObject: filters},
		Metrics:                 metricsserver.Options{BindAddress: "0"},
		LeaderElection:          leaderElect,
		LeaderElectionID:        Name,
		LeaderElectionNamespace: os.Getenv("POD_NAMESPACE"),
	})
	if err != nil {
		return err
	}
	reconciler := newReconciler(manager)
	err = ctrl.NewControllerManagedBy(manager).
		For(&api.Cache{}).Owns(&appsv1.StatefulSet{}).Owns(&corev1.Service{}).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			var cache api.Cache
			if err := manager.GetClient().Get(ctx, request.NamespacedName, &cache); err != nil {
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}
			return reconciler(ctx, &cache)
		}))
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
