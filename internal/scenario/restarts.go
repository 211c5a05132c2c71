package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const (
	// Two installs and this many restarts leave a coin's toss one chance in 64 to go unseen.
	leastRestarts = 3
	// Each kill costs a restart and a pair of instances.
	mostKills = 3
)

// soundChange joins a few probes whose change has landed, to try it in worse
// circumstances. The more children one update touches, the more can go wrong midway.
func soundChange(probes []*probe, suspects []suspect) *probe {
	const mostSlots = 4
	joined := &probe{}
	for _, p := range probes {
		if p.borrowed() || slices.ContainsFunc(suspects, func(s suspect) bool { return s.probe == p && s.op == evidence.Change }) {
			continue
		}
		for _, s := range p.slots {
			if len(s.reach) > 0 && s.kind != evidence.Selector && len(joined.slots) < mostSlots {
				joined.slots = append(joined.slots, s)
			}
		}
	}
	if len(joined.slots) == 0 {
		return nil
	}
	return joined
}

// tryRestarts updates instances around restarts of the controller, and sees
// whether the restarts alone disturb the baseline.
func (r *runner) tryRestarts(ctx context.Context, change *probe) error {
	r.Progress("restarting the controller, with and without an update on the way")
	r.restarted = false
	all := r.interruptedLanes(change)
	err := inWaves(ctx, r, all, r.width(), func(ctx context.Context, in *runner, lanes []*lane) error {
		return in.confirmLanes(ctx, lanes, "restart")
	})
	if err != nil {
		return err
	}
	for _, l := range all {
		if l.attempts[0].trial.Circumstance != "" || l.failure != nil {
			r.recordConfirmed(l, l.attempts[0])
		}
	}
	if r.placement == byTurn { // the baseline is gone
		r.experiment.Restarted = !r.watcher.movement().restlessPods
		return r.wave(ctx, func() error { return r.confirmRollout(ctx, 1) })
	}
	// Only a restart that the controller has come through can show anything.
	left := leastRestarts
	if r.restarted {
		left--
	}
	for ; left > 0 && !r.isBaselineRolled(); left-- {
		if served, err := r.restartAndRest(ctx); err != nil || !served {
			return err
		}
	}
	// Pods that are replaced all the time tell nothing about restarts.
	if r.experiment.Restarted = !r.watcher.movement().restlessPods; !r.experiment.Restarted || !r.isBaselineRolled() {
		return nil
	}
	r.Progress("pods were replaced; confirming that a restart does that")
	return r.wave(ctx, func() error { return r.confirmRollout(ctx, 2) })
}

// interruptedLanes are in this order so that no restart follows the plain update.
func (r *runner) interruptedLanes(change *probe) []*lane {
	if change == nil || r.OnCluster {
		return nil
	}
	var lanes []*lane
	add := func(around interruption) {
		lanes = append(lanes, &lane{op: evidence.Change, probes: []*probe{change}, around: around})
	}
	for _, target := range r.killPoints(change) {
		add(func(ctx context.Context, r *runner, l *lane, update func() error) (string, error) {
			var values []string
			for _, m := range l.marks() {
				values = append(values, m.New)
			}
			if killed, err := r.killAfterWrite(ctx, l.instance, target, values, update); !killed {
				return "", err
			}
			return fmt.Sprintf("with the controller killed just after its write to %s", target), nil
		})
	}
	add(func(ctx context.Context, r *runner, l *lane, update func() error) (string, error) {
		l.instance.note(evidence.Step{Act: evidence.Stops})
		if err := cmp.Or(r.Controller.Stop(ctx), update()); err != nil {
			return "", err
		}
		l.instance.note(evidence.Step{Act: evidence.Restarts})
		if isUnanswered(l.attempts[0].rejection) { // its webhook sees to it that this cannot happen
			return "", r.restart(ctx)
		}
		return "while the controller was down", r.restart(ctx)
	})
	add(func(ctx context.Context, r *runner, l *lane, update func() error) (string, error) {
		// Side by side, the lane before has seen to that.
		if l.instance.note(evidence.Step{Act: evidence.Restarts}); r.placement == byTurn {
			if err := r.restart(ctx); err != nil {
				return "", err
			}
		}
		return "after a restart of the controller", update()
	})
	return lanes
}

