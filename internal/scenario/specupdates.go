package scenario

import (
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/probe"
)

// SpecUpdates finds updates that work among the fields that users change most. It judges nothing.
var SpecUpdates = &Scenario{Name: "status", Title: specUpdatesTitle, GoesEarly: true, Plan: planSpecUpdates}

const specUpdatesTitle = "looking for updates of the spec that work"

// specUpdate is a change to the spec that the controller was seen to apply.
type specUpdate struct {
	// title names the update, as in "changing spec.image".
	title   string
	version map[string]any
	// applied is the instance before and after the update.
	applied evidence.Episode
	// canBeReverted says that the update changes a pod template, and that going back to the sample changes it again.
	canBeReverted bool
}

// mostSpecUpdates is how many updates are tried to find some that work.
const mostSpecUpdates = 10

func planSpecUpdates(p *Planner) {
	if p.Sample.Resource == nil || !p.IsRequired {
		return
	}
	candidates, sample := p.candidateUpdates(), p.Sample.Resource.Object
	var cases []Case
	for _, u := range candidates {
		cases = append(cases, Case{
			Plan:   evidence.Plan{ID: "try " + u.title, Purpose: evidence.Learns},
			Phases: []Phase{p.readyInstall(), changing(applying(u.version)), changing(applying(sample))},
		})
	}
	for i, h := range p.Run(specUpdatesTitle, cases) {
		if len(h.Observations) < 2 || h.Crash != nil || len(h.Observations[1].Steps) == 0 || h.Observations[1].After.Resource == nil {
			continue
		}
		u, updated, baseline := candidates[i], h.Observations[1], p.Baseline()
		u.applied = evidence.Episode{Before: updated.Before, After: updated.After}
		hasFailed := updated.After.Panic != nil || len(baseline.Unusual(updated.After.Rejections)) > 0 && !baseline.InstallIncomplete
		if hasFailed || len(u.applied.Effects()) == 0 {
			continue
		}
		rolled := u.applied.Retemplated()
		u.canBeReverted = h.IsJudged() && len(rolled) > 0 && !slices.ContainsFunc(rolled, func(workload *evidence.Object) bool {
			reverted := h.Last().After.Child(workload.Ref)
			return reverted == nil || reverted.HasSameTemplate(workload)
		})
		p.workingUpdates = append(p.workingUpdates, u)
	}
}

func (p *Planner) candidateUpdates() (candidates []specUpdate) {
	sample := p.Sample.Resource.Object
	_, variations := probe.Fields(sample, p.Sample.Schema, 0)
	variations = slices.DeleteFunc(variations, func(v *probe.Variation) bool { return v.IsStructural })
	for _, v := range variations[:min(len(variations), 2*mostSpecUpdates)] {
		isTried := slices.ContainsFunc(candidates, func(u specUpdate) bool { return u.title == "changing "+v.Source() })
		for ; v != nil && !isTried && len(candidates) < mostSpecUpdates; v = v.Next() {
			if version := v.Apply(sample, true); p.DryRun(version) == nil {
				candidates, isTried = append(candidates, specUpdate{title: "changing " + v.Source(), version: version}), true
			}
		}
	}
	return candidates
}

// changing takes a step, and waits for its first effect on a child. A child that is deleted may be about to be created again.
func changing(step evidence.Step) Phase {
	return Phase{Steps: []evidence.Step{step}, MayBlock: true, Wait: func(h *evidence.History) time.Duration {
		last := h.Last()
		isGone := func(o *evidence.Object) bool { return o.IsWorkload() && last.After.Count(o.Ref) == 0 }
		switch {
		case slices.ContainsFunc(last.Before.Children, isGone):
			return h.Pace.Long
		case len(last.Episode().Effects()) == 0:
			return h.Pace.Short
		default:
			return 0
		}
	}}
}

// repeating makes the update again, and waits until the controller has made the same writes as the first time.
func (u specUpdate) repeating() Phase {
	expected := writesIn(u.applied)
	return Phase{Steps: []evidence.Step{applying(u.version)}, Wait: func(h *evidence.History) time.Duration {
		made := writesIn(h.Last().Episode())
		isMissing := func(w evidence.Fault) bool {
			return w.Subresource == "" && w.Object.Kind != "Pod" && !slices.Contains(made, w)
		}
		if slices.ContainsFunc(expected, isMissing) {
			return h.Pace.Long
		}
		return 0
	}}
}
