package scenario

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// batch is probes that share one fresh install.
type batch struct {
	instance *instance
	probes   []*probe
	// crashedBefore says that these probes, perhaps among others, met a crash.
	crashedBefore bool

	marks    []issuedMark
	state    *evidence.State
	refusals []evidence.Refusal
	crash    *crashError
	breakage *evidence.NotChecked
}

// findReach installs the probes fresh, to learn where each one goes. It returns
// those that are worth an update.
func (r *runner) findReach(ctx context.Context, planned []*probe) ([]*probe, error) {
	probes, err := r.dropRejected(ctx, planned)
	if err != nil {
		return nil, err
	}
	r.Progress(fmt.Sprintf("finding out where an entry goes, for %s of the %s", finding.Count(countMaps(probes), "map"), r.subject.ref.Kind))

	// A map in the spec may take the place of the owner's own, so they are kept apart.
	pending := groupBy(probes, func(p *probe) string { return fmt.Sprint(p.inMetadata(), p.borrowed(), p.slots[0].block != "") })
	var useful []*probe
	for len(pending) > 0 {
		width := len(pending)
		if r.OnCluster {
			width = 2 * lanesOnCluster
		} else if r.placement == byTurn {
			width = 1
		}
		err := inWaves(ctx, r, pending, width, func(ctx context.Context, in *runner, batches []*batch) error {
			return in.installBatches(ctx, batches)
		})
		if err != nil {
			return nil, err
		}
		var next []*batch
		for _, b := range pending {
			reaching, again := r.judgeBatch(b)
			useful, next = append(useful, reaching...), append(next, again...)
		}
		pending = next
	}

	var slots []*slot
	for _, p := range planned {
		slots = append(slots, p.slots...)
	}
	slices.SortFunc(useful, func(a, b *probe) int { return slices.Index(slots, a.slots[0]) - slices.Index(slots, b.slots[0]) })
	return useful, nil
}

// dropRejected asks the API server, in a dry run, about each slot on its own.
func (r *runner) dropRejected(ctx context.Context, planned []*probe) ([]*probe, error) {
	var accepted []*probe
	for _, p := range planned {
		kept := &probe{}
		for _, m := range r.issue(p, evidence.Create, nil, "dry run") {
			owner := r.edit(r.subject.DeepCopy(), []issuedMark{m}, newValue)
			switch err := r.dryRun(ctx, owner); {
			case err == nil:
				kept.slots = append(kept.slots, m.slot)
			case isRejection(err):
				r.leaveSlot(m.slot, evidence.NotChecked{Reason: "the API server refuses an entry here", Quote: err.Error(), Settled: !isUnanswered(err)})
			default:
				return nil, err
			}
		}
		if len(kept.slots) > 0 {
			accepted = append(accepted, kept)
		}
	}
	return accepted, nil
}

func (r *runner) installBatches(ctx context.Context, batches []*batch) error {
	var writes []write
	for _, b := range batches {
		b.marks, b.state, b.crash, b.breakage = nil, nil, nil, nil
		twins := &pair{}
		for _, p := range b.probes {
			b.marks = append(b.marks, r.issue(p, evidence.Create, twins, "reach")...)
		}
		writes = append(writes, write{
			do: func() (err error) {
				if b.instance, err = r.create(ctx, r.edit(r.subject.DeepCopy(), b.marks, newValue), twins); isRejection(err) {
					b.breakage = &evidence.NotChecked{Reason: "the API server refuses an entry here", Quote: err.Error()}
					return nil
				}
				return err
			},
			expected: func() time.Duration {
				if b.breakage != nil || b.crash != nil {
					return 0
				}
				patience := r.installed(b.instance, nil, nil)
				// A child that a probe switches on may come after all the usual ones.
				if state := r.snapshot(b.instance); slices.ContainsFunc(b.marks, func(m issuedMark) bool { return m.slot.block != "" && len(m.Routes(state)) == 0 }) {
					return max(patience, r.shortWait())
				}
				return patience
			},
			crashed: func(crash *crashError) error {
				b.crash = crash
				return r.discard(ctx, b.instance)
			},
		})
	}
	if err := r.round(ctx, writes); err != nil {
		return err
	}
	for _, b := range batches {
		if b.crash == nil && b.breakage == nil {
			b.state, b.breakage, b.crash = r.snapshot(b.instance), r.breakage(b.instance), r.panicIn(b.instance)
			b.refusals = r.newRefusals(b.instance)
		}
	}
	return nil
}

