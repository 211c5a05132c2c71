package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// UserSteps runs the scenarios that the user has written. The first run of a scenario screens each of its stages. A stage with
// a symptom is confirmed by a case that takes the steps up to that stage, and then has the long wait and a restart.
var UserSteps = &Scenario{
	Name: evidence.UserSteps, Title: "running your scenarios", InEveryShard: true, Essential: true, Plan: planUserSteps,
}

// suspectStage is a stage with symptoms.
type suspectStage struct {
	steps    []evidence.Step
	state    *evidence.State
	symptoms []evidence.Symptom
}

func planUserSteps(p *Planner) {
	plans := p.userPlans()
	if plans == nil {
		return
	}
	fresh := p.sampleInstalls()
	var versions []wanted
	for _, u := range plans {
		for _, step := range u.steps {
			if v, isCompared := u.versions[step.User.Stage]; isCompared {
				versions = append(versions, wanted{version: v})
			}
		}
	}
	p.installEach(fresh, versions, 1)
	var cases []Case
	for _, u := range plans {
		cases = append(cases, p.userCase(u, u.stepsWith(fresh, u.steps), evidence.Screens))
	}
	suspects := map[*userPlan][]suspectStage{}
	for i, h := range p.Run("running your scenarios", cases) {
		suspects[plans[i]] = p.suspectsOf(plans[i], h)
	}
	p.confirmSuspects(plans, suspects, fresh)
	for _, u := range plans {
		p.listUncompared(u, fresh)
	}
}

func (p *Planner) userPlans() (plans []*userPlan) {
	for _, u := range p.Scope.OwnUserScenarios() {
		resource := p.Sample.Resource
		if resource == nil || u.Sample.Name == "" && !p.Sample.IsFirst ||
			u.Sample.Name != "" && u.Sample != (evidence.Ref{Kind: resource.Ref.Kind, Name: resource.Ref.Name}) {
			continue
		}
		if plan, obstacle := p.prepare(u); obstacle == nil {
			plans = append(plans, plan)
		} else {
			obstacle.Reason, obstacle.UserScenario, obstacle.OfCase = userTitle(u)+": "+obstacle.Reason, u.Name, true
			p.AddNotChecked(*obstacle)
		}
	}
	return plans
}

func userTitle(u *evidence.UserScenario) string { return fmt.Sprintf("the scenario %q", u.Name) }

func (p *Planner) suspectsOf(u *userPlan, h *evidence.History) (suspects []suspectStage) {
	if h.IsUntried() || h.Crash != nil || h.Unsettled != nil {
		return nil
	}
	symptoms := p.symptoms()
	for _, part := range h.UpToEachStage() {
		last := part.Last()
		steps := u.steps[:len(last.After.Timeline.Steps)]
		if last.Mismatch != nil { // the rules may be able to say why an expectation has failed
			steps = steps[:len(steps)-1]
		}
		if found := symptoms(part); len(found) > 0 && len(steps) > 0 && steps[len(steps)-1].User.Stage != nil {
			suspects = append(suspects, suspectStage{steps, last.After, found})
		}
	}
	return suspects
}

// confirmSuspects takes the stages of each scenario in order, and skips a stage whose symptoms an earlier stage has confirmed.
func (p *Planner) confirmSuspects(plans []*userPlan, suspects map[*userPlan][]suspectStage, fresh freshInstalls) {
	for {
		plans = slices.DeleteFunc(slices.Clone(plans), func(u *userPlan) bool { return len(suspects[u]) == 0 })
		if len(plans) == 0 {
			return
		}
		var versions []wanted
		for _, u := range plans {
			next := suspects[u][0]
			if v, isCompared := u.versions[next.steps[len(next.steps)-1].User.Stage]; isCompared {
				versions = append(versions, wanted{v, next.state})
			}
		}
		p.installEach(fresh, versions, 2) // only what two fresh installs have in common can be expected
		var cases []Case
		for _, u := range plans {
			cases = append(cases, p.userCase(u, u.stepsWith(fresh, suspects[u][0].steps), evidence.Confirms))
		}
		symptoms := p.symptoms()
		for i, h := range p.Run("confirming what went wrong in your scenarios", cases) {
			var confirmed []evidence.Symptom
			if h.IsJudged() {
				confirmed = symptoms(h)
			}
			var left []suspectStage
			for _, s := range suspects[plans[i]][1:] {
				if s.symptoms = slices.DeleteFunc(s.symptoms, func(x evidence.Symptom) bool {
					return slices.ContainsFunc(confirmed, func(c evidence.Symptom) bool { return c.Object == x.Object && c.Text == x.Text })
				}); len(s.symptoms) > 0 {
					left = append(left, s)
				}
			}
			suspects[plans[i]] = left
		}
	}
}

func (p *Planner) listUncompared(u *userPlan, fresh freshInstalls) {
	for _, step := range u.steps {
		v, isCompared := u.versions[step.User.Stage]
		if !isCompared || !step.IsAction() || fresh[v.key()].failure == nil {
			continue
		}
		entry := *fresh[v.key()].failure
		entry.UserScenario = u.Name
		entry.Reason = fmt.Sprintf("%s was not compared with a fresh install after the step at %s: %s",
			userTitle(u.UserScenario), step.User.At, entry.Reason)
		p.AddNotChecked(entry)
	}
}

