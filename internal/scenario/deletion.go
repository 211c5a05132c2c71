package scenario

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Deletion deletes the custom resource in several ways, and looks at what stays.
var Deletion = &Scenario{Name: "deletion", Title: "deleting the custom resource", GoesEarly: true, Plan: planDeletion}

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
			steps = append(steps, removing(target))
		}
		return steps
	}
	const title = "deleting the custom resource"
	ways := []way{{title, []Phase{installing, {Steps: deleting(resource)}}}}
	// add takes the reason why the way cannot be tried, or "".
	add := func(how, obstacle string, phases ...Phase) {
		if obstacle == "" {
			ways = append(ways, way{title + " " + how, phases})
		} else {
			p.skip(evidence.Unsupported, "%s %s: %s", title, how, obstacle)
		}
	}
	onCluster := when(p.Setup.RealPods, "on a cluster, a finalizer that fails could leave real resources behind")

	var companions []evidence.Ref
	for _, companion := range p.Sample.Companions {
		companions = append(companions, companion.Ref)
	}
	if companions != nil {
		shared := when(baseline.Placement == evidence.ByName, "the instances share those objects")
		add("after the sample's other objects", cmp.Or(onCluster, shared),
			installing, Phase{Steps: deleting(companions...)}, Phase{Steps: deleting(resource)})
	}
	if resource.Namespace != "" {
		shared := when(baseline.Placement != evidence.ByNamespace, "the instances have no namespaces of their own")
		// Kubernetes empties a namespace in a random order. daytwo always takes the hardest order, with the custom resource last.
		namespace := []evidence.Ref{{APIVersion: "v1", Kind: "Namespace", Name: resource.Namespace}}
		inOrder := slices.Concat(namespace, companions, childrenIn(baseline.Last[0], resource.Namespace), []evidence.Ref{resource})
		add("with its namespace", cmp.Or(onCluster, shared), installing, Phase{Steps: deleting(inOrder...)})
	}
	midway := evidence.Step{Act: evidence.Removes, Target: resource, AfterWrite: firstChild(baseline.First[0])}
	if !p.CanStop || midway.AfterWrite.Name != "" {
		add("in the middle of its install", when(!p.CanStop, string(HasRequests)),
			Phase{Steps: append(slices.Clone(installing.Steps), midway)})
	}
	add("while the controller is down", when(!p.CanStop, string(CanStop)),
		installing, Phase{Steps: slices.Concat([]evidence.Step{{Act: evidence.Stops}}, deleting(resource), []evidence.Step{restart})})
	return ways
}

// childrenIn lists the children in a namespace that have the same name in every instance.
func childrenIn(installed *evidence.State, namespace string) (children []evidence.Ref) {
	for _, child := range installed.Children {
		if child.Ref.Namespace == namespace && !child.Ref.IsPattern() {
			children = append(children, child.Ref)
		}
	}
	return children
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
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
	return Case{Plan: evidence.Plan{ID: w.title, Title: w.title, Purpose: purpose}, Phases: phases}
}
