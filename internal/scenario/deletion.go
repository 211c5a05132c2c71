package scenario

import (
	"net/http"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Deletion deletes the custom resource in several ways, and looks at what stays.
var Deletion = &Scenario{Name: "deletion", Title: "deleting the custom resource", Plan: planDeletion}

// way is one way in which a custom resource gets deleted. Its last phase is the deletion.
type way struct {
	title  string
	phases []Phase
}

func planDeletion(p *Planner) {
	if p.Sample.Resource == nil {
		return
	}
	ways, symptoms := p.waysToDelete(), p.symptoms()
	var screenings []Case
	for _, w := range ways {
		screenings = append(screenings, w.plan(evidence.Screens, symptoms))
	}
	// A finalizer that blocks the controller holds up the other cases too, so each suspect is confirmed alone. A symptom
	// that is confirmed for one way of deleting is not confirmed again for another.
	var confirmed []evidence.Symptom
	for i, h := range p.Run("deleting the custom resource", screenings) {
		isNew := func(s evidence.Symptom) bool { return !slices.Contains(confirmed, s) }
		if !h.IsJudged() || !slices.ContainsFunc(symptoms(h), isNew) {
			continue
		}
		c := ways[i].plan(evidence.Confirms, symptoms)
		c.ID, c.Replaces = "confirm "+c.ID, []string{h.ID}
		if again := p.Run("confirming what is left after "+c.Title, []Case{c})[0]; again.IsJudged() {
			confirmed = append(confirmed, symptoms(again)...)
		}
	}
}

func (p *Planner) waysToDelete() []way {
	resource, baseline, installing := p.Sample.Resource.Ref, p.Baseline(), p.sampleInstall()
	deleting := func(targets ...evidence.Ref) (steps []evidence.Step) {
		for _, target := range targets {
			steps = append(steps, evidence.Step{Act: evidence.Removes, Target: target})
		}
		return steps
	}
	const title = "deleting the custom resource"
	ways := []way{{title, []Phase{installing, {Steps: deleting(resource)}}}}
	add := func(isPossible bool, how, whyNot string, phases ...Phase) {
		if isPossible {
			ways = append(ways, way{title + " " + how, phases})
		} else {
			p.AddNotChecked(evidence.NotChecked{Code: evidence.Unsupported, Rule: "stuck-deletion", Reason: title + " " + how + ": " + whyNot})
		}
	}

	var companions []evidence.Ref
	for _, companion := range p.Sample.Companions {
		companions = append(companions, companion.Ref)
	}
	if companions != nil {
		add(baseline.Placement != evidence.ByName, "after the sample's other objects", "the instances share those objects",
			installing, Phase{Steps: deleting(companions...)}, Phase{Steps: deleting(resource)})
	}
	if resource.Namespace != "" {
		add(baseline.Placement == evidence.ByNamespace, "with its namespace", "the instances have no namespaces of their own",
			installing, Phase{Steps: deleting(evidence.Ref{APIVersion: "v1", Kind: "Namespace", Name: resource.Namespace})})
	}
	midway := evidence.Step{Act: evidence.Removes, Target: resource, AfterWrite: firstChild(baseline.First[0])}
	if !p.CanStop || midway.AfterWrite.Name != "" {
		add(p.CanStop, "in the middle of its install", string(HasRequests), Phase{Steps: append(slices.Clone(installing.Steps), midway)})
	}
	add(p.CanStop, "while the controller is down", string(CanStop),
		installing, Phase{Steps: slices.Concat([]evidence.Step{{Act: evidence.Stops}}, deleting(resource), []evidence.Step{restart})})
	return ways
}

// firstChild is the first child that the controller creates under a name that every instance has. It may be zero.
func firstChild(installed *evidence.State) evidence.Ref {
	for _, write := range installed.Timeline.Writes {
		if write.Code == http.StatusCreated && installed.Child(write.Object) != nil {
			return write.Object
		}
	}
	return evidence.Ref{}
}

func (w way) plan(purpose evidence.Purpose, symptoms symptomsOf) Case {
	phases := slices.Clone(w.phases)
	last := &phases[len(phases)-1]
	last.MayBlock = true
	last.Wait = func(h *evidence.History) time.Duration {
		switch resource := h.Last().After.Resource; {
		case resource != nil && resource.GetDeletionTimestamp() == nil: // Kubernetes takes seconds to start on a namespace
			return h.Pace.Longest
		case !symptoms.arePending(h):
			return 0
		case purpose == evidence.Confirms && resource != nil:
			return h.Pace.Longest
		case purpose == evidence.Confirms || resource != nil:
			return h.Pace.Long
		default:
			return h.Pace.Short
		}
	}
	last.Check = func(h *evidence.History) *evidence.NotChecked {
		if resource := h.Last().After.Resource; resource != nil && resource.GetDeletionTimestamp() == nil {
			return evidence.Because(evidence.NotTriggered, "Kubernetes did not start to delete the custom resource")
		}
		return nil
	}
	return Case{Plan: evidence.Plan{ID: w.title, Title: w.title, Purpose: purpose, Rule: "stuck-deletion"}, Phases: phases}
}
