package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// write is one thing that a round does to one instance.
type write struct {
	do func() error
	// proven says that the controller has survived the like before.
	proven   bool
	expected expectation
	// resting, if set, is called at each rest. It reports whether it has set
	// something in motion again.
	resting func() bool
	// crashed is called if this write brings the controller down. It must discard
	// the instances concerned.
	crashed func(*crashError) error
}

// unless makes a write expect nothing once its instance is gone.
func (w write) unless(gone func() bool) write {
	expected := w.expected
	w.expected = func() time.Duration {
		if gone() {
			return 0
		}
		return expected()
	}
	return w
}

// inWaves parts the work into waves of a width. The rounds of each get the runner of the sandbox that it is in.
func inWaves[T any](ctx context.Context, r *runner, work []T, width int, rounds func(ctx context.Context, in *runner, part []T) error) error {
	parts := slices.Collect(slices.Chunk(work, width))
	// A wave's waits cost the same however few share them, so a small rest joins the one before.
	if n := len(parts); n > 1 && !r.OnCluster && len(parts[n-1]) <= width/2 {
		parts = append(parts[:n-2], work[(n-2)*width:])
	}
	wave := func(ctx context.Context, in *runner, i int) error {
		return in.wave(ctx, func() error { return rounds(ctx, in, parts[i]) })
	}
	if r.placement == byTurn {
		return r.spread(ctx, len(parts), wave)
	}
	for i := range parts {
		if err := wave(ctx, r, i); err != nil {
			return err
		}
	}
	return nil
}

// wave runs rounds on instances of their own, which it then discards. If the
// controller crashes, the whole wave is run again with one write at a time.
func (r *runner) wave(ctx context.Context, rounds func() error) error {
	err := rounds()
	if crash, crashed := errors.AsType[*crashError](err); crashed && !r.careful {
		r.Progress(crash.Error() + "; trying one change at a time")
		r.careful, r.health.firstCrash = true, crash
		if err = r.discard(ctx, r.live...); err == nil {
			err = r.recoverFromCrash(ctx)
		}
		if err == nil {
			err = rounds()
		}
	}
	if crash, crashed := errors.AsType[*crashError](err); crashed {
		return fmt.Errorf("%w, and no single change explains it", crash)
	} else if err != nil {
		return err
	}
	if err := r.discard(ctx, r.live...); err != nil || !r.careful {
		return err
	}
	defer func() { r.careful = false }()
	// A crash on these deletions must not be blamed on the next write.
	return r.recoverFromCrash(ctx)
}

// round makes the writes and waits until all has come to rest.
func (r *runner) round(ctx context.Context, writes []write) error {
	if !r.careful && r.placement != byTurn {
		return r.together(ctx, writes)
	}
	var proven []write
	for _, w := range writes {
		if !r.careful {
			if err := r.together(ctx, []write{w}); err != nil {
				return err
			}
		} else if w.proven && r.placement != byTurn {
			proven = append(proven, w)
		} else if err := r.blaming(ctx, w); err != nil {
			return err
		}
	}
	return r.blaming(ctx, proven...)
}

// blaming makes writes, and holds any crash against all of them.
func (r *runner) blaming(ctx context.Context, writes ...write) error {
	err := r.together(ctx, writes)
	crash, crashed := errors.AsType[*crashError](err)
	if !crashed {
		return err
	}
	for _, w := range writes {
		if err := w.crashed(crash); err != nil {
			return err
		}
	}
	return r.recoverFromCrash(ctx)
}

func (r *runner) together(ctx context.Context, writes []write) error {
	if len(writes) == 0 {
		return nil
	}
	r.watcher.newRound()
	for _, w := range writes {
		if err := w.do(); err != nil {
			return err
		}
	}
	if err := r.await(ctx, writes); err != nil {
		return err
	}
	// An install that is never served may mean a controller that serves none any more,
	// as when its only worker waits for a cache that RBAC will not let it fill.
	if r.placement == byTurn || r.OnCluster || !slices.ContainsFunc(writes, func(w write) bool { return w.expected() > r.shortWait() || r.careful && w.expected() > 0 }) {
		return nil
	}
	served, err := r.servesNewInstance(ctx)
	if err == nil && !served {
		return &crashError{hang: true}
	}
	return err
}

// servesNewInstance installs the plain sample once more, and waits for it along
// with anything else given.
func (r *runner) servesNewInstance(ctx context.Context, waits ...write) (bool, error) {
	if r.placement == byTurn { // there is no room for one, so it gets the time that one would take
		waits = append(waits, write{expected: func() time.Duration { return r.baseline.firstChild + r.shortWait() }})
		return true, r.despitePanics(func() error { return r.await(ctx, waits) })
	}
	witness, err := r.create(ctx, r.subject.Unstructured, nil)
	if err != nil {
		return false, err
	}
	waits = append(waits, write{expected: func() time.Duration {
		if r.OnCluster && len(r.snapshot(witness).Children) == 0 {
			return leaseLimit
		}
		return r.installed(witness, nil, nil)
	}})
	err = r.despitePanics(func() error { return r.await(ctx, waits) })
	return r.lacking(r.snapshot(witness)) == nil, err
}

func (r *runner) await(ctx context.Context, writes []write) error {
	for {
		err := r.settle(ctx, func() time.Duration {
			var longest time.Duration
			for _, w := range writes {
				longest = max(longest, w.expected())
			}
			return longest
		})
		if err != nil {
			return err
		}
		moved := slices.DeleteFunc(slices.Clone(writes), func(w write) bool { return w.resting == nil || !w.resting() })
		if len(moved) == 0 {
			return nil
		}
	}
}

// recoverFromCrash restarts the controller, and makes sure that it is well now that
// what it choked on is gone. A panic that comes anyway was no probe's doing.
func (r *runner) recoverFromCrash(ctx context.Context) error {
	if err := r.restart(ctx); err != nil {
		return err
	}
	return r.despitePanics(func() error { return r.settle(ctx, func() time.Duration { return 0 }) })
}

// despitePanics repeats a wait that no write can be blamed for.
func (r *runner) despitePanics(wait func() error) error {
	for {
		err := wait()
		crash, crashed := errors.AsType[*crashError](err)
		if !crashed || crash.exit != "" || !r.careful {
			return err
		}
		r.health.tolerate(crash.log)
	}
}
