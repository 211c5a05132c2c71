// Command sound is the Gateway operator as it should be. Compare it with ../faulty.
package main

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo-k8s/daytwo/examples/gateway/operator"
)

func main() { operator.Controller{Name: "gateway-operator", Reconcile: reconcile}.Main() }

func reconcile(p *operator.Pass) error {
	var traced map[string]string
	if p.Spec.Tracing != nil {
		traced = p.Spec.Tracing.Labels
	}
	return errors.Join(reconcileRoutes(p), p.Apply(
		p.Deployment(p.Spec.IdleSeconds),
		p.Service("").WithAnnotations(p.Spec.ServiceAnnotations),
		p.Service("-admin"),
		p.ConfigMap("-logging", p.Spec.LogLabels).WithLabels(p.Labels),
		p.ConfigMap("-tracing", traced),
	))
}

func reconcileRoutes(p *operator.Pass) error {
	if len(p.Spec.RouteLabels) > 0 {
		return p.Apply(p.ConfigMap("-routes", p.Spec.RouteLabels))
	}
	return client.IgnoreNotFound(p.Client.Delete(p.Context, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name + "-routes"}}))
}
