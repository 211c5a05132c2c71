package scenario

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const (
	// Waits are counted in ticks and not read off a clock. When the machine is so
	// busy that ticks come late, the controller is slow too, and the wait grows.
	tick = 20 * time.Millisecond
	// Expectations are dearer to look at than counters.
	ticksPerLook = 5
	// motionLimit ends a wait on a controller that never comes to rest.
	motionLimit = 2 * time.Minute
)

// expectation says how long it is worth waiting, with nothing changing, for what
// has not happened yet. It is 0 when all has.
type expectation func() time.Duration

// settle returns when the instances are at rest and what is expected has either
// happened or been waited for. A crash of the controller is a *crashError.
func (r *runner) settle(ctx context.Context, expected expectation) error {
	var total, sinceChange, sinceQuestion, patience time.Duration
	limit := motionLimit
	if r.OnCluster {
		limit = 10 * rolloutLimit
	}
	changes, questions := r.watcher.movement().changes, r.watcher.questions
	for unlooked := ticksPerLook; ; unlooked++ {
		if err := r.step(ctx); err != nil {
			return err
		}
		total, sinceChange, sinceQuestion = total+tick, sinceChange+tick, sinceQuestion+tick
		if m := r.watcher.movement(); m.changes != changes {
			if changes, sinceChange = m.changes, 0; total > limit+patience {
				return fmt.Errorf("the controller did not come to rest within %s; %s changed last", limit, m.last)
			}
		}
		// A request not seen before shows a controller that is working through its queue.
		if r.watcher.questions != questions && total < motionLimit {
			questions, sinceQuestion = r.watcher.questions, 0
		}
		if min(sinceChange, sinceQuestion) < r.quietWait() || r.health.suspicion != nil || unlooked < ticksPerLook {
			continue
		}
		patience, unlooked = expected(), 0
		if r.rollingOut() {
			patience = max(patience, r.rolloutWait())
		}
		if sinceChange >= patience && sinceQuestion >= min(patience, r.shortWait()) {
			return nil
		}
	}
}

// step lets one tick pass.
func (r *runner) step(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(tick):
	}
	if err := r.watcher.catchUp(ctx); err != nil {
		return err
	}
	return r.checkHealth()
}

// installed expects a new instance to get all that the baseline has, and the
// tokens of the marks where they are known to go.
func (r *runner) installed(in *instance, marks []issuedMark, value func(issuedMark) string) time.Duration {
	state := r.snapshot(in)
	// With a refusal or a panic to explain it, a missing child is not just slow.
	isFirstSight := len(marks) > 0 && marks[0].slot.variation != nil && in.model == nil
	if r.lackingIn(in, state) != nil && len(r.newRefusals(in)) == 0 {
		// A made-up value may well leave children out. If there are none at all, the controller may hang.
		if r.panicIn(in) != nil || isFirstSight && (len(state.Children) > 0 || in != r.live[len(r.live)-1] || len(in.errorsSeen) > 0) {
			return r.shortWait()
		}
		return r.longWait()
	}
	if !r.isReady(in) && len(r.newRefusals(in)) == 0 {
		return readyLimit
	}
	if isFirstSight {
		return r.shortWait()
	}
	for _, m := range marks {
		if value(m) != "" && !arrived(state, m, value(m)) {
			return r.shortWait()
		}
	}
	return 0
}

// arrived reports whether the value, or the mark's key, is everywhere that it goes
// on a fresh install, and no older value is.
func arrived(s *evidence.State, m issuedMark, value string) bool {
	return !slices.ContainsFunc(m.slot.reach, func(route evidence.Route) bool {
		child := s.Child(route.Child)
		if child == nil {
			return value != ""
		}
		has := func(token string) bool { return child.Tokens()[evidence.Place{Field: route.Field, Token: token}] > 0 }
		if value == "" {
			return slices.ContainsFunc(m.Tokens(), has)
		}
		return value != m.Old && has(m.Old) || !slices.ContainsFunc(m.Tokens(), has)
	})
}
