package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// runner carries out the experiment on one subject.
type runner struct {
	Options
	cluster    *cluster
	watcher    *watcher
	subject    *subject
	experiment *evidence.Experiment

	began time.Time
	// scenario is the one under way.
	scenario evidence.Scenario
	// firstChildLimit is how long the controller gets to make anything at all.
	firstChildLimit time.Duration
	placement       placement
	// turn is the instance that has the sandbox to itself, if one has.
	turn *instance
	// annexes help with instances that need a sandbox each, and isAnnex says that this is one of them.
	annexes *annexes
	isAnnex bool

	health   health
	baseline baseline
	// live are the instances of the current wave.
	live []*instance
	// marks finds the mark that a token belongs to.
	marks map[string]issuedMark
	// careful says that the controller has crashed in this wave, so writes go one at a time.
	careful bool
	// restarted says that the controller has been restarted since this was cleared.
	restarted bool
	// unwanted are the maps that were not asked for.
	unwanted []*probe
	// mapShares says of each map that is probed whether it is this shard's.
	mapShares map[string]bool
	// plainInstalls are the sample's, by what it was given to make room for a field.
	plainInstalls map[string]*plainInstall
	// podsFail says that on a cluster the pods of a plain install do not become ready.
	podsFail bool
	upgrade  *evidence.Upgrade
	// restless is what kept changing before any neighbour had a hand in it.
	restless []evidence.Noise
}

func (r *runner) run(ctx context.Context, previous *legacy) error {
	r.annexes = newAnnexes(ctx)
	defer r.annexes.close()
	if err := r.installBaseline(ctx); err != nil {
		return err
	}
	if previous != nil && r.isOwn(evidence.Upgrading) {
		if err := r.judgeUpgrade(ctx, previous); err != nil {
			return err
		}
	} else if previous != nil {
		if err := r.discard(ctx, previous.twins...); err != nil {
			return err
		}
	}
	if r.placement == byTurn { // the baseline is about to make way
		if err := cmp.Or(r.outwaitBaseline(ctx), r.findLoops(ctx)); err != nil {
			return err
		}
		r.learnBaseline()
	}
	// A controller that makes its children in stages, on a timer, can look finished
	// when it is not. If the baseline has grown since, the probes have missed some.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		if err := r.probe(ctx); err != nil {
			return err
		}
		late := r.experiment.Baseline.Lacks(r.snapshot(r.baseline.twins[0]))
		if late == nil {
			break
		}
		if attempt == attempts {
			r.limit(fmt.Sprintf("%s was made too late to be probed", late.Ref), "")
			break
		}
		r.Progress(fmt.Sprintf("%s came late; starting over", late.Ref))
		*r.experiment = evidence.Experiment{Owner: r.subject.ref, Controller: r.Workload, RealRBAC: r.RealRBAC, Secrets: r.Secrets}
		r.learnBaseline()
	}
	if err := r.learnWhetherStuck(ctx); err != nil {
		return err
	}
	r.recordLimits()
	r.experiment.Locate = r.subject.Locate
	return r.discard(ctx, r.baseline.twins...)
}

func (r *runner) probe(ctx context.Context) error {
	r.scenario = evidence.Updating
	change, err := r.probeMaps(ctx)
	if err != nil {
		return err
	}
	r.restless = r.watcher.movement().restless
	isStanding := r.placement != byTurn
	for _, step := range []struct {
		scenario evidence.Scenario
		possible bool
		what     string
		try      func() error
	}{
		{evidence.Restarting, r.mayRestart(), "restarts", func() error { return r.tryRestarts(ctx, change) }},
		{evidence.Neighbours, true, "neighbours' changes", func() error { return r.tryNeighbours(ctx, change) }},
		{evidence.Neighbours, r.subject.hasWorkload(), "new versions of the sample's workload", func() error { return r.tryRelease(ctx) }},
		{evidence.Neighbours, true, "two instances in one namespace", func() error { return r.tryPair(ctx) }},
		{evidence.Install, isStanding, "", func() error { return r.outwaitBaseline(ctx) }},
		{evidence.Install, isStanding && !r.OnCluster && (r.runs(evidence.Install) || r.runs(evidence.Neighbours)), "", func() error { return r.findLoops(ctx) }},
		{evidence.Updating, r.AllFields, "", func() error { return r.tryFields(ctx) }},
	} {
		r.scenario = step.scenario
		switch {
		case !step.possible || step.scenario != evidence.Install && (!r.runs(step.scenario) || !r.isOwn(step.scenario)):
		case step.what != "" && r.isOverBudget():
			r.abandon(step.what+" were not tried: the budget was spent", "")
		default:
			if err := step.try(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o Options) mayRestart() bool { return !o.OnCluster || o.CanRestart }

func (o Options) runs(s evidence.Scenario) bool { return o.Only == nil || slices.Contains(o.Only, s) }

// wants reports whether a field is among those that were asked for.
func (o Options) wants(field string) bool {
	return o.Fields == nil || slices.ContainsFunc(o.Fields, func(wanted string) bool { return evidence.Within(field, wanted) })
}

// limit records something that bears on every rule.
func (r *runner) limit(reason, quote string) { r.skip("", reason, quote) }

// abandon records that a step could not be judged.
func (r *runner) abandon(reason, quote string) {
	r.leave("", evidence.NotChecked{Reason: reason, Quote: quote, Abandoned: true})
}

// skip records that a field of the owner went unprobed.
func (r *runner) skip(source, reason, quote string) {
	r.leave(source, evidence.NotChecked{Reason: reason, Quote: quote})
}

func (r *runner) leave(source string, gap evidence.NotChecked) {
	gap.Object, gap.Source, gap.Quote = r.subject.ref, source, r.unscratch(gap.Quote)
	if !slices.ContainsFunc(r.experiment.NotChecked, func(old evidence.NotChecked) bool { return old.Source == source && old.Reason == gap.Reason }) {
		r.experiment.NotChecked = append(r.experiment.NotChecked, gap)
	}
}
