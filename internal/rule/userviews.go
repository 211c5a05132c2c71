package rule

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Rules know the cases of the built-in scenarios. This file presents a stage of a user's scenario as each such case that it resembles,
// so that the same rules judge the stage in the same way. Such a presentation is a view.

// viewer makes the views of one stage.
type viewer struct {
	e *facts
	h *evidence.History
	*userStage
	views []*facts
}

func viewsOf(e *facts, h *evidence.History, s *userStage) []*facts {
	v := &viewer{e: e, h: h, userStage: s}
	if s.After.Resource == nil || s.After.Resource.GetDeletionTimestamp() != nil {
		v.asDeletion()
		return v.views
	}
	if s.has(evidence.Upgrades) {
		v.asUpgrade()
	} else {
		v.asUpdate()
		v.asScaling()
		v.asRestart()
	}
	v.asNewInstance()
	v.asExternalChanges()
	v.asPodFault()
	v.asRevert()
	v.asIdle()
	return v.views
}

// add makes a view that has one confirmed case. model, if set, takes the place of the baseline's instances.
func (v *viewer) add(rule string, model []*evidence.State, observations ...evidence.Observation) *facts {
	h := &evidence.History{Plan: v.h.Plan, Scenario: v.h.Scenario, Pace: v.h.Pace, Observations: observations}
	h.Rule, h.Purpose, h.User = rule, evidence.Confirms, nil
	view := v.e.withoutCases()
	view.judged = []*evidence.History{h}
	if len(model) > 0 {
		baseline := *view.Baseline
		baseline.First = [2]*evidence.State{model[0], model[len(model)-1]}
		baseline.Last, baseline.Aged, view.Baseline = baseline.First, false, &baseline
	}
	v.views = append(v.views, view)
	return view
}

// withoutCases keeps what the other cases have shown of the controller, and nothing that gives a finding.
func (e *facts) withoutCases() *facts {
	record := *e.Record
	record.Cases, record.NotChecked, record.Crashes = nil, nil, nil
	record.Setup.SomeFields = record.Setup.SomeFields || len(e.trials) == 0
	return &facts{Record: &record, controls: slices.Concat(e.trials, e.controls), loops: e.loops, isWatched: e.isWatched}
}

// triggered is the stage as one observation, whose trigger is the step.
func (v *viewer) triggered(step evidence.Step) evidence.Observation {
	step.IsTrigger = true
	return evidence.Observation{Steps: []evidence.Step{step}, Before: v.Before, After: v.After}
}

// withRestart adds the restart of a confirming case, if there was one.
func (s *userStage) withRestart(observations ...evidence.Observation) []evidence.Observation {
	if s.restarted == nil {
		return observations
	}
	return append(observations, evidence.Observation{Steps: []evidence.Step{{Act: evidence.Restarts}}, Before: s.After, After: s.restarted})
}

// installedAs is a first observation that ends in a state.
func installedAs(s *evidence.State) evidence.Observation {
	return evidence.Observation{Steps: []evidence.Step{{Act: evidence.Applies}}, Before: &evidence.State{}, After: s}
}

// unchanged is the source of an update that changes no object.
const unchanged = "nothing"

func (v *viewer) asUpdate() {
	view := v.add("", nil, v.asTrial().Observations...)
	view.trials, view.stage = view.judged[0].Trials(), v.userStage
	if t := view.trials[0]; t.Marks[0].Source != unchanged && t.Before.Resource != nil {
		view.withdraw()
	}
}

// asTrial compares the stage with its fresh installs. With none, it compares the stage with itself, so that nothing differs.
func (s *userStage) asTrial() *evidence.History {
	before, without, fresh, since := s.Before, s.Before, []*evidence.State{s.After}, s.earlier
	if s.isCompared() {
		before, without, fresh = &evidence.State{}, &evidence.State{}, s.Fresh
		if base := s.base(); base != nil {
			before, without, since = base.After, base.Fresh[0], base
		}
	}
	source := cmp.Or(and(changedBy(s.actionsSince(since))), unchanged)
	update := &evidence.Update{
		Op: evidence.Change, Marks: []evidence.Mark{{Source: source, Kind: evidence.Value, New: "its new value"}},
		Without: without, With: fresh[0], Noise: s.baseline.Masked, Circumstance: s.circumstance(),
	}
	return &evidence.History{Observations: s.withRestart(evidence.Observation{
		Steps: []evidence.Step{{Update: update}}, Before: before, After: s.After, Fresh: fresh[len(fresh)-1],
		WhilePodsPending: s.whilePodsPending,
	})}
}

