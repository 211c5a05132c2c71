package engine

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/observe"
)

// instantClock never makes a test wait: After advances the clock at once.
type instantClock struct{ *clocktesting.FakeClock }

func (c instantClock) After(d time.Duration) <-chan time.Time {
	fired := c.FakeClock.After(d)
	c.Step(d)
	return fired
}

// script is a controller whose activity is a function of the time since the wait began.
type script struct {
	clock clock.Clock
	began time.Time
	at    func(time.Duration) observe.Activity
	crash time.Duration
}

func (s *script) Activity([]string) observe.Activity {
	activity := s.at(s.clock.Since(s.began))
	activity.Events = int(s.clock.Since(s.began) / tick)
	return activity
}

func (s *script) CatchUp(context.Context) error {
	if s.crash > 0 && s.clock.Since(s.began) >= s.crash {
		return &evidence.Crash{Exit: "exit status 1"}
	}
	return nil
}

// every counts the multiples of a period, up to an end.
func every(period, until, now time.Duration) int { return int(min(now, until) / period) }

func TestSettle(t *testing.T) {
	const ms, forever = time.Millisecond, time.Hour
	pace := evidence.Pace{Quiet: 300 * ms, Short: 1200 * ms, Long: 10 * time.Second}
	changing := func(until time.Duration) func(time.Duration) observe.Activity {
		return func(now time.Duration) observe.Activity {
			return observe.Activity{Changes: map[string]int{"b": every(100*ms, until, now)}}
		}
	}
	for name, c := range map[string]struct {
		at func(time.Duration) observe.Activity
		// Something is expected, with the long wait, until this moment.
		expectedUntil, crash time.Duration
		want                 time.Duration
		wantErr              string
		isBehind             bool
	}{
		"nothing happens":                {at: changing(0), want: 300 * ms},
		"one instance keeps all waiting": {at: changing(2 * time.Second), want: 2300 * ms},
		"what is expected comes":         {at: changing(0), expectedUntil: 4 * time.Second, want: 4 * time.Second},
		"what is expected never comes":   {at: changing(0), expectedUntil: forever, want: 10 * time.Second},
		"a change starts the wait again": {at: changing(time.Second), expectedUntil: forever, want: 11 * time.Second},
		"an instance never settles":      {at: changing(forever), want: time.Minute + 100*ms, wantErr: "[b]"},
		"the controller crashes":         {at: changing(forever), crash: time.Second, want: time.Second, wantErr: "exit status 1"},
		"the control plane is behind":    {at: changing(0), isBehind: true, want: 1200 * ms},
		"it is behind in a long wait":    {at: changing(0), isBehind: true, expectedUntil: forever, want: 13600 * ms},
		"a panic is about to end the process": {want: 500 * ms, at: func(now time.Duration) observe.Activity {
			return observe.Activity{PanicPending: now < 500*ms}
		}},
		"the controller works through its queue": {want: 3300 * ms, at: func(now time.Duration) observe.Activity {
			return observe.Activity{NewRequests: every(100*ms, 3*time.Second, now)}
		}},
		"the controller never stops asking": {want: time.Minute + 200*ms, at: func(now time.Duration) observe.Activity {
			return observe.Activity{NewRequests: every(100*ms, forever, now)}
		}},
	} {
		fake := instantClock{clocktesting.NewFakeClock(time.Time{})}
		w := waiter{clock: fake, limit: time.Minute, source: &script{clock: fake, at: c.at, crash: c.crash}}
		w.isBehind = func() bool { return c.isBehind }
		err := w.settle(t.Context(), []string{"a", "b"}, pace, func() time.Duration {
			if fake.Since(time.Time{}) < c.expectedUntil {
				return pace.Long
			}
			return 0
		})
		got := ""
		if unsettled, isUnsettled := errors.AsType[*unsettledError](err); isUnsettled {
			got = fmt.Sprint(unsettled.ids)
		} else if crash, crashed := errors.AsType[*evidence.Crash](err); crashed {
			got = crash.Exit
		}
		if waited := fake.Since(time.Time{}); got != c.wantErr || waited < c.want || waited > c.want+ticksPerLook*tick {
			t.Errorf("%s: waited %s and got %v, want %s and %q", name, waited, err, c.want, c.wantErr)
		}
	}
}

func TestPaceOutlastsWhatTheBaselineShows(t *testing.T) {
	const s = time.Second
	options := Options{Env: &env.Env{}, RetryPeriod: 10 * s}
	for seen, want := range map[speed][3]time.Duration{
		{}:               {leastQuiet, leastShortWait, 11 * s},
		{pause: 4 * s}:   {mostQuiet, 6 * s, 11 * s},
		{period: 30 * s}: {leastQuiet, leastShortWait, 33 * s},
		{block: 20 * s}:  {leastQuiet, leastShortWait + 22*s, leastShortWait + 22*s},
	} {
		if pace := options.pace(seen); [3]time.Duration{pace.Quiet, pace.Short, pace.Long} != want {
			t.Errorf("%+v: got %+v, want %v", seen, pace, want)
		}
	}
}

func TestBlockedWorkerIsToldFromASlowController(t *testing.T) {
	moments := func(seconds ...int64) (all []time.Time) {
		for _, s := range seconds {
			all = append(all, time.Unix(s, 0))
		}
		return all
	}
	for name, c := range map[string]struct {
		first, second []time.Time
		want          time.Duration
	}{
		"one worker that blocks":       {moments(21, 21), moments(0, 1), 20 * time.Second},
		"a timer for both":             {moments(13, 13), moments(13, 14), 0},
		"a timer for one at each tick": {moments(10), moments(20), 0},
		"children in slow stages":      {moments(0, 10), moments(0, 10), 0},
	} {
		if got := blockBetween(time.Unix(0, 0), c.first, c.second, leastBlock); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
