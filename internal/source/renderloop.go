package source

import (
	"encoding/gob"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"syscall"
	"time"

	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// rendererName is the argv[0] that makes this program a renderer.
const rendererName = "daytwo-renderer"

// The check is in init and not in main, so that no program or test that reads a chart can forget it.
func init() {
	if os.Args[0] == rendererName {
		serveJobs()
	}
}

// worker is the state inside the renderer process.
type worker struct {
	// mu is never released once a limit is passed.
	mu       sync.Mutex
	outcomes *gob.Encoder
	// charts are the charts that were loaded last, by path.
	charts map[string]*chart.Chart
	paths  resolver

	// The rest is about the current job. facts describes the chart that the job has loaded last.
	job     job
	outcome outcome
	facts   func() chartFacts
}

func serveJobs() {
	w := &worker{outcomes: gob.NewEncoder(os.Stdout)}
	os.Stdout = os.Stderr
	log.SetOutput(io.Discard)
	debug.SetMaxStack(maxStack)
	debug.SetGCPercent(200)
	debug.SetMemoryLimit(maxMemory * 9 / 10)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM) // the parent decides when the renderer exits

	jobs := make(chan job)
	go func() {
		for decoder := gob.NewDecoder(os.Stdin); ; {
			var next job
			if decoder.Decode(&next) != nil {
				os.Exit(0) // the parent has exited
			}
			jobs <- next
		}
	}()
	for next := range jobs {
		done := make(chan struct{})
		go w.watch(next.Time, done)
		o := w.do(next)
		close(done)
		w.mu.Lock()
		_ = w.outcomes.Encode(o) // if the parent has exited, stdin closes and ends this process
		w.mu.Unlock()
	}
}

func (w *worker) do(j job) (o outcome) {
	defer func() {
		if fault := recover(); fault != nil {
			o.Failure = fmt.Sprint("panic: ", fault)
		}
	}()
	w.job, w.outcome, w.facts, absentAPIs = j, outcome{}, nil, map[string]bool{}
	var err error
	switch {
	case j.Expansion != nil:
		err = w.expand(j.Expansion)
	case j.Kind == Chart:
		w.outcome.Rendered, err = w.renderChart(j.Recipe)
	default:
		err = w.buildKustomization(j)
	}
	if err != nil {
		w.outcome.Failure = err.Error()
	}
	if w.facts != nil && (err != nil || j.Kind == Chart && !j.Release.InCluster) {
		crds := w.outcome.Chart.CRDs
		w.outcome.Chart = w.facts()
		w.outcome.Chart.CRDs = crds
	}
	w.outcome.AbsentAPIs = slices.Sorted(maps.Keys(absentAPIs))
	return w.outcome
}

// giveUp reports a limit and ends the process.
func (w *worker) giveUp(limit error) {
	w.mu.Lock()
	_ = w.outcomes.Encode(outcome{Limit: limit.Error()})
	os.Exit(1)
}

func (w *worker) watch(allowed time.Duration, done <-chan struct{}) {
	began, heap := processorTime(), []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for ticks := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-done:
			return
		case <-ticks:
		}
		metrics.Read(heap)
		if heap[0].Value.Uint64() > maxMemory {
			w.giveUp(errMemory)
		}
		if processorTime()-began > allowed {
			w.giveUp(limitError("takes longer to render than the limit of %s of processor time; see --render-timeout", allowed))
		}
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
