package rule

import (
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// changeOutcome is an external change to a child, and the result after daytwo also updated the custom resource.
type changeOutcome struct {
	evidence.ExternalChange
	child evidence.Ref
	// Episode is the instance before the change and at the end of the case.
	evidence.Episode
	// isCorrect says that the other writer's entry was kept, or that the damage was repaired.
	isCorrect bool
	waited    time.Duration
	// blind is set if the child's creator could no longer see the child.
	blind *evidence.BlindSpot
}

// outcomesOf lists the outcomes of a case's external changes, except for inconclusive changes.
func outcomesOf(h *evidence.History) (outcomes []changeOutcome) {
	for _, o := range h.Observations {
		for _, step := range o.Steps {
			if step.ExternalChange == nil || o.Before.Child(step.Target) == nil {
				continue
			}
			m := changeOutcome{ExternalChange: *step.ExternalChange, child: step.Target, waited: h.Pace.Long}
			m.Episode = evidence.Episode{Before: o.Before, After: h.Last().After}
			if m.isLossOfMember() {
				m.waited = h.Pace.Longest
			}
			if !m.isInconclusive() {
				m.judge()
				outcomes = append(outcomes, m)
			}
		}
	}
	return outcomes
}

// isLossOfMember is true of a deleted workload in a numbered series. A controller may hold a failover before it replaces a member.
func (m *changeOutcome) isLossOfMember() bool {
	isPeer := func(o *evidence.Object) bool { return o.Ref.IsPeerOf(m.child) }
	return m.Kind == evidence.Deletes && m.child.IsWorkload() && slices.ContainsFunc(m.Before.Children, isPeer)
}

func (m *changeOutcome) isInconclusive() bool {
	now := m.After.Child(m.child)
	if m.Kind == evidence.AddsMetadata { // a recreated object need not keep other writers' metadata
		return now == nil || now.GetUID() != m.Before.Child(m.child).GetUID()
	}
	// The controller cannot create the child again while a finalizer holds the old child.
	return m.Kind == evidence.Deletes && slices.ContainsFunc(m.After.Others, func(o *evidence.Object) bool {
		return o.Ref == m.child && o.GetDeletionTimestamp() != nil
	})
}

func (m *changeOutcome) judge() {
	now := m.After.Child(m.child)
	switch {
	case now == nil: // the update may have given the child another name, such as a digest of its content
		m.isCorrect = m.After.Count(m.child) >= m.Before.Count(m.child)
		return
	case m.Kind == evidence.Deletes:
		m.isCorrect = true
	case m.Kind == evidence.EditsSelector:
		m.isCorrect = m.valueIn(m.After) != m.Value
	case m.Kind == evidence.StripsLabel:
		m.isCorrect = m.valueIn(m.After) == m.valueIn(m.Before)
	default:
		m.isCorrect = m.valueIn(m.After) == m.Value
	}
	m.blind = m.After.BlindSpot(now)
}

func (m *changeOutcome) valueIn(s *evidence.State) string {
	return s.Child(m.child).Text(append(strings.Split(m.Field, "."), m.Key)...)
}

func unrepairedChanges(_ *evidence.Baseline, h *evidence.History) (symptoms []evidence.Symptom) {
	for _, m := range outcomesOf(h) {
		if m.Kind != evidence.AddsMetadata && !m.isCorrect {
			symptoms = append(symptoms, evidence.Symptom{Object: m.child, Text: "unrepaired", Pending: true, IsSlow: m.isLossOfMember()})
		}
	}
	return symptoms
}
