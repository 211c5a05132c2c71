package cli

import (
	"fmt"
	"io"
	"runtime"

	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// printTimings counts the controllers' processor time too, so they must have ended.
func printTimings(out io.Writer, table *timing.Table, jobs int) {
	_ = table.Print(out) // there is nowhere to report a failure of standard error
	_, _ = fmt.Fprintf(out, "Processor time: %.1f s in daytwo and its control planes, and %.1f s in the build and the controllers. "+
		"Processors: %d. Jobs: %d.\n",
		timing.OwnProcessorTime().Seconds(), timing.ChildrensProcessorTime().Seconds(), runtime.GOMAXPROCS(0), jobs)
}
