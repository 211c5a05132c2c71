package engine

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/env"
)

// askers are batches that keep their sandbox until the test releases it.
type askers struct {
	*queue
	pool     *sandboxes
	isLoaded atomic.Bool
	granted  []string
	held     map[string]executor
}

func withQueue(t *testing.T, workers int, test func(*testing.T, *askers)) {
	synctest.Test(t, func(t *testing.T) {
		a := &askers{pool: &sandboxes{}, held: map[string]executor{}}
		a.pool.first = &sandbox{sandboxes: a.pool}
		a.queue = newQueue(t.Context(), a.pool, env.Limits{Workers: workers}, a.isLoaded.Load, func(string) {})
		defer a.close()
		test(t, a)
	})
}

func (a *askers) askFor(name string, n need, u urgency) {
	a.ask(ticket{need: n, urgency: u, grant: func(e executor) { a.granted, a.held[name] = append(a.granted, name), e }})
}

// want lets the queue hand out all that it will, and then compares the batches that have got a sandbox so far.
func (a *askers) want(t *testing.T, granted string) {
	t.Helper()
	time.Sleep(time.Minute) // on synctest's clock
	synctest.Wait()
	a.mu.Lock()
	defer a.mu.Unlock()
	if got := strings.Join(a.granted, " "); got != granted {
		t.Fatalf("got %q, want %q", got, granted)
	}
}

func TestOneJobKeepsTheOrder(t *testing.T) {
	withQueue(t, 0, func(t *testing.T, a *askers) {
		a.askFor("a", anySandbox, screening)
		a.askFor("b", anySandbox, screening)
		a.askFor("c", mainSandbox, confirming)
		a.want(t, "a")
		a.release(a.held["a"])
		a.want(t, "a b")
	})
}

func TestNoMoreBatchesRunThanJobsAndConfirmationsGoFirst(t *testing.T) {
	withQueue(t, 2, func(t *testing.T, a *askers) {
		for _, name := range []string{"a", "b", "c", "d"} {
			a.askFor(name, anySandbox, screening)
		}
		a.want(t, "a b c")
		a.askFor("confirmation", anySandbox, confirming)
		a.askFor("baseline", mainSandbox, screening)
		a.release(a.held["b"])
		a.want(t, "a b c confirmation")
		a.release(a.held["a"])
		a.want(t, "a b c confirmation baseline")
		if a.held["baseline"] != a.pool.main() || a.ifMainIsFree(func() {}) {
			t.Error("the baseline's batch does not have the main sandbox to itself")
		}
	})
}

func TestNoWorkerStartsOnceTheMemoryIsUsed(t *testing.T) {
	withQueue(t, 5, func(t *testing.T, a *askers) {
		a.change(func() { a.hasMemory = func() bool { return false } })
		for _, name := range []string{"a", "b", "c", "d"} {
			a.askFor(name, anySandbox, confirming)
		}
		a.want(t, "a b c")
	})
}

func TestBusyMachineGetsNoMoreScreenings(t *testing.T) {
	withQueue(t, 5, func(t *testing.T, a *askers) {
		a.isLoaded.Store(true)
		for _, name := range []string{"a", "b", "c", "d"} {
			a.askFor(name, anySandbox, screening)
		}
		a.want(t, "a b")
		a.isLoaded.Store(false)
		a.want(t, "a b c d")
	})
}
