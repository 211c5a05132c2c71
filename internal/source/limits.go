package source

import (
	"errors"
	"fmt"
	"time"
)

// The limits on input. docs/configuration.md states them.
const (
	// maxDocument is twenty times the largest request that an API server accepts. Each item of a List counts separately.
	maxDocument = 64 << 20
	// maxFile is some five times a dump of the largest cluster that Kubernetes supports.
	maxFile = 16 << 30
	// maxDepth is several times the depth of the deepest CRD schemas.
	maxDepth = 500
	// maxExpansion is how many times larger a document may become when its aliases are expanded.
	maxExpansion = 50
	// maxVisits is how often links may lead to one folder.
	maxVisits = 1000

	// These are for one rendering of a chart or a kustomization.
	maxOutput = 64 << 20
	maxMemory = 1 << 30
	maxStack  = 16 << 20
	maxSteps  = 10_000_000
	// These are processor time, so that a busy machine gives the same result as an idle one.
	chartTime         = 10 * time.Second
	kustomizationTime = 20 * time.Second
	// installedChartTime allows for real RSA keys, each of which can take seconds.
	installedChartTime = time.Minute
)

// LimitError says that an input is past a limit. Reading on would only cost more time.
type LimitError string

func (e LimitError) Error() string { return string(e) }

func limitError(format string, args ...any) error { return LimitError(fmt.Sprintf(format, args...)) }

// IsLimit reports whether a LimitError is in an error's chain.
func IsLimit(err error) bool {
	_, is := errors.AsType[LimitError](err)
	return is
}

var (
	errTooLarge = limitError("larger than the limit of %d MB for one document", maxDocument>>20)
	errTooDeep  = limitError("nested deeper than the limit of %d levels", maxDepth)
	errAliases  = limitError("aliases expand to more than the limit of %d times the size of the text, or %d MB",
		maxExpansion, maxDocument>>20)
	errVisits    = limitError("links lead to one folder more often than the limit of %d times", maxVisits)
	errOutput    = limitError("renders more than the limit of %d MB", maxOutput>>20)
	errMemory    = limitError("needs more than the limit of %d GB of memory to render", maxMemory>>30)
	errRecursion = limitError("nests deeper than the limit of %d MB of stack; does a template include itself?", maxStack>>20)
	errSteps     = limitError("loops for more than the limit of %d million steps", maxSteps/1_000_000)
)
