package scenario

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// health is what the controller's log and exit status have shown.
type health struct {
	read int
	// learning says that no probe has been made yet, so none can be to blame.
	learning bool
	// plainError and plainPanic are the first of each that came with no probe involved.
	plainError, plainPanic string
	tolerated              map[string]bool

	// panics are given a moment to turn into an exit, before they are reported.
	panics     []*crashError
	ticksLeft  int
	lastLine   string
	firstCrash *crashError
}

// crashError is an exit of the controller, or with no exit a panic that it survived.
type crashError struct {
	exit, log string
	// namespace is the scratch namespace that the panic's log line names, if any.
	namespace string
}

func (c *crashError) Error() string {
	if c.exit == "" {
		return "the controller panicked"
	}
	return "the controller ended with " + c.exit
}

var (
	panicLine = regexp.MustCompile(`(?:^|[\s"])panic: |Observed a panic`)
	panicText = regexp.MustCompile(`\bpanic"?[:=] ?"?([^"]+?)(?: \[recovered.*|"|$)`)
	numbers   = regexp.MustCompile(`0x[0-9a-f]+|\d+`)

	errorLine    = regexp.MustCompile(`\bERROR\b|level"?[:=] ?"?error|^E\d{4} |Exception\b`)
	networkError = regexp.MustCompile(`dial (tcp|udp)|UnknownHostException|(?i:connection refused|network is unreachable)`)
	// Every controller loses a race now and then, and tries again.
	harmlessError = regexp.MustCompile(`object has been modified|already exists|(?i:leader|\blease)`)
	errorTexts    = []*regexp.Regexp{loggedText("err(?:or)?"), loggedText("msg")}
)

func loggedText(key string) *regexp.Regexp {
	return regexp.MustCompile(`\b` + key + `"?[:=] ?"((?:[^"\\]|\\.)+)"`)
}

// panicSignature is what two reports of one panic have in common.
func panicSignature(line string) string {
	return numbers.ReplaceAllString(panicMessage(line), "")
}

func panicMessage(line string) string {
	if match := panicText.FindStringSubmatch(line); match != nil {
		return "panic: " + strings.TrimSpace(match[1])
	}
	return line
}

// checkHealth reads the log, and returns a *crashError if there is a crash.
func (r *runner) checkHealth() error {
	h := &r.health
	exit := r.Controller.Exited() // asked first, so that the log is whole if it has
	var lines []string
	lines, h.read = r.Controller.LogSince(h.read)
	for _, line := range lines {
		r.readLogLine(line)
	}
	h.panics = slices.DeleteFunc(h.panics, func(p *crashError) bool {
		discarded := p.namespace != "" && !slices.ContainsFunc(r.live, func(in *instance) bool { return in.namespace == p.namespace })
		return discarded && exit == "" || h.tolerated[panicSignature(p.log)]
	})
	if h.ticksLeft--; exit == "" && (len(h.panics) == 0 || h.ticksLeft > 0) {
		return nil
	}
	crash := &crashError{log: h.lastLine}
	if len(h.panics) > 0 {
		crash, h.panics = h.panics[0], h.panics[1:]
	}
	crash.exit = exit
	crash.log = r.cluster.unscratch(crash.log, r.subject.ref.Namespace)
	return crash
}

func (r *runner) readLogLine(line string) {
	h := &r.health
	if strings.TrimSpace(line) != "" {
		h.lastLine = line
	}
	panics := panicLine.MatchString(line)
	if !panics && networkError.MatchString(h.plainError) {
		return
	}
	plain := h.learning || slices.ContainsFunc(r.baseline.twins, func(in *instance) bool { return strings.Contains(line, in.namespace) })
	switch {
	case panics && plain:
		h.tolerate(line)
	case panics:
		namespace := r.cluster.scratch.FindString(line)
		if len(h.panics) == 0 {
			h.ticksLeft = int(leastQuiet / tick)
		}
		if !slices.ContainsFunc(h.panics, func(p *crashError) bool { return p.namespace == namespace }) {
			h.panics = append(h.panics, &crashError{log: panicMessage(line), namespace: namespace})
		}
	case plain && networkError.MatchString(line), plain && h.plainError == "" && errorLine.MatchString(line) && !harmlessError.MatchString(line):
		h.plainError = errorMessage(line)
	}
}

// errorMessage picks the error out of a structured log line.
func errorMessage(line string) string {
	for _, pattern := range errorTexts {
		if match := pattern.FindStringSubmatch(line); match != nil && networkError.MatchString(match[1]) == networkError.MatchString(line) {
			return match[1]
		}
	}
	return line
}

func (h *health) tolerate(line string) {
	if h.tolerated == nil {
		h.tolerated, h.plainPanic = map[string]bool{}, panicMessage(line)
	}
	h.tolerated[panicSignature(line)] = true
}

// restart returns once the new process watches the subject.
func (r *runner) restart(ctx context.Context) error {
	if err := r.Controller.Restart(ctx); err != nil {
		return err
	}
	start := r.Requests.Len()
	// What the old process said last is not about the new one.
	_, r.health.read = r.Controller.LogSince(r.health.read)
	r.health.panics = nil
	r.watcher.newRound()

	for waited := time.Duration(0); !slices.ContainsFunc(r.Requests.Since(start), r.readsSubject); waited += tick {
		err := r.step(ctx)
		if crash, crashed := errors.AsType[*crashError](err); crashed {
			return fmt.Errorf("%w before it watched %s%s", crash, r.subject.resource.GroupResource(), r.explainRefusals(start))
		} else if err != nil {
			return err
		}
		if waited >= r.StartTimeout {
			return fmt.Errorf("the controller did not watch %s within %s; if it is slow to start, raise --start-timeout%s",
				r.subject.resource.GroupResource(), r.StartTimeout, r.explainRefusals(start))
		}
	}
	return nil
}

func (r *runner) readsSubject(request evidence.Request) bool {
	return (request.Verb == "watch" || request.Verb == "list") && !request.Refused() &&
		request.Resource.GroupResource() == r.subject.resource.GroupResource()
}