func (s *userStage) circumstance() string {
	switch {
	case s.has(evidence.Kills):
		return "with the controller killed halfway"
	case s.has(evidence.Stops) && slices.ContainsFunc(s.actions(), evidence.Step.IsWrite):
		return "while the controller was down"
	case slices.ContainsFunc(s.After.Faults[len(s.Before.Faults):], func(f evidence.Fault) bool { return !f.Kind.IsOfPods() }):
		return "after a failed write"
	default:
		return ""
	}
}

func (v *viewer) asUpgrade() {
	view := v.add("", v.Fresh, v.triggered(evidence.Step{Act: evidence.Upgrades}))
	view.upgrade = &upgrade{Episode: v.Episode, Waited: v.h.Pace.Long, Rejections: view.Baseline.Unusual(v.After.Rejections)}
	if v.isCompared() {
		view.upgrade.Differences = upgradeDifferences(view.Baseline, v.Before, v.After, v.After)
	}
	if len(v.whilePodsPending) > 0 {
		view.upgrade.WhilePodsPending = v.whilePodsPending[0]
	}
	if slices.ContainsFunc(v.actions(), evidence.Step.IsWrite) { // a rollout may be what the write asks for
		view.exempt = []string{needlessRollout.ID}
	}
}

func (v *viewer) asScaling() {
	changed := changedBy(v.actions())
	if v.Before.Resource == nil || len(changed) == 0 || v.has(evidence.Removes) || len(v.Before.Pods()) == len(v.After.Pods()) {
		return
	}
	view := v.add(lostVolume.ID, nil, v.triggered(evidence.Step{}))
	view.judged[0].Field = changed[0]
	if _, isCount := v.After.Resource.Value(evidence.SplitPath(changed[0])...).(int64); len(changed) > 1 || !isCount {
		view.exempt = []string{needlessRollout.ID}
	}
}

// asRestart is for a restart that has nothing to catch up on: the controller may rightly apply a missed change when it starts.
func (v *viewer) asRestart() {
	isBare := !slices.ContainsFunc(v.actions(), func(s evidence.Step) bool { return s.Act != evidence.Stops && s.Act != evidence.Restarts })
	if !isBare || v.earlier == nil || !v.earlier.isCompared() || !writesOnlyTo(v.e.Resource, v.actionsSince(nil)) ||
		len(differencesFrom(v.e.Baseline, v.earlier.Fresh, v.Before)) > 0 {
		return
	}
	restart := v.triggered(evidence.Step{Act: evidence.Restarts})
	v.add(needlessRollout.ID, nil, restart)
	v.add(regeneratedSecret.ID, nil, installedAs(v.Before), restart)
}

func (v *viewer) asDeletion() {
	deletes := func(s evidence.Step) bool { return s.Act == evidence.Removes && s.Target.IsSame(v.e.Resource) }
	if !slices.ContainsFunc(v.actions(), deletes) || v.PodsFail {
		return
	}
	var model []*evidence.State
	if v.earlier != nil {
		model = v.earlier.Fresh
	}
	view := v.add("", model, evidence.Observation{Steps: v.actionsSince(nil), Before: v.Before, After: v.After})
	view.judged[0].Title = "deleting the custom resource"
	// The user, and not the controller, may have put a finalizer there.
	if slices.Contains(changedBy(v.actionsSince(nil)), "metadata.finalizers") {
		view.exempt = []string{stuckDeletion.ID}
	}
}

// asNewInstance is for a custom resource that is created again after its deletion.
func (v *viewer) asNewInstance() {
	for each := v.earlier; each != nil && v.Before.Resource == nil; each = each.earlier {
		if each.Before.Resource != nil {
			if writesOnlyTo(v.e.Resource, v.actionsSince(each.earlier)) {
				v.add(regeneratedSecret.ID, nil, installedAs(each.Before), v.triggered(evidence.Step{}))
			}
			return
		}
	}
}

