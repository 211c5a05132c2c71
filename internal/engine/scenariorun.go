package engine

import (
	"context"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// scenarioRun is one scenario at work on one sample. It is the scenario.Engine that the scenario sees.
type scenarioRun struct {
	*session
	// ctx is kept because scenarios do no I/O of their own, and have no context to pass.
	ctx     context.Context
	current *scenario.Scenario
	ledger  *ledger
	// began moves on by the time for which other scenarios have had all the sandboxes.
	began time.Time
}

func (s *scenarioRun) plan(results *scenario.Results) {
	r, sample := s.run, s.baseline.worker.sample
	planner := &scenario.Planner{
		Engine: s, Results: results, Sample: sample.view(), Scope: r.Scope, Setup: r.setup(),
		CanStop: r.Env.Process != nil, Ready: r.Ready, Symptoms: r.Symptoms, IsAsked: r.Scope.Runs(s.current, sample.number),
	}
	planner.Sample.IsFirst = r.sessions[0] == s.session
	planner.IsRequired = slices.ContainsFunc(r.Scenarios, func(other *scenario.Scenario) bool {
		return slices.Contains(other.Requires, s.current) && r.Scope.Runs(other, sample.number) && s.Lacks(other.Needs...) == ""
	})
	leave := func(code evidence.Reason, reason string) {
		s.AddNotChecked(evidence.NotChecked{Code: code, Reason: s.current.Title + ": " + reason, OfCase: code == evidence.CutOff})
	}
	switch {
	case !planner.IsAsked && !planner.IsRequired:
	case s.Lacks(s.current.Needs...) != "":
		leave(evidence.Unsupported, string(s.Lacks(s.current.Needs...)))
	case s.ctx.Err() != nil:
		leave(evidence.CutOff, cutOffReason)
	default:
		s.began = r.Clock.Now()
		s.current.Plan(planner)
	}
}

func (s *scenarioRun) Lacks(needs ...scenario.Capability) scenario.Capability {
	r := s.run
	has := map[scenario.Capability]bool{
		scenario.CanRestart: r.Env.Restart != nil, scenario.CanStop: r.Env.Process != nil,
		scenario.HasRequests: r.Env.Requests != nil, scenario.HasPrevious: r.Env.ClonePrevious != nil,
		scenario.CanFailPods: r.Env.Pods != nil, scenario.CanFailWrites: r.Env.Faults != nil,
	}
	for _, need := range needs {
		if !has[need] {
			return need
		}
	}
	return ""
}

// isOverTime reports whether the scenario may begin no more cases. The samples share the time for fields evenly.
func (s *scenarioRun) isOverTime() bool {
	r := s.run
	hasUsedShare := s.current.IsOpenEnded && r.FieldTime > 0 && r.Clock.Since(s.began) > r.FieldTime/time.Duration(r.samples)
	return hasUsedShare || r.isOverTime() && !s.current.Essential
}

func (s *scenarioRun) describeTimeLimit() string {
	if s.run.TimeLimit > 0 {
		return timeLimitReason
	}
	return "the default time limit for fields was reached first; --fields all has no limit"
}

// Run is the only way in which a case gets into the record.
func (s *scenarioRun) Run(activity string, cases []scenario.Case) []*evidence.History {
	if len(cases) == 0 {
		return nil
	}
	r := s.run
	isTooLate := func(c scenario.Case) bool { return s.isOverTime() && c.Replaces == nil }
	if s.ctx.Err() == nil && !isTooLate(cases[0]) && !s.isAbandoned() {
		r.Progress.Step(activity)
	}
	cases = s.awayFromLoops(cases)
	var first int
	r.locked(func() {
		r.count(0, len(cases))
		first = s.ledger.reserve(len(cases))
	})
	histories, err := s.scheduler.run(s.ctx, job{
		scenario: s.current.Name, cases: cases, urgency: s.urgency(),
		isAbandoned: s.isAbandoned, isTooLate: isTooLate, whyTooLate: s.describeTimeLimit(),
		queued: func(length time.Duration) {
			timing.Add(s.ctx, timing.Queued, length)
			s.began = s.began.Add(length)
		},
		crashed: func(crash *evidence.Crash) { r.locked(func() { s.ledger.addCrash(crash) }) },
		ended:   func(histories map[int]*evidence.History) { r.locked(func() { s.file(first, histories) }) },
	})
	if err != nil {
		r.cutOff(err)
	}
	return histories
}

func (s *scenarioRun) urgency() urgency {
	if s.current.GoesEarly {
		return leading
	}
	return screening
}

// file puts the histories of a batch into the ledger, and tells the user.
func (s *scenarioRun) file(first int, histories map[int]*evidence.History) {
	r, confirms := s.run, false
	for i, h := range histories {
		s.ledger.set(first+i, h)
		confirms = confirms || h.Purpose == evidence.Confirms && !h.IsUntried()
	}
	r.count(len(histories), 0)
	if confirms && r.Progress.Confirmed != nil {
		defer r.cutOffOnPanic() // the scheduler must still collect its other batches
		r.Progress.Confirmed(r.records(true))
	}
}

// awayFromLoops gives a sandbox to each case that restarts a controller whose status writes are in a loop. After a restart,
// controller-runtime gives the existing instances a low priority, and an instance in a loop keeps them from being served.
func (s *scenarioRun) awayFromLoops(cases []scenario.Case) []scenario.Case {
	if s.baseline.statusBurst() < loopingBurst || s.run.Env.Clone == nil || s.baseline.worker.instances.placement == evidence.OneAtATime {
		return cases
	}
	cases = slices.Clone(cases)
	for i, c := range cases {
		if c.Where == scenario.NewInstance && restartPhases(c) != "" {
			cases[i].Where = scenario.OwnSandbox
		}
	}
	return cases
}

// DryRun accepts everything once no case would be run anyway.
func (s *scenarioRun) DryRun(resource map[string]any) *evidence.NotChecked {
	if s.ctx.Err() != nil || s.isOverTime() {
		return nil
	}
	defer timing.Span(s.ctx, timing.Running)()
	err := s.dryRun(resource)
	if isRejection(err) {
		return rejected(err, s.baseline.worker.observer.Shown)
	} else if err != nil {
		s.run.cutOff(err)
	}
	return nil
}

// dryRun does not wait for another scenario's batch to leave the main sandbox. The controller's webhooks may take part,
// so the answer then counts only if one and the same process was up all along.
func (s *scenarioRun) dryRun(resource map[string]any) (err error) {
	w := s.baseline.worker
	alone := func() {
		if err = w.controller.ensureRunning(s.ctx); err == nil {
			err = w.api.dryRun(s.ctx, w.sample, resource)
		}
	}
	for !s.scheduler.ifMainIsFree(alone) {
		if process := w.controller.process.Load(); process != nil {
			err = w.api.dryRun(s.ctx, w.sample, resource)
			if isUnanswered(err) { // if the controller has crashed, the batch is about to notice
				s.run.Clock.Sleep(leastShortWait)
			}
			if w.controller.process.Load() == process {
				return err
			}
		}
		if err := w.waiter.pause(s.ctx); err != nil {
			return err
		}
	}
	return err
}

func (s *scenarioRun) Baseline() *evidence.Baseline { return s.baseline.facts() }

func (s *scenarioRun) AgeBaseline() *evidence.Baseline {
	began := time.Now()
	s.ageBaseline(s.ctx)
	timing.Add(s.ctx, timing.Running, time.Since(began))
	timing.Add(s.ctx, timing.Full, time.Since(began))
	return s.Baseline()
}

func (s *scenarioRun) AddNotChecked(entry evidence.NotChecked) {
	s.run.locked(func() { s.ledger.left = append(s.ledger.left, entry) })
}

func (s *scenarioRun) Offer(fields []string) {
	s.run.locked(func() { s.ledger.offered = slices.Clone(fields) })
}
