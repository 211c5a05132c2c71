package rule

import (
	"cmp"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// Judge applies the rules of `daytwo test` to every experiment.
func Judge(experiments []*evidence.Experiment, acceptances ...finding.Acceptance) Verdict {
	var v Verdict
	for _, e := range experiments {
		for _, gap := range e.NotChecked {
			v.notChecked(gapOf(e, gap))
		}
		for _, r := range All {
			if r.InTest() {
				v.apply(r, e)
			}
		}
		for _, child := range e.LastBaseline.Children {
			acceptances = slices.Concat(acceptances, annotated(child.Ref, evidence.Location{}, 0, selector.Accepts(child.GetAnnotations())))
		}
	}
	v.conclude(acceptances)
	return v
}

func (v *Verdict) apply(r Rule, e *evidence.Experiment) {
	if e.OnCluster && r.unseenOnCluster != "" {
		v.lacks(r, e, "on a cluster "+r.unseenOnCluster)
		return
	}
	if r.doubts != nil {
		for _, doubt := range r.doubts(e) {
			doubt.Rule = r.ID
			v.notChecked(doubt)
		}
	}
	if reason := r.lacks(e); reason != "" {
		v.lacks(r, e, reason)
		return
	}
	findings := r.check(e)
	for i := range findings {
		f := &findings[i]
		f.Snapshots.At, f.Snapshots.Controller, f.Snapshots.Secrets, f.Snapshots.Object = cmp.Or(f.Snapshots.At, e.LastBaseline), e.Controller, e.Secrets, f.Object
		f.Replay = replayOf(e, *f)
	}
	v.found(r, findings)
}

func (v *Verdict) lacks(r Rule, e *evidence.Experiment, reason string) {
	entry := finding.NotChecked{Rule: r.ID, Object: e.Owner, Reason: reason}
	v.notChecked(entry)
	v.Lacking = append(v.Lacking, entry)
}

func replayOf(e *evidence.Experiment, f finding.Finding) finding.Replay {
	history := f.Snapshots.At.Timeline
	replay := finding.Replay{Owner: e.Owner, Scenario: cmp.Or(history.Scenario, evidence.Install), Fields: f.Sources}
	switch {
	case replay.Scenario == evidence.Install && len(f.Sources) > 0: // a probe of another instance has reached this one
		replay.Scenario = evidence.Updating
	case replay.Scenario != evidence.Updating:
		replay.Fields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Sources, history.Probed))))
	}
	if e.Locate != nil {
		var path []string
		if len(f.Sources) > 0 {
			path = evidence.SplitPath(f.Sources[0])
		}
		replay.Location = e.Locate(path...)
	}
	return replay
}

// gapOf files an unprobed map under stale-field, the first thing that a probe tests.
func gapOf(e *evidence.Experiment, gap evidence.NotChecked) finding.NotChecked {
	entry := finding.NotChecked{Rule: finding.AnyRule, Object: gap.Object, Field: gap.Source, Reason: gap.Reason}
	if gap.Source != "" {
		entry.Rule = staleField.ID
	}
	if gap.Quote != "" {
		entry.Reason += ": " + quote(e, gap.Quote)
	}
	return entry
}

// confirmed lists the trials that may give a finding.
func confirmed(e *evidence.Experiment) []*evidence.Trial {
	return slices.DeleteFunc(slices.Clone(e.Trials), func(t *evidence.Trial) bool { return !t.Alone })
}

func needsUpdate(e *evidence.Experiment) string {
	if len(e.Trials) == 0 {
		return "no update could be tried"
	}
	return ""
}

// needsArrival asks for a trial of one of the operations whose value reaches a child.
func needsArrival(ops ...evidence.Op) func(*evidence.Experiment) string {
	return func(e *evidence.Experiment) string {
		if slices.ContainsFunc(e.Trials, func(t *evidence.Trial) bool { return slices.Contains(ops, t.Op) && len(t.Routes()) > 0 }) {
			return ""
		}
		return cmp.Or(needsUpdate(e), "nothing that could be updated reaches a child")
	}
}
