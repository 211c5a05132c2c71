package evidence

import (
	"fmt"
	"regexp"
	"slices"
)

// Readiness lists the parts of a custom resource's status that say that the application works, such as "condition Ready".
func (s *State) Readiness() (signs []string) {
	if s.Resource == nil {
		return nil
	}
	for _, name := range readyConditions {
		if s.Resource.Condition(name) {
			signs = append(signs, "condition "+name)
		}
	}
	for _, field := range summaryFields {
		if word := s.Resource.Text("status", field); readyWord.MatchString(word) {
			signs = append(signs, fmt.Sprintf("status.%s: %s", field, word))
		}
	}
	if s.Resource.Value("status", "ready") == true {
		signs = append(signs, "status.ready: true")
	}
	return signs
}

// IsPendingWithReadyPods reports whether the status says that the install is not over, although every pod is ready.
func (s *State) IsPendingWithReadyPods() bool {
	isPending := func(field string) bool { return pendingWord.MatchString(s.Resource.Text("status", field)) }
	return s.Resource != nil && s.ReadyPods() > 0 && s.ReadyPods() == len(s.Pods()) && slices.ContainsFunc(summaryFields, isPending)
}

var (
	summaryFields   = []string{"phase", "state", "status"}
	pendingWord     = regexp.MustCompile(`^(?i:pending|creating|initiali[sz]ing|provisioning|starting|bootstrapping)$`)
	readyConditions = []string{"Ready", "Available"}
	// A pod that is not ready is still Running, so that word claims nothing.
	readyWord = regexp.MustCompile(`^(?i:ready|available|healthy)$`)
)

// LostReadiness lists the signs of readiness that the model has and the state lacks.
func (s *State) LostReadiness(model *State) []string {
	return without(model.Readiness(), s.Readiness())
}

// ObservedGenerations has the generations that the status says it describes, by the name of their place.
func (s *State) ObservedGenerations() map[string]int64 {
	generations := map[string]int64{}
	if s.Resource == nil {
		return generations
	}
	if n := s.Resource.Int("status", "observedGeneration"); n > 0 {
		generations["status.observedGeneration"] = n
	}
	conditions, _ := s.Resource.Value("status", "conditions").([]any)
	for _, condition := range conditions {
		fields, _ := condition.(map[string]any)
		name, _ := fields["type"].(string)
		if n, _ := fields["observedGeneration"].(int64); n > 0 && slices.Contains(readyConditions, name) {
			generations["the observedGeneration of the condition "+name] = n
		}
	}
	return generations
}

// Behind lists, sorted, the observed generations that are current in the model and old in the state.
func (s *State) Behind(model *State) (places []string) {
	now := s.ObservedGenerations()
	for place, n := range model.ObservedGenerations() {
		if n == model.Resource.GetGeneration() && now[place] > 0 && now[place] < s.Resource.GetGeneration() {
			places = append(places, place)
		}
	}
	slices.Sort(places)
	return places
}

// StatusLeaves lists the values in the object's status.
func (o *Object) StatusLeaves() []Leaf {
	// Leaves leave out a status at the top, so the walk starts below it.
	f := flattener{}
	f.walk(position{path: "status", field: "status"}, o.Value("status"))
	return f.leaves
}

// LoopingStatusAfter is how often a status must change, with almost no pause, to be worth watching for a loop.
const LoopingStatusAfter = 20

var aboutFailure = regexp.MustCompile(`(?i)invalid|too ?long|no more than|exceed|length|characters|error|fail|not found`)

// ExplainsFailure reports whether the status or a warning event speaks of a failure that the model does not have.
func (s *State) ExplainsFailure(model *State) bool {
	texts := func(s *State) []string {
		all := slices.Clone(s.Warnings)
		if s.Resource != nil {
			for _, leaf := range s.Resource.StatusLeaves() {
				all = append(all, leaf.Value)
			}
		}
		return all
	}
	return slices.ContainsFunc(without(texts(s), texts(model)), aboutFailure.MatchString)
}
