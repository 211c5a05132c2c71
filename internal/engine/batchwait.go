package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// With this many new children of one sort, the controller may be creating them without end. Only their final number can tell,
// and the speed of the machine must not decide the verdict, so the wait outlasts a pause and its own limit.
const suspectGrowth = 20

// expectation says how long a case is still worth waiting for.
type expectation func(*running, *evidence.History) time.Duration

// waitForPhase also checks that the controller still serves new instances. Otherwise a lack of changes would prove nothing.
func (b *batch) waitForPhase(ctx context.Context, active []*running, number int, expected expectation) error {
	canWitness := b.worker.instances.placement != evidence.OneAtATime && b.norms.sampleInstall.Steps != nil
	if b.hasRestarted && canWitness {
		return b.waitAfterRestart(ctx, active, expected)
	}
	withStartUp := expected
	if b.hasRestarted { // there is no room for a new instance, so the controller gets the time that a new instance would take
		withStartUp = func(c *running, h *evidence.History) time.Duration { return max(expected(c, h), b.norms.startUp) }
	}
	if err := b.wait(ctx, active, nil, withStartUp); err != nil || !canWitness || b.worker.env.Process == nil {
		return err
	}
	// If an expected change never came, the controller may be hanging, as when its only worker waits for a cache.
	mayHang := slices.ContainsFunc(active, func(c *running) bool {
		if !c.history.IsJudged() || c.Phases[number].MayBlock || c.instance == nil {
			return false
		}
		h := b.peek(c)
		return expected(c, h) > h.Pace.Short || len(h.Last().After.Children) == 0 && h.Last().After.Resource != nil
	})
	if !mayHang {
		return nil
	}
	isServed, err := b.servesNewInstance(ctx)
	if err == nil && !isServed {
		return &evidence.Crash{Hang: true}
	}
	return err
}

// waitAfterRestart creates one more instance. Once that instance is served, the controller has its Lease and its caches.
func (b *batch) waitAfterRestart(ctx context.Context, active []*running, expected expectation) error {
	witness, err := b.createWitness(ctx)
	if err != nil {
		return err
	}
	if err := b.wait(ctx, active, witness, expected); err != nil || b.isServed(witness) {
		return err
	}
	b.isUnserved = true
	for _, c := range active {
		reason := evidence.Because(evidence.NotServed, "after a restart the controller did not serve a new instance")
		c.history.NotChecked = cmp.Or(c.history.NotChecked, reason)
	}
	return nil
}

func (b *batch) servesNewInstance(ctx context.Context) (bool, error) {
	witness, err := b.createWitness(ctx)
	if err != nil {
		return false, err
	}
	err = b.wait(ctx, nil, witness, nil)
	return b.isServed(witness), err
}

// createWitness installs the sample as it is.
func (b *batch) createWitness(ctx context.Context) (*running, error) {
	witness := &running{history: evidence.History{Pace: b.norms.pace}, current: &evidence.Observation{}}
	return witness, b.unlessRejected(ctx, witness, b.takeSteps(ctx, witness, b.norms.sampleInstall))
}

func (b *batch) isServed(witness *running) bool {
	return witness.history.IsJudged() && b.norms.sampleInstall.Check(b.peek(witness)) == nil
}

// wait returns when the cases have settled with their new pods started. witness may be nil.
func (b *batch) wait(ctx context.Context, active []*running, witness *running, expected expectation) error {
	growthAtLimit := map[*running]int{}
	for {
		waiting := slices.DeleteFunc(slices.Clone(active), func(c *running) bool { return !c.history.IsJudged() })
		if witness != nil && witness.history.IsJudged() {
			waiting = append(waiting, witness)
		}
		var ids []string
		for _, c := range waiting {
			ids = append(ids, c.ids()...)
		}
		waiter := b.worker.waiter
		waiter.interrupt = b.interrupt
		err := waiter.settle(ctx, ids, b.norms.pace, func() (longest time.Duration) {
			for _, c := range waiting {
				longest = max(longest, b.patience(c, c == witness, expected))
			}
			return longest
		})
		if errors.Is(err, errHolds) {
			return nil
		}
		unsettled, isUnsettled := errors.AsType[*unsettledError](err)
		if err != nil && !isUnsettled {
			return err
		}
		goesOn := isUnsettled
		for _, c := range waiting {
			if !isUnsettled {
				goesOn = b.startPods(c) || goesOn
			} else if slices.ContainsFunc(c.ids(), func(id string) bool { return slices.Contains(unsettled.ids, id) }) {
				state := b.state(c)
				if len(state.Endless) == 0 && state.Growth >= growthAtLimit[c]+suspectGrowth {
					growthAtLimit[c] = state.Growth
					continue
				}
				c.history.NotChecked = evidence.Because(evidence.NeverSettled, "%s", unsettled)
				c.history.Unsettled = state
				if err := b.removeEarly(ctx, c); err != nil {
					return err
				}
			}
		}
		if !goesOn {
			return nil
		}
	}
}

func (c *running) ids() (ids []string) {
	for _, in := range []*instance{c.instance, c.fresh} {
		if in != nil {
			ids = append(ids, in.id)
		}
	}
	return ids
}

func (b *batch) patience(c *running, isWitness bool, expected expectation) (patience time.Duration) {
	h, realPods := b.peek(c), b.worker.env.RealPods
	switch last := h.Last(); {
	case isWitness && realPods && len(last.After.Children) == 0:
		return leaseLimit
	case isWitness:
		patience = b.norms.sampleInstall.Wait(h)
	default:
		patience = expected(c, h)
	}
	if h.Last().After.Growth >= suspectGrowth {
		patience = max(patience, h.Pace.Short)
	}
	isHeld := c.instance != nil && c.instance.release != nil
	patience = max(patience, rolloutWait(h.Last().After, h.Pace, realPods && !b.norms.podsFail, isHeld))
	if c.fresh != nil && !c.fresh.isGone {
		patience = max(patience, rolloutWait(h.Last().Fresh, h.Pace, realPods && !b.norms.podsFail, false))
	}
	return patience
}

// startPods records the state in which the controller waits for new pods, if there are any, and then lets the pods start.
func (b *batch) startPods(c *running) bool {
	if c.instance == nil || c.instance.release == nil || b.keepsPodsPending {
		return false
	}
	state := b.state(c)
	if !state.HasPendingPod() {
		return false
	}
	c.current.WhilePodsPending = append(c.current.WhilePodsPending, state)
	c.instance.releasePods()
	return true
}

// removeEarly keeps a case that never settles from holding up the other cases.
func (b *batch) removeEarly(ctx context.Context, c *running) error {
	own := slices.DeleteFunc([]*instance{c.instance, c.fresh}, func(in *instance) bool { return !slices.Contains(b.created, in) })
	_, err := b.worker.instances.remove(ctx, own...)
	return err
}
