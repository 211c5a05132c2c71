package engine

import (
	"context"
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// workerPool opens the sandboxes in which the cases of one sample run.
type workerPool struct {
	run      *run
	baseline *baseline
	own      *ownSandboxes
}

func (p *workerPool) main() executor  { return p.baseline.worker }
func (p *workerPool) apart() executor { return p.own }

func (p *workerPool) open(ctx context.Context) (executor, func(), error) {
	w, closeIt, err := p.openClone(ctx, p.run.Env.Clone, p.baseline.worker.instances.placement)
	if err != nil {
		return nil, nil, err
	}
	return clone{w, p.baseline}, closeIt, nil
}

// openClone needs no baseline of its own: it takes over what the main sandbox's baseline has shown.
func (p *workerPool) openClone(
	ctx context.Context, open func(context.Context) (*env.Env, error), placement evidence.Placement,
) (*worker, func(), error) {
	place, err := open(ctx)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	closeIt := func() {
		cancel()
		place.Close()
	}
	main := p.baseline.worker
	w, samples, err := openWorker(ctx, p.run, place)
	if err == nil {
		s := samples[main.sample.number]
		s.ref, w.norms = main.sample.ref, main.norms
		w.useSample(s, placement)
		w.observer.Assume(main.observer.Normal())
		err = w.controller.restart(ctx)
	}
	if err != nil {
		err = place.Explain(err)
		closeIt()
		return nil, nil, err
	}
	w.isFresh = true
	return w, closeIt, nil
}

// clone is a worker sandbox.
type clone struct {
	*worker
	of *baseline
}

func (c clone) execute(ctx context.Context, name evidence.Scenario, cases []scenario.Case, isRetry bool) outcome {
	c.observer.Assume(c.of.worker.observer.Normal())
	result := c.worker.execute(ctx, name, cases, isRetry)
	c.of.addMissingKinds(c.observer.Health().MissingKinds)
	if result.err != nil && ctx.Err() == nil {
		result.err = c.env.Explain(fmt.Errorf("in a worker sandbox: %w", result.err))
	}
	return result
}
