// Command faulty is the Gateway operator with runtime faults: in what triggers a reconcile, in what it keeps in memory,
// and in how it shares an object with another writer. Compare it with ../sound.
package main

import (
	"errors"
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo-k8s/daytwo/examples/gateway/operator"
)

func main() {
	operator.Controller{Name: "gateway-operator", Reconcile: reconcile, Period: time.Second}.Main()
}

var (
	defaultLogLabels = map[string]string{"source": "gateway"}
	firstLabels      = map[string]map[string]string{}
)

func reconcile(p *operator.Reconciliation) error {
	// Fault: the defaults are written to and not copied, so all Gateways share their labels.
	maps.Copy(defaultLogLabels, p.Spec.LogLabels)

	// Fault: the Gateway's own labels are remembered from the first reconcile, until the next restart.
	if _, known := firstLabels[string(p.UID)]; !known {
		firstLabels[string(p.UID)] = p.Labels
	}

	// Fault: the map is never made, so the first label is a panic.
	var traced map[string]string
	if p.Spec.Tracing != nil {
		maps.Copy(traced, p.Spec.Tracing.Labels)
	}

	// Fault: the routes are created when the Gateway asks for them, and never deleted.
	var err error
	if len(p.Spec.RouteLabels) > 0 {
		err = p.Apply(p.ConfigMap("-routes", p.Spec.RouteLabels))
	}
	return errors.Join(err, reconcileDeployment(p), p.Apply(
		p.ConfigMap("-logging", defaultLogLabels),
		p.ConfigMap("-tracing", traced).WithLabels(firstLabels[string(p.UID)]),
		// Fault: the time is new on every reconcile.
		p.ConfigMap("-health", time.Now()),
		// Fault: the mesh wants another value here, and puts it back.
		p.Service("-admin").WithAnnotations(map[string]string{operator.ProtocolKey: "http"}),
	), reconcileService(p))
}

// Fault: the idle time keeps the value that the Deployment was created with.
func reconcileDeployment(p *operator.Reconciliation) error {
	var stored appsv1.Deployment
	idleSeconds := p.Spec.IdleSeconds
	err := p.Client.Get(p.Context, client.ObjectKey{Namespace: p.Namespace, Name: p.Name}, &stored)
	if err == nil {
		_, err = fmt.Sscanf(stored.Spec.Template.Spec.Containers[0].Args[1], "--idle-seconds=%d", &idleSeconds)
	}
	return errors.Join(client.IgnoreNotFound(err), p.Apply(p.Deployment(idleSeconds)))
}

// Fault: the role allows patch and not update, which no first install needs.
func reconcileService(p *operator.Reconciliation) error {
	var stored corev1.Service
	err := p.Client.Get(p.Context, client.ObjectKey{Namespace: p.Namespace, Name: p.Name}, &stored)
	if apierrors.IsNotFound(err) {
		return p.Apply(p.Service("").WithAnnotations(p.Spec.ServiceAnnotations))
	}
	if err != nil || maps.Equal(stored.Annotations, p.Spec.ServiceAnnotations) {
		return err
	}
	stored.Annotations = p.Spec.ServiceAnnotations
	return p.Client.Update(p.Context, &stored)
}