func (p *Planner) userCase(u *userPlan, steps []evidence.Step, purpose evidence.Purpose) Case {
	title, symptoms := userTitle(u.UserScenario), p.symptoms()
	c := Case{Where: p.aloneWhere(), Exclusive: true, Plan: evidence.Plan{
		ID: title, Title: title, Purpose: purpose, User: u.UserScenario, Action: evidence.DescribeSteps(steps),
	}}
	if (evidence.Timeline{Steps: u.steps}).Has(evidence.Upgrades) {
		c.Where = PreviousRelease
	}
	goesOn := func(h *evidence.History) bool { return !h.HasMismatch() }
	for i, step := range steps {
		if step.AfterWrite.Name == "" {
			c.Phases = append(c.Phases, Phase{If: goesOn, MayBlock: true})
		}
		phase := &c.Phases[len(c.Phases)-1]
		endsStage := i+1 == len(steps) || steps[i+1].User.Stage != step.User.Stage
		phase.Steps, phase.Wait = append(phase.Steps, step), p.waitAfter(step, endsStage, symptoms)
		phase.HoldsPods = step.IsAction() && (step.IsWrite() && !step.User.IsInstall || step.Act == evidence.Upgrades)
		// The next expectation may be about a state that does not last.
		if i+1 < len(steps) && !step.User.IsInstall {
			phase.Until = steps[i+1].User.Check
		}
		if purpose == evidence.Confirms {
			phase.Check = isAsBefore
		}
	}
	if purpose == evidence.Screens {
		c.Phases = append(c.Phases, Phase{If: hasUnfiredFault, MayBlock: true, Check: checkFaults, Wait: whileUnfired})
		return c
	}
	c.ID = fmt.Sprintf("confirm %d steps of %s", len(steps), title)
	stage := steps[len(steps)-1].User.Stage
	c.Phases = append(c.Phases, Phase{MayBlock: true, Wait: func(h *evidence.History) time.Duration {
		return max(symptoms.inLastPhase(h), p.whileUnready(stage, h))
	}})
	if p.Setup.CanRestart {
		c.Phases = append(c.Phases, Phase{
			If: symptoms.arePending, Steps: []evidence.Step{restart}, MayBlock: true, Wait: symptoms.whilePending(twiceShort),
		})
	}
	return c
}

func (p *Planner) waitAfter(step evidence.Step, endsStage bool, symptoms symptomsOf) func(*evidence.History) time.Duration {
	stage := step.User.Stage
	return func(h *evidence.History) (patience time.Duration) {
		last := h.Last()
		if stage == nil || last.Mismatch != nil {
			return 0
		}
		switch isPlainInstall := step.User.IsInstall && step.IsAction() && step.User.Without == nil; {
		case isPlainInstall && len(last.After.Children) == 0:
			return h.Pace.Start
		case isPlainInstall && stage.Fresh != nil && last.After.MissingChild(stage.Fresh[0]) != nil:
			return h.Pace.Long
		case step.IsAction() && (len(last.Episode().Effects()) == 0 || stage.Fresh == nil):
			patience = h.Pace.Short
		}
		if endsStage && symptoms.arePending(h) {
			patience = h.Pace.Short
		}
		if step.User.IsInstall || endsStage && step.IsAction() {
			patience = max(patience, p.whileUnready(stage, h))
		}
		return patience
	}
}

func (p *Planner) whileUnready(stage *evidence.Stage, h *evidence.History) time.Duration {
	mayGetReady := stage.IsOfPrevious && !stage.PodsFail || stage.Fresh != nil && stage.Fresh[0].IsReady(p.Ready)
	if s := h.Last().After; mayGetReady && s.Resource != nil && !s.IsReady(p.Ready) {
		return ReadyLimit
	}
	return 0
}

func isAsBefore(h *evidence.History) *evidence.NotChecked {
	if mismatch := h.Last().Mismatch; mismatch != nil {
		const reason = "something looked wrong, and could not be confirmed, because the step at %s failed only in the second run"
		return evidence.Because(evidence.Inconclusive, reason, h.Last().Steps[0].User.At).Quoting(mismatch.Found)
	}
	return nil
}

// checkFaults ends a case in which a fault has never fired, since that case has not tested what it says.
func checkFaults(h *evidence.History) *evidence.NotChecked {
	s := h.Last().After
	for _, step := range s.Timeline.Steps {
		if step.Act == evidence.Injects && !slices.Contains(s.Faults, step.Fault) {
			if step.Fault.Kind.IsOfPods() {
				return evidence.Because(evidence.NotTriggered, "there was no pod to make fail (%s)", step.User.At)
			}
			return evidence.Because(evidence.NotTriggered, "the controller made no %s (%s)", step.Fault.Write(), step.User.At)
		}
	}
	return nil
}

func hasUnfiredFault(h *evidence.History) bool { return !h.HasMismatch() && checkFaults(h) != nil }

func whileUnfired(h *evidence.History) time.Duration {
	if hasUnfiredFault(h) {
		return h.Pace.Long
	}
	return 0
}
