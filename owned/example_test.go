package owned_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo-k8s/daytwo/owned"
)

// A whole operator. It gives each ConfigMap, which stands in for a custom resource, a Deployment and a Service.
func Example() {
	operator := owned.Operator{Name: "site-operator", Kinds: []client.Object{&appsv1.Deployment{}, &corev1.Service{}}}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Cache: cache.Options{ByObject: operator.Cache()}})
	if err != nil {
		log.Fatal(err)
	}
	keeper := operator.Keeper(manager)

	err = ctrl.NewControllerManagedBy(manager).For(&corev1.ConfigMap{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).
		Complete(reconcile.AsReconciler(manager.GetClient(), sites{keeper}))
	log.Fatal(errors.Join(err, manager.Start(ctrl.SetupSignalHandler())))
}

type sites struct{ keeper *owned.Keeper }

func (s sites) Reconcile(ctx context.Context, site *corev1.ConfigMap) (reconcile.Result, error) {
	server := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: site.Name}}
	server.Spec.Template.Spec.Containers = []corev1.Container{{Name: "server", Image: site.Data["image"]}}
	front := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: site.Name}}
	front.Spec.Ports = []corev1.ServicePort{{Port: 80}}

	return s.keeper.Sync(ctx, site,
		owned.Child{Object: server, Component: "server", ToPods: true},
		owned.Child{Object: front, Component: "server"},
	)
}

func ExampleOperator_Selector() {
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"team": "sales"}}}
	fmt.Println(owned.Operator{Name: "site-operator"}.Selector(owner, "server"))
	// Output: map[owned.daytwo/component:server owned.daytwo/instance:configmap.shop owned.daytwo/operator:site-operator]
}

func ExampleIsUsers() {
	// An operator that also keeps one of its own keys from being copied to its children.
	operator := owned.Operator{Copies: func(key string) bool { return owned.IsUsers(key) && key != "example.com/paused" }}
	fmt.Println(operator.Copies("team"), operator.Copies("meta.helm.sh/release-name"), operator.Copies("example.com/paused"))
	// Output: true false false
}

func ExampleRelabel() {
	labels := map[string]string{"name": "web", "instance": "web"}
	primary := &appsv1.Deployment{}
	primary.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
	primary.Spec.Template.Labels = labels
	primary.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{LabelSelector: primary.Spec.Selector}}

	if err := owned.Relabel(primary, map[string]string{"name": "web-primary", "instance": "web-primary"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(primary.Spec.Template.Labels)
	fmt.Println(primary.Spec.Template.Spec.TopologySpreadConstraints[0].LabelSelector.MatchLabels)
	// Output:
	// map[instance:web-primary name:web-primary]
	// map[instance:web-primary name:web-primary]
}

func ExampleFollow() {
	own := client.ObjectKey{Namespace: "monitoring", Name: "exporter"}
	options := cache.Options{ByObject: map[client.Object]cache.ByObject{&appsv1.StatefulSet{}: owned.Follow(own)}}
	for _, filter := range options.ByObject {
		fmt.Println(filter.Field)
	}
	// Output: metadata.name=exporter
}
