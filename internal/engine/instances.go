package engine

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/clock"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/observe"
)

// instance is one copy of the sample.
type instance struct {
	// id is a word that only this instance has: as its namespace, as its name, or nowhere.
	id         string
	scenario   evidence.Scenario
	isBaseline bool
	steps      []evidence.Step
	// applied has each object as it was last applied, or nil if a step has deleted the object since.
	applied map[evidence.Ref]*evidence.Object
	// release, if set, lets the instance's new pods start.
	release func()
	faults  []injected
	// isGone says that the instance's objects have been removed. Its last state can still be read.
	isGone bool
}

func (in *instance) releasePods() {
	if in.release != nil {
		in.release()
		in.release = nil
	}
}

// instances creates the instances of a sample in one Env, and translates the sample's names into each instance's names.
type instances struct {
	env        *env.Env
	api        *api
	observer   *observe.Observer
	ids        *observe.IDs
	clock      clock.Clock
	controller *controller
	sample     *sample
	placement  evidence.Placement
	// watched is the custom resource in the version that the observer is to see.
	watched schema.GroupVersionResource
	// alone is the instance that has the sandbox to itself, if there is one.
	alone *instance
}

// add makes room for an instance, and starts to watch it.
func (all *instances) add(ctx context.Context, name evidence.Scenario, isBaseline bool) (*instance, error) {
	if err := all.clearSandbox(ctx); err != nil {
		return nil, err
	}
	if err := all.controller.ensureRunning(ctx); err != nil {
		return nil, err
	}
	if err := all.observer.Watch(ctx, all.watched); err != nil {
		return nil, err
	}
	id, err := all.ids.Next()
	if err != nil {
		return nil, err
	}
	in := &instance{id: id, scenario: name, isBaseline: isBaseline, applied: map[evidence.Ref]*evidence.Object{}}
	namespace := all.realRef(in, all.sample.ref).Namespace
	if err := all.api.ensureNamespace(ctx, namespace, all.sample.resource); err != nil {
		return nil, err
	}
	all.observer.Open(id, namespace, observe.Role{IsBaseline: isBaseline, IsAlone: all.placement == evidence.OneAtATime})
	if all.placement == evidence.OneAtATime {
		all.alone = in
	}
	return in, nil
}

// realRef gives an object of the sample the names that it has in an instance.
func (all *instances) realRef(in *instance, ref evidence.Ref) evidence.Ref {
	own := all.sample.ref
	switch {
	case all.placement == evidence.ByName && ref.GroupKind() == own.GroupKind() && strings.HasSuffix(ref.Name, own.Name):
		ref.Name = strings.TrimSuffix(ref.Name, own.Name) + in.id
	case all.placement == evidence.ByNamespace && ref.Namespace == own.Namespace:
		ref.Namespace = in.id
	case all.placement == evidence.ByNamespace && ref.GroupKind() == "Namespace" && ref.Name == own.Namespace:
		ref.Name = in.id
	}
	return ref
}

func (all *instances) snapshot(in *instance) *evidence.State {
	state := all.observer.Snapshot(in.id)
	state.Timeline.Scenario, state.Timeline.Steps = in.scenario, in.steps
	return state
}

// find returns the client and the real name for an object of an instance, or for the controller's own workload.
func (all *instances) find(in *instance, ref evidence.Ref) (dynamic.ResourceInterface, string, error) {
	if ref == all.env.Controller {
		objects, err := all.api.resourceOf(all.api.cleanup, ref)
		return objects, ref.Name, err
	}
	if child := all.observer.Snapshot(in.id).Child(ref); child != nil {
		if at, exists := all.observer.Locate(in.id, child); exists {
			return all.api.dynamic.Resource(at.Resource).Namespace(at.Namespace), at.Name, nil
		}
	}
	actual := all.realRef(in, ref)
	if all.env.Scratch != nil && actual.Namespace != in.id && actual.Name != in.id {
		return nil, "", apierrors.NewNotFound(schema.GroupResource{Resource: ref.Kind}, ref.Name) // it is outside daytwo's namespaces
	}
	objects, err := all.api.resourceOf(all.api.dynamic, actual)
	return objects, actual.Name, err
}

// apply creates each object of a step, or writes what has changed since the object was last applied.
func (all *instances) apply(ctx context.Context, in *instance, step evidence.Step) error {
	for _, object := range step.Objects {
		if all.sample.isShared(object.Ref) {
			continue
		}
		last, actual := in.applied[object.Ref], all.realRef(in, object.Ref)
		objects, err := all.api.resourceOf(all.api.dynamic, actual)
		if err != nil {
			return err
		}
		in.applied[object.Ref] = object
		if last == nil {
			err = all.create(ctx, in, objects, object)
		} else {
			all.observer.ExpectChanges(in.id)
			err = update(ctx, objects, actual.Name, func(stored any) any {
				return merged(stored, last.Object, object.Object, step.KeepsOthers)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (all *instances) create(ctx context.Context, in *instance, objects dynamic.ResourceInterface, object *evidence.Object) error {
	own, actual := all.sample.ref, all.realRef(in, object.Ref)
	if actual.Namespace != all.realRef(in, own).Namespace {
		if err := all.api.ensureNamespace(ctx, actual.Namespace, all.sample.resource); err != nil {
			return err
		}
	}
	isResource := object.Ref.GroupKind() == own.GroupKind()
	if isResource {
		all.observer.AddResource(in.id, actual.Name)
	}
	if isResource && !reflect.DeepEqual(object.Object, all.sample.shown().Object) {
		all.observer.Modify(in.id)
	}
	content := object.DeepCopy()
	content.SetNamespace(actual.Namespace)
	content.SetName(actual.Name)
	stored, err := objects.Create(ctx, content, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	switch {
	case err == nil && isResource:
		all.observer.Adopt(in.id, stored.GetUID())
	case err != nil && !isResource && apierrors.IsAlreadyExists(err): // instances may share the sample's other objects
		return nil
	case err != nil && !isResource:
		return fmt.Errorf("%s: %w", object.Ref, err)
	}
	return err
}
