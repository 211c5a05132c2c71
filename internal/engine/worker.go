package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/observe"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// A controller that crashes this often in a row, with no case running, cannot be tested any further.
const mostRecoveries = 3

// worker is one Env, with what the engine needs to work in it.
type worker struct {
	run        *run
	env        *env.Env
	api        *api
	observer   *observe.Observer
	waiter     waiter
	controller *controller
	instances  *instances
	sample     *sample
	// norms returns what the baseline has shown so far.
	norms func() norms
	// baseline has the baseline's instances, if they stay in this Env.
	baseline []*instance
	// isFresh says that the controller has seen no case since it started.
	isFresh bool
}

// norms is what a batch has to know of the baseline.
type norms struct {
	pace evidence.Pace
	// startUp is how long a new process needs to reach the only instance.
	startUp time.Duration
	// sampleInstall installs the sample as it is. It has no steps if there is no sample, or no baseline.
	sampleInstall scenario.Phase
	// podsFail says that real pods do not become ready, so they are not worth waiting for.
	podsFail bool
	// isUnreachable says that the controller cannot reach its application.
	isUnreachable bool
}

// openWorker connects to an Env and watches it until the context ends. It returns the samples as that Env serves them.
func openWorker(ctx context.Context, r *run, place *env.Env) (w *worker, samples []*sample, err error) {
	w = &worker{run: r, env: place}
	if w.api, err = connect(place); err != nil {
		return nil, nil, err
	}
	if w.observer, err = observe.Start(ctx, place, r.ids, r.Secrets); err != nil {
		return nil, nil, err
	}
	w.waiter = waiter{clock: r.Clock, source: w.observer, limit: r.settleLimit(), isBehind: r.load.isBehind.Load}
	if len(r.Samples) == 0 {
		return w, []*sample{{ref: place.Controller}}, nil
	}
	samples, err = readSamples(ctx, w.api, r.ids, r.Samples)
	return w, samples, err
}

// useSample points the worker at a sample.
func (w *worker) useSample(s *sample, placement evidence.Placement) {
	if w.sample != s {
		w.controller = &controller{env: w.env, api: w.api, observer: w.observer, waiter: w.waiter, sample: s, timeout: w.run.StartTimeout}
		if w.env == w.run.Env { // worker sandboxes would only repeat it
			w.controller.notice = w.run.Progress.Notice
		}
	}
	w.sample = s
	w.instances = &instances{
		env: w.env, api: w.api, observer: w.observer, ids: w.run.ids, clock: w.run.Clock, controller: w.controller, sample: s,
		placement: placement, watched: s.stored,
	}
	if w.run.Ready != "" { // the condition may exist only in the sample's version
		w.instances.watched = s.resource
	}
	shownAs := s.ref.Namespace
	if placement == evidence.ByName {
		shownAs = s.ref.Name
	}
	w.observer.Follow(observe.Sample{Ref: s.ref, Resource: s.resource.GroupResource(), IsCustom: s.schema != nil, ShownAs: shownAs})
}

func (w *worker) execute(ctx context.Context, name evidence.Scenario, cases []scenario.Case, isRetry bool) (result outcome) {
	if isRetry && !w.isFresh && w.instances.placement != evidence.OneAtATime {
		if err := w.recover(ctx, false); err != nil {
			return outcome{err: err}
		}
	}
	b, err := w.runBatch(ctx, name, cases)
	result.crash, _ = errors.AsType[*evidence.Crash](err)
	if err != nil && (result.crash == nil || ctx.Err() != nil) {
		return outcome{err: err}
	}
	result.histories = b.histories()
	w.isFresh = false
	mayBlock, err := w.instances.remove(ctx, b.created...)
	hasHung := b.isUnserved || result.crash != nil && result.crash.Hang
	if err == nil && (result.crash != nil || mayBlock || hasHung) {
		err = w.recover(ctx, hasHung)
	}
	result.err = err
	return result
}

// runBatch runs the cases again if the API server was out of reach meanwhile. It cannot repeat a case that changes the baseline.
func (w *worker) runBatch(ctx context.Context, name evidence.Scenario, cases []scenario.Case) (*batch, error) {
	isRepeatable := !slices.ContainsFunc(cases, func(c scenario.Case) bool { return c.Where != scenario.NewInstance })
	for attempt := 1; ; attempt++ {
		b, disruptions := newBatch(w, name, cases), w.observer.Disruptions()
		if err := b.run(ctx); w.observer.Disruptions() == disruptions || ctx.Err() != nil {
			return b, err
		}
		if err := w.observer.CatchUp(ctx); err != nil || !isRepeatable || attempt == mostAttempts {
			b.void()
			return b, err
		}
		w.run.Progress.Step("the API server was out of reach, so the cases that were under way start over")
		if _, err := w.instances.remove(ctx, b.created...); err != nil {
			return b, err
		}
	}
}

// recover restarts the controller, and checks that it is healthy now that the last batch's instances are gone.
// If the controller still panics, no case caused that panic.
func (w *worker) recover(ctx context.Context, mustServe bool) (err error) {
	for range mostRecoveries {
		err = w.controller.restart(ctx)
		if err == nil {
			err = w.waiter.settle(ctx, nil, w.norms().pace, func() time.Duration { return 0 })
		}
		crash, crashed := errors.AsType[*evidence.Crash](err)
		if !crashed {
			break
		}
		if crash.Exit == "" {
			w.observer.Tolerate(crash)
		}
	}
	if crash, crashed := errors.AsType[*evidence.Crash](err); crashed {
		return fmt.Errorf("%s again and again, and no change to the sample explains that", crash.Error())
	}
	if w.isFresh = err == nil; err != nil || !mustServe || w.instances.placement == evidence.OneAtATime {
		return err
	}
	b := newBatch(w, evidence.Install, nil)
	isServed, err := b.servesNewInstance(ctx)
	if err == nil && !isServed && w.env.Scratch == nil {
		err = w.lookForBlock(ctx, b)
	}
	if err != nil {
		return err
	} else if !isServed && !w.run.isBlocked.Load() {
		return errors.New("the controller no longer serves new instances, even after a restart")
	}
	w.isFresh = false
	_, err = w.instances.remove(ctx, b.created...)
	return err
}

// lookForBlock is for a controller that serves no new instance although no case is left. The instances that nobody
// touches are to blame if the controller dials their application, or if it is only late.
func (w *worker) lookForBlock(ctx context.Context, b *batch) error {
	isBlocked := w.norms().isUnreachable
	_, err := w.instances.remove(ctx, b.created...)
	if err == nil && !isBlocked {
		b.norms.pace.Long = b.norms.pace.Longest
		isBlocked, err = b.servesNewInstance(ctx)
	}
	if isBlocked {
		w.run.isBlocked.Store(true)
	}
	return err
}
