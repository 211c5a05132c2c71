// Command sound is the Gateway operator as it should be. Compare it with ../faulty.
package main

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo-k8s/daytwo/examples/gateway/operator"
	"github.com/daytwo-k8s/daytwo/owned"
)

func main() {
	kinds := []client.Object{&appsv1.Deployment{}, &corev1.Service{}, &corev1.ConfigMap{}}
	operator.Controller{Name: "gateway-operator", Reconcile: reconcile, Children: kinds}.Main()
}

func reconcile(p *operator.Reconciliation) (err error) {
	var traced map[string]string
	if p.Spec.Tracing != nil {
		traced = p.Spec.Tracing.Labels
	}
	children := []owned.Child{
		{Object: p.Deployment(p.Spec.IdleSeconds), Component: "proxy"},
		{Object: p.Service("").WithAnnotations(p.Spec.ServiceAnnotations), Component: "proxy"},
		{Object: p.Service("-admin"), Component: "proxy"},
		{Object: p.ConfigMap("-logging", p.Spec.LogLabels)},
		{Object: p.ConfigMap("-tracing", traced)},
	}
	if len(p.Spec.RouteLabels) > 0 {
		children = append(children, owned.Child{Object: p.ConfigMap("-routes", p.Spec.RouteLabels)})
	}
	p.Result, err = p.Keeper.Sync(p.Context, p.Owner, children...)
	return err
}
