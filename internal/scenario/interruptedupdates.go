package scenario

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const restarts evidence.Scenario = "restarts"

// InterruptedUpdates repeats an update that is known to work, while the controller is killed, is down, or has just been restarted.
var InterruptedUpdates = &Scenario{
	Name: restarts, Title: "updating during a restart", Requires: []*Scenario{MapUpdates}, After: []*Scenario{MapUpdates},
	Needs: []Capability{CanStop}, Plan: planInterruptedUpdates,
}

// Each kill costs a restart and two instances.
const mostKills = 3

func planInterruptedUpdates(p *Planner) {
	if p.Sample.Resource == nil {
		return
	}
	if p.workingChange == nil {
		p.skip(evidence.NothingToJudge,
			"no update was tried during a restart, since no update of a map was applied in full")
		return
	}
	var cases []Case
	expected, symptoms := p.expectInstall(), p.symptoms()
	add := func(circumstance string, around func(u update) []evidence.Step) {
		u := p.mapUpdate(expected, p.workingChange, evidence.Change, fmt.Sprint("restart ", len(cases)))
		u.Circumstance = circumstance
		c := p.confirming(u, symptoms, around(u)...)
		c.ID, c.Title = "update "+circumstance, "an update "+circumstance
		cases = append(cases, c)
	}
	for _, target := range p.killPoints() {
		add(fmt.Sprintf("with the controller killed just after its write to %s", target), func(u update) []evidence.Step {
			kill := evidence.Step{Act: evidence.Kills, AfterWrite: target}
			for _, mark := range u.Marks {
				kill.Awaited = append(kill.Awaited, mark.New)
			}
			return []evidence.Step{u.step(), kill}
		})
	}
	add("while the controller was down", func(u update) []evidence.Step {
		return []evidence.Step{{Act: evidence.Stops}, u.step(), restart}
	})
	// This case is last, so that no other case's restart follows its update.
	add("after a restart of the controller", func(u update) []evidence.Step { return []evidence.Step{restart, u.step()} })
	p.Run("updating while the controller restarts", cases)
}

// killPoints lists the objects that the controller writes for the working change: the children, and the custom resource
// if the controller writes to it.
func (p *Planner) killPoints() (targets []evidence.Ref) {
	baseline, resource := p.Baseline().Last[0], p.Sample.Resource.Ref
	isSame := func(a, b evidence.Ref) bool { return a.Kind == b.Kind && a.Name == b.Name }
	if slices.ContainsFunc(slices.Collect(maps.Keys(baseline.Writes)), func(ref evidence.Ref) bool { return isSame(ref, resource) }) {
		targets = append(targets, resource)
	}
	var children []evidence.Ref
	for _, write := range baseline.Timeline.Writes {
		for _, slot := range p.workingChange.Slots {
			for _, destination := range slot.Destinations {
				isCreation := write.Code == http.StatusCreated && isSame(write.Object, destination.Child)
				if isCreation && !slices.Contains(children, destination.Child) {
					children = append(children, destination.Child)
				}
			}
		}
	}
	// Children tend to be updated in the order in which they were created, and after the last child nothing is left to do.
	targets = append(targets, children[:max(0, len(children)-1)]...)
	return targets[:min(len(targets), mostKills)]
}
