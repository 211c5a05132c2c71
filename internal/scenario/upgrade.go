package scenario

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// legacy is what the previous release made of one subject.
type legacy struct {
	twins  []*instance
	before []*evidence.State
	// failure says why there is nothing to upgrade.
	failure error
}

// installPrevious has the previous release install each sample twice, and stops it.
// Whatever it cannot do costs the upgrade's verdict, and not the whole run.
func installPrevious(ctx context.Context, newRunner func(*subject) *runner, c *cluster, options Options) (func(*subject) *legacy, error) {
	subjects, refusal := findSubjects(ctx, c, options.Samples)
	legacies, runners := map[string]*legacy{}, map[*legacy]*runner{}
	for _, subject := range subjects {
		r := newRunner(subject)
		r.scenario = evidence.Upgrading
		r.Progress = func(step string) { options.Progress("previous release: " + step) }
		l := &legacy{failure: r.installBaseline(ctx)}
		if l.failure == nil && r.placement == byTurn {
			l.failure = errors.New("its instances cannot stand side by side")
		}
		if l.failure != nil && ctx.Err() == nil {
			if err := r.discard(ctx, r.baseline.twins...); err != nil {
				return nil, err
			}
			r.baseline.twins = nil
		}
		l.twins, legacies[subject.Where()], runners[l] = r.baseline.twins, l, r
	}
	if err := cmp.Or(context.Cause(ctx), options.Controller.Stop(ctx)); err != nil {
		return nil, err
	}
	for l, r := range runners {
		for _, in := range l.twins {
			l.before, in.since, in.release = append(l.before, r.snapshot(in)), options.Requests.Len(), r.holdPods(in)
			in.note(evidence.Step{Act: evidence.Upgrades})
		}
	}
	return func(s *subject) *legacy {
		return cmp.Or(legacies[s.Where()], &legacy{failure: cmp.Or(refusal, errors.New("it does not take this sample"))})
	}, nil
}

// judgeUpgrade compares the previous release's instances with the baseline, once
// the new controller has had the full wait to bring them in line.
func (r *runner) judgeUpgrade(ctx context.Context, l *legacy) error {
	if l.failure != nil {
		r.abandon("the upgrade was not tried, because of the previous release", l.failure.Error())
		return nil
	}
	r.Progress("comparing the previous release's instances with fresh ones")
	upgrade := &evidence.Upgrade{Episode: evidence.Episode{Before: l.before[0]}, Waited: r.longWait()}
	r.live = slices.Clone(l.twins)
	err := r.despitePanics(func() error {
		return r.await(ctx, []write{{
			expected: func() time.Duration {
				switch {
				case l.twins[0].release != nil && hasWaitingPod(r.snapshot(l.twins[0])):
					return 0
				case len(r.upgradeDifferences(l)) > 0 || !r.isReady(l.twins[0]):
					return upgrade.Waited
				default:
					return 0
				}
			},
			resting: func() bool {
				state := r.snapshot(l.twins[0])
				if l.twins[0].release == nil || !hasWaitingPod(state) {
					return false
				}
				upgrade.Passing = state
				l.twins[0].releasePods()
				l.twins[1].releasePods()
				return true
			},
		}})
	})
	if err != nil {
		return err
	}
	upgrade.After, upgrade.Differences, upgrade.Refusals = r.snapshot(l.twins[0]), r.upgradeDifferences(l), r.newRefusals(l.twins[0])
	r.upgrade = upgrade
	return r.discard(ctx, l.twins...)
}

// upgradeDifferences has no tokens to go by. It counts what both upgraded instances
// have alike, both fresh ones have alike, and the two pairs do not.
func (r *runner) upgradeDifferences(l *legacy) []evidence.Difference {
	upgraded, fresh := r.commonLeaves(l.twins), r.commonLeaves(r.baseline.twins)
	var found []evidence.Difference
	add := func(kind evidence.DifferenceKind, child evidence.Ref, field string) {
		if d := (evidence.Difference{Kind: kind, Child: child, Field: field}); !slices.Contains(found, d) {
			found = append(found, d)
		}
	}
	for _, child := range r.snapshot(r.baseline.twins[0]).Children {
		has, exists := upgraded[child.Ref]
		wants, isSteady := fresh[child.Ref]
		if isSteady && !exists {
			add(evidence.Missing, child.Ref, "")
			continue
		}
		for _, leaf := range evidence.ChangedLeaves(has.steady, wants.steady) {
			switch at := func(other evidence.Leaf) bool { return other.Path == leaf.Path }; {
			case slices.ContainsFunc(has.noisy, at) || slices.ContainsFunc(wants.noisy, at):
			case slices.ContainsFunc(wants.steady, at):
				add(evidence.Stale, child.Ref, leaf.Field)
			default:
				add(evidence.Sticky, child.Ref, leaf.Field)
			}
		}
	}
	for _, child := range r.snapshot(l.twins[0]).Children {
		_, isSteady := upgraded[child.Ref]
		if _, wanted := fresh[child.Ref]; isSteady && !wanted && !slices.Contains(irreplaceable, child.Ref.GroupKind()) {
			add(evidence.LeftOver, child.Ref, "")
		}
	}
	return found
}

type leaves struct{ steady, noisy []evidence.Leaf }

// commonLeaves sorts the leaves of the children that two instances both have.
func (r *runner) commonLeaves(twins []*instance) map[evidence.Ref]leaves {
	common := map[evidence.Ref]leaves{}
	other := r.snapshot(twins[1])
	for _, child := range r.snapshot(twins[0]).Children {
		if twin := other.Child(child.Ref); twin != nil && child.Ref.GroupKind() != "Job.batch" {
			// A time stamp can be the same in two instances that were made together.
			steady := slices.DeleteFunc(slices.Clone(child.Leaves()), evidence.Leaf.IsTimeStamp)
			common[child.Ref] = leaves{steady, evidence.ChangedLeaves(child.Leaves(), twin.Leaves())}
		}
	}
	return common
}
