package scenario

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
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

var errApart = errors.New("its instances cannot stand side by side")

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
			l.failure = errApart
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
			l.before = append(l.before, r.snapshot(in))
			r.expectUpgrade(in)
		}
	}
	return func(s *subject) *legacy {
		return cmp.Or(legacies[s.Where()], &legacy{failure: cmp.Or(refusal, errors.New("it does not take this sample"))})
	}, nil
}

func (r *runner) expectUpgrade(in *instance) {
	in.since, in.release = r.Requests.Len(), r.holdPods(in)
	in.note(evidence.Step{Act: evidence.Upgrades})
}

// judgeUpgrade compares the previous release's instances with the baseline, once
// the new controller has had the full wait to bring them in line.
func (r *runner) judgeUpgrade(ctx context.Context, l *legacy) error {
	if errors.Is(l.failure, errApart) && r.OpenAnnex != nil {
		return r.judgeUpgradeApart(ctx)
	}
	if l.failure != nil {
		r.abandonUpgrade(l.failure)
		return nil
	}
	r.Progress("comparing the previous release's instances with fresh ones")
	differences := func() []evidence.Difference {
		return r.upgradeDifferences(l.before[0], r.snapshot(l.twins[0]), r.snapshot(l.twins[1]))
	}
	upgrade, err := r.followUpgrade(ctx, l, func() bool { return len(differences()) > 0 })
	if err != nil {
		return err
	}
	upgrade.Differences, upgrade.Refusals, r.upgrade = differences(), r.unusual(upgrade.Refusals), upgrade
	return r.discard(ctx, l.twins...)
}

func (r *runner) abandonUpgrade(failure error) {
	r.abandon("the upgrade was not tried, because of the previous release", failure.Error())
}

// judgeUpgradeApart gives each of the two instances a new sandbox, and upgrades both.
func (r *runner) judgeUpgradeApart(ctx context.Context) error {
	r.Progress("upgrading two instances, each in a sandbox of its own")
	var upgrades [2]*evidence.Upgrade
	var failures, errs [2]error
	var running sync.WaitGroup
	for i := range upgrades {
		running.Go(func() {
			a, closeIt, err := r.openAnnex(ctx, true)
			defer closeIt()
			if failures[i] = err; err == nil {
				a.scenario = evidence.Upgrading
				failures[i] = a.installBaseline(ctx)
			}
			if failures[i] == nil {
				upgrades[i], err = a.upgradeOwnTurn(ctx, r.baseline)
				errs[i] = a.explain(err)
			}
		})
	}
	running.Wait()
	if err := cmp.Or(context.Cause(ctx), errs[0], errs[1]); err != nil {
		return err
	}
	if failure := cmp.Or(failures[0], failures[1]); failure != nil {
		r.abandonUpgrade(failure)
		return nil
	}
	u := upgrades[0]
	u.Differences, u.Refusals, r.upgrade = r.upgradeDifferences(u.Before, u.After, upgrades[1].After), r.unusual(u.Refusals), u
	return nil
}

// upgradeOwnTurn replaces the controller under the instance that has the sandbox.
func (r *runner) upgradeOwnTurn(ctx context.Context, fresh baseline) (*evidence.Upgrade, error) {
	if err := cmp.Or(r.Controller.Stop(ctx), r.watcher.catchUp(ctx)); err != nil {
		return nil, err
	}
	// The children must go by the names that those of a fresh install have.
	r.baseline.steadyNames, r.baseline.patterns, r.baseline.pause = fresh.steadyNames, fresh.patterns, max(r.baseline.pause, fresh.pause)
	l := &legacy{twins: []*instance{r.turn}, before: []*evidence.State{r.snapshot(r.turn)}}
	if err := installPresent(ctx, r.cluster, &r.Options); err != nil {
		return nil, err
	}
	r.expectUpgrade(r.turn)
	if err := r.restart(ctx); err != nil {
		return nil, err
	}
	return r.followUpgrade(ctx, l, func() bool { return true })
}

// followUpgrade returns what becomes of the first instance, with all its refusals and no differences yet.
func (r *runner) followUpgrade(ctx context.Context, l *legacy, isBehind func() bool) (*evidence.Upgrade, error) {
	first := l.twins[0]
	upgrade := &evidence.Upgrade{Episode: evidence.Episode{Before: l.before[0]}, Waited: r.longWait()}
	r.live = slices.Clone(l.twins)
	err := r.despitePanics(func() error {
		return r.await(ctx, []write{{
			expected: func() time.Duration {
				switch {
				case first.release != nil && hasWaitingPod(r.snapshot(first)):
					return 0
				case isBehind() || !r.isReady(first):
					return upgrade.Waited
				default:
					return 0
				}
			},
			resting: func() bool {
				state := r.snapshot(first)
				if first.release == nil || !hasWaitingPod(state) {
					return false
				}
				upgrade.Passing = state
				for _, in := range l.twins {
					in.releasePods()
				}
				return true
			},
		}})
	})
	upgrade.After, upgrade.Refusals = r.snapshot(first), r.refusals(first)
	return upgrade, err
}

// upgradeDifferences has no tokens to go by. It counts what both upgraded instances
// have alike, both fresh ones have alike, and the two pairs do not.
func (r *runner) upgradeDifferences(before, after, otherAfter *evidence.State) []evidence.Difference {
	plain := r.snapshot(r.baseline.twins[0])
	upgraded, fresh := commonLeaves(after, otherAfter), commonLeaves(plain, r.snapshot(r.baseline.twins[1]))
	var found []evidence.Difference
	add := func(kind evidence.DifferenceKind, child evidence.Ref, field string) {
		if d := (evidence.Difference{Kind: kind, Child: child, Field: field}); !slices.Contains(found, d) {
			found = append(found, d)
		}
	}
	for _, child := range plain.Children {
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
	for _, child := range after.Children {
		_, isSteady := upgraded[child.Ref]
		if _, wanted := fresh[child.Ref]; isSteady && !wanted && before.Child(child.Ref) != nil && !slices.Contains(irreplaceable, child.Ref.GroupKind()) {
			add(evidence.LeftOver, child.Ref, "")
		}
	}
	return found
}

type leaves struct{ steady, noisy []evidence.Leaf }

// commonLeaves sorts the leaves of the children that two instances both have.
func commonLeaves(one, other *evidence.State) map[evidence.Ref]leaves {
	common := map[evidence.Ref]leaves{}
	for _, child := range one.Children {
		if twin := other.Child(child.Ref); twin != nil && child.Ref.GroupKind() != "Job.batch" {
			// A time stamp can be the same in two instances that were made together.
			steady := slices.DeleteFunc(slices.Clone(child.Leaves()), evidence.Leaf.IsTimeStamp)
			common[child.Ref] = leaves{steady, evidence.ChangedLeaves(child.Leaves(), twin.Leaves())}
		}
	}
	return common
}
