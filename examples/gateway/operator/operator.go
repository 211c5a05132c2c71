// Package operator is what the Gateway operator's two forms and the mesh beside
// them share: the manager, and the children that a Gateway should have.
package operator

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Gateway is a proxy at the edge of a cluster. config/install.yaml holds its schema.
type Gateway struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		LogLevel           string            `json:"logLevel"`
		IdleSeconds        int               `json:"idleSeconds"`
		LogLabels          map[string]string `json:"logLabels"`
		RouteLabels        map[string]string `json:"routeLabels"`
		ServiceAnnotations map[string]string `json:"serviceAnnotations"`
		Tracing            *struct {
			Labels map[string]string `json:"labels"`
		} `json:"tracing"`
	} `json:"spec"`
}

// Controller is one program that acts on Gateways.
type Controller struct {
	// Name is its field manager.
	Name      string
	Reconcile func(*Pass) error
	// Filters drop events, and Period, if set, brings each Gateway up again.
	Filters []predicate.Predicate
	Period  time.Duration
}

// Pass is one reconciliation of one Gateway.
type Pass struct {
	Gateway
	Context context.Context
	Client  client.Client
}

// Main runs the controller until it is stopped.
func (c Controller) Main() {
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := c.run(); err != nil {
		slog.Error("the controller stopped", "error", err)
		os.Exit(1)
	}
}

func (c Controller) run() error {
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	kind := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Gateway"}}
	builder := ctrl.NewControllerManagedBy(manager).For(kind)
	for _, filter := range c.Filters {
		builder.WithEventFilter(filter)
	}
	err = builder.Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		stored, pass := kind.DeepCopy(), &Pass{Context: ctx, Client: client.WithFieldOwner(manager.GetClient(), c.Name)}
		if err := manager.GetCache().Get(ctx, request.NamespacedName, stored); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		text, err := stored.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(text, &pass.Gateway)
		}
		if err == nil {
			err = c.Reconcile(pass)
		}
		if err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: c.Period}, nil
	}))
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

// Apply makes children as described, whether or not they exist.
func (p *Pass) Apply(children ...runtime.ApplyConfiguration) error {
	for _, child := range children {
		if err := p.Client.Apply(p.Context, child, client.ForceOwnership); err != nil {
			return err
		}
	}
	return nil
}
