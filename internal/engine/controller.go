package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/observe"
	"github.com/daytwo-k8s/daytwo/internal/timing"
)

var (
	errNoWatch  = errors.New("the controller did not watch")
	errNoAnswer = errors.New("a webhook does not answer")
)

// controller starts and stops the controller of one Env.
type controller struct {
	env      *env.Env
	api      *api
	observer *observe.Observer
	waiter   waiter
	sample   *sample
	timeout  time.Duration
	// isRunning is false before the first start and after a stop. It stays true after a crash.
	isRunning bool
	// process is set while the controller is up, and is different for each start. Any goroutine may read it.
	process atomic.Pointer[time.Time]
	// since is the number of requests that came before the last start.
	since     int
	startedAt time.Time
	// notice may be nil.
	notice func(string)
}

func (c *controller) ensureRunning(ctx context.Context) error {
	if c.isRunning || c.env.Process == nil {
		return nil
	}
	return c.restart(ctx)
}

func (c *controller) stop(ctx context.Context) error {
	c.isRunning = false
	c.process.Store(nil)
	c.observer.Killing()
	if err := c.env.Process.Stop(ctx); err != nil {
		return err
	}
	return c.observer.ReadRequests(ctx)
}

// restart returns once the new process watches the sample's kind, and its webhooks answer.
func (c *controller) restart(ctx context.Context) error {
	defer timing.Span(ctx, timing.Starting)()
	if c.env.Process == nil {
		return c.restartOnCluster(ctx)
	}
	if err := c.stop(ctx); err != nil {
		return err
	}
	c.since = c.env.Requests.Len()
	c.observer.Starting()
	if err := c.env.Restart(ctx); err != nil {
		return err
	}
	c.isRunning, c.startedAt = true, time.Now()
	awaited := cmp.Or(c.sample.resource.GroupResource().String(), "anything")
	isWatching, err := c.awaitWatch(ctx, awaited, c.timeout)
	if crash, crashed := errors.AsType[*evidence.Crash](err); crashed {
		return fmt.Errorf("%w before it watched %s%s", crash, awaited, c.explainRejections())
	} else if err != nil {
		return err
	} else if !isWatching {
		return fmt.Errorf("%w %s within %s; if it is slow to start, raise --start-timeout%s",
			errNoWatch, awaited, c.timeout, c.explainRejections())
	}
	defer c.observer.Started()
	if err := c.awaitWebhooks(ctx); err != nil {
		return err
	}
	c.process.Store(new(c.startedAt))
	return nil
}

func (c *controller) awaitWatch(ctx context.Context, awaited string, limit time.Duration) (isWatching bool, err error) {
	explain := c.explainOnce("watched "+awaited, c.obstacle)
	return c.waiter.until(ctx, limit, func() (bool, error) {
		if c.watchedNamespaces() != nil {
			return true, nil
		}
		explain()
		return false, nil
	})
}

// watchedNamespaces lists where the present process reads the sample's kind. "" stands for all namespaces.
func (c *controller) watchedNamespaces() (namespaces []string) {
	for _, request := range c.env.Requests.Since(c.since) {
		isOfSample := c.sample.resource.Empty() || request.Resource.GroupResource() == c.sample.resource.GroupResource()
		if isOfSample && (request.Verb == "watch" || request.Verb == "list") && !request.Rejected() {
			namespaces = append(namespaces, request.Namespace)
		}
	}
	return namespaces
}

// awaitWebhooks goes on without the webhooks that the controller does not serve, as when a flag has switched them off.
func (c *controller) awaitWebhooks(ctx context.Context) error {
	if c.env.Webhooks == nil {
		return nil
	}
	var rejection error
	ticks := 0
	answer := func() (bool, error) {
		if ticks++; ticks%ticksPerLook != 1 {
			return false, nil
		}
		rejection = nil
		isUp, err := c.env.Webhooks.AreReachable(ctx)
		// The API server learns of a new certificate a moment later.
		if isUp && err == nil && c.sample.Unstructured != nil {
			rejection = c.api.dryRun(ctx, c.sample, c.sample.Object)
		}
		return isUp && !isUnanswered(rejection), err
	}
	if isUp, err := c.waiter.until(ctx, c.timeout, answer); isUp || err != nil {
		return err
	}
	if err := c.env.Webhooks.RemoveUnreachable(ctx, rejection); err != nil {
		return err
	}
	if isUp, err := c.waiter.until(ctx, c.timeout, answer); isUp || err != nil {
		return err
	}
	if rejection != nil {
		return fmt.Errorf("%w within %s: %s", errNoAnswer, c.timeout, rejection.Error())
	}
	return fmt.Errorf("a webhook does not answer within %s", c.timeout)
}

// restartOnCluster returns once the API server can call the new pod's webhooks, if it has any.
func (c *controller) restartOnCluster(ctx context.Context) error {
	c.observer.Starting()
	if err := c.env.Restart(ctx); err != nil {
		return err
	}
	c.isRunning = true
	return wait.PollUntilContextTimeout(ctx, time.Second, rolloutLimit, true, func(ctx context.Context) (bool, error) {
		return !isUnanswered(c.api.dryRun(ctx, c.sample, c.sample.Object)), nil
	})
}
