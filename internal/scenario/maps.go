package scenario

import (
	"cmp"
	"context"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// probeMaps tries the labels, annotations and selectors. It returns a change that lands, if there is one.
func (r *runner) probeMaps(ctx context.Context) (*probe, error) {
	if !slices.ContainsFunc([]evidence.Scenario{evidence.Updating, evidence.Restarting, evidence.Neighbours}, r.runs) {
		return nil, nil
	}
	var cacheKeys []string
	for _, child := range r.experiment.Baseline.Children {
		cacheKeys = append(cacheKeys, r.cacheKeys(r.experiment.Baseline, child)...)
	}
	planned, schemaless := planProbes(r.subject, cacheKeys, r.AllFields)
	var unwanted []*probe
	for _, p := range planned {
		if !slices.ContainsFunc(p.slots, func(s *slot) bool { return r.wants(s.source()) }) {
			unwanted = append(unwanted, &probe{slots: slices.Clone(p.slots)})
		}
		p.slots = slices.DeleteFunc(p.slots, func(s *slot) bool { return !r.wants(s.source()) })
	}
	r.unwanted = unwanted
	for _, at := range schemaless {
		if source := cmp.Or(at.String(), "spec"); r.wants(source) {
			r.skip(source, "this has no schema, so only the maps that the sample sets in it were probed", "")
		}
	}
	probes, err := r.findReach(ctx, planned)
	if err != nil {
		return nil, err
	}
	own, others := r.share(planned, probes)
	if !r.runs(evidence.Updating) {
		own, others = nil, probes
	}
	suspects, err := r.sweep(ctx, own, evidence.Updates)
	if err != nil {
		return nil, err
	}
	// The other scenarios need a change that lands, and a verdict needs to know which children ever change.
	var doubted []suspect
	takes := func(s evidence.Scenario) bool { return r.runs(s) && r.isOwn(s) }
	if len(suspects) > 0 || r.AllFields || networkError.MatchString(r.health.plainError) || takes(evidence.Restarting) || takes(evidence.Neighbours) {
		if doubted, err = r.sweepUnjudged(ctx, others); err != nil {
			return nil, err
		}
	}
	return soundChange(probes, slices.Concat(suspects, doubted)), r.confirm(ctx, suspects)
}

// sweepUnjudged changes each probe once, only to see what that reaches.
func (r *runner) sweepUnjudged(ctx context.Context, probes []*probe) ([]suspect, error) {
	e := r.experiment
	judged := e.Trials
	e.Trials = nil
	doubted, err := r.sweep(ctx, probes, []evidence.Op{evidence.Change})
	e.Trials, e.Unjudged = judged, append(e.Unjudged, e.Trials...)
	for _, s := range doubted {
		if s.trial.Before != nil && s.trial.After != nil {
			e.Unjudged = append(e.Unjudged, s.trial)
		}
	}
	return doubted, err
}

// learnWhetherStuck tries the maps that were not asked for, if only they can show which updates a failing controller takes.
func (r *runner) learnWhetherStuck(ctx context.Context) error {
	missesWorkload := r.health.plainError != "" && slices.ContainsFunc(r.experiment.Trials, func(t *evidence.Trial) bool {
		return slices.ContainsFunc(t.Lasting(), func(d evidence.Difference) bool { return d.Child.IsWorkload() })
	})
	rollsPods := slices.ContainsFunc(r.experiment.Trials, func(t *evidence.Trial) bool {
		return len(evidence.Episode{Before: t.Before, After: t.After}.Rolled()) > 0
	})
	if len(r.unwanted) == 0 || !r.seemsStuck() && (!missesWorkload || rollsPods) {
		return nil
	}
	asked := *r.experiment
	r.experiment.Leaks = nil // these are sorted in place
	probes, err := r.findReach(ctx, r.unwanted)
	if err == nil {
		_, err = r.sweepUnjudged(ctx, probes)
	}
	asked.Unjudged = r.experiment.Unjudged
	*r.experiment = asked
	return err
}
