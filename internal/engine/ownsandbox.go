package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// ownSandboxes runs each case in a sandbox that has no other instance. If the operator does not start there, only that case is lost.
type ownSandboxes struct {
	pool *workerPool
	mu   sync.Mutex
	idle []*clone
}

func (o *ownSandboxes) execute(ctx context.Context, name evidence.Scenario, cases []scenario.Case, _ bool) outcome {
	isUpgrade, hasRoom := cases[0].Where == scenario.PreviousRelease, !o.pool.run.Env.Limits.OneController
	if !hasRoom {
		if err := o.pool.baseline.worker.controller.stop(ctx); err != nil {
			return outcome{err: err}
		}
	}
	sandbox, err := o.take(ctx, isUpgrade, cases[0].User != nil)
	if ctx.Err() != nil && err != nil {
		return outcome{err: context.Cause(ctx)}
	} else if _, isInput := errors.AsType[env.InputError](err); isInput {
		return outcome{err: err}
	} else if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		release := map[bool]string{true: "the previous release", false: "the operator"}[isUpgrade]
		reason := evidence.Because(evidence.InstallFailed, "%s could not be started", release).Quoting(cause)
		return outcome{histories: []*evidence.History{{Plan: cases[0].Plan, Scenario: name, NotChecked: reason}}}
	}
	b := newBatch(sandbox.worker, name, cases)
	err = b.run(ctx)
	crash, crashed := errors.AsType[*evidence.Crash](err)
	if err != nil && (!crashed || ctx.Err() != nil) {
		defer sandbox.close()
		return outcome{err: sandbox.env.Explain(fmt.Errorf("in the sandbox for %s: %w", cases[0].Title, err))}
	}
	result := outcome{histories: b.histories(), crash: crash}
	// A stopped sandbox does not give all its memory back, so a sandbox that can be emptied is used again.
	if !isUpgrade && hasRoom && !b.hasChangedSandbox {
		if _, err := sandbox.instances.remove(ctx, b.created...); err == nil {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.idle = append(o.idle, sandbox)
			return result
		}
	}
	sandbox.close()
	return result
}

func (o *ownSandboxes) take(ctx context.Context, isUpgrade, needsOwnNames bool) (sandbox *clone, err error) {
	open, placement := o.pool.run.Env.ClonePrevious, o.pool.baseline.worker.instances.placement
	if !isUpgrade || needsOwnNames {
		placement = evidence.OneAtATime
	}
	if !isUpgrade {
		open = o.pool.run.Env.Clone
		o.mu.Lock()
		if len(o.idle) > 0 {
			sandbox, o.idle = o.idle[0], o.idle[1:]
		}
		o.mu.Unlock()
	}
	if sandbox != nil {
		return sandbox, nil
	}
	if sandbox, err = o.pool.run.openClone(ctx, open); err != nil {
		return nil, err
	}
	if err := sandbox.follow(ctx, o.pool.baseline, placement); err != nil {
		sandbox.close()
		return nil, err
	}
	return sandbox, nil
}

// close must not be called while a case runs.
func (o *ownSandboxes) close() {
	for _, sandbox := range o.idle {
		sandbox.close()
	}
	o.idle = nil
}
