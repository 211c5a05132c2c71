package timing

import (
	"runtime/metrics"
	"syscall"
	"time"
)

// OwnProcessorTime is what this process has used so far.
func OwnProcessorTime() time.Duration { return processorTime(syscall.RUSAGE_SELF) }

// ChildrensProcessorTime is what the child processes that have ended have used.
func ChildrensProcessorTime() time.Duration { return processorTime(syscall.RUSAGE_CHILDREN) }

func processorTime(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // it fails only for an unknown who
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// LiveHeap is the memory that was in use at the last garbage collection.
func LiveHeap() uint64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return live[0].Value.Uint64()
}
