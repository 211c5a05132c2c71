package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// baseline is the sample, installed twice and then left alone. It shows what a
// whole install looks like, what is noise, and how fast the controller is.
type baseline struct {
	twins []*instance
	// began is when the twins were created, and since how many requests came before.
	began time.Time
	since int
	// learned is when the first probe was made.
	learned time.Time
	// pause is the longest that the controller took to make its next child.
	pause time.Duration
	// firstChild is how long it took from the start of the controller to the first of all.
	firstChild time.Duration
	// states are the twins as first installed.
	states []*evidence.State

	steadyNames map[evidence.Ref]bool
	patterns    []namePattern
}

// learning reports whether no probe has been made yet, so that none can be to blame.
func (b *baseline) learning() bool { return b.learned.IsZero() }

func (b *baseline) has(namespace string) bool {
	return slices.ContainsFunc(b.twins, func(in *instance) bool { return in.namespace == namespace })
}

func (r *runner) installBaseline(ctx context.Context) error {
	if r.Ready != "" && !r.watcher.watched[r.subject.resource.GroupResource()] {
		if err := r.watcher.watch(ctx, r.subject.resource); err != nil {
			return err
		}
	}
	r.Progress("starting the controller")
	start, started := r.Requests.Len(), time.Now()
	if err := r.restart(ctx); errors.Is(err, errNoWatch) {
		return idleError{err}
	} else if err != nil {
		return err
	}

	r.Progress(fmt.Sprintf("installing %s twice", r.subject.ref))
	r.baseline.began, r.baseline.since = time.Now(), start
	for range 2 {
		in, err := r.create(ctx, r.subject.Unstructured, nil)
		if err != nil {
			return fmt.Errorf("%s: %w", r.subject.Where(), err)
		}
		r.baseline.twins = append(r.baseline.twins, in)
	}
	r.live = nil // the baseline belongs to no wave

	first, second := r.baseline.twins[0], r.baseline.twins[1]
	err := r.settle(ctx, func() time.Duration {
		a, b := r.snapshot(first), r.snapshot(second)
		switch {
		case len(a.Children) == 0 || len(b.Children) == 0:
			return r.StartTimeout
		case a.Lacks(b) != nil || b.Lacks(a) != nil:
			return r.RetryPeriod
		case !r.isReady(first) || !r.isReady(second):
			return readyLimit
		default:
			return r.shortWait() // nothing says yet what a whole install looks like
		}
	})
	if crash, crashed := errors.AsType[*crashError](err); crashed {
		return fmt.Errorf("%w once %s was created%s", crash, r.subject.ref, r.explainRefusals(start))
	} else if err != nil {
		return err
	}
	inFirst, inSecond := len(r.snapshot(first).Children), len(r.snapshot(second).Children)
	if inFirst == 0 && inSecond == 0 {
		return idleError{fmt.Errorf("the controller made nothing for %s within %s, so there is nothing to check%s", r.subject.ref, r.StartTimeout, r.explainIdleness(start))}
	}
	if inFirst == 0 || inSecond == 0 {
		return idleError{fmt.Errorf("the controller made nothing for a second %s, and every comparison needs two%s", r.subject.ref, r.explainIdleness(start))}
	}
	if !r.isReady(first) {
		return idleError{fmt.Errorf("%s did not get the condition %s within %s of its last change%s", r.subject.ref, r.Ready, readyLimit, r.explainRefusals(start))}
	}
	requests := r.Requests.Since(start)
	r.baseline.firstChild = requests[slices.IndexFunc(requests, func(q evidence.Request) bool { return q.Created() && r.baseline.has(q.Namespace) })].Time.Sub(started)
	r.baseline.learned = time.Now()
	r.learnBaseline()
	return nil
}

func (r *runner) learnBaseline() {
	first, _ := r.watcher.contents(r.baseline.twins[0].namespace)
	second, _ := r.watcher.contents(r.baseline.twins[1].namespace)
	r.baseline.learnNames(first, second)
	r.baseline.pause = r.longestPause()

	e := r.experiment
	e.Baseline = r.snapshot(r.baseline.twins[0])
	other := r.snapshot(r.baseline.twins[1])
	r.baseline.states = []*evidence.State{e.Baseline, other}
	for _, child := range e.Baseline.Children {
		twin := other.Child(child.Ref)
		if twin == nil {
			continue
		}
		if twin.GetName() != child.GetName() {
			e.Noise = append(e.Noise, evidence.Noise{Object: child.Ref, Field: "metadata.name"})
		}
		for _, leaf := range evidence.ChangedLeaves(r.portableLeaves(child), r.portableLeaves(twin)) {
			r.watcher.maskNoise(child, leaf)
			if noise := noiseOf(child, leaf); !slices.Contains(e.Noise, noise) {
				e.Noise = append(e.Noise, noise)
			}
		}
	}
}

// portableLeaves replaces the namespace where it was encoded, as in a Secret, and
// so could not be replaced when the object was read.
func (r *runner) portableLeaves(o *evidence.Object) []evidence.Leaf {
	leaves := slices.Clone(o.Leaves())
	for i := range leaves {
		leaves[i].Value = r.cluster.unscratch(leaves[i].Value, r.subject.ref.Namespace)
	}
	return leaves
}

// outwaitBaseline gives the plain install as long as an update gets: a child may
// be still to come, or the pods that a selector has missed so far.
func (r *runner) outwaitBaseline(ctx context.Context) error {
	deadline := r.baseline.began.Add(r.longWait())
	return r.wave(ctx, func() error {
		for time.Now().Before(deadline) {
			if err := r.despitePanics(func() error { return r.step(ctx) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// lacking returns a child that both baseline twins have and the state does not.
func (r *runner) lacking(s *evidence.State) *evidence.Object {
	if s.Lacks(r.snapshot(r.baseline.twins[1])) == nil {
		return nil
	}
	return s.Lacks(r.snapshot(r.baseline.twins[0]))
}
