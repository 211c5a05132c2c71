package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// install chooses how instances are kept apart, and installs the baseline in that way.
func (b *baseline) install(ctx context.Context, firstChildLimit time.Duration) error {
	if err := b.choosePlacement(ctx); err != nil {
		return err
	}
	if b.worker.sample.needsOwnSandbox {
		b.worker.useSample(b.worker.sample, evidence.OneAtATime)
	}
	err := b.installTwice(ctx, firstChildLimit)
	if b.worker.instances.placement == evidence.OneAtATime {
		return err
	}
	var clash string
	if err == nil {
		clash = b.clash()
		if b.worker.instances.placement == evidence.ByNamespace {
			b.nameClashes = b.worker.observer.NameClashes(b.instances[0].id, b.instances[1].id)
		}
		if clash == "" && b.worker.env.Scratch == nil {
			clash, err = b.repeatedBlock(ctx, firstChildLimit)
		}
	} else if isRejection(err) && !isUnanswered(err) {
		clash = "the API server rejects a copy of the sample"
	}
	if clash == "" {
		return err
	}
	if err := b.switchToOneAtATime(ctx, clash); err != nil {
		return err
	}
	return b.installTwice(ctx, firstChildLimit)
}

// choosePlacement decides from the namespaces in which the newly started controller watches the sample's kind.
func (b *baseline) choosePlacement(ctx context.Context) error {
	w, s := b.worker, b.worker.sample
	if w.env.Requests == nil || s.namespaced && slices.Contains(w.controller.watchedNamespaces(), "") {
		return nil
	}
	if s.namespaced {
		// The controller may be about to watch more namespaces.
		if err := w.waiter.settle(ctx, nil, b.pace(), func() time.Duration { return 0 }); err != nil {
			return err
		}
		namespaces := w.controller.watchedNamespaces()
		if slices.Contains(namespaces, "") {
			return nil
		}
		if !slices.Contains(namespaces, s.ref.Namespace) {
			s.ref.Namespace = slices.Min(namespaces)
		}
		w.run.Progress.Step("the controller watches single namespaces, so the instances go into " + s.ref.Namespace)
	}
	if slices.ContainsFunc(s.view().Companions, (*evidence.Object).IsWorkload) { // two instances would share that workload
		w.useSample(s, evidence.OneAtATime)
	} else {
		w.useSample(s, evidence.ByName)
	}
	return nil
}

// clash says why two instances cannot run side by side, or is "".
func (b *baseline) clash() string {
	w, states := b.worker, b.states()
	one, other := states[0], states[1]
	_, shared := w.observer.CreatedSince(b.began)
	needed := slices.IndexFunc(shared, func(ref evidence.Ref) bool { return ref.IsWorkload() || ref.GroupKind() == "Service" })
	byName := w.instances.placement == evidence.ByName
	switch missing := cmp.Or(one.MissingChild(other), other.MissingChild(one)); {
	case missing != nil && (missing.Ref.Namespace == w.sample.ref.Namespace || min(len(one.Children), len(other.Children)) == 0):
		return fmt.Sprintf("only one of two instances gets its %s", missing.Ref)
	case w.env.Scratch != nil:
		return ""
	case len(one.Children) == 0 && len(shared) > 0:
		return fmt.Sprintf("two instances share %s", shared[0])
	case needed >= 0 && byName:
		return fmt.Sprintf("two instances share %s", shared[needed])
	case len(one.Children) == 0 && byName:
		return "the controller creates nothing for a sample under another name"
	}
	return b.describeBlock(leastBlock)
}

// describeBlock says how long one instance keeps the controller from serving the other, or is "" for less than least.
func (b *baseline) describeBlock(least time.Duration) string {
	first, _ := b.worker.observer.Timing(b.instances[0].id)
	second, _ := b.worker.observer.Timing(b.instances[1].id)
	if b.speed.block = blockBetween(b.began, first, second, least); b.speed.block > 0 {
		return fmt.Sprintf("one instance keeps the controller busy for %s", b.speed.block.Round(time.Second))
	}
	return ""
}

// repeatedBlock looks for a shorter block in a controller that keeps retrying. A busy machine can cause so short a
// pause too, so the pause must also show on a second pair of instances.
func (b *baseline) repeatedBlock(ctx context.Context, firstChildLimit time.Duration) (clash string, err error) {
	if health := b.worker.observer.Health(); health.Error == "" && health.Unreachable == "" || b.describeBlock(leastRepeatedBlock) == "" {
		return "", nil
	}
	if err := b.remove(ctx); err != nil {
		return "", err
	}
	if err := b.installTwice(ctx, firstChildLimit); err != nil {
		return "", err
	}
	return b.describeBlock(leastRepeatedBlock), nil
}

func (b *baseline) switchToOneAtATime(ctx context.Context, clash string) error {
	w := b.worker
	clash = w.observer.Shown(clash)
	if w.env.Scratch != nil {
		return idleError{fmt.Errorf("%s; on a cluster each instance must be able to have a namespace of its own", clash)}
	}
	w.run.Progress.Step(clash + ", so each instance gets a sandbox to itself")
	// The objects that the two instances shared must go too.
	if err := w.removeCreatedSince(ctx, b.began); err != nil {
		return err
	}
	if err := b.remove(ctx); err != nil {
		return err
	}
	w.observer.StartOver()
	w.useSample(w.sample, evidence.OneAtATime)
	return nil
}

// removeCreatedSince stops the controller, and removes all that the controller has created since a moment.
func (w *worker) removeCreatedSince(ctx context.Context, moment time.Time) error {
	if err := w.controller.stop(ctx); err != nil {
		return err
	}
	created, _ := w.observer.CreatedSince(moment)
	return w.api.removeAll(ctx, created)
}
