package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// workerPool opens the sandboxes in which the cases of one sample run.
type workerPool struct {
	run      *run
	baseline *baseline
}

func (p *workerPool) main() executor   { return p.baseline.worker }
func (p *workerPool) single() executor { return singleUse{p} }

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

// singleUse runs a case in a sandbox of its own. If the operator does not start there, only that case is lost.
type singleUse struct{ *workerPool }

func (p singleUse) execute(ctx context.Context, name evidence.Scenario, cases []scenario.Case, _ bool) outcome {
	if main := p.baseline.worker; p.run.Env.Limits.Workers == 0 {
		if err := main.controller.stop(ctx); err != nil {
			return outcome{err: err}
		}
	}
	open, placement, release := p.run.Env.Clone, evidence.OneAtATime, "the operator"
	if cases[0].Where == scenario.PreviousRelease {
		open, placement, release = p.run.Env.ClonePrevious, p.baseline.worker.instances.placement, "the previous release"
	}
	w, closeIt, err := p.openClone(ctx, open, placement)
	if ctx.Err() != nil && err != nil {
		return outcome{err: context.Cause(ctx)}
	} else if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		reason := evidence.Because(evidence.InstallFailed, "%s could not be started", release).Quoting(cause)
		return outcome{histories: []*evidence.History{{Plan: cases[0].Plan, Scenario: name, NotChecked: reason}}}
	}
	defer closeIt()
	b := newBatch(w, name, cases)
	err = b.run(ctx)
	crash, crashed := errors.AsType[*evidence.Crash](err)
	if err != nil && (!crashed || ctx.Err() != nil) {
		return outcome{err: w.env.Explain(fmt.Errorf("in the sandbox for %s: %w", cases[0].Title, err))}
	}
	return outcome{histories: b.histories(), crash: crash}
}
