package observe

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// A panic that names no instance gets this many calls of CatchUp to turn into an exit.
const panicGrace = 25

// stackLines is how far below a panic its stack trace is looked for.
const stackLines = 60

// logReader is what the log of the controller's present process has shown.
type logReader struct {
	next   int
	health Health
	// unattributed is a panic that names no instance.
	unattributed *evidence.Crash
	graceLeft    int
	// lastWords best explain an exit: Go's fatal panic, or else the last line.
	lastWords string
	// latest is the last panic, and stack the lines from that panic on.
	latest *evidence.Crash
	stack  []string
}

// Health is what the controller's log shows when nothing differs from the sample.
type Health struct {
	// Error is the first error that was logged twice, and Panic the first panic.
	Error, Panic string
	// Unreachable is an error that shows that the controller cannot connect to its application.
	Unreachable string
	// MissingKinds are the kinds that the controller asks for and the API server does not serve, as "KIND in VERSION".
	MissingKinds []string
}

// Health reports on the baseline.
func (o *Observer) Health() Health {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.log.health
}

func (h *Health) addMissingKind(kind string) {
	if !slices.Contains(h.MissingKinds, kind) {
		h.MissingKinds = append(slices.Clip(h.MissingKinds), kind)
	}
}

// crash returns the exit of the process, or a panic that names no instance once panicGrace has passed, or nil.
func (l *logReader) crash(exit string) *evidence.Crash {
	if exit != "" {
		crash := &evidence.Crash{Exit: exit, Log: l.lastWords}
		if l.latest != nil && strings.HasPrefix(l.lastWords, fatalPanic) {
			crash.Signature, crash.Line = l.latest.Signature, l.latest.Line
		}
		return crash
	}
	l.graceLeft--
	if l.unattributed == nil || l.graceLeft > 0 {
		return nil
	}
	crash := *l.unattributed
	l.unattributed = nil
	return &crash
}

func (o *Observer) readLogLine(raw string) {
	l, line := &o.log, o.shown(raw)
	id := cmp.Or(o.index.turnAt(time.Now()), o.ids.Find(raw))
	if match := missingKind.FindStringSubmatch(line); match != nil {
		l.health.addMissingKind(match[1] + " in " + match[2])
	}
	if strings.HasPrefix(line, fatalPanic) || strings.TrimSpace(line) != "" && !strings.HasPrefix(l.lastWords, fatalPanic) {
		l.lastWords = line
	}
	isPanic := strings.Contains(line, "panic") && panicLine.MatchString(line)
	if isPanic {
		o.readPanic(line, id)
	}
	if l.latest != nil && l.latest.Line == "" && len(l.stack) < stackLines {
		l.stack = append(l.stack, line)
		l.latest.Line = operatorLine(l.stack)
	}
	// Until daytwo has started the next process, the controller's own webhooks are down.
	if !isPanic && (!o.requests.isRestarting() || !webhookError.MatchString(line)) {
		o.readError(line, id, o.ids.Find(raw) != "" || id != "" && strings.Contains(line, o.sample.Ref.Name))
	}
}

func (o *Observer) readPanic(line, id string) {
	l, in := &o.log, o.instances[id]
	crash := &evidence.Crash{Log: panicMessage(line), Signature: panicSignature(line)}
	l.latest, l.stack = crash, nil
	switch {
	case !o.normal.isLearned || in != nil && !in.isModified:
		o.tolerate(crash)
	case in != nil:
		in.panic = cmp.Or(in.panic, crash)
	case id == "" && l.unattributed == nil && !slices.Contains(o.normal.Panics, crash.Signature):
		l.unattributed, l.graceLeft = crash, panicGrace
	}
}

// Tolerate makes a panic count as normal.
func (o *Observer) Tolerate(crash *evidence.Crash) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tolerate(crash)
}

func (o *Observer) tolerate(crash *evidence.Crash) {
	o.log.health.Panic = cmp.Or(o.log.health.Panic, crash.Log)
	if !slices.Contains(o.normal.Panics, crash.Signature) {
		o.normal.Panics = append(slices.Clip(o.normal.Panics), crash.Signature)
	}
}

func (o *Observer) readError(line, id string, namesInstance bool) {
	if !mayBeError(line) {
		return
	}
	isNetwork := networkError.MatchString(line)
	if !isNetwork && !isError(line) {
		return
	}
	in, message, signature := o.instances[id], errorMessage(line), errorSignature(line)
	if isNetwork {
		// Any other address may be a telemetry collector's, unless the line is about an instance.
		host := dialledHost(line)
		dialled := o.instanceAt(host, in)
		in = cmp.Or(in, dialled)
		if dialled != nil && dialled.isBaseline {
			o.log.health.Unreachable = cmp.Or(o.log.health.Unreachable, message)
		} else if dialled == nil && host != "" && !namesInstance {
			return
		}
	}
	switch {
	case in != nil && in.isBaseline || !o.normal.isLearned:
		o.readBaselineError(message, signature, isNetwork)
	case in != nil:
		if in.errors[signature] == nil {
			in.errors[signature] = &evidence.LoggedError{Message: message, Network: isNetwork}
		}
		in.errors[signature].Count++
		in.errors[signature].SinceChange++
	}
}

// readBaselineError counts an error only the second time. A single error is usually a lost race.
func (o *Observer) readBaselineError(message, signature string, isNetwork bool) {
	health := &o.log.health
	switch {
	case !slices.Contains(o.normal.errors, signature):
		o.normal.errors = append(slices.Clip(o.normal.errors), signature)
	case isNetwork:
		health.Unreachable = cmp.Or(health.Unreachable, message)
	default:
		health.Error = cmp.Or(health.Error, message)
	}
}

// instanceAt returns the instance that has a pod or a Service with that address or DNS name, or nil.
// DNS names are the same in all instances, so a name matches only in the instance that the log line is about.
func (o *Observer) instanceAt(host string, named *instance) *instance {
	name, _, _ := strings.Cut(host, ".")
	for _, in := range o.instances {
		for _, object := range in.objects {
			isAddress := host == object.Text("status", "podIP") || host == object.Text("spec", "clusterIP")
			isName := name == object.GetName() && (in == named || named == nil && in.isBaseline)
			if host != "" && (object.Ref.Kind == "Pod" || object.Ref.Kind == "Service") && (isAddress || isName) {
				return in
			}
		}
	}
	for _, in := range o.instances {
		if slices.Contains(in.formerAddresses, host) {
			return in
		}
	}
	return nil
}
