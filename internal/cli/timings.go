package cli

import (
	"fmt"
	"io"
	"runtime"
	"syscall"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// printTimings counts the controllers' processor time too, so they must have ended.
func printTimings(out io.Writer, table *timing.Table, jobs int) {
	used := func(who int) float64 {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only for an unknown who
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	_ = table.Print(out) // there is nowhere to report a failure of standard error
	_, _ = fmt.Fprintf(out, "Processor time: %.1f s in daytwo and its control planes, and %.1f s in the build and the controllers. "+
		"Processors: %d. Jobs: %d.\n", used(syscall.RUSAGE_SELF), used(syscall.RUSAGE_CHILDREN), runtime.GOMAXPROCS(0), jobs)
}
