package rule

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// matchSet holds the workloads of a selector that matches very many workloads. Thousands of
// holders may share the selector, so each holder is judged against a sample: some members
// of every sort, and the members that are related to the holder by name, labels or input.
type matchSet struct {
	members []*selector.Candidate
	// typical indexes a few members of every sort. byTrait indexes the first members that have each trait.
	typical []int
	byTrait map[trait][]int
	names   *nameIndex
}

// trait is something that a member can have in common with a holder or with another member.
type trait struct {
	of   string
	text string
	unit *selector.Unit
}

const (
	// mostUnsampled is the largest number of workloads for which a selector is judged against every workload.
	mostUnsampled = 64
	// manyCaptured is the number of workloads above which a finding gives no count, since it may be based on a sample.
	manyCaptured = 20
	fewCaptured  = 3
	// mostMatchSets is how many selectors get their own matchSet. Further selectors share the matchSet of their namespace.
	mostMatchSets = 50
)

func newMatchSet(members []*selector.Candidate) *matchSet {
	c := &matchSet{members: members, byTrait: map[trait][]int{}}
	type sort struct {
		isBatch, isHook, isAlone bool
		hasMark                  [len(selector.InstanceIDs{})]bool
	}
	counts, variants := map[sort]int{}, map[sort]map[string]bool{}
	for i, member := range members {
		workload := member.Object.Workload()
		marks, s := selector.InstanceIDsOf(workload), sort{isBatch: isBatch(member), isHook: workload.Hook, isAlone: workload.Unit.Alone}
		for j, mark := range marks {
			s.hasMark[j] = mark != ""
		}
		counts[s]++
		if variants[s] == nil {
			variants[s] = map[string]bool{}
		}
		variant := strings.Join(append(marks[:], member.Labels[componentKey]), "\x00")
		if counts[s] <= manyCaptured+fewCaptured || !variants[s][variant] && len(variants[s]) < manyCaptured {
			variants[s][variant] = true
			c.typical = append(c.typical, i)
		}
		name := trait{of: "name", text: strings.Join(selector.Words(workload.Ref.Name), " ")}
		for _, t := range slices.Concat(traitsOf(workload, member.Labels), []trait{name}) {
			if len(c.byTrait[t]) < fewCaptured {
				c.byTrait[t] = append(c.byTrait[t], i)
			}
		}
		for _, t := range placesOf(workload) {
			c.byTrait[t] = append(c.byTrait[t], i)
		}
	}
	return c
}

func traitsOf(e *selector.Entry, set map[string]string) (traits []trait) {
	for _, mark := range selector.InstanceIDsOf(e) {
		if mark != "" {
			traits = append(traits, trait{of: "instance", text: mark})
		}
	}
	for key, value := range set {
		traits = append(traits, trait{of: "label", text: key + "=" + value})
	}
	return traits
}

func placesOf(e *selector.Entry) []trait {
	return []trait{{of: "unit", unit: e.Unit}, {of: "folder", text: filepath.Dir(e.At.File)}}
}

// sample lists the members against which a holder is judged, in their order.
func (c *matchSet) sample(holder *selector.Entry) []*selector.Candidate {
	if len(c.members) <= mostUnsampled {
		return c.members
	}
	picked := map[int]bool{}
	pick := func(members []int) {
		for _, i := range members {
			picked[i] = true
		}
	}
	traits := traitsOf(holder, holder.Labels)
	for _, phrase := range selector.Phrases(holder.Ref.Name) {
		traits = append(traits, trait{of: "name", text: phrase})
	}
	for _, t := range traits {
		pick(c.byTrait[t])
	}
	// Add the members that share a label with a likely target. They show that the label does not identify the target.
	for _, i := range append(slices.Collect(maps.Keys(picked)), c.typical[0]) {
		for _, t := range traitsOf(c.members[i].Object.Workload(), c.members[i].Labels) {
			pick(c.byTrait[t])
		}
	}
	// Add the members from the holder's own input and folder, because members of other overlays do not count.
	for _, t := range placesOf(holder) {
		if near := c.byTrait[t]; len(near) < len(c.members) {
			pick(near[:min(len(near), mostUnsampled)])
		}
	}
	pick(c.typical)
	var sample []*selector.Candidate
	for _, i := range slices.Sorted(maps.Keys(picked)) {
		sample = append(sample, c.members[i])
	}
	return sample
}
