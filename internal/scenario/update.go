package scenario

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/probe"
)

// update is one change to the custom resource, with what a case needs to try it.
type update struct {
	evidence.Update
	// before and after are the two versions of the custom resource, and companions are the objects that only these versions need.
	before, after map[string]any
	companions    []*evidence.Object
	// installBefore and installAfter are what is expected of a fresh install of each version.
	installBefore, installAfter install
	// name tells the update apart from the other updates of its field.
	name string
}

// mapUpdate applies one operation to a probe.
func (p *Planner) mapUpdate(expected install, of *probe.Probe, op evidence.Op, purpose string) update {
	edits, sample := of.Edits(op, purpose), p.Sample.Resource.Object
	before := edits.Apply(sample, sample, probe.Old)
	return update{
		Update: evidence.Update{Op: op, Marks: edits.Marks()},
		before: before, after: edits.Apply(before, sample, probe.New), name: of.Name(),
		installBefore: expected.with(edits, probe.Old), installAfter: expected.with(edits, probe.New),
	}
}

func (u update) step() evidence.Step {
	step := applying(u.after)
	step.Update, step.KeepsOthers = &u.Update, u.Without == nil
	return step
}

// hasEffect reports whether the update of a map changes a child on a fresh install.
func (u update) hasEffect() bool {
	return slices.ContainsFunc(u.installAfter.edits, func(e probe.Edit) bool { return len(e.Slot.Destinations) > 0 })
}

// isApplied reports whether the update shows in every field that it propagates to on a fresh install.
func (u update) isApplied(h *evidence.History) bool {
	if u.Without == nil {
		return u.installAfter.edits.AreIn(h.Last().After, probe.New)
	}
	trials := h.Trials()
	t := trials[len(trials)-1]
	t.Fresh = t.Expected.After
	return len(t.Differences(t.After)) == 0
}

// phase makes the update, with the given steps if there are any. New pods stay pending until the controller has settled.
func (u update) phase(steps ...evidence.Step) Phase {
	if steps == nil {
		steps = []evidence.Step{u.step()}
	}
	return Phase{Steps: steps, HoldsPods: true, Wait: func(h *evidence.History) time.Duration {
		switch {
		case u.mayGetReady(h):
			return ReadyLimit
		case !u.isApplied(h):
			return h.Pace.Short
		default:
			return 0
		}
	}}
}

// mayGetReady reports whether the condition that --ready names is still worth waiting for.
func (u update) mayGetReady(h *evidence.History) bool {
	last, ready := h.Last(), u.installAfter.ready
	// A screening sets the value that its instance was installed with, and that install may not have become ready either.
	isHopeless := u.Without != nil && u.Op == evidence.Add && h.Purpose == evidence.Screens && !h.Installed().IsReady(ready)
	hasFailed := last.After.Panic != nil || len(u.installAfter.baseline.Unusual(last.After.Rejections)) > 0
	return !last.After.IsReady(ready) && !arePodsHeld(last) && !isHopeless && !hasFailed
}

// arePodsHeld reports whether daytwo itself keeps an instance from becoming ready, in a phase that holds pods.
func arePodsHeld(o evidence.Observation) bool {
	return o.WhilePodsPending == nil && o.After.HasPendingPod()
}

// checkFresh ends a case whose fresh install is not fit for comparison.
func (u update) checkFresh(h *evidence.History) *evidence.NotChecked {
	last := h.Last()
	if failure := u.installAfter.check(last.Fresh); failure != nil || u.Without == nil {
		return failure
	}
	// A fresh install that had to come first could not be made from the stored spec.
	isAlone := u.installAfter.baseline.Placement == evidence.OneAtATime && last.After.Resource != nil && last.Fresh.Resource != nil
	if isAlone && !reflect.DeepEqual(last.After.Resource.Value("spec"), last.Fresh.Resource.Value("spec")) {
		return evidence.Because(evidence.Inconclusive, "the update leaves the spec with other defaults than a fresh install gets")
	}
	return nil
}

func (u update) title() string {
	if u.Without != nil {
		return map[evidence.Op]string{evidence.Add: "setting a value", evidence.Remove: "taking a value back"}[u.Op]
	}
	verb := map[evidence.Op]string{evidence.Add: "adding", evidence.Change: "changing", evidence.Remove: "removing"}[u.Op]
	if !u.Marks[0].HasOwnKey() {
		return verb + " the keys of other tools"
	}
	return verb + " an entry"
}

// confirming is the case that tries one update alone: beside a fresh install, with the long wait, and then with a
// restart of the controller. steps, if there are any, take the place of the plain update.
func (p *Planner) confirming(u update, symptoms symptomsOf, steps ...evidence.Step) Case {
	updating := u.phase(steps...)
	updating.InstallsFresh = true
	c := Case{
		Plan: evidence.Plan{
			ID: fmt.Sprint("confirm ", u.Op, " ", u.name), Purpose: evidence.Confirms, Title: u.title(),
			Op: u.Op, Marks: u.Marks, Covers: u.Covers,
		},
		Fresh: &Fresh{Step: p.Sample.creation(u.after, u.companions...), Wait: u.installAfter.wait},
		Phases: []Phase{
			u.installBefore.phase(p.Sample.creation(u.before, u.companions...)),
			updating,
			{Wait: symptoms.whilePending(long), Check: u.checkFresh},
		},
	}
	if p.Setup.CanRestart {
		c.Phases = append(c.Phases, Phase{
			If: symptoms.arePending, Steps: []evidence.Step{restart}, Wait: symptoms.whilePending(twiceShort),
		})
	}
	return c
}

// trialSymptoms lists the texts of the symptoms that one trial shows.
func trialSymptoms(all []evidence.Symptom, t *evidence.Trial) (texts []string) {
	for _, s := range all {
		if s.Trial == t.ID {
			texts = append(texts, s.Text)
		}
	}
	return texts
}
