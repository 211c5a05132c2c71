package scenario

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/probe"
)

// Scope is the part of a test that the user has asked for.
type Scope struct {
	// Only, if set, picks among the scenarios, and Fields among the custom resource's fields.
	Only   []evidence.Scenario
	Fields []string
	// Controls are other maps whose updates are known to work. They are changed once, and not judged.
	Controls []string
	// AllFields adds the rest of the schema to the maps. A Seed other than 0 varies its order and values.
	AllFields bool
	Seed      uint64
	Shard     Shard
	// User has the user's own scenarios, of all shards.
	User []*evidence.UserScenario
}

// Shard is one of Of parts of a run, counted from 1. The zero value is the whole run.
// Every shard installs each sample and finds out where its maps propagate to. Each shard then takes some whole scenarios
// and a consecutive range of the fields, so the shards together try the fields in the same order as a single run.
type Shard struct{ Index, Of int }

// takes reports whether the i-th of n fields is this shard's.
func (s Shard) takes(i, n int) bool { return s.Of == 0 || i*s.Of/n == s.Index-1 }

// Asks reports whether the user has asked for a scenario.
func (s Scope) Asks(name evidence.Scenario) bool {
	return s.Only == nil || slices.Contains(s.Only, name)
}

// Runs reports whether this shard is to run a scenario on the sample with that number.
func (s Scope) Runs(scenario *Scenario, sample int) bool {
	if scenario.InEveryShard || s.Shard.Of == 0 {
		return s.Asks(scenario.Name)
	}
	// Whole scenarios are assigned from the last shard down, because the last shard has the fewest fields.
	whole := slices.DeleteFunc(Names(), func(name evidence.Scenario) bool {
		return name == evidence.Install || name == evidence.Updating || name == evidence.UserSteps
	})
	turn := slices.Index(whole, scenario.Name) + len(whole)*sample
	return s.Asks(scenario.Name) && turn%s.Shard.Of == s.Shard.Of-s.Shard.Index
}

// OwnUserScenarios lists the user's scenarios that this shard is to run.
func (s Scope) OwnUserScenarios() (own []*evidence.UserScenario) {
	for i, u := range s.User {
		if s.Asks(evidence.UserSteps) && s.Shard.takes(i, len(s.User)) {
			own = append(own, u)
		}
	}
	return own
}

func (s Scope) wants(field string) bool { return s.Fields == nil || s.names(field) }

// names reports whether the user has named the field, or a field around it.
func (s Scope) names(field string) bool {
	return slices.ContainsFunc(s.Fields, func(wanted string) bool { return evidence.Within(field, wanted) })
}

// ownMaps says of each map whether it is this shard's. It divides the planned probes, because those are the same in every
// shard while the useful probes may differ. The probes of one map stay together.
func (p *Planner) ownMaps() map[string]bool {
	planned, _, _ := p.planMaps()
	groups, isOwn := groupBy(planned, func(each *probe.Probe) string { return each.Slots[0].Source() }), map[string]bool{}
	for i, group := range groups {
		for _, slot := range group[0].Slots {
			isOwn[slot.Source()] = p.Scope.Shard.takes(i, len(groups))
		}
	}
	return isOwn
}

// shareMaps splits the useful probes into this shard's and the other shards'.
func (p *Planner) shareMaps(useful []*probe.Probe) (own, others []*probe.Probe) {
	isOwn := p.ownMaps()
	for _, each := range useful {
		if isOwn[each.Slots[0].Source()] {
			own = append(own, each)
		} else {
			others = append(others, each)
		}
	}
	return own, others
}

// shareFields returns the test for whether a field is this shard's. The fields that one variation sets stay together.
func (p *Planner) shareFields(offered []string, variations []*probe.Variation) func(field string) bool {
	isVaried := map[string]bool{}
	for _, v := range variations {
		isVaried[v.Source()] = true
	}
	root := func(field string) string {
		for i, c := range field {
			if (c == '.' || c == '[') && isVaried[field[:i]] {
				return field[:i]
			}
		}
		return field
	}
	first, count := map[string]int{}, max(len(offered), 1)
	for i, field := range slices.Backward(offered) {
		first[root(field)] = i
	}
	ownMaps := p.ownMaps()
	return func(field string) bool {
		if isOwn, isMap := ownMaps[field]; isMap {
			return isOwn
		}
		return p.Scope.Shard.takes(first[root(field)], count)
	}
}