// killPoints lists what the update is written to: the owner, if the controller
// keeps notes there, and the children.
func (r *runner) killPoints(change *probe) []evidence.Ref {
	var targets []evidence.Ref
	if slices.ContainsFunc(r.Requests.Since(r.baseline.since), func(q evidence.Request) bool {
		return q.Writes() && q.Resource.GroupResource() == r.subject.resource.GroupResource() && r.isOfBaseline(q) && r.unscratch(q.Name) == r.subject.ref.Name
	}) {
		targets = append(targets, r.subject.ref)
	}
	var children []evidence.Ref
	for _, q := range r.Requests.Since(r.baseline.since) {
		for _, s := range change.slots {
			for _, route := range s.reach {
				if q.Created() && r.unscratch(q.Name) == route.Child.Name && r.cluster.kindOf(q.Resource) == route.Child.Kind && !slices.Contains(children, route.Child) {
					children = append(children, route.Child)
				}
			}
		}
	}
	// Children tend to be updated in the order in which they were made, and after the last nothing is left to do.
	targets = append(targets, children[:max(0, len(children)-1)]...)
	return targets[:min(len(targets), mostKills)]
}

// killAfterWrite kills the controller before it learns that its write of the update
// to one object has succeeded, and starts it again. With no such write the trial is void.
func (r *runner) killAfterWrite(ctx context.Context, in *instance, target evidence.Ref, values []string, update func() error) (killed bool, err error) {
	var caught evidence.Request
	arm := func() (<-chan struct{}, func()) {
		return r.Requests.Trap(func(q evidence.Request) bool {
			caught = q
			return q.Writes() && q.Code < 300 && r.unscratch(q.Name) == target.Name && r.watcher.idOf(q) == in.id && r.cluster.kindOf(q.Resource) == target.Kind
		})
	}
	sprung, release := arm()
	defer func() { release() }()
	if err := update(); err != nil {
		return false, err
	}
	// The process has just started, and may have to win its lock and fill its caches.
	for waited := time.Duration(0); waited < r.shortWait()+r.baseline.firstChild; waited += tick {
		select {
		case <-sprung:
			written, err := r.cluster.dynamic.Resource(caught.Resource).Namespace(keyOf(caught).namespace).Get(ctx, caught.Name, metav1.GetOptions{})
			if err == nil && slices.ContainsFunc(values, func(value string) bool { return evidence.NewObject(written.Object).Count(value) > 0 }) {
				err := r.Controller.Stop(ctx)
				if release(); err != nil {
					return false, err
				}
				in.note(evidence.Step{Act: evidence.Kills, Target: target, Awaited: values})
				err = r.restart(ctx)
				return err == nil, err
			}
			// That write was of a pass which began before the update.
			letGo := release
			sprung, release = arm()
			letGo()
		default:
		}
		if err := r.step(ctx); err != nil {
			return false, err
		}
	}
	return false, nil
}

// restartAndRest returns once the new process has been through every instance.
func (r *runner) restartAndRest(ctx context.Context) (served bool, err error) {
	if err := r.restart(ctx); err != nil {
		return false, err
	}
	live := slices.Clone(r.live)
	if served, err = r.servesNewInstance(ctx); err == nil && !served {
		r.abandon("after a restart the controller did not serve a new instance, so what a restart does could not be told", "")
	}
	return served, cmp.Or(err, r.discard(ctx, r.live[len(live):]...))
}

func (r *runner) isBaselineRolled() bool {
	for i, twin := range r.baseline.twins {
		if len(evidence.Episode{Before: r.baseline.states[i], After: r.snapshot(twin)}.Rolled()) > 0 {
			return true
		}
	}
	return false
}

// confirmRollout tells a restart's doing from a timer's, on instances that have stood still for the full wait.
func (r *runner) confirmRollout(ctx context.Context, n int) error {
	instances, err := r.installPlain(ctx, n)
	if err != nil {
		return err
	}
	if err := r.despitePanics(func() error { return r.settle(ctx, r.longWait) }); err != nil {
		return err
	}
	return r.restartBeside(ctx, instances)
}

// restartBeside restarts the controller until that replaces the pods of an instance at rest, or a few times.
func (r *runner) restartBeside(ctx context.Context, instances []*instance) error {
	var before []*evidence.State
	for _, in := range instances {
		before = append(before, r.snapshot(in))
	}
	for range 2 * leastRestarts {
		for _, in := range instances {
			in.note(evidence.Step{Act: evidence.Restarts})
		}
		if served, err := r.restartAndRest(ctx); err != nil || !served {
			return err
		}
		for i, in := range instances {
			if episode := (evidence.Episode{Before: before[i], After: r.snapshot(in)}); r.experiment.Restarted && len(episode.Rolled()) > 0 {
				r.experiment.Rollout = &episode
				return nil
			}
		}
	}
	return nil
}

// installPlain makes instances of the sample as it is, and waits for them.
func (r *runner) installPlain(ctx context.Context, n int) ([]*instance, error) {
	var instances []*instance
	var waits []write
	for range n {
		in, err := r.create(ctx, r.subject.Unstructured, nil)
		if err != nil {
			return nil, err
		}
		instances, waits = append(instances, in), append(waits, write{expected: func() time.Duration { return r.installed(in, nil, nil) }})
	}
	return instances, r.despitePanics(func() error { return r.await(ctx, waits) })
}
