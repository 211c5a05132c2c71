package scenario

import (
	"cmp"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// freshInstalls has the fresh installs of each version of the user's objects, by its key.
type freshInstalls map[string]*freshInstall

type freshInstall struct {
	states []*evidence.State
	// failure says why the version cannot be compared.
	failure *evidence.NotChecked
}

// wanted is a version to install. model, if set, has the children that the install may take long to create.
type wanted struct {
	version
	model *evidence.State
}

// sampleInstalls lets the baseline serve for the unchanged sample.
func (p *Planner) sampleInstalls() freshInstalls {
	sample, baseline := version{objects: asStored(append(slices.Clone(p.Sample.Companions), p.Sample.Resource))}, p.Baseline()
	return freshInstalls{sample.key(): {states: baseline.Last[:]}}
}

// installEach makes sure that each version has been installed that many times.
func (p *Planner) installEach(fresh freshInstalls, all []wanted, times int) {
	var cases []Case
	var keys []string
	for _, each := range all {
		key := each.key()
		if fresh[key] = cmp.Or(fresh[key], &freshInstall{}); len(fresh[key].states) < times && fresh[key].failure == nil &&
			!slices.Contains(keys, key) {
			cases, keys = append(cases, p.installingVersion(each)), append(keys, key)
		}
	}
	for i, h := range p.Run("making fresh installs to compare your scenarios with", cases) {
		if fresh[keys[i]].failure = h.NotChecked; h.IsJudged() {
			fresh[keys[i]].states = append(fresh[keys[i]].states, h.Last().After)
		}
	}
}

func (p *Planner) installingVersion(v wanted) Case {
	c := Case{Plan: evidence.Plan{ID: "fresh install " + evidence.Digest(v.key()), Title: "a fresh install", Purpose: evidence.Learns}}
	c.Where, c.Exclusive = p.aloneWhere(), true
	// A write to a child fails here, and does no harm, because the child does not exist yet.
	for _, step := range v.others {
		c.Phases = append(c.Phases, Phase{Steps: []evidence.Step{step}, MayBlock: true})
	}
	if v.others != nil && p.CanStop {
		c.Phases = append(c.Phases, Phase{Steps: []evidence.Step{restart}, MayBlock: true})
	}
	expected := p.expectInstall()
	c.Phases = append(c.Phases, Phase{
		Steps:    []evidence.Step{{Act: evidence.Applies, Objects: v.objects, User: &evidence.UserStep{}}},
		MayBlock: true,
		Wait: func(h *evidence.History) time.Duration {
			switch s := h.Last().After; {
			case h.Last().Mismatch != nil:
				return 0
			case v.model != nil:
				return max(expected.like(v.model).wait(h.Pace, s), h.Pace.Short)
			case expected.missing(s) == nil:
				return max(expected.wait(h.Pace, s), h.Pace.Short)
			default:
				return h.Pace.Short
			}
		},
		Check: func(h *evidence.History) *evidence.NotChecked {
			last := h.Last()
			if last.Mismatch != nil {
				return evidence.Because(evidence.Rejected, "these objects cannot be created anew").Quoting(last.Mismatch.Found)
			}
			// Unlike a made-up value, a user's value may be meant to take one of several workloads away.
			model := *expected.baseline.Last[0]
			if slices.ContainsFunc(last.After.Children, (*evidence.Object).IsWorkload) {
				model.Children = slices.DeleteFunc(slices.Clone(model.Children), (*evidence.Object).IsWorkload)
			}
			return brokenBy("with these objects", expected.baseline, &model, last.After)
		},
	})
	return c
}

// aloneWhere gives a case the sample's own names, which users' steps rely on. On a cluster only the namespace differs.
func (p *Planner) aloneWhere() Where {
	if p.Setup.RealPods {
		return NewInstance
	}
	return OwnSandbox
}

// stepsWith returns copies of some steps, whose stages have the fresh installs that have been made so far.
func (u *userPlan) stepsWith(fresh freshInstalls, steps []evidence.Step) []evidence.Step {
	steps, stages := slices.Clone(steps), map[*evidence.Stage]*evidence.Stage{}
	for i, step := range steps {
		planned := step.User.Stage
		if planned == nil {
			continue
		}
		if stages[planned] == nil {
			stages[planned] = new(*planned)
			if v, isCompared := u.versions[planned]; isCompared && fresh[v.key()].failure == nil {
				stages[planned].Fresh = slices.Clone(fresh[v.key()].states)
			}
		}
		steps[i].User = new(*step.User)
		steps[i].User.Stage = stages[planned]
	}
	return steps
}
