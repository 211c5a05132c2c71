package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/observe"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// baseline is the sample, installed twice and then left alone. It shows what a
// complete install looks like, what is noise, and how fast the controller is.
type baseline struct {
	worker *worker
	// instances has the later instance first. Where instances run one at a time, only that instance is left.
	instances []*instance
	// began is when the first instance was created, and created when each instance was.
	began   time.Time
	created []time.Time
	// firstChild is how long it took from the start of the controller to its first child.
	firstChild time.Duration
	isAged     atomic.Bool

	// Worker sandboxes read and write the rest from their own goroutines.
	mu          sync.Mutex
	speed       speed
	first       [2]*evidence.State
	podsFail    bool
	nameClashes []*evidence.Object
	// crashes are the crashes that happened during the baseline's long wait.
	crashes []*evidence.Crash
}

// installBaseline returns an idleError if the controller does nothing with the sample. It always returns a baseline to remove.
func installBaseline(ctx context.Context, w *worker, s *sample, firstChildLimit time.Duration) (*baseline, error) {
	b := &baseline{worker: w, first: [2]*evidence.State{{}, {}}}
	w.observer.StartOver()
	w.useSample(s, evidence.ByNamespace)
	w.norms, w.baseline = b.norms, nil
	started := time.Now()
	if w.env.Process != nil {
		w.run.Progress.Step("starting the controller")
	}
	if err := w.controller.ensureRunning(ctx); errors.Is(err, errNoWatch) {
		return b, idleError{err}
	} else if err != nil {
		return b, err
	}
	startUp := time.Since(started)
	if s.Unstructured == nil {
		w.observer.Assume(observe.Normal{})
		return b, nil
	}
	if err := b.install(ctx, firstChildLimit); err != nil {
		if crash, crashed := errors.AsType[*evidence.Crash](err); crashed {
			return b, fmt.Errorf("%w once %s was created%s", crash, s.ref, w.controller.explainRejections())
		}
		return b, err
	}
	if err := b.check(firstChildLimit); err != nil {
		return b, idleError{err}
	}
	b.firstChild = startUp + b.pauses()[0]
	b.podsFail = w.env.RealPods && slices.ContainsFunc(b.states(), func(s *evidence.State) bool { return s.IsRollingOut(true) })
	b.learn()
	if w.instances.placement != evidence.OneAtATime || w.run.isTrial {
		w.baseline = b.instances
		return b, b.followStatusBurst(ctx)
	}
	// The baseline is about to make way for the first case.
	defer b.learn()
	defer timing.Span(ctx, timing.Full)()
	for !b.hasAged() {
		if err := cmp.Or(b.look(ctx), w.waiter.pause(ctx)); err != nil {
			return b, err
		}
	}
	return b, nil
}

// loopingBurst is a number of status changes in a row after which the cases are kept away from the baseline's loop.
const loopingBurst = 2 * evidence.LoopingStatusAfter

func (b *baseline) statusBurst() (longest int) {
	for _, state := range b.states() {
		longest = max(longest, state.StatusBurst)
	}
	return longest
}

// followStatusBurst waits until a burst of status changes ends or shows a loop, since all the scenarios may begin at once.
func (b *baseline) followStatusBurst(ctx context.Context) error {
	const ordinaryBurst = 8
	for before, now := ordinaryBurst, b.statusBurst(); before < now && now < loopingBurst; before, now = now, b.statusBurst() {
		if _, err := b.worker.waiter.until(ctx, mostQuiet/4, func() (bool, error) { return false, nil }); err != nil {
			return err
		}
	}
	return nil
}

// installUndisturbed installs the baseline again after an outage of the API server, which would count as the controller's own pause.
func installUndisturbed(ctx context.Context, w *worker, s *sample, firstChildLimit time.Duration) (*baseline, error) {
	for attempt := 1; ; attempt++ {
		disruptions := w.observer.Disruptions()
		b, err := installBaseline(ctx, w, s, firstChildLimit)
		if w.observer.Disruptions() == disruptions || ctx.Err() != nil || attempt == mostAttempts {
			return b, err
		}
		w.run.Progress.Step("the API server was out of reach, so the install starts over")
		if err := errors.Join(w.observer.CatchUp(ctx), b.remove(ctx)); err != nil {
			return b, err
		}
	}
}

// installTwice skips the second instance if the first instance has the sandbox to itself and gets no children.
func (b *baseline) installTwice(ctx context.Context, firstChildLimit time.Duration) error {
	w := b.worker
	w.run.Progress.Step(fmt.Sprintf("installing %s twice", w.sample.ref))
	b.began, b.instances, b.created = time.Now(), nil, nil
	creation := scenario.SampleInstall(w.sample.view(), nil, "").Steps[0]
	for range 2 {
		in, err := w.instances.add(ctx, evidence.Install, true)
		if err != nil {
			return err
		}
		creation.Time = time.Now()
		in.steps = []evidence.Step{creation}
		b.instances, b.created = slices.Insert(b.instances, 0, in), slices.Insert(b.created, 0, creation.Time)
		if err := w.instances.apply(ctx, in, creation); err != nil {
			return fmt.Errorf("%s: the API server rejects it: %w", w.sample.Where(), err)
		}
		if w.instances.placement == evidence.OneAtATime || len(b.instances) == 2 {
			if err := b.settle(ctx, firstChildLimit); err != nil || len(w.instances.snapshot(in).Children) == 0 {
				return err
			}
		}
	}
	return nil
}

