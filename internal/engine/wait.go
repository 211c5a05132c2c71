package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/clock"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/observe"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/timing"
)

const (
	// Waits are counted in ticks and not read off a clock. When the machine is so
	// busy that ticks come late, the controller is slow too, and the wait grows.
	tick = 20 * time.Millisecond
	// Expectations are checked less often than counters, because they cost more to evaluate.
	ticksPerLook = 5
	// slowdownWhenBehind is how much longer a brief wait can get while the control plane is behind with its work.
	slowdownWhenBehind = 4
)

// activitySource is the part of the observer that a wait needs.
type activitySource interface {
	CatchUp(ctx context.Context) error
	Activity(ids []string) observe.Activity
}

// waiter waits for the controller of one Env.
type waiter struct {
	clock  clock.Clock
	source activitySource
	// limit ends a wait for an instance that never stops changing.
	limit time.Duration
	// isBehind, if set, says that the control plane has work waiting for a processor.
	isBehind func() bool
	// onLook, if set, is called twice a second while settle waits.
	onLook func()
	// interrupt, if set, is called ten times a second while settle waits. Its error ends the wait.
	interrupt func() error
}

// unsettledError names the instances that were still changing at the limit.
type unsettledError struct {
	ids   []string
	limit time.Duration
}

func (e *unsettledError) Error() string {
	return fmt.Sprintf("the controller was still changing the instance's objects after %s", e.limit)
}

// pause lets one tick pass. Any goroutine may call it.
func (w waiter) pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-w.clock.After(tick):
		return nil
	}
}

// step lets one tick pass, and reads what the controller has done. A crash of the controller is an *evidence.Crash.
func (w waiter) step(ctx context.Context) error {
	if err := w.pause(ctx); err != nil {
		return err
	}
	return w.source.CatchUp(ctx)
}

// until steps until a condition holds or the limit has passed, and reports whether the condition holds.
func (w waiter) until(ctx context.Context, limit time.Duration, holds func() (bool, error)) (bool, error) {
	for waited := time.Duration(0); ; waited += tick {
		if done, err := holds(); done || err != nil || waited >= limit {
			return done, err
		}
		if err := w.step(ctx); err != nil {
			return false, err
		}
	}
}

// settle returns when the instances have stopped changing, and everything expected has either happened or timed out.
// expected returns how long to wait with no change, or 0 once everything has happened.
// The instances share one clock, because an instance that waits in a busy queue looks quiet.
func (w waiter) settle(ctx context.Context, ids []string, pace evidence.Pace, expected func() time.Duration) error {
	var total, sinceChange, sinceRequest, patience time.Duration
	last, lookedAt := w.source.Activity(ids), -1
	changedAt := map[string]time.Duration{}
	silence := silence{ctx: ctx, pace: pace}
	defer func() { silence.end(patience) }()
	for unlooked := ticksPerLook; ; unlooked++ {
		if err := w.step(ctx); err != nil {
			return err
		}
		passed := tick
		// A request that waits for a processor shows nowhere, so its silence says little.
		if w.isBehind != nil && min(sinceChange, sinceRequest) < pace.Short && w.isBehind() {
			passed /= slowdownWhenBehind
		}
		total, sinceChange, sinceRequest = total+tick, sinceChange+passed, sinceRequest+passed
		if w.onLook != nil && total%(25*tick) == 0 {
			w.onLook()
		}
		if w.interrupt != nil && total%(ticksPerLook*tick) == 0 {
			if err := w.interrupt(); err != nil {
				return err
			}
		}
		now := w.source.Activity(ids)
		for _, id := range ids {
			if now.Changes[id] != last.Changes[id] {
				changedAt[id], sinceChange = total, 0
			}
		}
		if sinceChange == 0 && total > w.limit+patience {
			busy := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return changedAt[id] < total-max(patience, pace.Quiet) })
			return &unsettledError{busy, w.limit}
		}
		// A request that was not made before shows a controller that is working through its queue.
		if now.NewRequests != last.NewRequests && total < w.limit {
			sinceRequest = 0
		}
		last = now
		if sinceChange == 0 || sinceRequest == 0 && patience <= pace.Short {
			silence.end(patience)
		}
		if min(sinceChange, sinceRequest) < pace.Quiet || now.PanicPending || unlooked < ticksPerLook {
			continue
		}
		silence.begin()
		if unlooked = 0; now.Events != lookedAt {
			patience, lookedAt = expected(), now.Events
		}
		if sinceChange >= patience && sinceRequest >= min(patience, pace.Short) {
			return nil
		}
	}
}

// silence records, for --timings, the time in which a wait sees no change.
type silence struct {
	ctx   context.Context
	pace  evidence.Pace
	began time.Time
}

// begin is called once the quiet wait has passed.
func (s *silence) begin() {
	if s.began.IsZero() {
		s.began = time.Now().Add(-s.pace.Quiet)
	}
}

// end files the silence under the wait that the cases had asked for.
func (s *silence) end(patience time.Duration) {
	if s.began.IsZero() {
		return
	}
	use := timing.Short
	switch {
	case patience == 0:
		use = timing.Quiet
	case patience == scenario.ReadyLimit:
		use = timing.ForReady
	case patience >= s.pace.Longest:
		use = timing.Longest
	case patience >= s.pace.Long:
		use = timing.Full
	}
	timing.Add(s.ctx, use, time.Since(s.began))
	s.began = time.Time{}
}
