package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/observe"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// externalManager is the field manager of the changes that other writers make.
const externalManager = "neighbour"

// takeSteps takes the steps of one phase of one case. It ends the case if a step cannot be taken.
func (b *batch) takeSteps(ctx context.Context, c *running, phase scenario.Phase) error {
	needsInstance := func(s evidence.Step) bool { return s.Act == evidence.Applies || s.User != nil }
	if c.instance == nil && slices.ContainsFunc(phase.Steps, needsInstance) {
		var err error
		if c.instance, err = b.newInstance(ctx); err != nil {
			return err
		}
		if c.Action != "" { // the sample may lack an object, or have a stranger beside it
			b.worker.observer.Modify(c.instance.id)
		}
		if phase.Steps[0].User != nil { // a user may create another custom resource first
			b.worker.observer.AddResource(c.instance.id, b.worker.instances.realRef(c.instance, b.worker.sample.ref).Name)
		}
	}
	// A phase that restarts the controller anyway need not start it first.
	if !b.staysStopped && (c.instance != nil || !(evidence.Observation{Steps: phase.Steps}).Has(evidence.Restarts)) {
		if err := b.worker.controller.ensureRunning(ctx); err != nil {
			return err
		}
	}
	changesObjects := slices.ContainsFunc(phase.Steps, func(s evidence.Step) bool { return s.Act < evidence.Stops })
	if c.instance != nil && changesObjects && !b.keepsPodsPending {
		c.instance.releasePods()
	}
	if phase.HoldsPods && c.instance.release == nil {
		b.worker.instances.holdPods(c.instance)
	}
	for i := 0; i < len(phase.Steps) && c.history.IsJudged() && c.current.Mismatch == nil; i++ {
		var err error
		if i+1 < len(phase.Steps) && phase.Steps[i+1].AfterWrite.Name != "" {
			err = b.takeAroundWrite(ctx, c, phase.Steps[i], phase.Steps[i+1])
			i++
		} else {
			err = b.take(ctx, c, phase.Steps[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) newInstance(ctx context.Context) (*instance, error) {
	in, err := b.worker.instances.add(ctx, b.scenario, false)
	if err == nil {
		b.created = append(b.created, in)
	}
	return in, err
}

// take takes one step, and records it. Another writer's change that cannot be made is left out of the history.
func (b *batch) take(ctx context.Context, c *running, step evidence.Step) (err error) {
	w := b.worker
	step.Time = time.Now()
	switch act := step.Act; {
	case step.IsWrite() && step.User != nil:
		err = b.writeForUser(ctx, c, step)
	case act == evidence.Waits:
		_, err = w.waiter.until(ctx, step.User.Length, func() (bool, error) { return false, nil })
	case act == evidence.Expects:
		c.current.Mismatch, err = b.awaitCheck(ctx, c.instance, step.User)
	case act == evidence.Applies:
		err = w.instances.apply(ctx, c.instance, step)
	case step.IsWrite():
		err = b.write(ctx, c, step)
		if step.ExternalChange != nil && (isRejection(err) || apierrors.IsNotFound(err)) {
			return nil
		}
		err = ignoreNotFound(err)
	case act == evidence.Injects:
		err = w.instances.inject(ctx, c.instance, step.Fault)
	case act == evidence.Recovers:
		w.observer.ExpectChanges(c.instance.id)
		c.instance.endFaults(func(kind evidence.FaultKind) bool { return step.User == nil || kind.IsOfPods() })
	case act == evidence.Stops || act == evidence.Kills:
		b.staysStopped = step.User != nil
		err = w.controller.stop(ctx)
	case act == evidence.Restarts:
		if !b.hasRestarted || !w.controller.isRunning { // one restart serves all the cases of a phase
			err = b.restart(ctx)
		}
	case act == evidence.Upgrades:
		err = b.upgrade(ctx, c)
	}
	if _, crashed := errors.AsType[*evidence.Crash](err); err != nil && !crashed {
		return err
	}
	c.current.Steps, c.steps = append(c.current.Steps, step), append(c.steps, step)
	if c.instance != nil && !c.instance.isBaseline {
		c.instance.steps = c.steps
	}
	return err
}

func (b *batch) restart(ctx context.Context) error {
	b.hasRestarted, b.staysStopped = true, false
	return b.worker.controller.restart(ctx)
}

func (b *batch) upgrade(ctx context.Context, c *running) error {
	w := b.worker
	if err := w.controller.stop(ctx); err != nil { // which frees its Lease
		return err
	}
	if err := w.env.Upgrade(ctx); err != nil {
		return err
	}
	w.api.mapper.Reset()
	w.observer.ForgetKinds()
	w.observer.ExpectChanges(c.instance.id)
	return b.restart(ctx)
}

// write patches or deletes an object.
func (b *batch) write(ctx context.Context, c *running, step evidence.Step) error {
	w := b.worker
	objects, name, err := w.instances.find(c.instance, step.Target)
	if err != nil {
		return err
	}
	if c.instance != nil {
		w.observer.ExpectChanges(c.instance.id)
	}
	if step.Act == evidence.Removes {
		if c.instance.applied[step.Target] != nil {
			c.instance.applied[step.Target] = nil
		}
		return objects.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	}
	stored, err := objects.Patch(ctx, name, types.MergePatchType, step.Patch, metav1.PatchOptions{FieldManager: externalManager})
	if err == nil {
		c.patched = []*evidence.Object{evidence.NewObject(stored.Object)}
	}
	return err
}

// takeAroundWrite takes the first step, and takes the second step just after the controller has written to an object.
// The API server holds back its response to that write meanwhile, so the second step never comes late.
func (b *batch) takeAroundWrite(ctx context.Context, c *running, first, second evidence.Step) error {
	w := b.worker
	var caught evidence.Request
	arm := func() (<-chan struct{}, func()) {
		return w.env.Requests.Trap(func(request evidence.Request) bool {
			isCaught := request.Stored() && w.observer.IsAbout(request, c.instance.id, second.AfterWrite)
			if isCaught {
				caught = request
			}
			return isCaught
		})
	}
	sprung, release := arm()
	defer func() { release() }()
	if err := b.take(ctx, c, first); err != nil || c.current.Mismatch != nil {
		return err
	}
	// The process may just have started, and have to win its Lease and fill its caches.
	isHeld, err := w.waiter.until(ctx, b.norms.pace.Short+b.norms.startUp, func() (bool, error) {
		select {
		case <-sprung:
		default:
			return false, nil
		}
		if second.Awaited == nil || w.api.hasValue(ctx, caught, second.Awaited) {
			return true, nil
		}
		// That write came from a reconcile that began before the first step.
		releaseEarlier := release
		sprung, release = arm()
		releaseEarlier()
		return false, nil
	})
	if err != nil {
		return err
	} else if !isHeld {
		c.history.NotChecked = evidence.Because(evidence.NotTriggered, "the controller made no such write")
		if second.User != nil {
			c.history.NotChecked.Reason += " (" + second.User.At.String() + ")"
		}
		return nil
	}
	err = b.take(ctx, c, second)
	release()
	if err == nil && second.Act == evidence.Kills {
		return b.restart(ctx)
	}
	return err
}

// installFresh creates a case's fresh install. Its spec is the stored spec of the case's instance, with any defaults. Its
// metadata is the user's alone: a controller's own annotations could make the fresh install look already handled.
func (b *batch) installFresh(ctx context.Context, c *running) (err error) {
	all, step := b.worker.instances, c.Fresh.Step
	step.Time = time.Now()
	if c.fresh, err = b.newInstance(ctx); err != nil {
		return err
	}
	// The stored spec of a built-in kind is not copied, because two objects cannot share a default such as an address.
	if c.instance != nil && all.sample.schema != nil {
		objects, name, err := all.find(c.instance, all.sample.ref)
		if err != nil {
			return err
		}
		stored, err := objects.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		last := len(step.Objects) - 1
		delete(stored.Object, "status")
		stored.Object["metadata"] = step.Objects[last].Value("metadata")
		// Where the controller has written the instance's namespace or name into the spec, the fresh install needs its own.
		content := observe.ReplaceText(stored.Object, c.instance.id, c.fresh.id).(map[string]any)
		step.Objects = append(slices.Clone(step.Objects[:last]), evidence.NewObject(content))
	}
	if err := all.apply(ctx, c.fresh, step); err != nil {
		return err
	}
	step.Objects = slices.Clone(step.Objects)
	for i, object := range step.Objects {
		shown := observe.ReplaceText(object.Object, c.fresh.id, b.worker.observer.Shown(c.fresh.id))
		step.Objects[i] = evidence.NewObject(shown.(map[string]any))
	}
	c.fresh.steps = []evidence.Step{step}
	return nil
}