// asExternalChanges judges damage in the stage that does it, and another writer's metadata in every later stage too.
func (v *viewer) asExternalChanges() {
	var observations []evidence.Observation
	for _, each := range v.since(nil) {
		o := evidence.Observation{Before: each.Before, After: each.After}
		for _, step := range each.actions() {
			for _, change := range externalChangesOf(step, each.Before.Child(step.Target)) {
				isUndone := slices.ContainsFunc(v.actionsSince(each), func(later evidence.Step) bool { return later.Target == step.Target })
				if each == v.userStage || change.Kind == evidence.AddsMetadata && !isUndone {
					o.Steps = append(o.Steps, evidence.Step{Target: step.Target, ExternalChange: &change})
				}
				if each == v.userStage && change.Kind == evidence.Deletes && len(each.actions()) == 1 {
					v.add(unwatchedObject.ID, nil, v.withRestart(installedAs(v.Before), v.triggered(step))...)
				}
			}
		}
		observations = append(observations, o)
	}
	view := v.add("", nil, v.withRestart(observations...)...)
	view.changes = slices.DeleteFunc(outcomesOf(view.judged[0]), func(m changeOutcome) bool {
		return m.Kind != evidence.AddsMetadata && (!v.isCompared() || v.Fresh[0].Child(m.child) == nil) // as when it is paused
	})
}

// externalChangesOf lists what a step does to a child that the built-in scenarios do too. The child may be nil.
func externalChangesOf(step evidence.Step, child *evidence.Object) (changes []evidence.ExternalChange) {
	switch {
	case child == nil || step.Act == evidence.Removes && child.IsIrreplaceable():
		return nil
	case step.Act == evidence.Removes:
		return []evidence.ExternalChange{{Kind: evidence.Deletes}}
	}
	patch := evidence.NewObject(step.PatchFields())
	for _, field := range []string{
		"metadata.labels", "metadata.annotations", "spec.template.metadata.annotations", "spec.selector", "spec.selector.matchLabels",
	} {
		path := strings.Split(field, ".")
		entries, _ := patch.Value(path...).(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			value, _ := entries[key].(string)
			switch old := child.Text(append(path, key)...); {
			case value == "" || value == old:
			case old != "" && path[1] == "selector":
				changes = append(changes, evidence.ExternalChange{Kind: evidence.EditsSelector, Field: field, Key: key, Value: value})
			case old == "" && path[1] != "selector":
				changes = append(changes, evidence.ExternalChange{Kind: evidence.AddsMetadata, Field: field, Key: key, Value: value})
			}
		}
	}
	return changes
}

// asPodFault judges the status while pods fail, after they have recovered, and after an update.
func (v *viewer) asPodFault() {
	steps := v.actions()
	fault := slices.IndexFunc(steps, func(s evidence.Step) bool { return s.Act == evidence.Injects && s.Fault.Kind.IsOfPods() })
	switch {
	case fault >= 0 && (v.isCompared() || steps[fault].Fault.Kind.IsLasting()):
		v.add(wrongStatus.ID, v.Fresh, v.triggered(steps[fault]))
	case !v.isCompared():
	case v.has(evidence.Recovers) && v.base() != nil && len(changedBy(v.actionsSince(v.base()))) == 0:
		v.add(wrongStatus.ID, v.Fresh, v.triggered(evidence.Step{Act: evidence.Recovers}))
	case v.Before.Resource != nil && len(v.Effects()) > 0:
		v.add(wrongStatus.ID, v.Fresh, v.triggered(evidence.Step{Act: evidence.Applies}))
	}
}

// asRevert is for a return to the objects of the last healthy stage, after pods that never started.
func (v *viewer) asRevert() {
	base := v.base()
	if base != nil && base != v.earlier && !v.PodsFail && len(v.Fresh) > 0 && v.Fresh[0] == base.Fresh[0] && v.Before.HasPendingPod() {
		v.add(stuckRollout.ID, nil, installedAs(base.After), v.triggered(evidence.Step{Act: evidence.Applies}))
	}
}

// asIdle is for fields that keep changing after the stage, and that do not in the baseline.
func (v *viewer) asIdle() {
	flapping, _ := v.After.Contested()
	usual, _ := v.e.last().Contested()
	isNew := slices.ContainsFunc(flapping, func(field evidence.Noise) bool { return !slices.Contains(usual, field) })
	if !isNew && len(v.After.Endless) <= len(v.e.last().Endless) {
		return
	}
	view := v.add("", nil, *cmp.Or(v.watched, &evidence.Observation{Before: v.After, After: v.After}))
	view.judged[0].IsIdle, view.isWatched = true, true
	view.loops = loopsIn(view)
	for _, other := range v.views {
		other.loops = slices.Concat(v.e.loops, view.loops)
	}
}
