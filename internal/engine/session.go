package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// A controller that creates its children in stages, on a timer, can look finished when it is not.
// If the baseline gains a child, the scenarios start over, this many times in all.
const mostAttempts = 3

// session runs the scenarios on one sample. It is the scenario.Engine that they see.
type session struct {
	// ctx is kept because scenarios do no I/O of their own, and have no context to pass.
	ctx       context.Context
	run       *run
	baseline  *baseline
	pool      *workerPool
	scheduler *scheduler
	ledger    ledger
	current   *scenario.Scenario
	// began is when the current scenario began.
	began time.Time
	// final is the record, once the scenarios have ended.
	final *evidence.Record
}

func newSession(ctx context.Context, r *run, b *baseline) *session {
	s := &session{ctx: ctx, run: r, baseline: b}
	s.pool = &workerPool{run: r, baseline: b}
	s.pool.own = &ownSandboxes{pool: s.pool, lifetime: ctx}
	s.scheduler = newScheduler(ctx, s.pool, r.Env.Limits, b.worker.instances.placement == evidence.OneAtATime)
	return s
}

func (s *session) runScenarios() {
	defer s.pool.own.close()
	defer s.scheduler.close()
	for attempt := 1; ; attempt++ {
		mayStartOver := func() bool { return attempt < mostAttempts && !s.run.isOverTime() && s.ctx.Err() == nil }
		// Looking after each scenario saves the work that starting over would throw away.
		var late *evidence.Object
		s.planUntil(func() bool {
			if b := s.Baseline(); b.Aged && mayStartOver() {
				late = lateChild(b)
			}
			return late != nil
		})
		if late == nil {
			if late = lateChild(s.AgeBaseline()); late == nil || s.ctx.Err() != nil {
				break
			}
			if !mayStartOver() {
				const reason = "the controller created %s too late for it to be tested"
				s.AddNotChecked(*evidence.Because(evidence.NeverSettled, reason, late.Ref))
				break
			}
		}
		s.run.Progress.Step(fmt.Sprintf("the controller created %s late, so the scenarios start over", late.Ref))
		s.ledger.startOver()
		s.baseline.learn()
	}
	s.final = s.snapshot(s.ctx.Err() != nil)
}

func lateChild(b *evidence.Baseline) *evidence.Object { return b.First[0].MissingChild(b.Last[0]) }

// planUntil runs the scenarios in turn, and asks after each scenario whether to stop.
func (s *session) planUntil(stops func() bool) {
	r, sample := s.run, s.baseline.worker.sample
	planner := &scenario.Planner{
		Engine: s, Sample: sample.view(), Scope: r.Scope, Setup: r.setup(),
		CanStop: r.Env.Process != nil, Ready: r.Ready, Symptoms: r.Symptoms,
	}
	planner.Sample.IsFirst = r.sessions[0] == s
	for _, s.current = range r.Scenarios {
		planner.IsAsked = r.Scope.Runs(s.current, sample.number)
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
			if s.current.Plan(planner); stops() {
				return
			}
		}
	}
}

