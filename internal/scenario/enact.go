package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/client-go/dynamic"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Enact takes the steps that showed a finding once more, in an empty cluster and under
// the sample's own names, and leaves all standing. A crash of the controller ends it early.
func Enact(ctx context.Context, options Options, owner evidence.Ref, sight evidence.Snapshots) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	newRunner, cluster, err := prepare(ctx, &options)
	if err != nil {
		return err
	}
	lead := &subject{}
	if len(options.Samples) > 0 {
		subjects, err := findSubjects(ctx, cluster, options.Samples)
		if err != nil {
			return err
		}
		lead = subjects[max(0, slices.IndexFunc(subjects, func(s *subject) bool { return s.is(owner) }))]
	}
	lead.ref = owner
	e := &enactment{runner: newRunner(lead), sight: sight, applied: map[evidence.Ref][]byte{}}
	e.place(byTurn)
	if err := cmp.Or(e.restart(ctx), e.watchSubject(ctx)); err != nil {
		return err
	}
	if e.instance, err = e.newInstance(ctx); err != nil {
		return err
	}
	e.baseline.twins = []*instance{e.instance}
	err = e.run(ctx, sight.At.Timeline.Steps)
	if _, crashed := errors.AsType[*crashError](err); crashed {
		return nil
	}
	return err
}

type enactment struct {
	*runner
	sight    evidence.Snapshots
	instance *instance
	// applied has each object as it was last applied.
	applied map[evidence.Ref][]byte
}

func (e *enactment) run(ctx context.Context, steps []evidence.Step) error {
	for i := 0; i < len(steps); i++ {
		step := steps[i]
		e.Progress(fmt.Sprintf("taking step %d of %d again", i+1, len(steps)))
		e.watcher.newRound()
		e.watcher.expectChanges(e.instance.id)
		if e.sight.Passing && i >= len(e.sight.Before.Timeline.Steps) && e.instance.release == nil {
			e.instance.release = e.holdPods(e.instance)
		}
		var err error
		if i+1 < len(steps) && steps[i+1].Act == evidence.Kills {
			i++
			_, err = e.killAfterWrite(ctx, e.instance, steps[i].Target, steps[i].Awaited, func() error { return e.take(ctx, step) })
		} else {
			err = e.take(ctx, step)
		}
		if err != nil {
			return err
		}
		// A neighbour's acts come all at once, and a controller that is down has nothing to wait for.
		isDown := step.Act == evidence.Stops || i > 0 && steps[i-1].Act == evidence.Stops
		if isDown || i > 0 && i+1 < len(steps) && step.Target.Name != "" && steps[i+1].Target.Name != "" {
			continue
		}
		if err := e.rest(ctx, i == 0); err != nil {
			return err
		}
	}
	return nil
}

func (e *enactment) rest(ctx context.Context, isInstall bool) error {
	return e.settle(ctx, func() time.Duration {
		switch {
		case isInstall && e.snapshot(e.instance).Lacks(cmp.Or(e.sight.Before, e.sight.At)) != nil:
			return e.StartTimeout
		case e.instance.release == nil && !e.isReady(e.instance):
			return readyLimit
		default:
			return 2 * e.shortWait()
		}
	})
}

func (e *enactment) take(ctx context.Context, step evidence.Step) (err error) {
	switch step.Act {
	case evidence.Applies:
		for _, object := range step.Objects {
			if err := e.apply(ctx, object); err != nil {
				return fmt.Errorf("applying %s: %w", object.Ref, err)
			}
		}
		return nil
	case evidence.Patches, evidence.Removes:
		objects, err := e.cluster.resourceOf(e.cluster.dynamic, step.Target)
		if err == nil && step.Act == evidence.Removes {
			err = objects.Delete(ctx, step.Target.Name, metav1.DeleteOptions{})
		} else if err == nil {
			_, err = objects.Patch(ctx, step.Target.Name, types.MergePatchType, step.Patch, metav1.PatchOptions{FieldManager: neighbourManager})
		}
		return ignoreNotFound(err)
	case evidence.Stops:
		return e.Controller.Stop(ctx)
	case evidence.Upgrades:
		if err := e.Controller.Stop(ctx); err != nil { // which frees its lease
			return err
		}
		if e.Workload, e.RealRBAC, err = e.Upgrade(ctx); err != nil {
			return err
		}
		e.cluster.mapper.Reset()
	}
	return e.restart(ctx)
}

// apply creates an object, or sends what has changed since it was last applied.
func (e *enactment) apply(ctx context.Context, object *evidence.Object) error {
	objects, err := e.cluster.resourceOf(e.cluster.dynamic, object.Ref)
	if err != nil {
		return err
	}
	now, _ := json.Marshal(object.Object) // it came from JSON
	before := e.applied[object.Ref]
	if e.applied[object.Ref] = now; before != nil {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(before, now, before)
		if err == nil {
			_, err = objects.Patch(ctx, object.Ref.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	}
	if object.Ref.Namespace != "" {
		if err := e.cluster.ensureNamespace(ctx, object.Ref.Namespace); err != nil {
			return err
		}
	}
	if _, err = objects.Create(ctx, object.Unstructured, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (c *cluster) resourceOf(client dynamic.Interface, ref evidence.Ref) (dynamic.ResourceInterface, error) {
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	return client.Resource(mapping.Resource).Namespace(ref.Namespace), nil
}
