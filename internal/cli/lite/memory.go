package lite

import (
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// These say by how many percent the heap may grow between two collections. Parsing creates much garbage, so check collects
// rarely while memory is plentiful. The guard keeps its memory for months.
const checkGrowth, guardGrowth = 400, 50

// tuneGarbageCollector also sets a limit near which the collector runs more often. That keeps even the largest clusters
// within a gigabyte, or within the container's limit if that is lower.
func tuneGarbageCollector(growth int) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	limit := uint64(850 << 20)
	if ofContainer, err := memlimit.FromCgroup(); err == nil {
		limit = min(limit, ofContainer/100*80)
	}
	debug.SetGCPercent(growth)
	debug.SetMemoryLimit(int64(limit))
}