// breakage says what is wrong with a fresh install, or is nil.
func (r *runner) breakage(in *instance) *evidence.NotChecked {
	missing := r.lackingIn(in, r.snapshot(in))
	if missing == nil {
		return nil
	}
	gap := &evidence.NotChecked{Reason: fmt.Sprintf("with an entry here, a fresh install has no %s", missing.Ref)}
	if refusals := r.newRefusals(in); len(refusals) > 0 {
		gap.Reason += ", and " + describeRefusal(refusals[0].Request)
		gap.Quote = refusals[0].Message
	}
	return gap
}

// judgeBatch returns the probes that are worth an update, and the batches to try next.
func (r *runner) judgeBatch(b *batch) (useful []*probe, again []*batch) {
	if b.crash == nil && b.breakage == nil {
		return r.sortOut(b)
	}
	// A crash has to be seen twice, even of a slot that was alone from the start.
	if parts := b.split(); len(parts) > 1 || b.crash != nil && !b.crashedBefore {
		for _, part := range parts {
			part.crashedBefore = b.crash != nil
		}
		return nil, parts
	}
	if b.crash == nil {
		r.skipSlot(b.marks[0].slot, b.breakage.Reason, b.breakage.Quote)
		return nil, nil
	}
	r.recordCrash(evidence.Create, b.marks, b.crash, b.instance)
	if b.state == nil || b.breakage != nil {
		r.skipSlot(b.marks[0].slot, "on a fresh install with an entry here, "+b.crash.Error(), "")
		return nil, nil
	}
	return r.sortOut(b) // the panic came after the children were made
}

// split divides by the coarsest difference that there is: block, probe, slot.
func (b *batch) split() []*batch {
	if parts := groupBy(b.probes, func(p *probe) string { return p.slots[0].block }); len(parts) > 1 {
		return parts
	}
	var parts []*batch
	if len(b.probes) > 1 {
		for _, p := range b.probes {
			parts = append(parts, &batch{probes: []*probe{p}})
		}
		return parts
	}
	for _, s := range b.probes[0].slots {
		parts = append(parts, &batch{probes: []*probe{{slots: []*slot{s}}}})
	}
	return parts
}

// sortOut returns the probes that had an effect, and a batch of the others if one
// of those may have hidden them.
func (r *runner) sortOut(b *batch) (useful []*probe, again []*batch) {
	for _, m := range b.marks {
		m.slot.reach = m.Routes(b.state)
		if m.slot.key == "" {
			r.experiment.Reach = append(r.experiment.Reach, m.slot.reach...)
		}
	}
	reaches := func(s *slot) bool { return len(s.reach) > 0 }
	var idle []*probe
	for _, p := range b.probes {
		if slices.ContainsFunc(p.slots, reaches) || p.inMetadata() && !p.borrowed() {
			useful = append(useful, p) // the owner's own maps change in every cluster, wherever they go
		} else if !p.borrowed() {
			idle = append(idle, p)
		}
	}

	madeMore := r.experiment.Baseline.Lacks(b.state) != nil
	switch {
	case len(idle) > 0 && len(useful) > 0:
		again = []*batch{{probes: idle}}
	case len(idle) > 1 && (madeMore || len(b.refusals) > 0):
		return nil, b.split()
	case len(idle) == 1 && (madeMore || slices.ContainsFunc(b.refusals, deniedByRBAC)):
		return idle, nil
	case len(idle) == 1 && len(b.refusals) > 0:
		for _, s := range idle[0].slots {
			r.skipSlot(s, "with an entry here, "+describeRefusal(b.refusals[0].Request), b.refusals[0].Message)
		}
		return nil, nil
	}
	for _, p := range b.probes {
		for _, s := range p.slots {
			if !reaches(s) && s.key == "" && (again == nil || !slices.Contains(idle, p)) {
				r.leaveSlot(s, evidence.NotChecked{Reason: "an entry here reaches no child on a fresh install of this sample", Settled: true})
			}
		}
	}
	return useful, again
}

func (r *runner) skipSlot(s *slot, reason, quote string) {
	r.leaveSlot(s, evidence.NotChecked{Reason: reason, Quote: quote})
}

func (r *runner) leaveSlot(s *slot, gap evidence.NotChecked) {
	if s.key != "" {
		gap.Reason = "for the key " + s.key + ": " + gap.Reason
	}
	r.leave(s.source(), gap)
}

func groupBy(probes []*probe, key func(*probe) string) []*batch {
	var batches []*batch
	byKey := map[string]*batch{}
	for _, p := range probes {
		if byKey[key(p)] == nil {
			byKey[key(p)] = &batch{}
			batches = append(batches, byKey[key(p)])
		}
		byKey[key(p)].probes = append(byKey[key(p)].probes, p)
	}
	return batches
}

func countMaps(probes []*probe) int {
	n := 0
	for _, p := range probes {
		if !p.borrowed() {
			n += len(p.slots)
		}
	}
	return n
}