func (b *baseline) settle(ctx context.Context, firstChildLimit time.Duration) error {
	w, pace := b.worker, b.worker.run.pace(speed{})
	var ids []string
	for _, in := range b.instances {
		ids = append(ids, in.id)
	}
	waiter := w.waiter
	explain := w.controller.explainOnce("created anything for "+w.sample.ref.String(), func() string {
		if slices.ContainsFunc(b.states(), func(s *evidence.State) bool { return len(s.Children) > 0 }) {
			return ""
		}
		return cmp.Or(w.controller.obstacle(), b.complaint())
	})
	waiter.onLook = explain
	return waiter.settle(ctx, ids, pace, func() time.Duration {
		states := b.states()
		one, other := states[0], states[len(states)-1]
		switch {
		case len(one.Children) == 0 || len(other.Children) == 0:
			return firstChildLimit
		case w.env.RealPods && (one.IsRollingOut(true) || other.IsRollingOut(true)):
			return rolloutLimit
		case one.MissingChild(other) != nil || other.MissingChild(one) != nil:
			return w.run.RetryPeriod
		case !one.IsReady(w.run.Ready) || !other.IsReady(w.run.Ready):
			return scenario.ReadyLimit
		default:
			return pace.Short // nothing says yet what a complete install looks like
		}
	})
}

func (b *baseline) states() (states []*evidence.State) {
	for _, in := range b.instances {
		states = append(states, b.worker.instances.snapshot(in))
	}
	return states
}

// check says why the baseline is of no use, or is nil.
func (b *baseline) check(firstChildLimit time.Duration) error {
	w := b.worker
	explanation := w.controller.explainRejections()
	if logged := w.observer.Health().Panic; logged != "" {
		explanation += "\n  it logs a " + logged
	}
	served := slices.DeleteFunc(b.states(), func(s *evidence.State) bool { return len(s.Children) == 0 })
	switch ref := w.sample.ref; {
	case len(served) == 0:
		if complaint := b.complaint(); complaint != "" {
			explanation += "\n  " + complaint
		}
		return fmt.Errorf("the controller created nothing for %s within %s, so there is nothing to check%s",
			ref, firstChildLimit.Round(time.Second), explanation)
	case len(served) == 1:
		return fmt.Errorf("the controller created nothing for a second %s, and every comparison needs two%s", ref, explanation)
	case !served[0].IsReady(w.run.Ready):
		return fmt.Errorf("%s did not get the condition %s within %s of its last change%s",
			ref, w.run.Ready, scenario.ReadyLimit, explanation)
	default:
		return nil
	}
}

// pauses are the times that the controller took to create each child. The list is never empty.
func (b *baseline) pauses() []time.Duration {
	first, _ := b.worker.observer.Timing(b.instances[0].id)
	second, _ := b.worker.observer.Timing(b.instances[1].id)
	if b.worker.instances.placement == evidence.OneAtATime {
		return slices.Concat(pauses(b.created[1], second), pauses(b.created[0], first), []time.Duration{0})
	}
	return append(pauses(b.began, slices.Concat(first, second)), 0)
}

// learn records the instances' current state as a complete install.
func (b *baseline) learn() {
	b.worker.observer.Learn(b.instances[0].id, b.instances[1].id)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.first, b.speed.pause = [2]*evidence.State(b.states()), slices.Max(b.pauses())
}

// hasAged reports whether the baseline has had the long wait. The answer stays true if that wait grows later.
func (b *baseline) hasAged() bool {
	if b.instances == nil || time.Since(b.created[0]) >= b.pace().Long {
		b.isAged.Store(true)
	}
	return b.isAged.Load()
}

// look reads what the controller has done to the baseline. No batch may run in the main sandbox meanwhile.
func (b *baseline) look(ctx context.Context) error {
	w := b.worker
	if b.hasAged() && (w.baseline == nil || !w.controller.isRunning) {
		return nil
	}
	err := w.controller.ensureRunning(ctx)
	if err == nil {
		err = w.observer.CatchUp(ctx)
	}
	crash, crashed := errors.AsType[*evidence.Crash](err)
	if !crashed {
		return err
	}
	b.mu.Lock()
	b.crashes = append(b.crashes, crash)
	b.mu.Unlock()
	return w.recover(ctx, false)
}

func (b *baseline) crashesSoFar() []*evidence.Crash {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.crashes)
}

func (b *baseline) pace() evidence.Pace {
	b.mu.Lock()
	t := b.speed
	b.mu.Unlock()
	if b.instances != nil {
		_, t.period = b.worker.observer.Timing(b.instances[0].id)
	}
	return b.worker.run.pace(t)
}

func (b *baseline) norms() norms {
	w := b.worker
	n := norms{pace: b.pace(), podsFail: b.podsFail, isUnreachable: w.observer.Health().Unreachable != ""}
	b.mu.Lock()
	n.startUp = b.firstChild + w.run.pace(speed{pause: b.speed.pause}).Short
	b.mu.Unlock()
	if states := b.states(); len(states) == 2 {
		n.sampleInstall = scenario.SampleInstall(w.sample.view(), &evidence.Baseline{Last: [2]*evidence.State(states)}, w.run.Ready)
	}
	return n
}

func (b *baseline) remove(ctx context.Context) error {
	_, err := b.worker.instances.remove(ctx, b.instances...)
	return err
}
