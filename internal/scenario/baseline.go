package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	// pause is the longest that the controller took to make its next child.
	pause time.Duration

	steadyNames map[evidence.Ref]bool
	patterns    []namePattern
}

func (b *baseline) has(namespace string) bool {
	return slices.ContainsFunc(b.twins, func(in *instance) bool { return in.namespace == namespace })
}

func (r *runner) installBaseline(ctx context.Context) error {
	r.Progress("starting the controller")
	r.health.learning = true
	start := r.Requests.Len()
	if err := r.restart(ctx); err != nil {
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
		default:
			return r.shortWait() // nothing says yet what a whole install looks like
		}
	})
	if crash, crashed := errors.AsType[*crashError](err); crashed {
		return fmt.Errorf("%w once %s was created%s", crash, r.subject.ref, r.explainRefusals(start))
	} else if err != nil {
		return err
	}
	if len(r.snapshot(first).Children) == 0 {
		return fmt.Errorf("the controller made nothing for %s within %s, so there is nothing to check%s", r.subject.ref, r.StartTimeout, r.explainIdleness(start))
	}
	r.health.learning = false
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
	for _, child := range e.Baseline.Children {
		twin := other.Child(child.Ref)
		if twin == nil {
			continue
		}
		if twin.GetName() != child.GetName() {
			e.Noise = append(e.Noise, evidence.Noise{Object: child.Ref, Field: "metadata.name"})
		}
		for _, leaf := range changedLeaves(child, twin) {
			r.watcher.maskNoise(child, leaf)
			if noise := noiseOf(child, leaf); !slices.Contains(e.Noise, noise) {
				e.Noise = append(e.Noise, noise)
			}
		}
	}
}

// lacking returns a child that both baseline twins have and the state does not.
func (r *runner) lacking(s *evidence.State) *evidence.Object {
	if s.Lacks(r.snapshot(r.baseline.twins[1])) == nil {
		return nil
	}
	return s.Lacks(r.snapshot(r.baseline.twins[0]))
}

// recordLimits notes what the controller could not do with no probe involved.
func (r *runner) recordLimits() {
	e := r.experiment
	e.LastBaseline = r.snapshot(r.baseline.twins[0])
	e.BaselineRefusals = r.refusals(r.baseline.twins[0])

	const judged = ", so only what it made before that was judged"
	for _, request := range r.Requests.Since(r.baseline.since) {
		scratch := r.cluster.scratch.MatchString(request.Namespace)
		switch {
		case request.Housekeeping():
		case request.Refused() && (!scratch || r.baseline.has(request.Namespace)):
			e.CutShort = true
			r.limit("on a plain install "+describeRefusal(request)+judged, request.Message)
		case request.Created() && !scratch && request.Time.After(r.baseline.began):
			r.limit("the "+request.Resource.Resource+" that the controller makes outside the sample's namespace were not compared", "")
		}
	}
	if line := r.health.plainError; networkError.MatchString(line) {
		r.limit("no container runs here, and the controller cannot reach its application"+judged, line)
	} else if line != "" && !e.CutShort {
		r.limit("on a plain install the controller logs an error"+judged, line)
	}
	e.CutShort = e.CutShort || r.health.plainError != ""
	if line := r.health.plainPanic; line != "" {
		e.CutShort = true
		r.limit("the controller panics on a plain install too, so this panic does not count as a crash", line)
	}
	e.Crashes = slices.DeleteFunc(e.Crashes, func(c evidence.Crash) bool { return c.Exit == "" && r.health.tolerated[panicSignature(c.Log)] })
	if r.health.firstCrash != nil && len(e.Crashes) == 0 {
		r.limit(r.health.firstCrash.Error()+" once, and no single change made it happen again", r.health.firstCrash.log)
	}
	for _, restless := range r.watcher.movement().restless {
		r.limit(strings.TrimPrefix(restless.Field+" of ", " of ")+restless.Object.String()+" kept changing on its own, so it was not waited for", "")
	}
}

// explainRefusals adds the controller's failed requests to an error message.
func (r *runner) explainRefusals(since int) string {
	const most = 5
	var lines []string
	for _, request := range r.Requests.Since(since) {
		line := "\n  " + describeRefusal(request) + ": " + r.cluster.unscratch(request.Message, r.subject.ref.Namespace)
		if request.Refused() && request.Resource.Resource != "" && len(lines) < most && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "")
}

func (r *runner) explainIdleness(since int) string {
	explanation := r.explainRefusals(since)
	if !slices.ContainsFunc(r.Requests.Since(since), func(q evidence.Request) bool { return r.readsSubject(q) && q.Namespace == "" }) {
		explanation += "\n  it watches single namespaces, and daytwo needs one that watches all: every instance gets its own"
	}
	return explanation
}
