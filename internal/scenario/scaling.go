package scenario

import (
	"fmt"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/probe"
)

// Scaling adds members, takes them away, and adds them again.
var Scaling = &Scenario{Name: "scaling", Title: "scaling up, down and back", Plan: planScaling}

const (
	// moreMembers keeps an odd number of members odd.
	moreMembers = 2
	mostCounts  = 4
)

func planScaling(p *Planner) {
	if p.Sample.Resource == nil {
		return
	}
	sample := p.Sample.Resource.Object
	counts := probe.Counts(sample, p.Sample.Schema)
	if len(counts) == 0 {
		p.skip(evidence.NoValue, "scaling: the spec has no field that is named like a number of pods")
	}
	var cases []Case
	for i, count := range counts {
		title, more := "scaling by "+count.Source(), count.Value+moreMembers
		if p.DryRun(count.With(sample, more)) != nil {
			more--
		}
		switch {
		case p.Setup.RealPods && !p.Scope.names(count.Source()):
			p.skip(evidence.NotAsked, "%s: on a cluster, daytwo adds pods only with --only scaling,%s", title, count.Source())
		case i >= mostCounts:
			p.skip(evidence.Unsupported, "%s: daytwo scales by only %d fields", title, mostCounts)
		default:
			cases = append(cases, p.scaling(title, count, more))
		}
	}
	p.Run("scaling up, down and back", cases)
}

func (p *Planner) scaling(title string, count probe.Count, more int64) Case {
	sample, isUnreachable := p.Sample.Resource.Object, p.Baseline().Unreachable
	pods := func(s *evidence.State) int { return len(s.Pods()) }
	// to waits until the number of pods is what the function says. A controller may add or drain one member at a time.
	to := func(value int64, isDone func(*evidence.History) bool) Phase {
		return Phase{Steps: []evidence.Step{trigger(applying(count.With(sample, value)))}, Wait: func(h *evidence.History) time.Duration {
			switch {
			case isDone(h):
				return 0
			case isUnreachable || !count.IsSet && pods(h.Last().After) == pods(h.Last().Before):
				return h.Pace.Short
			default:
				return h.Pace.Long
			}
		}}
	}
	hasGrown := func(h *evidence.History) bool {
		return pods(h.Last().After) >= pods(h.Installed())+int(more-count.Value)
	}
	hasShrunk := func(h *evidence.History) bool { return pods(h.Last().After) <= pods(h.Installed()) }
	up, down, back := to(more, hasGrown), to(count.Value, hasShrunk), to(more, hasGrown)
	up.Check = func(h *evidence.History) *evidence.NotChecked {
		switch {
		case !hasShrunk(h):
			return nil
		case isUnreachable:
			return evidence.Because(evidence.NeedsApplication, "no pod was added, which may need the application to answer")
		default:
			return evidence.Because(evidence.NoEffect, "no pod was added")
		}
	}
	back.If = hasShrunk
	action := fmt.Sprintf(", and set %s to %d, to %d, and to %[2]d again", count.Source(), more, count.Value)
	plan := p.plan("lost-volume", evidence.Confirms, title, action)
	plan.Field = count.Source()
	return Case{Plan: plan, Phases: []Phase{p.readyInstall(), up, down, back}}
}