func (s *session) Lacks(needs ...scenario.Capability) scenario.Capability {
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

// isOverTime reports whether the current scenario may begin no more cases. The samples share the time for fields evenly.
func (s *session) isOverTime() bool {
	r := s.run
	hasUsedShare := s.current.IsOpenEnded && r.FieldTime > 0 && r.Clock.Since(s.began) > r.FieldTime/time.Duration(r.samples)
	return hasUsedShare || r.isOverTime() && !s.current.Essential
}

func (s *session) describeTimeLimit() string {
	if s.run.TimeLimit > 0 {
		return timeLimitReason
	}
	return "the default time limit for fields was reached first; --fields all has no limit"
}

// Run is the only way in which a case gets into the record.
func (s *session) Run(activity string, cases []scenario.Case) []*evidence.History {
	if len(cases) == 0 {
		return nil
	}
	r := s.run
	isTooLate := func(c scenario.Case) bool { return s.isOverTime() && c.Replaces == nil }
	if s.ctx.Err() == nil && !isTooLate(cases[0]) {
		r.Progress.Step(activity)
	}
	cases = s.awayFromLoops(cases)
	r.count(0, len(cases))
	first := s.ledger.reserve(len(cases))
	histories, err := s.scheduler.run(job{
		scenario: s.current.Name, cases: cases, isTooLate: isTooLate, whyTooLate: s.describeTimeLimit(), step: r.Progress.Step,
		crashed: s.ledger.addCrash,
		ended: func(histories map[int]*evidence.History) {
			confirms := false
			for i, h := range histories {
				s.ledger.set(first+i, h)
				confirms = confirms || h.Purpose == evidence.Confirms && !h.IsUntried()
			}
			r.count(len(histories), 0)
			if confirms && r.Progress.Confirmed != nil {
				r.Progress.Confirmed(r.records(true))
			}
		},
	})
	if err != nil {
		r.cutOff(err)
	}
	return histories
}

// awayFromLoops gives a sandbox to each case that restarts a controller whose status writes are in a loop. After a restart,
// controller-runtime gives the existing instances a low priority, and an instance in a loop keeps them from being served.
func (s *session) awayFromLoops(cases []scenario.Case) []scenario.Case {
	isLooping := slices.ContainsFunc(s.baseline.states(), func(state *evidence.State) bool {
		return state.StatusBurst >= 2*evidence.LoopingStatusAfter
	})
	if !isLooping || s.run.Env.Clone == nil || s.baseline.worker.instances.placement == evidence.OneAtATime {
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

func (r *run) count(done, planned int) {
	r.done += done
	r.planned += planned
	if r.Progress.Cases != nil {
		r.Progress.Cases(r.done, r.planned)
	}
}

// DryRun accepts everything once no case would be run anyway.
func (s *session) DryRun(resource map[string]any) *evidence.NotChecked {
	if s.ctx.Err() != nil || s.isOverTime() {
		return nil
	}
	w := s.baseline.worker
	err := w.controller.ensureRunning(s.ctx)
	if err == nil {
		err = w.api.dryRun(s.ctx, w.sample, resource)
	}
	if isRejection(err) {
		return rejected(err, w.observer.Shown)
	} else if err != nil {
		s.run.cutOff(err)
	}
	return nil
}

func (s *session) Baseline() *evidence.Baseline { return s.baseline.facts() }

func (s *session) AgeBaseline() *evidence.Baseline {
	if s.ctx.Err() == nil {
		if err := s.baseline.age(s.ctx); err != nil {
			s.run.cutOff(err)
		}
	}
	return s.Baseline()
}

func (s *session) AddNotChecked(entry evidence.NotChecked) {
	s.ledger.left = append(s.ledger.left, entry)
}

func (s *session) Offer(fields []string) { s.ledger.offered = slices.Clone(fields) }

func (s *session) record() *evidence.Record {
	if s.final == nil {
		return s.snapshot(true)
	}
	record := *s.final
	return &record
}

func (s *session) snapshot(isCutOff bool) *evidence.Record {
	b, sample := s.baseline, s.baseline.worker.sample
	record := &evidence.Record{
		Resource: sample.ref, Setup: s.run.setup(), Baseline: b.facts(), Cases: s.ledger.cases(),
		Crashes: slices.Concat(b.crashes, s.ledger.crashes), Fields: sample.fields(), OfferedFields: s.ledger.offered,
		CutOff: isCutOff, Secrets: s.run.Secrets,
	}
	if sample.Unstructured != nil {
		record.Locate = sample.Locate
	}
	record.NotChecked = slices.Concat(s.ledger.notChecked(), b.notChecked(record))
	if fields := s.run.Scope.Fields; fields != nil {
		record.NotChecked = append(record.NotChecked,
			*evidence.Because(evidence.NotAsked, "only these fields were asked for: %s", strings.Join(fields, ", ")))
	}
	for i := range record.NotChecked {
		record.NotChecked[i].Object = sample.ref
	}
	return record
}
