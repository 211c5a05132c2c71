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
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo-k8s/daytwo/owned"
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
	Reconcile func(*Reconciliation) error
	// Period, if set, is the interval at which each Gateway is reconciled again.
	Period time.Duration
	// Children are the kinds that it watches, and that its Keeper prunes.
	Children []client.Object
}

// Reconciliation is one reconcile of one Gateway.
type Reconciliation struct {
	Gateway
	Context context.Context
	Client  client.Client
	// Owner is the Gateway as it is stored.
	Owner  client.Object
	Keeper *owned.Keeper
	// Result may ask for a requeue.
	Result reconcile.Result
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
	children := owned.Operator{Name: c.Name, Kinds: c.Children}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Cache:   cache.Options{ByObject: children.Cache()},
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	kind := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Gateway"}}
	builder := ctrl.NewControllerManagedBy(manager).For(kind)
	for _, child := range c.Children {
		builder.Owns(child)
	}
	keeper := children.Keeper(manager)
	err = builder.Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		stored := kind.DeepCopy()
		pass := &Reconciliation{
			Context: ctx, Client: client.WithFieldOwner(manager.GetClient(), c.Name), Owner: stored, Keeper: keeper,
			Result: reconcile.Result{RequeueAfter: c.Period},
		}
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
		return pass.Result, nil
	}))
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

// Apply makes children as described, whether or not they exist.
func (p *Reconciliation) Apply(children ...runtime.ApplyConfiguration) error {
	for _, child := range children {
		if err := p.Client.Apply(p.Context, child, client.ForceOwnership); err != nil {
			return err
		}
	}
	return nil
}
