// Package env describes a place where a controller runs. env/local and env/existing provide such places.
package env

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Env is a control plane with a controller. A nil field means that the Env lacks that ability.
type Env struct {
	// Admin and Cleanup both have all permissions. Cleanup's requests skip the controller's webhooks where that is possible.
	Admin, Cleanup *rest.Config
	// Controller is the workload of the controller under test. It is zero if there is none, or if it is not known.
	Controller evidence.Ref
	// RealRBAC says that the controller has the permissions that it ships with, and HasOtherControllers that other controllers run too.
	RealRBAC, HasOtherControllers bool
	// RealPods says that containers run.
	RealPods bool

	// Restart starts the controller, after stopping it if it runs.
	Restart func(context.Context) error
	// Process is nil for a controller that daytwo has not started.
	Process  Process
	Webhooks Webhooks
	// Requests are the controller's API requests, as they happen.
	Requests *evidence.RequestLog
	// Pods and Faults are nil where pods and the API server are real.
	Pods   Pods
	Faults Injector
	// Purge, if set, empties namespaces that will not be used again, faster than the garbage collector would.
	Purge func(ctx context.Context, namespaces []string) error
	// Scratch is set for someone's cluster, where daytwo writes only in namespaces of its own and removes no finalizer.
	Scratch Scratch
	// Outages is set where the API server may restart in the middle of a run.
	Outages Outages

	// Clone opens another Env like this Env, and ClonePrevious opens an Env with the previous release installed.
	// Several goroutines may call them. The caller must call Close on the result.
	Clone, ClonePrevious func(context.Context) (*Env, error)
	// Upgrade replaces the previous release with the present one, and updates this Env. The controller must be stopped.
	Upgrade func(context.Context) error
	Limits  Limits

	// LeftOut lists the parts of the operator's manifests that could not be installed.
	LeftOut func() []evidence.NotChecked
	// Explain adds the controller's log to an error.
	Explain func(error) error
	Close   func()
}

// InputError is an error of Clone that the user's input causes, such as an image that does not exist. It ends the run.
type InputError struct{ Err error }

func (e InputError) Error() string { return e.Err.Error() }

// Limits says how much fits into an Env.
type Limits struct {
	// Cases is how many cases may run side by side.
	Cases int
	// Workers is how many clones may run cases while this Env does. With 0, the cases run in turn.
	Workers int
	// Memory, if set, is the number of bytes in use beyond which no further clone is started.
	Memory uint64
	// OneController says that this Env's controller must be stopped while a clone runs.
	OneController bool
}

// Process is a controller that runs as a local program.
type Process interface {
	// Stop kills the program.
	Stop(ctx context.Context) error
	// Exited says how the program ended, or is "" while it runs.
	Exited() string
	// LogSince returns the output from line n on, and the next line's number.
	LogSince(n int) (lines []string, next int)
}

// Pods are simulated pods.
type Pods interface {
	// FailPods applies a fault to the pods whose "namespace/name" contains the text, until end is called.
	// It calls fired once, when the fault first affects a pod.
	FailPods(kind evidence.FaultKind, text string, fired func()) (end func())
	EvictPod(ctx context.Context, namespace, name string) error
}

// Injector puts faults into an API server.
type Injector interface {
	// Inject applies a fault to the controller's next writes that match, and calls fired for each such write.
	Inject(kind evidence.FaultKind, matches func(evidence.Request) bool, fired func()) (end func())
}

// Webhooks are the webhooks that the API server calls in the controller.
type Webhooks interface {
	// AreReachable reports whether all of them can be called.
	AreReachable(ctx context.Context) (bool, error)
	// RemoveUnreachable removes the webhooks that cannot be called, and any webhook that the rejection says has not answered.
	RemoveUnreachable(ctx context.Context, rejection error) error
}

// Scratch manages daytwo's namespaces in someone's cluster.
type Scratch interface {
	// Prefix begins the name of every namespace of this run.
	Prefix() string
	// Create makes a namespace for objects of a resource.
	Create(ctx context.Context, name string, resource schema.GroupVersionResource) error
	// Delete starts to remove a namespace, and does not wait.
	Delete(ctx context.Context, name string)
}

// Outages are the times when the API server could not be reached.
type Outages interface {
	// Count returns the number of outages that have begun.
	Count() int
	// AreOver is false during an outage, and until the controller has had time to connect again.
	AreOver() bool
}

// NewPrefix makes the beginning of the scratch names of one run.
func NewPrefix() string { return "daytwo-" + utilrand.String(4) + "-" }
