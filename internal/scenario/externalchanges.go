package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/probe"
)

const neighbours evidence.Scenario = "neighbours"

// ExternalChanges does to the children what other tools and people do, and then updates the custom resource.
var ExternalChanges = &Scenario{
	Name: neighbours, Title: "changing the children as other writers do", Requires: []*Scenario{MapUpdates, Loops},
	After: []*Scenario{MapUpdates}, Plan: planExternalChanges,
}

const (
	foreignKey, foreignValue = "example.com/neighbour", "theirs"
	// restartKey is what `kubectl rollout restart` writes.
	restartKey = "kubectl.kubernetes.io/restartedAt"
)

var changeTitles = []string{
	evidence.AddsMetadata: "adding labels and annotations to children", evidence.Deletes: "deleting children",
	evidence.EditsSelector: "editing selectors", evidence.StripsLabel: "removing the label that the controller's watch selects on",
}

func planExternalChanges(p *Planner) {
	if p.Sample.Resource == nil {
		return
	}
	const activity = "changing the children as other writers do"
	touch := p.mapUpdate(p.expectInstall(), p.touch(), evidence.Change, "external")
	// Children may be named after their content, so the changes are planned on an install that has the same values.
	installed := p.Run(activity, []Case{{
		Plan:   evidence.Plan{ID: "external install", Title: activity, Marks: touch.Marks, IsAboutChildren: true},
		Phases: []Phase{touch.installBefore.phase(p.Sample.creation(touch.before))},
	}})[0]
	if !installed.IsJudged() {
		return
	}
	var cases, confirmations []Case
	symptoms := p.symptoms()
	for kind := range evidence.ChangeKind(len(changeTitles)) {
		switch steps := externalSteps(kind, installed.Last().After); {
		case steps == nil:
		case kind == evidence.AddsMetadata && !touch.hasEffect(): // its long wait would hold up the screenings
			confirmations = append(confirmations, p.changing(touch, steps, symptoms, true))
		default:
			cases = append(cases, p.changing(touch, steps, symptoms, kind == evidence.AddsMetadata))
		}
	}
	// Damage to one child can stop a reconcile before it reaches another child, so each suspect is tried again alone.
	for i, h := range p.Run(activity, cases) {
		if !h.IsJudged() || h.Purpose == evidence.Confirms {
			continue
		}
		unrepaired := symptoms(h)
		for _, step := range cases[i].Phases[1].Steps {
			if slices.ContainsFunc(unrepaired, func(s evidence.Symptom) bool { return s.Object == step.Target }) {
				c := p.changing(touch, []evidence.Step{step}, symptoms, true)
				c.ID, c.Replaces = fmt.Sprint(h.ID, " ", step.Target.Qualified()), []string{fmt.Sprint(h.ID, "/", step.Target)}
				confirmations = append(confirmations, c)
			}
		}
	}
	p.Run("confirming the changes to the children one by one", confirmations)
}

// touch returns a probe that sets an annotation, which wakes most controllers, and makes the working change, which makes them write.
func (p *Planner) touch() *probe.Probe {
	annotation := probe.Metadata("annotations")
	switch {
	case p.workingChange == nil:
		return &probe.Probe{Slots: []*probe.Slot{annotation}}
	case slices.ContainsFunc(p.workingChange.Slots, func(s *probe.Slot) bool { return s.Source() == annotation.Source() }):
		return p.workingChange
	default:
		return &probe.Probe{Slots: append([]*probe.Slot{annotation}, p.workingChange.Slots...)}
	}
}

// externalSteps makes one kind of change to every child that it fits.
func externalSteps(kind evidence.ChangeKind, s *evidence.State) (steps []evidence.Step) {
	for _, child := range s.Children {
		add := func(field, key, value string) {
			step := patching(child.Ref, field, key, value)
			switch kind {
			case evidence.StripsLabel:
				step = patching(child.Ref, field, key, nil)
			case evidence.Deletes:
				step = removing(child.Ref)
			}
			step.ExternalChange = &evidence.ExternalChange{Kind: kind, Field: field, Key: key, Value: value}
			steps = append(steps, step)
		}
		switch {
		case child.Ref.IsPattern() || child.IsOneShot() || child.Ref.GroupKind() == "Pod":
			// Controllers replace these children instead of updating them.
		case kind == evidence.AddsMetadata:
			add("metadata.labels", foreignKey, foreignValue)
			add("metadata.annotations", foreignKey, foreignValue)
			if child.IsWorkload() {
				add("spec.template.metadata.annotations", restartKey, "2000-01-01T00:00:00Z")
			}
		case kind == evidence.Deletes && !child.IsIrreplaceable():
			add("", "", "")
		case kind == evidence.EditsSelector:
			if field, key := selectorKey(child); key != "" {
				add(field, key, foreignValue)
			}
		case kind == evidence.StripsLabel && !child.IsIrreplaceable() && !s.Handling[child.Ref].Direct:
			if keys := s.CacheKeys(child); len(keys) > 0 {
				add("metadata.labels", keys[0], "")
			}
		}
	}
	return steps
}

// selectorKey picks a key of the controller's own from the selector of a Service or a PodDisruptionBudget.
func selectorKey(child *evidence.Object) (field, key string) {
	field = map[string]string{"Service": "spec.selector", "PodDisruptionBudget.policy": "spec.selector.matchLabels"}[child.Ref.GroupKind()]
	terms, _ := child.Value(strings.Split(field, ".")...).(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(terms)) {
		if len(evidence.FindTokens(key)) == 0 {
			return field, key
		}
	}
	return "", ""
}

func (p *Planner) changing(touch update, steps []evidence.Step, symptoms symptomsOf, confirms bool) Case {
	kind := steps[0].ExternalChange.Kind
	plan := evidence.Plan{
		ID: fmt.Sprint("external ", kind), Title: changeTitles[kind], Rule: "unrepaired-drift", Marks: touch.Marks, IsAboutChildren: true,
	}
	installing := touch.installBefore.phase(p.Sample.creation(touch.before))
	updating := Phase{Steps: []evidence.Step{touch.step()}, Wait: symptoms.whilePending(short)}
	if confirms {
		plan.Purpose, updating.Wait = evidence.Confirms, symptoms.inLastPhase
		// A reconcile that polls its cache for ready pods makes no request, and may still be running.
		installing.Wait = func(h *evidence.History) time.Duration {
			return max(touch.installBefore.wait(h.Pace, h.Last().After), h.Pace.Short)
		}
	}
	if kind == evidence.AddsMetadata {
		plan.Rule, installing = "foreign-metadata-lost", touch.installBefore.phase(p.Sample.creation(touch.before))
		// Only an update that shows in a child proves that the controller has reconciled since the change.
		updating.Wait = func(h *evidence.History) time.Duration {
			if touch.hasEffect() && touch.isApplied(h) {
				return 0
			}
			return h.Pace.Long
		}
	}
	changing := Phase{Steps: steps, Check: func(h *evidence.History) *evidence.NotChecked {
		if len(h.Last().Steps) == 0 {
			return evidence.Because(evidence.Rejected, "the children were gone, or the API server rejected the changes")
		}
		return nil
	}}
	return Case{Plan: plan, Phases: []Phase{installing, changing, updating}}
}
