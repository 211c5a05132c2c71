package rule

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// crowd is all the workloads that one selector captures, where those are many. Thousands of
// objects may share that selector, so each is judged against the members that can decide its
// verdict: some of every sort, and those that its own name, labels and input point at.
type crowd struct {
	members []*selector.Candidate
	// typical are some members of every sort, and byTrait the first members with each trait.
	typical []int
	byTrait map[trait][]int
	names   *namesakes
}

// trait is something that a member can have in common with a holder or with another member.
type trait struct {
	of   string
	text string
	unit *selector.Unit
}

const (
	// crowdSize is the number of workloads up to which a selector is judged against them all.
	crowdSize = 64
	// manyCaptured is the number from which a finding does not count the workloads, since it may have seen only some.
	manyCaptured = 20
	fewCaptured  = 3
	// mostCrowds is how many selectors get a crowd of their own. The rest share that of their namespace.
	mostCrowds = 50
)

func newCrowd(members []*selector.Candidate) *crowd {
	c := &crowd{members: members, byTrait: map[trait][]int{}}
	type sort struct {
		isBatch, isHook, isAlone bool
		hasMark                  [len(selector.KinMarks{})]bool
	}
	counts, variants := map[sort]int{}, map[sort]map[string]bool{}
	for i, member := range members {
		workload := member.Object.Workload()
		marks, s := selector.MarksOf(workload), sort{isBatch: isBatch(member), isHook: workload.Hook, isAlone: workload.Unit.Alone}
		for j, mark := range marks {
			s.hasMark[j] = mark != ""
		}
		if counts[s]++; variants[s] == nil {
			variants[s] = map[string]bool{}
		}
		variant := strings.Join(append(marks[:], member.Labels[componentKey]), "\x00")
		if counts[s] <= manyCaptured+fewCaptured || !variants[s][variant] && len(variants[s]) < manyCaptured {
			variants[s][variant], c.typical = true, append(c.typical, i)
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
	for _, mark := range selector.MarksOf(e) {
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
func (c *crowd) sample(holder *selector.Entry) []*selector.Candidate {
	if len(c.members) <= crowdSize {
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
	// Those that share a label with a member which may be meant show that the label does not tell it apart.
	for _, i := range append(slices.Collect(maps.Keys(picked)), c.typical[0]) {
		for _, t := range traitsOf(c.members[i].Object.Workload(), c.members[i].Labels) {
			pick(c.byTrait[t])
		}
	}
	// In one overlay of many, the other overlays' members do not count.
	for _, t := range placesOf(holder) {
		if near := c.byTrait[t]; len(near) < len(c.members) {
			pick(near[:min(len(near), crowdSize)])
		}
	}
	pick(c.typical)
	var sample []*selector.Candidate
	for _, i := range slices.Sorted(maps.Keys(picked)) {
		sample = append(sample, c.members[i])
	}
	return sample
}
