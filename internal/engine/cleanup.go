package engine

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/observe"
)

// clearLimit is how long the objects of one instance may take to be deleted.
const clearLimit = 2 * time.Minute

// remove deletes instances, so that the controller has no more work with them.
// mayBlock says that the controller may be running a finalizer, and so needs a restart.
func (all *instances) remove(ctx context.Context, instances ...*instance) (mayBlock bool, err error) {
	var namespaces []string
	for _, in := range instances {
		in.releasePods()
		in.endFaults(anyFault)
		switch {
		case in.isGone:
		case in == all.alone:
			err = all.clearSandbox(ctx)
		case all.env.Scratch != nil:
			all.env.Scratch.Delete(ctx, in.id)
		default:
			var wasFinalizing bool
			wasFinalizing, err = all.removeApplied(ctx, in)
			mayBlock = mayBlock || wasFinalizing
			if all.placement == evidence.ByNamespace {
				namespaces = append(namespaces, in.id)
			}
		}
		if err != nil {
			return false, err
		}
		in.isGone = true
		all.observer.Close(in.id)
	}
	if namespaces != nil && all.env.Purge != nil {
		return mayBlock, all.env.Purge(ctx, namespaces)
	}
	return mayBlock, nil
}

// removeApplied deletes the custom resources first, and then the sample's other objects unless instances share those objects.
func (all *instances) removeApplied(ctx context.Context, in *instance) (wasFinalizing bool, err error) {
	var others []observe.Location
	for ref := range in.applied {
		actual := all.realRef(in, ref)
		if ref.GroupKind() == all.sample.ref.GroupKind() {
			at := observe.Location{Resource: all.sample.stored, Namespace: actual.Namespace, Name: actual.Name}
			isLate, err := all.api.remove(ctx, at)
			if err != nil {
				return false, err
			}
			wasFinalizing = wasFinalizing || isLate
		} else if stored, isOfSample := all.sample.storedVersions[ref.GroupKind()]; isOfSample && all.placement != evidence.ByName {
			others = append(others, observe.Location{Resource: stored, Namespace: actual.Namespace, Name: actual.Name})
		}
	}
	return wasFinalizing, all.api.removeAll(ctx, others)
}

// clearSandbox stops the controller, keeps the state of the instance that has the sandbox, and removes the instance's objects.
func (all *instances) clearSandbox(ctx context.Context) error {
	in := all.alone
	if in == nil {
		return nil
	}
	all.alone, in.isGone = nil, true
	if err := all.controller.stop(ctx); err != nil {
		return err
	}
	in.releasePods()
	in.endFaults(anyFault)
	all.observer.Freeze(in.id)
	if _, err := all.removeApplied(ctx, in); err != nil {
		return err
	}
	for waited := time.Duration(0); ; waited += tick {
		left := all.observer.Leftovers(in.id)
		if len(left) == 0 {
			return nil
		}
		if waited > clearLimit {
			return fmt.Errorf("%s %s could not be removed, so the next instance cannot have the sandbox",
				left[0].Resource.Resource, left[0].Name)
		}
		if err := all.api.removeAll(ctx, left); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-all.clock.After(tick):
		}
	}
}

func (a *api) removeAll(ctx context.Context, objects []observe.Location) error {
	for _, at := range objects {
		if _, err := a.remove(ctx, at); err != nil {
			return err
		}
	}
	return nil
}

// remove drops an object's finalizers before it deletes the object, so that the controller never runs a finalizer. A
// finalizer may wait for a database, or for the pods of other instances. isLate says that the controller may have
// started a finalizer anyway.
func (a *api) remove(ctx context.Context, at observe.Location) (isLate bool, err error) {
	const attempts = 5 // a controller may put its finalizer back at once
	objects := a.cleanup.Resource(at.Resource).Namespace(at.Namespace)
	dropFinalizers := func() (*unstructured.Unstructured, error) {
		return objects.Patch(ctx, at.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	}
	for range attempts {
		stored, err := dropFinalizers()
		if err != nil || stored.GetDeletionTimestamp() != nil && stored.GetKind() != "Pod" {
			return err == nil, ignoreNotFound(err)
		}
		unchanged := &metav1.Preconditions{ResourceVersion: new(stored.GetResourceVersion())}
		if err := objects.Delete(ctx, at.Name, metav1.DeleteOptions{Preconditions: unchanged}); !apierrors.IsConflict(err) {
			return false, ignoreNotFound(err)
		}
	}
	// A namespace that is being deleted answers with a conflict.
	if err := objects.Delete(ctx, at.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsConflict(err) {
		return false, ignoreNotFound(err)
	}
	_, err = dropFinalizers()
	return err == nil, ignoreNotFound(err)
}
