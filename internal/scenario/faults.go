package scenario

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Faults makes each distinct write of an install, an update and a deletion fail, and lets the controller's watches lag.
var Faults = &Scenario{
	Name: "faults", Title: "making writes fail", Requires: []*Scenario{SpecUpdates}, After: []*Scenario{SpecUpdates},
	Needs: []Capability{CanFailWrites}, Plan: planFaults,
}

const (
	// mostWrites bounds the cases for one install, update or deletion.
	mostWrites = 24
	// mostFaultyUpdates is how many updates get faults. Each makes a write that the earlier updates do not.
	mostFaultyUpdates = 4
)

// stage is something that the user does, and that the controller has been seen to carry out with no fault.
type stage struct {
	// during names the stage in a sentence, and action continues the sentence "Created KIND NAME".
	during, action string
	before         Phase
	step           evidence.Step
	controls       []evidence.Episode
}

func (s stage) isUpdate() bool {
	return s.before.Steps != nil && s.step.Act != evidence.Removes
}

func planFaults(p *Planner) {
	if p.Sample.Resource == nil {
		return
	}
	var drafts []draft
	for _, s := range p.stages() {
		writes := firstAndLastOfEachSeries(s.commonWrites())
		if len(writes) > mostWrites {
			p.skip(evidence.Unsupported,
				"making writes fail during %s: daytwo tries only the first %d of the %d writes", s.during, mostWrites, len(writes))
		}
		for _, fault := range s.faults(writes[:min(len(writes), mostWrites)]) {
			drafts = append(drafts, func(purpose evidence.Purpose) Case { return p.withFault(s, fault, purpose) })
		}
	}
	p.screenThenConfirm("making writes fail", drafts)
}

// stages takes the steps twice with no fault, since only what two instances have in common can be expected of a third.
func (p *Planner) stages() (stages []stage) {
	install := p.readyInstall()
	deleting := Phase{Steps: []evidence.Step{removing(p.Sample.Resource.Ref)}, Wait: awaitCollection, MayBlock: true}
	planned := []stage{{during: "the deletion", action: ", and deleted it", before: install, step: deleting.Steps[0]}}
	phases := []Phase{deleting}
	for _, u := range withDistinctWrites(p.workingUpdates) {
		s := stage{during: "an update by " + u.title, action: ", and updated it by " + u.title, before: install, step: applying(u.version)}
		planned, phases = append(planned, s), append(phases, u.repeating())
	}
	var cases []Case
	for i, s := range planned {
		for number := range 2 {
			plan := evidence.Plan{ID: fmt.Sprint("control ", number, " of ", s.during), Purpose: evidence.Learns}
			cases = append(cases, Case{Plan: plan, Phases: []Phase{install, phases[i]}})
		}
	}
	installing := stage{during: "the install", before: skipped, step: install.Steps[0]}
	for i, h := range p.Run("recording the controller's writes", cases) {
		if len(h.Observations) > 1 && len(installing.controls) < 4 {
			installing.controls = append(installing.controls, h.Observations[0].Episode())
		}
		if s := &planned[i/2]; h.IsJudged() && (s.step.Act != evidence.Removes || h.Last().After.Resource == nil) {
			s.controls = append(s.controls, h.Last().Episode())
		}
	}
	for _, s := range append([]stage{installing}, planned...) {
		if len(s.controls) >= 2 {
			stages = append(stages, s)
		} else {
			p.skip(evidence.Inconclusive, "making writes fail during %s: it did not finish with no fault", s.during)
		}
	}
	return stages
}

func withDistinctWrites(updates []specUpdate) (kept []specUpdate) {
	var seen []evidence.Fault
	for _, u := range updates {
		writes := writesIn(u.applied)
		if len(kept) < mostFaultyUpdates && slices.ContainsFunc(writes, func(w evidence.Fault) bool { return !slices.Contains(seen, w) }) {
			kept, seen = append(kept, u), append(seen, writes...)
		}
	}
	return kept
}

// writesIn lists the distinct writes that changed something, as faults that have no kind yet.
func writesIn(e evidence.Episode) (writes []evidence.Fault) {
	revisions := e.After.Timeline.Revisions[len(e.Before.Timeline.Revisions):]
	resource := cmp.Or(e.After.Resource, e.Before.Resource)
	for _, w := range e.After.Timeline.Writes[len(e.Before.Timeline.Writes):] {
		isSame := func(ref evidence.Ref) bool { return ref.Kind == w.Object.Kind && ref.Name == w.Object.Name }
		write := evidence.Fault{Verb: "update", Object: w.Object, Subresource: w.Subresource}
		switch {
		case w.Code >= http.StatusMultipleChoices || w.Subresource != "" && w.Subresource != "status":
			continue
		case w.Code == http.StatusCreated:
			write.Verb = "create"
		case strings.HasPrefix(w.Verb, "delete"):
			write.Verb = "delete"
		case resource != nil && isSame(resource.Ref):
		case !slices.ContainsFunc(revisions, func(r evidence.Revision) bool { return isSame(r.After.Ref) }):
			continue
		}
		isGenerated := func(o *evidence.Object) bool {
			return o.Ref.Kind == w.Object.Kind && o.GetName() == w.Object.Name &&
				(o.Ref.IsPattern() || o.GetGenerateName() != "" && o.Ref.Kind != "Pod")
		}
		if slices.ContainsFunc(slices.Concat(e.Before.All(), e.After.All()), isGenerated) {
			write.Object.Name = ""
		}
		if !slices.Contains(writes, write) {
			writes = append(writes, write)
		}
	}
	return writes
}

