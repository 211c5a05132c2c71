package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// workerPool opens the sandboxes in which the cases of one sample run.
type workerPool struct {
	run      *run
	baseline *baseline
	own      *ownSandboxes

	mu     sync.Mutex
	clones []*clone
}

func (p *workerPool) main() executor  { return p.baseline.worker }
func (p *workerPool) apart() executor { return p.own }

// open prefers a sandbox that an earlier sample has left.
func (p *workerPool) open(ctx context.Context) (_ executor, err error) {
	ctx, end := timing.Begin(ctx, startingWorkers)
	defer end()
	c := p.run.spares.take()
	if c == nil {
		if c, err = p.run.openClone(ctx, p.run.Env.Clone); err != nil {
			return nil, err
		}
	}
	if ctx.Err() != nil { // the next sample can use the sandbox
		p.run.spares.add() <- c
		return nil, context.Cause(ctx)
	}
	if err = c.follow(ctx, p.baseline, p.baseline.worker.instances.placement); err == nil {
		err = c.addBystander(ctx)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clones = append(p.clones, c)
	return c, nil
}

// close leaves the worker sandboxes for the next sample. It must not be called while a case runs.
func (p *workerPool) close() {
	p.own.close()
	for _, c := range p.clones {
		p.run.spares.add() <- c
	}
}

// clone is a sandbox other than the main sandbox. It needs no baseline of its own: it takes over what the baseline has shown.
type clone struct {
	*worker
	samples []*sample
	close   func()
	of      *baseline
	// bystanders stay for as long as the sandbox serves the sample, which it has done from servesSince on.
	bystanders  []*instance
	servesSince time.Time
}

// openClone returns a sandbox that lasts until it is closed. The context bounds only the start.
func (r *run) openClone(ctx context.Context, open func(context.Context) (*env.Env, error)) (*clone, error) {
	place, err := open(ctx)
	if err != nil {
		return nil, err
	}
	lifetime, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	c := &clone{close: func() {
		cancel()
		place.Close()
	}}
	if c.worker, c.samples, err = openWorker(lifetime, r, place); err != nil {
		defer c.close()
		return nil, place.Explain(err)
	}
	return c, nil
}

// follow removes what an earlier sample has left, and starts the controller for the sample of a baseline.
func (c *clone) follow(ctx context.Context, b *baseline, placement evidence.Placement) error {
	main := b.worker
	s := c.samples[main.sample.number]
	if c.sample == s { // the sample starts over with one instance at a time, so the objects that instances shared must go too
		if err := c.removeCreatedSince(ctx, c.servesSince); err != nil {
			return err
		}
	}
	if c.of != nil {
		if _, err := c.instances.remove(ctx, c.bystanders...); err != nil {
			return err
		}
	}
	s.ref, c.norms, c.of, c.bystanders = main.sample.ref, main.norms, b, nil
	c.observer.StartOver()
	c.useSample(s, placement)
	c.observer.Assume(main.observer.Normal())
	if err := c.controller.restart(ctx); err != nil {
		return c.env.Explain(err)
	}
	c.isFresh, c.servesSince = true, time.Now()
	return nil
}

// addBystander installs the sample once, so that a case meets the same things here as beside the baseline: another
// instance, the objects that all instances share, and a controller whose caches are filled.
func (c *clone) addBystander(ctx context.Context) error {
	b := newBatch(c.worker, evidence.Install, nil)
	if c.instances.placement == evidence.OneAtATime || b.norms.sampleInstall.Steps == nil {
		return nil
	}
	isServed, err := b.servesNewInstance(ctx)
	if c.bystanders = b.created; err == nil && !isServed {
		return errors.New("the controller does not serve the sample")
	}
	return err
}

func (c *clone) execute(ctx context.Context, name evidence.Scenario, cases []scenario.Case, isRetry bool) outcome {
	c.observer.Assume(c.of.worker.observer.Normal())
	result := c.worker.execute(ctx, name, cases, isRetry)
	c.of.worker.observer.Absorb(c.observer, c.servesSince)
	if result.err != nil && ctx.Err() == nil {
		result.err = c.env.Explain(fmt.Errorf("in a worker sandbox: %w", result.err))
	}
	return result
}
