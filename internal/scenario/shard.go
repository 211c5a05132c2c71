package scenario

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Shard is one of Of parts of a run, from 1. The zero value is the whole.
type Shard struct{ Index, Of int }

// Every shard installs each sample and finds out where its maps go. Of the rest, it takes a run of
// the fields, so that shards in their order go through them as one run does, and some whole scenarios.

// takes reports whether the i-th of n fields is this shard's.
func (s Shard) takes(i, n int) bool { return s.Of == 0 || i*s.Of/n == s.Index-1 }

// wholeScenarios are dealt out from the last shard down, where the fewest fields are.
var wholeScenarios = []evidence.Scenario{evidence.Restarting, evidence.Neighbours, evidence.Upgrading}

func (r *runner) isOwn(s evidence.Scenario) bool {
	i := slices.Index(wholeScenarios, s)
	return r.Shard.Of == 0 || i < 0 || (i+len(wholeScenarios)*r.subject.number)%r.Shard.Of == r.Shard.Of-r.Shard.Index
}

// share parts the probes into this shard's and the others'. It goes by those that were planned,
// which all shards agree on whatever each then finds to be of use. Those of one map stay together.
func (r *runner) share(planned, useful []*probe) (own, others []*probe) {
	groups := groupBy(slices.DeleteFunc(slices.Clone(planned), func(p *probe) bool { return len(p.slots) == 0 }), func(p *probe) string { return p.slots[0].source() })
	r.mapShares = map[string]bool{}
	for i, group := range groups {
		for _, s := range group.probes[0].slots {
			r.mapShares[s.source()] = r.Shard.takes(i, len(groups))
		}
	}
	for _, p := range useful {
		if r.mapShares[p.slots[0].source()] {
			own = append(own, p)
		} else {
			others = append(others, p)
		}
	}
	return own, others
}

// shareFields returns the offered fields that this shard counts, and the variations that try them.
func (r *runner) shareFields(offered []string, variations []*variation) (own []string, tried []*variation) {
	s := r.Shard
	if s.Of == 0 {
		return offered, variations
	}
	names := map[string]bool{}
	for _, v := range variations {
		names[v.field.String()] = v.other == nil
	}
	root := func(field string) string {
		for i, c := range field { // one variation may set a whole block
			if (c == '.' || c == '[') && names[field[:i]] {
				return field[:i]
			}
		}
		return field
	}
	first := map[string]int{}
	for i, field := range slices.Backward(offered) {
		first[root(field)] = i
	}
	isOwn := func(field string) bool {
		if isOwn, isMap := r.mapShares[field]; isMap {
			return isOwn
		}
		return s.takes(first[root(field)], max(len(offered), 1))
	}
	return slices.DeleteFunc(slices.Clone(offered), func(field string) bool { return !isOwn(field) }),
		slices.DeleteFunc(slices.Clone(variations), func(v *variation) bool { return !isOwn(v.field.String()) })
}
