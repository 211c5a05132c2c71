package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// This file says why a controller does nothing.

// explainAfter is how long daytwo waits in silence for a controller's watch, or for its first child.
const explainAfter = 3 * time.Second

// denial returns the first request of the present process that RBAC has denied, or nil.
func (c *controller) denial() *evidence.Request {
	if c.env.Requests == nil {
		return nil
	}
	requests := c.env.Requests.Since(c.since)
	i := slices.IndexFunc(requests, func(r evidence.Request) bool { return r.DeniedByRBAC && r.Resource.Resource != "events" })
	if i < 0 {
		return nil
	}
	return &requests[i]
}

// explainRejections is the lines to add to an error about the present process.
func (c *controller) explainRejections() string {
	const most = 5
	var lines []string
	if c.env.Requests != nil {
		for _, request := range c.env.Requests.Since(c.since) {
			line := "\n  " + request.Outcome() + ": " + c.observer.Shown(request.Message)
			if request.Rejected() && request.Resource.Resource != "" && len(lines) < most && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	if c.denial() != nil {
		lines = append(lines, "\n  Add the permission to the controller's role, or test without its RBAC with --ignore-rbac.")
	}
	for _, kind := range slices.Sorted(slices.Values(c.observer.Health().MissingKinds)) {
		lines = append(lines, "\n  "+describeMissingKind(kind))
	}
	return strings.Join(lines, "")
}

// obstacle names what seems to keep the controller from going on, with what would help. It may be "".
func (c *controller) obstacle() string {
	health := c.observer.Health()
	switch denied := c.denial(); {
	case denied != nil:
		return fmt.Sprintf("RBAC denies its request to %s %s; --ignore-rbac tests it without its RBAC", denied.Verb, denied.RBACResource())
	case len(health.MissingKinds) > 0:
		return describeMissingKind(health.MissingKinds[0])
	default:
		return ""
	}
}

// explainOnce returns a function to call during a wait. It tells the user of an obstacle, if there is one after a few seconds.
func (c *controller) explainOnce(awaited string, obstacle func() string) func() {
	began, isTold := time.Now(), c.notice == nil
	return func() {
		if isTold || time.Since(began) < explainAfter {
			return
		}
		if text := obstacle(); text != "" {
			isTold = true
			c.notice(fmt.Sprintf("the controller has not yet %s: %s", awaited, text))
		}
	}
}

// complaint quotes what the controller says about the baseline, in its status, an Event or its log. It may be "".
func (b *baseline) complaint() string {
	for _, s := range b.states() {
		const advice = "; add what it needs to the sample, or name another sample with --sample"
		if len(s.Warnings) > 0 {
			return fmt.Sprintf("it says %q%s", b.worker.run.Secrets.RedactQuote(s.Warnings[0]), advice)
		} else if len(s.Errors) > 0 {
			return fmt.Sprintf("it logs %q%s", b.worker.run.Secrets.RedactQuote(s.Errors[0].Message), advice)
		}
	}
	return ""
}
