package engine

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/timing"
)

const (
	// Timers that fire together make a few goroutines wait even in an idle process.
	mostIdleGoroutines = 2
	// highUse is the share of the processors at which this process leaves the controllers little enough.
	highUse = 0.6
	// loadWindow is how many ticks the use of the processors is averaged over.
	loadWindow = 15
)

// load says whether this process has more work than processors. Every sandbox's control plane runs in this process.
type load struct {
	// isBehind says that goroutines were waiting for a processor at both of the last two ticks.
	isBehind atomic.Bool
	// isHigh says that the processors have been in use, or taken by other programs, for most of the window.
	isHigh atomic.Bool
}

type loadSample struct {
	time    time.Time
	used    time.Duration
	isQueue bool
}

// follow takes a sample on every tick, until the context ends.
func (l *load) follow(ctx context.Context) {
	window := []loadSample{sampleLoad()}
	for ticker := time.Tick(tick); ctx.Err() == nil; <-ticker {
		window = append(window[max(0, len(window)-loadWindow):], sampleLoad())
		first, previous, last, queues := window[0], window[len(window)-2], window[len(window)-1], 0
		for _, sample := range window {
			if sample.isQueue {
				queues++
			}
		}
		available := last.time.Sub(first.time).Seconds() * float64(runtime.GOMAXPROCS(0))
		l.isBehind.Store(previous.isQueue && last.isQueue)
		l.isHigh.Store((last.used-first.used).Seconds() > highUse*available || 2*queues > len(window))
	}
}

func sampleLoad() loadSample {
	runnable := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(runnable)
	return loadSample{time.Now(), timing.OwnProcessorTime(), runnable[0].Value.Uint64() > mostIdleGoroutines}
}
