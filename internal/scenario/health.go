package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// health is what the controller's log and exit status have shown.
type health struct {
	read int
	// plainError and plainPanic are the first of each that came with no probe involved.
	plainError, plainPanic string
	errorsSeen             []string
	tolerated              map[string]bool
	// missingKinds are those that it asks for, and no CRD serves.
	missingKinds []string

	// suspicion is a panic that names no instance. It gets a moment to turn into an exit.
	suspicion *crashError
	ticksLeft int
	// lastWords best explain an exit: Go's fatal panic, or else the last line.
	lastWords  string
	firstCrash *crashError
}

// crashError is an exit of the controller, or with no exit a panic that it survived.
type crashError struct {
	exit, log string
	// hang says that it did neither, and only stopped serving any instance.
	hang bool
}

func (c *crashError) Error() string {
	if c.hang {
		return "the controller stopped working"
	}
	if c.exit == "" {
		return "the controller panicked"
	}
	return "the controller ended with " + c.exit
}

// checkHealth reads the log, and returns a *crashError if the controller has ended,
// or has panicked without saying over which instance.
func (r *runner) checkHealth() error {
	h := &r.health
	exit := r.Controller.Exited() // asked first, so that the log is whole if it has
	var lines []string
	lines, h.read = r.Controller.LogSince(h.read)
	for _, line := range lines {
		r.readLogLine(line)
	}
	if exit != "" {
		return &crashError{exit: exit, log: h.lastWords}
	}
	if h.ticksLeft--; h.suspicion == nil || h.ticksLeft > 0 {
		return nil
	}
	crash := h.suspicion
	h.suspicion = nil
	return crash
}

func (r *runner) readLogLine(line string) {
	const fatal = "panic: "
	h := &r.health
	id := r.cluster.scratch.FindString(line)
	if r.turn != nil {
		id = r.turn.id
	}
	line = r.unscratch(line)
	h.noteMissingKind(line)
	if strings.HasPrefix(line, fatal) || strings.TrimSpace(line) != "" && !strings.HasPrefix(h.lastWords, fatal) {
		h.lastWords = line
	}

	baseline := r.baseline.learning() || r.baseline.has(id)
	i := slices.IndexFunc(r.live, func(in *instance) bool { return in.id == id })
	if !panicLine.MatchString(line) {
		if baseline {
			h.noteError(line)
		} else if i >= 0 {
			r.live[i].noteError(line, h.errorsSeen)
		}
		return
	}
	switch {
	case baseline || i >= 0 && !r.live[i].probed:
		h.tolerate(line)
	case i >= 0:
		r.live[i].panic = cmp.Or(r.live[i].panic, panicMessage(line))
	case id == "" && h.suspicion == nil && !h.tolerated[panicSignature(line)]:
		h.suspicion, h.ticksLeft = &crashError{log: panicMessage(line)}, int(2*leastQuiet/tick)
	}
}

// noteError keeps a network error, or else any that comes twice: one that comes
// once has lost a race, and has been tried again.
func (h *health) noteError(line string) {
	switch {
	case networkError.MatchString(line):
		if !networkError.MatchString(h.plainError) {
			h.plainError = errorMessage(line)
		}
	case !isError(line):
	case !slices.Contains(h.errorsSeen, errorSignature(line)):
		h.errorsSeen = append(h.errorsSeen, errorSignature(line))
	case h.plainError == "":
		h.plainError = errorMessage(line)
	}
}

// noteError keeps an error that comes twice, and that a plain install does not meet.
func (in *instance) noteError(line string, usual []string) {
	if !isError(line) || networkError.MatchString(line) || in.complaint != "" || slices.Contains(usual, errorSignature(line)) {
		return
	}
	if slices.Contains(in.errorsSeen, errorSignature(line)) {
		in.complaint = errorMessage(line)
	}
	in.errorsSeen = append(in.errorsSeen, errorSignature(line))
}

func (h *health) noteMissingKind(line string) {
	if match := missingKind.FindStringSubmatch(line); match != nil && !slices.Contains(h.missingKinds, match[1]+" in "+match[2]) {
		h.missingKinds = append(h.missingKinds, match[1]+" in "+match[2])
	}
}

// panicIn returns the panic that the controller survived over an instance, or nil.
func (r *runner) panicIn(in *instance) *crashError {
	if in.panic == "" || r.health.tolerated[panicSignature(in.panic)] {
		return nil
	}
	r.health.firstCrash = cmp.Or(r.health.firstCrash, &crashError{log: in.panic})
	return &crashError{log: in.panic}
}

func (r *runner) recordCrash(op evidence.Op, marks []issuedMark, crash *crashError, in *instance) *evidence.Crash {
	if crash.hang {
		return nil
	}
	recorded := &evidence.Crash{Op: op, Marks: plain(marks), Exit: crash.exit, Log: crash.log}
	if in != nil {
		recorded.State = r.snapshot(in)
	}
	r.experiment.Crashes = append(r.experiment.Crashes, recorded)
	return recorded
}

func (h *health) tolerate(line string) {
	if h.tolerated == nil {
		h.tolerated, h.plainPanic = map[string]bool{}, panicMessage(line)
	}
	h.tolerated[panicSignature(line)] = true
}

var errNoWatch = errors.New("the controller did not watch")

// restart returns once the new process watches the subject, and its webhooks answer.
func (r *runner) restart(ctx context.Context) error {
	if r.OnCluster {
		return r.restartOnCluster(ctx)
	}
	if err := r.Controller.Stop(ctx); err != nil {
		return err
	}
	start := r.Requests.Len()
	if err := r.watcher.catchUp(ctx); err != nil {
		return err
	}
	r.watcher.newProcess()
	// What the old process said last is not about the new one.
	_, r.health.read = r.Controller.LogSince(r.health.read)
	if err := r.Controller.Restart(ctx); err != nil {
		return err
	}
	r.restarted = true
	r.health.suspicion, r.health.lastWords = nil, ""
	r.watcher.newRound()

	for waited := time.Duration(0); !slices.ContainsFunc(r.Requests.Since(start), r.readsSubject); waited += tick {
		err := r.step(ctx)
		if crash, crashed := errors.AsType[*crashError](err); crashed {
			return fmt.Errorf("%w before it watched %s%s", crash, r.subject.awaited(), r.explainRefusals(start))
		} else if err != nil {
			return err
		}
		if waited >= r.StartTimeout {
			return fmt.Errorf("%w %s within %s; if it is slow to start, raise --start-timeout%s",
				errNoWatch, r.subject.awaited(), r.StartTimeout, r.explainRefusals(start))
		}
	}
	return r.awaitWebhooks(ctx)
}

func (r *runner) readsSubject(request evidence.Request) bool {
	return (request.Verb == "watch" || request.Verb == "list") && !request.Refused() &&
		(r.subject.resource.Empty() || request.Resource.GroupResource() == r.subject.resource.GroupResource())
}

// awaited names what the controller must watch before anything can be tried.
func (s *subject) awaited() string { return cmp.Or(s.resource.GroupResource().String(), "anything") }