// commonWrites lists the writes that every control has. Any other write need not happen again.
func (s stage) commonWrites() []evidence.Fault {
	writes := writesIn(s.controls[0])
	for _, control := range s.controls[1:] {
		others := writesIn(control)
		writes = slices.DeleteFunc(writes, func(w evidence.Fault) bool { return !slices.Contains(others, w) })
	}
	return writes
}

// firstAndLastOfEachSeries thins out the writes to objects whose names differ only in their numbers, since one loop makes them all.
func firstAndLastOfEachSeries(writes []evidence.Fault) []evidence.Fault {
	var between []evidence.Fault
	for _, series := range groupBy(writes, func(w evidence.Fault) evidence.Fault {
		w.Object = w.Object.Series()
		return w
	}) {
		between = append(between, series[1:max(1, len(series)-1)]...)
	}
	return slices.DeleteFunc(writes, func(w evidence.Fault) bool { return slices.Contains(between, w) })
}

func (s stage) faults(writes []evidence.Fault) (faults []evidence.Fault) {
	add := func(write evidence.Fault, kind evidence.FaultKind) {
		write.Kind = kind
		faults = append(faults, write)
	}
	var delayed []string
	for _, write := range writes {
		add(write, evidence.FailsBefore)
		add(write, evidence.FailsAfter)
		if write.Verb == "update" {
			add(write, evidence.Conflicts)
		}
		// A stale cache makes a controller repeat what it has done, and only a repeated creation does harm.
		kind, watches := write.Object.GroupKind(), s.controls[0].After.Watches
		isWatched := slices.ContainsFunc(watches, func(w evidence.Watch) bool { return w.Kind == kind })
		if s.before.Steps == nil && isWatched && !slices.Contains(delayed, kind) {
			delayed = append(delayed, kind)
			add(write, evidence.DelaysWatch)
		}
	}
	return faults
}

func (p *Planner) withFault(s stage, fault evidence.Fault, purpose evidence.Purpose) Case {
	symptoms := p.symptoms()
	plan := p.plan("lost-update", purpose, fmt.Sprintf("%s, when %s", s.during, fault),
		fmt.Sprintf("%s, with a fault: %s", s.action, fault))
	plan.Controls = s.controls
	acting := Phase{Steps: []evidence.Step{trigger(injecting(fault)), s.step}, Check: hasFired}
	// On a real cluster a rollout outlasts a retry, and the controller may rely on seeing the rollout.
	holdsPods := purpose == evidence.Confirms && s.isUpdate()
	acting.HoldsPods, acting.Wait = holdsPods, func(h *evidence.History) time.Duration {
		isBusy := hasFired(h) != nil // with other instances
		if (isBusy || holdsPods && arePodsHeld(h.Last())) && symptoms.arePending(h) {
			return h.Pace.Long
		}
		return symptoms.inLastPhase(h)
	}
	acting.MayBlock = s.step.Act == evidence.Removes
	phases := []Phase{s.before, acting}
	if fault.Kind == evidence.DelaysWatch {
		phases = p.withDelayedWatch(acting, fault.Object)
	}
	if purpose == evidence.Confirms {
		phases = append(phases, Phase{
			If: symptoms.arePending, Steps: []evidence.Step{recovering, restart}, Wait: symptoms.whilePending(long),
		})
	}
	return Case{Plan: plan, Phases: phases, Exclusive: fault.Kind == evidence.DelaysWatch}
}

// withDelayedWatch makes the controller reconcile once more while its cache is stale. It touches the children of other
// kinds too, since many controllers ignore a change to the custom resource's annotations.
func (p *Planner) withDelayedWatch(acting Phase, delayed evidence.Ref) []Phase {
	touched := p.Sample.Resource.DeepCopy()
	touched.SetAnnotations(labels.Merge(touched.GetAnnotations(), labels.Set{foreignKey: foreignValue}))
	touching := []evidence.Step{applying(touched.Object)}
	for _, child := range p.Baseline().Last[0].Children {
		if child.Ref.Kind != delayed.Kind && !child.Ref.IsPattern() && !child.IsOneShot() {
			touching = append(touching, patching(child.Ref, "metadata.annotations", foreignKey, foreignValue))
		}
	}
	catchingUp := Phase{Steps: []evidence.Step{recovering}, Wait: acting.Wait}
	acting.MayBlock, acting.Wait = true, func(h *evidence.History) time.Duration {
		if hasFired(h) != nil {
			return h.Pace.Long
		}
		return 0
	}
	return []Phase{acting, {Steps: touching, MayBlock: true}, catchingUp}
}

func hasFired(h *evidence.History) *evidence.NotChecked {
	if len(h.Last().After.Faults) == 0 {
		return evidence.Because(evidence.NotTriggered, "the controller made no such write")
	}
	return nil
}
