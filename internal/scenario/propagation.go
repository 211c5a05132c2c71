package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/probe"
)

// group is probes that share one fresh install.
type group struct {
	probes []*probe.Probe
	// replaces is the id of the case that these probes were part of, and crashed says that the controller crashed in that case.
	replaces string
	crashed  bool
}

// findPropagation installs the probes, to learn where each entry goes. It returns the probes that are worth an update.
func (p *Planner) findPropagation(planned []*probe.Probe, purpose evidence.Purpose) []*probe.Probe {
	// A map in the spec may take the place of the resource's own labels, so the two are kept apart.
	pending := groupsOf(p.withoutRejected(planned), func(each *probe.Probe) string {
		return fmt.Sprint(each.InMetadata(), each.HasToolKeys(), each.Slots[0].Block != "")
	})
	var useful []*probe.Probe
	for attempt := 0; len(pending) > 0; attempt++ {
		var cases []Case
		expected := p.expectInstall()
		for _, g := range pending {
			cases = append(cases, p.installing(expected, g, attempt, purpose))
		}
		var next []group
		for i, h := range p.Run("finding out where an entry of each map goes", cases) {
			found, again := p.classifyProbes(pending[i], h, attempt)
			for _, g := range again {
				g.replaces = h.ID
				next = append(next, g)
			}
			useful = append(useful, found...)
		}
		pending = next
	}
	var slots []*probe.Slot
	for _, each := range planned {
		slots = append(slots, each.Slots...)
	}
	slices.SortFunc(useful, func(a, b *probe.Probe) int { return slices.Index(slots, a.Slots[0]) - slices.Index(slots, b.Slots[0]) })
	return useful
}

// withoutRejected asks the API server about each slot on its own.
func (p *Planner) withoutRejected(planned []*probe.Probe) (accepted []*probe.Probe) {
	sample := p.Sample.Resource.Object
	for _, each := range planned {
		kept := &probe.Probe{}
		for _, edit := range each.Edits(evidence.Create, "dry run") {
			if rejection := p.DryRun(probe.Edits{edit}.Apply(sample, sample, probe.New)); rejection != nil {
				rejection.Reason = withEntry(edit.Slot) + ": " + rejection.Reason
				p.leave(edit.Source, rejection)
			} else {
				kept.Slots = append(kept.Slots, edit.Slot)
			}
		}
		if len(kept.Slots) > 0 {
			accepted = append(accepted, kept)
		}
	}
	return accepted
}

func withEntry(slot *probe.Slot) string {
	if slot.Key != "" {
		return "with the key " + slot.Key
	}
	return "with an entry in this map"
}

func (g group) edits(attempt int) (edits probe.Edits) {
	for _, each := range g.probes {
		edits = append(edits, each.Edits(evidence.Create, fmt.Sprint("install ", attempt))...)
	}
	return edits
}

func (p *Planner) installing(expected install, g group, attempt int, purpose evidence.Purpose) Case {
	edits, sample := g.edits(attempt), p.Sample.Resource.Object
	phase := expected.with(edits, probe.New).phase(p.Sample.creation(edits.Apply(sample, sample, probe.New)))
	wait := phase.Wait
	phase.Wait = func(h *evidence.History) time.Duration {
		// A child that a made-up block switches on may come after all the usual children.
		if slices.ContainsFunc(edits, func(e probe.Edit) bool { return e.Block != "" && len(e.Destinations(h.Last().After)) == 0 }) {
			return max(wait(h), h.Pace.Short)
		}
		return wait(h)
	}
	c := Case{Phases: []Phase{phase}, Plan: evidence.Plan{
		ID: fmt.Sprint("install ", attempt, " ", g.probes[0].Name()), Purpose: purpose, Op: evidence.Create, Marks: edits.Marks(),
	}}
	if g.replaces != "" {
		c.Replaces = []string{g.replaces}
	}
	if len(edits) == 1 {
		c.Title = withEntry(edits[0].Slot)
		if g.crashed && purpose != evidence.Learns {
			c.Purpose = evidence.Confirms
		}
	}
	return c
}

// classifyProbes returns the probes of a group that are worth an update, and the groups to install next.
func (p *Planner) classifyProbes(g group, h *evidence.History, attempt int) (useful []*probe.Probe, again []group) {
	if h.IsUntried() {
		return nil, nil
	}
	crash, _, _ := h.FirstCrash()
	// A crash has to be seen twice, even for a slot that was alone from the start.
	if parts := g.split(); !h.IsJudged() && len(parts) > 1 || crash != nil && (len(parts) > 1 || !g.crashed) {
		for i := range parts {
			parts[i].crashed = crash != nil
		}
		return nil, parts
	}
	if !h.IsJudged() {
		return nil, nil
	}
	state := h.Last().After
	for _, edit := range g.edits(attempt) {
		edit.Slot.Destinations = edit.Destinations(state)
	}
	hasEffect := func(s *probe.Slot) bool { return len(s.Destinations) > 0 }
	var noEffect []*probe.Probe
	for _, each := range g.probes {
		// The resource's own labels and annotations change in every cluster, wherever they go.
		if slices.ContainsFunc(each.Slots, hasEffect) || each.InMetadata() && !each.HasToolKeys() {
			useful = append(useful, each)
		} else if !each.HasToolKeys() {
			noEffect = append(noEffect, each)
		}
	}
	baseline := p.Baseline()
	hasMoreChildren, rejections := baseline.First[0].MissingChild(state) != nil, baseline.Unusual(state.Rejections)
	reason := evidence.Because(evidence.NoEffect, "an entry in this map changes no child on a fresh install of this sample")
	switch {
	case len(noEffect) > 0 && len(useful) > 0: // one of the useful probes may have hidden the others
		again = []group{{probes: noEffect}}
	case len(noEffect) > 1 && (hasMoreChildren || len(rejections) > 0):
		return nil, g.split()
	case len(noEffect) == 1 && (hasMoreChildren || len(evidence.Denied(rejections)) > 0):
		return noEffect, nil
	case len(noEffect) == 1 && len(rejections) > 0:
		reason = evidence.Because(evidence.InstallFailed, "with an entry in this map: %s", rejections[0].Outcome()).
			Quoting(rejections[0].Message)
	}
	for _, each := range g.probes {
		for _, slot := range each.Slots {
			if !hasEffect(slot) && slot.Key == "" && (again == nil || !slices.Contains(noEffect, each)) && h.Purpose != evidence.Learns {
				p.leave(slot.Source(), reason)
			}
		}
	}
	return useful, again
}

// split divides a group by the coarsest difference that there is: block, probe, or slot.
func (g group) split() (parts []group) {
	if parts = groupsOf(g.probes, func(each *probe.Probe) string { return each.Slots[0].Block }); len(parts) > 1 {
		return parts
	}
	if len(g.probes) > 1 {
		return groupsOf(g.probes, (*probe.Probe).Name)
	}
	var single []*probe.Probe
	for _, slot := range g.probes[0].Slots {
		single = append(single, &probe.Probe{Slots: []*probe.Slot{slot}})
	}
	return groupsOf(single, (*probe.Probe).Name)
}

func groupsOf(probes []*probe.Probe, key func(*probe.Probe) string) (groups []group) {
	for _, together := range groupBy(probes, key) {
		groups = append(groups, group{probes: together})
	}
	return groups
}
