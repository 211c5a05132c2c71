package scenario

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Webhooks are those that the API server calls in the controller.
type Webhooks interface {
	// Answer reports whether all of them can be called.
	Answer(ctx context.Context) (bool, error)
	// LeaveOutSilent removes those that cannot, and any other that a refusal says has not answered.
	LeaveOutSilent(ctx context.Context, refusal error) error
}

// awaitWebhooks goes on without those that the controller does not serve, as when a flag has them off.
func (r *runner) awaitWebhooks(ctx context.Context) error {
	if r.Webhooks == nil {
		return nil
	}
	for waited, patient := time.Duration(0), true; ; waited += tick * ticksPerLook {
		answer, err := r.Webhooks.Answer(ctx)
		if err != nil {
			return err
		}
		// The API server learns of a new certificate a moment later.
		var refusal error
		if answer && r.subject.Unstructured != nil {
			refusal = r.dryRun(ctx, r.subject.Unstructured)
		}
		switch {
		case answer && !isUnanswered(refusal):
			return nil
		case waited >= r.StartTimeout && patient:
			if err := r.Webhooks.LeaveOutSilent(ctx, refusal); err != nil {
				return err
			}
			waited, patient = 0, false
		case waited >= r.StartTimeout:
			return errors.Join(fmt.Errorf("a webhook does not answer within %s", r.StartTimeout), refusal)
		}
		for range ticksPerLook {
			if err := r.step(ctx); err != nil {
				return err
			}
		}
	}
}
