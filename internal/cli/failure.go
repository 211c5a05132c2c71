package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/launch"
	"github.com/daytwo-k8s/daytwo/internal/report"
)

var missingFile = regexp.MustCompile(`(?i)no such file|not found|ModuleNotFound|NoClassDefFound|read-only file system`)

// explain makes an error fit to print: with its true cause, with what may help to
// understand it, and with no secret in it.
func (st *stage) explain(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.Is(cause, errInterrupted) {
		return cause
	} else if cause != nil {
		err = cause
	} else if _, isExplained := errors.AsType[explainedError](err); isExplained {
		return err
	}
	text := err.Error()
	for _, gap := range st.gaps() {
		text += "\nNote: " + gap.Reason
	}
	if st.controller != nil {
		if st.isolation == launch.None && st.controller.Exited() != "" {
			text += "\nNote: with no isolation there are no token files. Leader election often needs them; arguments after the command replace the workload's."
		}
		tail := logTail(st.controller)
		if st.isolation == launch.Namespaces && st.controller.Exited() != "" && missingFile.MatchString(tail) {
			text += "\nNote: of a home folder the controller sees only the project and its runtime. --show PATH shows more, and --writable PATH keeps its writes."
		}
		text += redactor.RedactQuote(tail)
	}
	return errors.New(shorten(redactor.Redact(text)))
}

// saveLogs is of most use after a run that has failed. A run that was stopped, or had no controller yet, leaves the earlier logs.
func (st *stage) saveLogs(ctx context.Context, logs report.Logs) error {
	if logs == "" || st.controller == nil || errors.Is(context.Cause(ctx), errInterrupted) {
		return nil
	}
	lines, requests := st.traces()
	requests = slices.Concat(requests, st.annexes.requests)
	slices.SortStableFunc(requests, func(a, b evidence.Request) int { return a.Time.Compare(b.Time) })
	return logs.Save(slices.Concat(lines, st.annexes.log), requests, redactor)
}

// traces returns the controller's log and requests.
func (st *stage) traces() ([]string, []evidence.Request) {
	lines, total := st.controller.LogSince(0)
	if total > len(lines) {
		lines = slices.Insert(lines, 0, fmt.Sprintf("(daytwo has left out the first %d lines)", total-len(lines)))
	}
	return lines, st.requests.Since(0)
}

func logTail(controller *crew) string {
	const shownLines = 20
	lines, _ := controller.LogSince(0)
	if len(lines) == 0 {
		return ""
	}
	return "\nThe controller's log ends with:\n  | " + strings.Join(lines[max(0, len(lines)-shownLines):], "\n  | ")
}

func shorten(text string) string {
	const longestLine = 1000
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if runes := []rune(line); len(runes) > longestLine {
			lines[i] = string(runes[:longestLine]) + " ..."
		}
	}
	return strings.Join(lines, "\n")
}
