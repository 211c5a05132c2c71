package testrun

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/daytwo-k8s/daytwo/internal/timing"
)

const (
	// A sandbox mostly waits, so a processor can serve several.
	jobsPerProcessor = 3
	// mostDefaultJobs is about the number of batches that the scenarios have ready at once.
	mostDefaultJobs = 12
	// memoryPerJob allows for a large operator, and for the machine's other programs.
	memoryPerJob = 600 << 20
)

// DefaultJobs is how many sandboxes this machine, or this container, has the processors and the memory for.
func DefaultJobs() int {
	jobs := min(jobsPerProcessor*runtime.GOMAXPROCS(0), mostDefaultJobs)
	for _, limit := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if bytes, err := limit(); err == nil {
			jobs = int(min(uint64(jobs), bytes/memoryPerJob))
		}
	}
	return max(1, jobs)
}

var startTuning sync.Once

// tuneGarbageCollector lets a small heap grow to a fixed size between two collections, and a large heap by half. A control
// plane makes much garbage, and a memory limit would make the collector run all the time on a large schema.
func tuneGarbageCollector(jobs int) {
	const leastGrowth, mostGrowth = 50, 300
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	size := int64(280+120*jobs) << 20
	startTuning.Do(func() {
		go func() {
			for ticker := time.Tick(500 * time.Millisecond); ; <-ticker {
				growth := 100*size/int64(timing.LiveHeap()+1) - 100
				debug.SetGCPercent(int(min(max(leastGrowth, growth), mostGrowth)))
			}
		}()
	})
}
