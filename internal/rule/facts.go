package rule

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// facts is a record, plus the data that several rules derive from its histories.
type facts struct {
	*evidence.Record
	// awaitsItsPods says that the controller seems to wait for a sign from pods in which nothing runs.
	awaitsItsPods bool
	// judged are the cases that ran to their end, and that no later case has replaced.
	judged []*evidence.History
	// trials are the updates to judge. controls ran only to learn which children the controller updates.
	trials, controls []*evidence.Trial
	// destinations are where an entry of each map goes on a fresh install.
	destinations []evidence.Destination
	changes      []changeOutcome
	upgrade      *upgrade
	// isWatched says that the baseline was left alone for long enough to see loops.
	isWatched bool
	loops     []evidence.Loop
	// tokens has the origin of every token that daytwo has written.
	tokens map[string]origin
	// withdrawn says which of the record's trials were taken out, and why.
	withdrawn []evidence.NotChecked
	// hadCases has the ids of the rules that had something to judge before daytwo withdrew the cases of a stuck controller.
	hadCases []string

	// ofUser is what the rules say of the stages of users' scenarios.
	ofUser stageVerdict
	// A view of such a stage may have the stage itself, and the ids of the rules that must not judge the view.
	stage  *userStage
	exempt []string
}

type origin struct {
	evidence.Mark
	history *evidence.History
}

func factsOf(record *evidence.Record) *facts {
	e := &facts{Record: record, tokens: map[string]origin{}}
	replaced := evidence.Replaced(record.Cases)
	for _, h := range record.Cases {
		e.noteMarks(h)
		if !h.IsJudged() || replaced[h.ID] || h.User != nil {
			continue
		}
		trials := slices.DeleteFunc(h.Trials(), func(t *evidence.Trial) bool { return replaced[t.ID] })
		if h.Purpose == evidence.Learns {
			e.controls = append(e.controls, trials...)
			continue
		}
		e.judged = append(e.judged, h)
		e.trials = append(e.trials, trials...)
		e.isWatched = e.isWatched || h.IsIdle
		for _, outcome := range outcomesOf(h) {
			if h.Purpose == evidence.Confirms || outcome.isCorrect {
				e.changes = append(e.changes, outcome)
			}
		}
	}
	e.loops, e.upgrade = loopsIn(e), upgradeIn(e)
	e.withdraw()
	e.ofUser = judgeUserScenarios(e)
	return e
}

func (e *facts) noteMarks(h *evidence.History) {
	if len(h.Observations) == 0 {
		return
	}
	for _, mark := range h.Marks {
		for _, token := range mark.Tokens() {
			e.tokens[token] = origin{mark, h}
		}
		if h.Op == evidence.Create && h.IsJudged() && h.Purpose != evidence.Learns && mark.HasOwnKey() {
			e.destinations = append(e.destinations, mark.Destinations(h.Last().After)...)
		}
	}
}

// first is a baseline instance as it was installed, and last is the same instance at the end.
func (e *facts) first() *evidence.State { return e.Baseline.First[0] }
func (e *facts) last() *evidence.State  { return e.Baseline.Last[0] }

// casesFor lists the judged cases that were planned for one rule.
func (e *facts) casesFor(rule string) []*evidence.History {
	return slices.DeleteFunc(slices.Clone(e.judged), func(h *evidence.History) bool { return h.Rule != rule })
}

// needsCase requires a judged case that was planned for the rule.
func needsCase(rule, otherwise string) func(*facts) string {
	return func(e *facts) string {
		if len(e.casesFor(rule)) == 0 {
			return otherwise
		}
		return ""
	}
}

// idleCases lists the cases that have watched an instance that nobody touched.
func (e *facts) idleCases() []*evidence.History {
	return slices.DeleteFunc(slices.Clone(e.judged), func(h *evidence.History) bool { return !h.IsIdle || len(h.Observations) == 0 })
}

// casesWith lists the judged cases that have a certain step.
func (e *facts) casesWith(is func(evidence.Step) bool) []*evidence.History {
	return slices.DeleteFunc(slices.Clone(e.judged), func(h *evidence.History) bool {
		return !slices.ContainsFunc(h.Observations, func(o evidence.Observation) bool { return slices.ContainsFunc(o.Steps, is) })
	})
}

// finalState is an instance as it was last seen, with the marks that were written to it.
type finalState struct {
	*evidence.State
	marks []evidence.Mark
}

// finalStates lists every instance that only updates and other writers have changed, whatever the outcome of its case.
func (e *facts) finalStates() (states []finalState) {
	for _, h := range e.Cases {
		if len(h.Observations) == 0 || h.SinceTrigger() != nil {
			continue
		}
		states = append(states, finalState{h.Last().After, h.Marks})
		if fresh := h.Last().Fresh; fresh != nil {
			states = append(states, finalState{fresh, h.Marks})
		}
	}
	return append(states, finalState{State: e.Baseline.Last[0]}, finalState{State: e.Baseline.Last[1]})
}

// confirmed lists the trials that may give a finding.
func confirmed(e *facts) []*evidence.Trial {
	return slices.DeleteFunc(slices.Clone(e.trials), func(t *evidence.Trial) bool { return !t.Confirmed })
}

const noUpdate, noEffect = "no update could be tried", "no update that was tried affects a child"

// needsUpdate requires a trial whose change affects a child.
func needsUpdate(e *facts) string {
	return needsTrial(e, (*evidence.Trial).AffectsChild)
}

// needsPropagation requires a trial, with one of the operations, whose value propagates to a field of a child.
func needsPropagation(ops ...evidence.Op) func(*facts) string {
	return func(e *facts) string {
		return needsTrial(e, func(t *evidence.Trial) bool {
			return (slices.Contains(ops, t.Op) || e.stage != nil) && len(t.Destinations()) > 0 // a user's step may add and remove at once
		})
	}
}

func needsTrial(e *facts, fits func(*evidence.Trial) bool) string {
	switch {
	case len(e.trials) == 0:
		return noUpdate
	case !slices.ContainsFunc(e.trials, fits):
		return noEffect
	default:
		return ""
	}
}
