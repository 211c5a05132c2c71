package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// sandboxes stands in for the sandboxes of a scheduler. outcomeOf decides what comes of each batch.
type sandboxes struct {
	outcomeOf func(ids []string, isRetry bool) outcome
	// workersFail keeps worker sandboxes from starting.
	workersFail bool

	mu      sync.Mutex
	batches [][]string
	first   *sandbox
}

type sandbox struct {
	*sandboxes
	isBusy atomic.Bool
}

func (s *sandboxes) main() executor  { return s.first }
func (s *sandboxes) apart() executor { return nil }

func (s *sandboxes) open(context.Context) (executor, error) {
	if s.workersFail {
		return nil, errors.New("no memory")
	}
	return &sandbox{sandboxes: s}, nil
}

func (s *sandbox) execute(_ context.Context, name evidence.Scenario, cases []scenario.Case, isRetry bool) outcome {
	if s.isBusy.Swap(true) {
		panic("two batches run in one sandbox")
	}
	defer s.isBusy.Store(false)
	var ids []string
	var histories []*evidence.History
	for _, c := range cases {
		ids, histories = append(ids, c.ID), append(histories, &evidence.History{Plan: c.Plan, Scenario: name})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches = append(s.batches, ids)
	result := s.outcomeOf(ids, isRetry)
	if result.err == nil {
		result.histories = histories
	}
	return result
}

func numbered(n int) (cases []scenario.Case) {
	for i := range n {
		cases = append(cases, scenario.Case{Plan: evidence.Plan{ID: strconv.Itoa(i)}})
	}
	return cases
}

func (s *sandboxes) scheduler(t *testing.T, width, workers int) *scheduler {
	s.first = &sandbox{sandboxes: s}
	made := newScheduler(newQueue(t.Context(), s, env.Limits{Workers: workers}, func() bool { return false }, func(string) {}), width, true)
	t.Cleanup(made.close)
	return made
}

// runAll returns the reason code of each case that was not judged. It checks that every case ends exactly once.
func runAll(t *testing.T, s *scheduler, cases []scenario.Case, isTooLate func(scenario.Case) bool) (map[string]evidence.Reason, error) {
	t.Helper()
	return runAllIn(t.Context(), t, s, cases, isTooLate)
}

func runAllIn(
	ctx context.Context, t *testing.T, s *scheduler, cases []scenario.Case, isTooLate func(scenario.Case) bool,
) (map[string]evidence.Reason, error) {
	t.Helper()
	ends := map[int]int{}
	histories, err := s.run(ctx, job{
		cases: cases, urgency: screening, queued: func(time.Duration) {}, isAbandoned: func() bool { return false },
		crashed:   func(*evidence.Crash) {},
		isTooLate: func(c scenario.Case) bool { return isTooLate != nil && isTooLate(c) },
		ended: func(ended map[int]*evidence.History) {
			for i := range ended {
				ends[i]++
			}
		},
	})
	codes := map[string]evidence.Reason{}
	for i, h := range histories {
		if h == nil || h.ID != cases[i].ID || ends[i] != 1 {
			t.Fatalf("case %d has ended %d times, with the history %+v", i, ends[i], h)
		}
		if !h.IsJudged() {
			codes[h.ID] = h.NotChecked.Code
		}
	}
	return codes, err
}

func crashingOn(culprits ...string) func([]string, bool) outcome {
	return func(ids []string, _ bool) outcome {
		if slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(culprits, id) }) {
			return outcome{crash: &evidence.Crash{Exit: "exit status 2"}}
		}
		return outcome{}
	}
}

func TestCrashIsBisected(t *testing.T) {
	s := &sandboxes{outcomeOf: crashingOn("5", "40")}
	codes, err := runAll(t, s.scheduler(t, 48, 3), numbered(48), nil)
	if diff := gocmp.Diff(map[string]evidence.Reason{"5": evidence.Crashed, "40": evidence.Crashed}, codes); diff != "" || err != nil {
		t.Errorf("got %v and these reasons (-want +got):\n%s", err, diff)
	}
	if len(s.batches) > 2*2*6 {
		t.Errorf("finding 2 cases among 48 took %d batches", len(s.batches))
	}
}

