package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/observe"
)

// awaitCheck waits until a user's check holds, and then for as long as the check must keep holding. It returns the last mismatch.
// With no time of the user's, the check gets the long wait, which starts again whenever the instance changes.
func (b *batch) awaitCheck(ctx context.Context, in *instance, step *evidence.UserStep) (mismatch *evidence.Mismatch, err error) {
	w, ids := b.worker, []string{in.id}
	var waited, changedAt time.Duration
	changes := 0
	look := func(isDone func() bool) func() (bool, error) {
		waited = -tick
		return func() (_ bool, err error) {
			if waited += tick; waited%(ticksPerLook*tick) != 0 {
				return false, nil
			}
			mismatch, err = b.compare(ctx, in, step.Check)
			return isDone(), err
		}
	}
	_, err = w.waiter.until(ctx, cmp.Or(step.Within, w.waiter.limit), look(func() bool {
		if now := w.observer.Activity(ids).Changes[in.id]; now != changes {
			changes, changedAt = now, waited
		}
		return mismatch == nil || step.Within == 0 && waited-changedAt >= b.norms.pace.Long
	}))
	hadHeld := mismatch == nil
	if err == nil && hadHeld && step.Length > 0 {
		_, err = w.waiter.until(ctx, step.Length, look(func() bool { return mismatch != nil }))
	}
	if err != nil || mismatch == nil {
		return nil, err
	}
	mismatch.Expected, mismatch.Waited, mismatch.HadHeld = cmp.Or(mismatch.Expected, step.Check.Text), waited, hadHeld
	return mismatch, nil
}

var errHolds = errors.New("the check holds")

// prepareInterrupt lets a check that does not hold yet end the wait of a phase. The check may be nil. Its case has the batch to itself.
func (b *batch) prepareInterrupt(ctx context.Context, c *running, check *evidence.Check) {
	look := func() error {
		// The check's own step reports an error.
		if mismatch, err := b.compare(ctx, c.instance, check); err == nil && mismatch == nil {
			return errHolds
		}
		return nil
	}
	if b.interrupt = nil; check != nil && c.instance != nil && look() == nil {
		b.interrupt = look
	}
}

// compare reads from the API server and not from the observer, which follows only some kinds, and only the instance's objects.
func (b *batch) compare(ctx context.Context, in *instance, check *evidence.Check) (*evidence.Mismatch, error) {
	w := b.worker
	found := make([][]*evidence.Object, len(check.Reads))
	for i, ref := range check.Reads {
		actual := w.instances.realRef(in, ref)
		objects, err := w.api.resourceOf(w.api.dynamic, actual)
		if meta.IsNoMatchError(err) { // the previous release may lack the kind
			continue
		} else if err != nil {
			return nil, err
		}
		var options metav1.ListOptions
		if ref.Name != "" {
			options.FieldSelector = fields.OneTermEqualSelector("metadata.name", actual.Name).String()
		}
		list, err := objects.List(ctx, options)
		if apierrors.IsMethodNotSupported(err) || apierrors.IsNotFound(err) { // this ends only the case
			return nil, apierrors.NewBadRequest("objects of the kind " + ref.Kind + " cannot be listed")
		} else if err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			item.SetManagedFields(nil)
			w.run.Secrets.AddObject(item.Object)
			shown := observe.ReplaceText(item.Object, in.id, w.observer.Shown(in.id))
			found[i] = append(found[i], evidence.NewObject(shown.(map[string]any)))
		}
	}
	return check.Compare(check.Reads, found), nil
}
