// Command database is an operator for a replicated database. It is sound, unless --faults switches some of its faults on.
package main

import (
	"context"
	"flag"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo-k8s/daytwo/owned"
)

var operator = owned.Operator{
	Name: "database-operator",
	Kinds: []client.Object{
		&appsv1.StatefulSet{}, &corev1.Service{}, &corev1.ConfigMap{}, &corev1.Secret{}, &rbacv1.ClusterRoleBinding{},
	},
}

func main() {
	flag.Func("faults", "the `NAMES` of the faults to switch on, with commas between them", switchOn)
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(); err != nil {
		slog.Error("the operator stopped", "error", err)
		os.Exit(1)
	}
}

func run() error {
	addToScheme(scheme.Scheme)
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	// The cache is not filtered, because it must also hold the users' own Secrets.
	manager, err := ctrl.NewManager(config, ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	r := &reconciler{Client: manager.GetClient(), uncached: manager.GetAPIReader(), keeper: operator.Keeper(manager)}
	toOwner := handler.EnqueueRequestsFromMapFunc(owned.OwnerOf(&Database{}))
	builder := ctrl.NewControllerManagedBy(manager).For(&Database{}).
		Owns(&appsv1.StatefulSet{}).Owns(&corev1.ConfigMap{}).Owns(&corev1.Secret{}).
		Watches(&corev1.Secret{}, toOwner).Watches(&rbacv1.ClusterRoleBinding{}, toOwner)
	if !*unwatchedService {
		builder.Owns(&corev1.Service{})
	}
	if !*unwatchedSecret {
		builder.Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.namingSecret))
	}
	if err := builder.Complete(reconcile.AsReconciler(r.Client, r)); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

// namingSecret finds the Databases that take their users from a Secret.
func (r *reconciler) namingSecret(ctx context.Context, secret client.Object) (requests []reconcile.Request) {
	var all DatabaseList
	_ = r.List(ctx, &all, client.InNamespace(secret.GetNamespace())) // the cache has synced, so reading it cannot fail
	for _, db := range all.Items {
		if db.Spec.UsersSecret == secret.GetName() {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&db)})
		}
	}
	return requests
}

func named(db *Database, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: db.Name + suffix, Namespace: db.Namespace}
}