func TestCrashThatDoesNotComeAgainBlamesNoCase(t *testing.T) {
	for _, n := range []int{1, 9} {
		s := &sandboxes{outcomeOf: func(ids []string, isRetry bool) outcome {
			if isRetry {
				return outcome{}
			}
			return crashingOn("0")(ids, false)
		}}
		if codes, err := runAll(t, s.scheduler(t, 18, 3), numbered(n), nil); len(codes) > 0 || err != nil {
			t.Errorf("%d cases: got %v and %v", n, codes, err)
		}
	}
}

func TestSlowControllerGetsSmallerBatches(t *testing.T) {
	s := &sandboxes{outcomeOf: func(ids []string, _ bool) outcome {
		if len(ids) > 4 {
			return outcome{crash: &evidence.Crash{Hang: true}}
		}
		return outcome{}
	}}
	made := s.scheduler(t, 16, 3)
	codes, _ := runAll(t, made, numbered(16), nil)
	s.batches = nil
	if _, _ = runAll(t, made, numbered(16), nil); len(codes) > 0 || len(s.batches) != 4 {
		t.Errorf("got the reasons %v, and then the batches %v", codes, s.batches)
	}
}

func TestRestartsStayOutOfOtherCasesWaits(t *testing.T) {
	cases := numbered(6)
	restarting := []scenario.Phase{{}, {Steps: []evidence.Step{{Act: evidence.Restarts}}}}
	cases[1].Phases, cases[3].Phases, cases[4].Exclusive = restarting, restarting, true
	s := &sandboxes{outcomeOf: crashingOn()}
	_, _ = runAll(t, s.scheduler(t, 18, 0), cases, nil)
	if diff := gocmp.Diff([][]string{{"0", "2", "5"}, {"1", "3"}, {"4"}}, s.batches); diff != "" {
		t.Errorf("batches (-want +got):\n%s", diff)
	}
}

func TestTimeLimitLeavesCasesListed(t *testing.T) {
	s := &sandboxes{outcomeOf: crashingOn()}
	codes, _ := runAll(t, s.scheduler(t, 2, 3), numbered(4), func(c scenario.Case) bool { return c.ID != "0" })
	if len(codes) != 3 || codes["3"] != evidence.TimeLimit || fmt.Sprint(s.batches) != "[[0]]" {
		t.Errorf("got the reasons %v and the batches %v", codes, s.batches)
	}
}

func TestScenariosShareTheSandboxes(t *testing.T) {
	s := &sandboxes{outcomeOf: crashingOn("7")}
	made := s.scheduler(t, 2, 3)
	var scenarios sync.WaitGroup
	for range 8 {
		scenarios.Go(func() {
			codes, err := runAll(t, made, numbered(20), nil)
			if fmt.Sprint(codes) != fmt.Sprint("map[7:", evidence.Crashed, "]") || err != nil {
				t.Errorf("got %v and %v", codes, err)
			}
		})
	}
	scenarios.Wait()
}

// Whatever goes wrong, and whenever, each case ends once: as judged only if it ran, and as a crash only if it causes a crash.
func TestNoCaseIsEverDropped(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 14))
		n, culprit, trouble, moment := 1+random.IntN(40), strconv.Itoa(random.IntN(40)), random.IntN(4), random.IntN(8)
		ctx, cancel := context.WithCancel(t.Context())
		passed := map[string]bool{}
		s := &sandboxes{workersFail: random.IntN(4) == 0}
		s.outcomeOf = func(ids []string, _ bool) outcome {
			switch isMoment := len(s.batches) == moment; {
			case isMoment && trouble == 0:
				cancel()
				return outcome{err: context.Canceled}
			case isMoment && trouble == 1:
				return outcome{err: errors.New("the API server is gone")}
			case isMoment && trouble == 2:
				panic("a bug")
			}
			for _, id := range ids {
				passed[id] = passed[id] || !slices.Contains(ids, culprit)
			}
			return crashingOn(culprit)(ids, false)
		}
		codes, err := runAllIn(ctx, t, s.scheduler(t, 1+random.IntN(3)*8, random.IntN(4)), numbered(n), nil)
		for _, c := range numbered(n) {
			code := codes[c.ID]
			if code == "" && !passed[c.ID] || code == evidence.Crashed && c.ID != culprit ||
				code == evidence.CutOff && err == nil && ctx.Err() == nil {
				t.Errorf("seed %d: case %s ends with %q, and the run with %v", seed, c.ID, code, err)
			}
		}
		cancel()
	}
}
