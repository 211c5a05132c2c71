package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Trial finds out which samples a controller acts on. It only installs them, and judges nothing.
type Trial struct {
	worker *worker
	// hasWaited says that a sample has been given the whole start time-out.
	hasWaited bool
	// slowest is the longest time that a first child has taken.
	slowest time.Duration
}

// Answer is what became of a sample in a trial.
type Answer int

// The answers.
const (
	// Works means that the controller created children, and Incomplete that the API server also rejected a child as invalid.
	Works Answer = iota
	Incomplete
	// Invalid means that the API server or a webhook rejects the sample.
	Invalid
	// Ignored means that the controller creates nothing for the sample.
	Ignored
	// Crashed means that the controller crashes on the sample, or never stops changing its children.
	Crashed
	// Unwatched means that the controller does not read the sample's kind.
	Unwatched
	// Denied means that the controller creates nothing, and that RBAC denies its requests.
	Denied
	// Broken means that the controller does not start, so that no sample can work.
	Broken
)

// StartTrial starts the controller. The trial lasts until the context ends.
func StartTrial(ctx context.Context, options Options) (*Trial, Answer, error) {
	options.Samples = nil
	w, own, err := (&run{Options: options, isTrial: true}).openMain(ctx)
	if err != nil {
		return nil, Broken, err
	}
	w.useSample(own[0], evidence.ByNamespace)
	if err := w.controller.ensureRunning(ctx); err != nil {
		return nil, Broken, err
	}
	return &Trial{worker: w}, Works, nil
}

// Try installs one object among the manifests, which is the first sample if wanted is no sample. The error says why the
// answer is not Works.
func (t *Trial) Try(ctx context.Context, manifests []source.Manifest, wanted source.Manifest) (Answer, error) {
	w := t.worker
	samples, err := readSamples(ctx, w.api, w.run.ids, manifests)
	if err != nil {
		return Invalid, err
	}
	ref := evidence.NewObject(asWritten(wanted.Unstructured).Object).Ref
	s := samples[max(0, slices.IndexFunc(samples, func(s *sample) bool { return s.is(ref) }))]
	w.controller.sample, w.sample = s, s // the same process serves every sample
	if answer, err := t.awaitWatch(ctx); err != nil {
		return answer, err
	}
	b, err := installBaseline(ctx, w, s, t.patience())
	answer, err := t.answer(b, err)
	t.hasWaited = t.hasWaited || answer == Ignored || answer == Denied
	mayBlock, failure := w.instances.remove(ctx, b.instances...)
	if mayBlock || answer == Crashed {
		failure = errors.Join(failure, w.controller.stop(ctx))
	}
	if failure != nil {
		return Broken, errors.Join(err, failure)
	}
	return answer, err
}

// patience is short once the controller has shown its speed, or has ignored one sample for the whole time-out.
func (t *Trial) patience() time.Duration {
	switch limit := t.worker.run.StartTimeout; {
	case t.slowest > 0:
		return min(limit, 2*(t.slowest+leastShortWait))
	case t.hasWaited:
		return limit / 3
	default:
		return limit
	}
}

func (t *Trial) awaitWatch(ctx context.Context) (Answer, error) {
	c := t.worker.controller
	if !c.isRunning {
		return Works, nil // installBaseline starts the controller, and waits for its watch
	}
	kind := c.sample.resource.GroupResource().String()
	switch isWatching, err := c.awaitWatch(ctx, kind, time.Until(c.startedAt.Add(t.patience()))); {
	case err != nil:
		return Broken, fmt.Errorf("%w before it watched %s%s", err, kind, c.explainRejections())
	case !isWatching:
		return Unwatched, fmt.Errorf("%w %s%s", errNoWatch, kind, c.explainRejections())
	}
	if t.slowest > 0 { // the webhooks have answered before, so a failure now is about this sample
		return Works, nil
	}
	if err := c.awaitWebhooks(ctx); err != nil {
		return t.answer(nil, err)
	}
	return Works, nil
}

func (t *Trial) answer(b *baseline, err error) (Answer, error) {
	_, isIdle := errors.AsType[idleError](err)
	_, hasCrashed := errors.AsType[*evidence.Crash](err)
	_, isUnsettled := errors.AsType[*unsettledError](err)
	switch {
	case err == nil:
		t.slowest = max(t.slowest, b.firstChild, tick)
		// Any other rejection is not the sample's fault, and another sample would only hide it.
		for _, r := range b.first[0].Rejections {
			if r.Code == http.StatusUnprocessableEntity {
				return Incomplete, fmt.Errorf("%s: %s", r.Outcome(), t.worker.observer.Shown(r.Message))
			}
		}
		return Works, nil
	case isRejection(err) || errors.Is(err, errNoAnswer):
		return Invalid, err
	case errors.Is(err, errNoWatch):
		return Unwatched, err
	case isIdle && t.slowest == 0 && t.worker.controller.denial() != nil:
		return Denied, err
	case isIdle:
		return Ignored, err
	case hasCrashed || isUnsettled:
		return Crashed, err
	default:
		return Broken, err
	}
}
