package engine

import (
	"context"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// batch takes cases through their phases side by side, in one Env.
type batch struct {
	worker   *worker
	scenario evidence.Scenario
	cases    []*running
	norms    norms
	// created are the instances to remove afterwards.
	created []*instance
	// hasRestarted says that the controller has been restarted in the present phase.
	hasRestarted bool
	// isUnserved says that the controller served no new instance after a restart.
	isUnserved bool
	// keepsPodsPending never lets held pods start.
	keepsPodsPending bool
	// staysStopped says that a user's step has stopped the controller, and that no step has started it since.
	staysStopped bool
	// interrupt, if set, can end the wait of the present phase.
	interrupt func() error
	// hasChangedSandbox says that a user's step has written to an object that may outlast the instance.
	hasChangedSandbox bool
}

// running is a case on its way through a batch.
type running struct {
	scenario.Case
	history         evidence.History
	instance, fresh *instance
	// current is the observation of the present phase. It is nil between phases.
	current *evidence.Observation
	// steps and patched record what a case did if the case has no instance.
	steps   []evidence.Step
	patched []*evidence.Object
}

func newBatch(w *worker, name evidence.Scenario, cases []scenario.Case) *batch {
	b := &batch{worker: w, scenario: name, norms: w.norms()}
	for _, c := range cases {
		r := &running{Case: c, history: evidence.History{Plan: c.Plan, Scenario: name, Pace: b.norms.pace}}
		if isOnBaseline := c.Where == scenario.FirstBaseline || c.Where == scenario.SecondBaseline; isOnBaseline && w.baseline != nil {
			r.instance = w.baseline[c.Where-scenario.FirstBaseline]
		} else if isOnBaseline && c.Phases != nil {
			r.Phases = slices.Concat([]scenario.Phase{b.norms.sampleInstall}, c.Phases)
		}
		b.cases = append(b.cases, r)
	}
	return b
}

// run returns an *evidence.Crash if the controller crashes or hangs.
func (b *batch) run(ctx context.Context) error {
	if err := b.installFreshFirst(ctx); err != nil {
		return err
	}
	for number := 0; slices.ContainsFunc(b.cases, func(c *running) bool { return c.hasPhase(number) }); number++ {
		active := slices.DeleteFunc(slices.Clone(b.cases), func(c *running) bool {
			return !c.hasPhase(number) || c.Phases[number].If != nil && !c.Phases[number].If(&c.history)
		})
		if len(active) == 0 {
			continue
		}
		if err := b.runPhase(ctx, active, number); err != nil {
			return err
		}
	}
	return nil
}

func (c *running) hasPhase(number int) bool { return c.history.IsJudged() && number < len(c.Phases) }

// installFreshFirst creates the fresh install first when instances run one at a time, because the case's own instance
// must then keep the sandbox until the case ends.
func (b *batch) installFreshFirst(ctx context.Context) error {
	if b.worker.instances.placement != evidence.OneAtATime || len(b.cases) == 0 || b.cases[0].Fresh == nil {
		return nil
	}
	c := b.cases[0]
	c.current = &evidence.Observation{Before: &evidence.State{}}
	if err := b.unlessRejected(ctx, c, b.installFresh(ctx, c)); err != nil || !c.history.IsJudged() {
		return err
	}
	err := b.wait(ctx, []*running{c}, nil, func(c *running, h *evidence.History) time.Duration {
		return c.Fresh.Wait(h.Pace, h.Last().Fresh)
	})
	if err == nil {
		b.endPhase(c)
	}
	return err
}

func (b *batch) runPhase(ctx context.Context, active []*running, number int) error {
	b.norms, b.hasRestarted = b.worker.norms(), false
	b.worker.observer.ResetSeenRequests()
	for _, c := range active {
		c.history.Pace, c.current = b.norms.pace, &evidence.Observation{Before: b.state(c)}
	}
	b.prepareInterrupt(ctx, active[0], active[0].Phases[number].Until)
	if err := b.act(ctx, active, number); err != nil {
		return err
	}
	expected := func(c *running, h *evidence.History) (patience time.Duration) {
		if c.Phases[number].Wait != nil {
			patience = c.Phases[number].Wait(h)
		}
		if c.Phases[number].InstallsFresh {
			patience = max(patience, c.Fresh.Wait(h.Pace, h.Last().Fresh))
		}
		return patience
	}
	isIdle := !slices.ContainsFunc(active, func(c *running) bool {
		return c.history.IsJudged() && (c.Phases[number].Steps != nil || expected(c, b.peek(c)) > 0)
	})
	if !isIdle {
		if err := b.waitForPhase(ctx, active, number, expected); err != nil {
			return err
		}
	}
	for _, c := range active {
		b.endPhase(c)
		if check := c.Phases[number].Check; check != nil && c.history.IsJudged() {
			c.history.NotChecked = check(&c.history)
		}
	}
	return nil
}

// act takes the steps of every case, and only then creates their fresh installs.
func (b *batch) act(ctx context.Context, active []*running, number int) error {
	for _, c := range active {
		if err := b.unlessRejected(ctx, c, b.takeSteps(ctx, c, c.Phases[number])); err != nil {
			return err
		}
		// If the case's update was rejected, the case has stopped the controller but never reached its restart step.
		if slices.ContainsFunc(c.Phases[number].Steps, func(s evidence.Step) bool { return s.Act == evidence.Stops }) &&
			!b.worker.controller.isRunning && !b.staysStopped {
			if err := b.restart(ctx); err != nil {
				return err
			}
		}
	}
	for _, c := range active {
		if c.Phases[number].InstallsFresh && c.fresh == nil && c.history.IsJudged() {
			if err := b.unlessRejected(ctx, c, b.installFresh(ctx, c)); err != nil {
				return err
			}
		}
	}
	return nil
}

// unlessRejected ends the case, and not the run, if the API server has rejected a request.
func (b *batch) unlessRejected(ctx context.Context, c *running, err error) error {
	if isUnanswered(err) && b.worker.controller.isRunning { // the controller may have just crashed, and its webhook with it
		if _, err := b.worker.waiter.until(ctx, leastShortWait, func() (bool, error) { return false, nil }); err != nil {
			return err
		}
	}
	switch {
	case isUnanswered(err) && b.worker.env.Process != nil && !b.worker.controller.isRunning:
		c.history.NotChecked = evidence.Because(evidence.Rejected,
			"the API server rejects the change while the controller's webhook is down")
	case isRejection(err):
		c.history.NotChecked = rejected(err, b.worker.observer.Shown)
	default:
		return err
	}
	return nil
}

// state is the case's instance now. A case with no instance has the controllers' watches, and what it has patched.
func (b *batch) state(c *running) *evidence.State {
	if c.instance != nil {
		return b.worker.instances.snapshot(c.instance)
	}
	return &evidence.State{
		Others: c.patched, Watches: b.worker.observer.Watches(), Timeline: evidence.Timeline{Scenario: b.scenario, Steps: c.steps},
	}
}

// peek is the case's history as it would be if the present phase ended now.
func (b *batch) peek(c *running) *evidence.History {
	h, now := c.history, *c.current
	now.After = b.state(c)
	if c.fresh != nil {
		now.Fresh = b.worker.instances.snapshot(c.fresh)
	}
	h.Observations = append(slices.Clip(h.Observations), now)
	return &h
}

func (b *batch) endPhase(c *running) {
	c.history, c.current = *b.peek(c), nil
}

// void discards what the cases have seen. daytwo may have missed changes, and the controller may have restarted.
func (b *batch) void() {
	for _, c := range b.cases {
		c.current, c.history.Observations, c.history.Unsettled = nil, nil, nil
		c.history.NotChecked = evidence.Because(evidence.APIServerDown, "the API server was out of reach while this case ran")
	}
}

// histories returns each case's history. It first ends any phase that a crash has interrupted.
func (b *batch) histories() (all []*evidence.History) {
	for _, c := range b.cases {
		if c.current != nil {
			b.endPhase(c)
		}
		all = append(all, new(c.history))
	}
	return all
}
