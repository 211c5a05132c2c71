package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/client-go/dynamic"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// This file makes the writes of users' steps, which may be to any object.

const outsideScratch = "on a cluster, a step may write only to objects in the sample's namespace"

// Resolve gives an object that a user has named its API version, and its namespace if it needs one.
func (s *scenarioRun) Resolve(ref evidence.Ref, isWritten bool) (evidence.Ref, *evidence.NotChecked) {
	w := s.baseline.worker
	own := w.sample.ref
	if ref.APIVersion == "" && ref.Kind == own.Kind {
		ref.APIVersion = own.APIVersion
	} else if ref.APIVersion == "" {
		// The mapper knows each kind's singular name, and lists the preferred group and version first.
		kinds, _ := w.api.mapper.KindsFor(schema.GroupVersionResource{Resource: strings.ToLower(ref.Kind)})
		if i := slices.IndexFunc(kinds, func(kind schema.GroupVersionKind) bool { return kind.Kind == ref.Kind }); i >= 0 {
			ref.APIVersion = kinds[i].GroupVersion().String()
		}
	}
	mapping, err := w.api.mappingOf(ref)
	if err != nil || ref.APIVersion == "" {
		return ref, evidence.Because(evidence.MissingKind, "the API server does not serve the kind %s", ref.GroupKind())
	}
	if ref.Namespace = cmp.Or(ref.Namespace, own.Namespace, metav1.NamespaceDefault); mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		ref.Namespace = ""
	}
	if isWritten && w.env.Scratch != nil && ref.Namespace != own.Namespace {
		return ref, evidence.Because(evidence.Unsupported, outsideScratch)
	}
	return ref, nil
}

// writeForUser records a refusal as the step's result, and returns only the errors that end the case.
func (b *batch) writeForUser(ctx context.Context, c *running, step evidence.Step) (err error) {
	b.worker.observer.ExpectChanges(c.instance.id)
	if step.Act == evidence.Applies {
		for i := 0; i < len(step.Objects) && err == nil; i++ {
			err = b.applyForUser(ctx, c.instance, step.Objects[i], step.User.IsInstall)
		}
	} else {
		err = b.changeForUser(ctx, c.instance, step)
	}
	_, isAnswer := errors.AsType[*apierrors.StatusError](err)
	phrase := step.User.Refusal
	isBusy := apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err) || apierrors.IsTooManyRequests(err)
	switch isRefusal := isAnswer && !isBusy; {
	case errors.Is(err, errBeingDeleted):
		c.current.Mismatch = &evidence.Mismatch{Expected: "The deleted object goes away first", Found: err.Error() + "."}
		return nil
	case err != nil && (!isRefusal || isUnanswered(err) && phrase == ""):
		return err
	case err == nil && phrase == "", err != nil && phrase != "" && strings.Contains(b.worker.observer.Shown(err.Error()), phrase):
		return nil
	}
	mismatch := &evidence.Mismatch{Expected: "The API server accepts the write", Found: "The API server accepts the write."}
	if phrase != "" {
		mismatch.Expected = fmt.Sprintf("The API server refuses the write with %q", phrase)
	}
	if err != nil {
		mismatch.Found = "The API server answers: " + b.worker.observer.Shown(err.Error())
	}
	c.current.Mismatch = mismatch
	return nil
}

// clientFor is the only way for a user's step to write. It watches the kind, so that the object is removed with the instance.
func (b *batch) clientFor(ctx context.Context, in *instance, ref evidence.Ref) (objects dynamic.ResourceInterface, name string, err error) {
	w := b.worker
	actual := w.instances.realRef(in, ref)
	if w.env.Scratch != nil && actual.Namespace != in.id {
		return nil, "", errors.New(outsideScratch)
	}
	mapping, err := w.api.mappingOf(ref)
	if err != nil { // the previous release may lack the kind
		return nil, "", apierrors.NewBadRequest(err.Error())
	}
	return w.api.dynamic.Resource(mapping.Resource).Namespace(actual.Namespace), actual.Name, w.observer.Watch(ctx, mapping.Resource)
}

// isOfSandbox is true of an existing object that will not be removed with the instance.
func (b *batch) isOfSandbox(in *instance, ref evidence.Ref) bool {
	return in.applied[ref] == nil &&
		!slices.ContainsFunc(b.worker.instances.snapshot(in).All(), func(o *evidence.Object) bool { return o.Ref.IsSame(ref) })
}

var errBeingDeleted = errors.New("is still being deleted")

var strictPatch = metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}

// applyForUser does what kubectl apply does, without its annotation. It first waits for an object that is being deleted to go.
func (b *batch) applyForUser(ctx context.Context, in *instance, object *evidence.Object, isInstall bool) error {
	all := b.worker.instances
	if isInstall && all.sample.isShared(object.Ref) {
		return nil
	}
	objects, name, err := b.clientFor(ctx, in, object.Ref)
	if err != nil {
		return err
	}
	var stored *unstructured.Unstructured
	isDone, failure := b.worker.waiter.until(ctx, b.norms.pace.Longest, func() (bool, error) {
		stored, err = objects.Get(ctx, name, metav1.GetOptions{})
		return err != nil || stored.GetDeletionTimestamp() == nil, nil
	})
	switch {
	case failure != nil:
		return failure
	case !isDone:
		return fmt.Errorf("%s %w, and has the finalizers %v", object.Ref, errBeingDeleted, stored.GetFinalizers())
	}
	if apierrors.IsNotFound(err) {
		// A namespace takes seconds to delete, and a cluster-scoped object may change how the API server behaves.
		b.hasChangedSandbox = b.hasChangedSandbox || object.Ref.Namespace != all.sample.ref.Namespace && !isInstall
		err = all.create(ctx, in, objects, object)
	} else if err == nil {
		b.hasChangedSandbox = b.hasChangedSandbox || b.isOfSandbox(in, object.Ref)
		var documents [3][]byte
		for i, version := range []*evidence.Object{cmp.Or(in.applied[object.Ref], object), object, evidence.NewObject(stored.Object)} {
			content := version.DeepCopy()
			content.SetNamespace(stored.GetNamespace())
			documents[i], _ = json.Marshal(content.Object) // it came from JSON
		}
		var patch []byte
		if patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(documents[0], documents[1], documents[2]); err == nil {
			_, err = objects.Patch(ctx, name, types.MergePatchType, patch, strictPatch)
		}
	}
	if err == nil {
		in.applied[object.Ref] = object
	}
	return err
}

func (b *batch) changeForUser(ctx context.Context, in *instance, step evidence.Step) error {
	objects, name, err := b.clientFor(ctx, in, step.Target)
	if err != nil {
		return err
	}
	var result *evidence.Object
	isOfSandbox := b.isOfSandbox(in, step.Target)
	if step.Act == evidence.Removes {
		err = objects.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	} else if _, err = objects.Patch(ctx, name, types.MergePatchType, step.Patch, strictPatch); step.Objects != nil {
		result = step.Objects[0]
	}
	b.hasChangedSandbox = b.hasChangedSandbox || err == nil && isOfSandbox
	if err == nil && in.applied[step.Target] != nil {
		in.applied[step.Target] = result
	}
	return err
}
