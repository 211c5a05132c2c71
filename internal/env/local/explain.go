package local

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/launch"
)

var missingFile = regexp.MustCompile(`(?i)no such file|not found|ModuleNotFound|NoClassDefFound|read-only file system`)

// explainedError already has the log of the controller that it is about.
type explainedError struct{ error }

// Explain makes an error fit to print: with what may help to understand it, and with no secret in it.
func (l *Local) Explain(err error) error {
	if _, isExplained := errors.AsType[explainedError](err); isExplained {
		return err
	}
	text, tail, hasExited := err.Error(), l.logTail(), l.controllers.Exited() != ""
	for _, entry := range l.leftOut() {
		text += "\nNote: " + entry.Reason
	}
	isProgram := func(c Command) bool { return len(c.Words) > 0 }
	if hasExited && l.options.Isolation == launch.None {
		text += "\nNote: with no isolation there are no token files, which leader election often needs. " +
			"Arguments after the command replace those of the workload."
	} else if hasExited && slices.ContainsFunc(l.options.Release.Commands, isProgram) && missingFile.MatchString(tail) {
		text += "\nNote: of a home folder, the controller sees only the project and its runtime. " +
			"--show PATH shows more, and --writable PATH keeps its writes."
	}
	secrets := l.options.Secrets
	return explainedError{errors.New(shorten(secrets.Redact(text + secrets.RedactQuote(tail))))}
}

func (l *Local) logTail() string {
	const shownLines = 20
	lines, _ := l.controllers.LogSince(0)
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
