package scenario

import (
	"context"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// tryPair puts a second instance beside one, in the same namespace.
func (r *runner) tryPair(ctx context.Context) error {
	if r.subject.hasWorkload() || r.placement == byTurn {
		return nil // the two would share that workload, or could not both be there
	}
	r.Progress("putting two instances in one namespace")
	return r.wave(ctx, func() error {
		instances, err := r.installPlain(ctx, 1)
		if err != nil {
			return err
		}
		in, second := instances[0], r.subject.DeepCopy()
		second.SetName("b-" + in.name)
		episode := &evidence.Episode{Before: r.snapshot(in)}
		err = r.round(ctx, []write{write{
			do: func() error {
				in.second = second.GetName()
				r.noteApplied(in, second)
				if _, err := r.cluster.create(ctx, r.subject.resource, in.namespace, second); !isRejection(err) {
					return err
				}
				episode = nil
				return nil
			},
			expected: func() time.Duration {
				if len(r.snapshot(in).Children) < 2*len(episode.Before.Children) {
					return r.shortWait()
				}
				return 0
			},
			crashed: func(crash *crashError) error {
				episode = nil
				r.abandon(crash.Error()+" with two instances in one namespace", crash.log)
				return r.discard(ctx, in)
			},
		}.unless(func() bool { return episode == nil })})
		if err == nil && episode != nil {
			episode.After, r.experiment.Pair = r.snapshot(in), episode
		}
		return err
	})
}
