package evidence

import (
	"errors"
	"fmt"
)

// Reason is the code for why something was not checked. Codes are stored in reports, so they never change.
type Reason string

// The reason codes. docs/reports.md explains each.
const (
	CutOff           Reason = "cut-off"
	TimeLimit        Reason = "time-limit"
	NotAsked         Reason = "not-asked"
	Unsupported      Reason = "unsupported"
	Rejected         Reason = "rejected"
	WebhookDown      Reason = "webhook-down"
	APIServerDown    Reason = "api-server-down"
	NoEffect         Reason = "no-effect"
	NoValue          Reason = "no-value"
	InstallFailed    Reason = "install-failed"
	Crashed          Reason = "crashed"
	NotServed        Reason = "not-served"
	NeverSettled     Reason = "never-settled"
	NotTriggered     Reason = "not-triggered"
	Flapping         Reason = "flapping"
	ControllerError  Reason = "controller-error"
	NeedsApplication Reason = "needs-application"
	PodsFail         Reason = "pods-fail"
	MissingKind      Reason = "missing-kind"
	NotAttributed    Reason = "not-attributed"
	LeftOut          Reason = "left-out"
	NothingToJudge   Reason = "nothing-to-judge"
	Inconclusive     Reason = "inconclusive"
)

// IsHarmless is true of a field that can cause no fault: it changes no child, or the API server rejects the change.
func (r Reason) IsHarmless() bool { return r == Rejected || r == NoEffect }

// IsUntried is true of a case that was never run to its end, through no fault of the controller.
func (r Reason) IsUntried() bool { return r == CutOff || r == TimeLimit || r == APIServerDown }

// NotChecked is something that a test could not judge.
type NotChecked struct {
	Code   Reason
	Object Ref
	// Field is the field of the custom resource that was not judged. It may be "".
	Field string
	// Covers are the scalar fields below Field that were not judged.
	Covers []string
	// Rule is the id of the only rule that is affected. It may be "".
	Rule   string
	Reason string
	// Quote is what the API server or the controller said. It may hold secrets.
	Quote string
	// OfCase says that a planned case was not judged. Otherwise the entry applies to the whole run.
	OfCase bool
	// UserScenario is the name of the user's scenario that is affected. It may be "".
	UserScenario string
}

// Because makes a NotChecked from its code and its reason.
func Because(code Reason, format string, args ...any) *NotChecked {
	return &NotChecked{Code: code, Reason: fmt.Sprintf(format, args...)}
}

// Quoting adds what the API server or the controller said.
func (n NotChecked) Quoting(quote string) *NotChecked {
	n.Quote = quote
	return &n
}

// ErrInterrupted is the cause with which a caller cancels a run that the user has stopped.
var ErrInterrupted = errors.New("interrupted")
