package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/observe"
)

// api is daytwo's own access to an API server.
type api struct {
	client  kubernetes.Interface
	dynamic dynamic.Interface
	// cleanup works even while the controller and its webhooks are down.
	cleanup dynamic.Interface
	mapper  *restmapper.DeferredDiscoveryRESTMapper
	// scratch is set for someone's cluster.
	scratch env.Scratch
}

func connect(place *env.Env) (*api, error) {
	config := rest.CopyConfig(place.Admin)
	config.UserAgent = observe.FieldManager
	a := &api{scratch: place.Scratch}
	var errs [3]error
	a.client, errs[0] = kubernetes.NewForConfig(config)
	a.dynamic, errs[1] = dynamic.NewForConfig(config)
	a.cleanup, errs[2] = dynamic.NewForConfig(place.Cleanup)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	a.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(a.client.Discovery()))
	return a, nil
}

// ensureNamespace returns once pods can be created in the namespace. It does nothing for "".
func (a *api) ensureNamespace(ctx context.Context, name string, resource schema.GroupVersionResource) (err error) {
	switch {
	case name == "":
	case a.scratch != nil:
		if err = a.scratch.Create(ctx, name, resource); err == nil {
			return a.awaitServiceAccount(ctx, name)
		}
	default:
		// Creating the service account is quicker than waiting for Kubernetes' controller.
		if err = a.ensure(ctx, "Namespace", "", name); err == nil {
			err = a.ensure(ctx, "ServiceAccount", name, "default")
		}
	}
	if err != nil {
		// The error is not wrapped, since it must not be mistaken for the rejection of a case's own change.
		return errors.New("creating a namespace: " + err.Error())
	}
	return nil
}

// ensure creates an empty object of a core kind, unless the object exists.
func (a *api) ensure(ctx context.Context, kind, namespace, name string) error {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	object.SetName(name)
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	_, err := a.cleanup.Resource(resource).Namespace(namespace).Create(ctx, object, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (a *api) awaitServiceAccount(ctx context.Context, namespace string) error {
	return wait.PollUntilContextCancel(ctx, tick, true, func(ctx context.Context) (bool, error) {
		_, err := a.client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
		return err == nil, ignoreNotFound(err)
	})
}

func (a *api) mappingOf(ref evidence.Ref) (*meta.RESTMapping, error) {
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	return a.mapper.RESTMapping(kind.GroupKind(), kind.Version)
}

func (a *api) resourceOf(client dynamic.Interface, ref evidence.Ref) (dynamic.ResourceInterface, error) {
	mapping, err := a.mappingOf(ref)
	if err != nil {
		return nil, err
	}
	return client.Resource(mapping.Resource).Namespace(ref.Namespace), nil
}

// validate asks whether the API server would create an object. It is as strict about unknown fields as kubectl is.
// AlreadyExists counts as valid, because the API server checks the name only after validation and admission.
func (a *api) validate(ctx context.Context, m manifest, namespace string, content map[string]any) error {
	object := (&unstructured.Unstructured{Object: content}).DeepCopy()
	if !m.namespaced {
		namespace = ""
	}
	object.SetNamespace(namespace)
	options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict, DryRun: []string{metav1.DryRunAll}}
	if _, err := a.dynamic.Resource(m.resource).Namespace(namespace).Create(ctx, object, options); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// dryRun validates a version of the sample. A webhook may deny every version here, as a second
// instance or for lack of the sample's other objects. Such a denial says nothing about this version.
func (a *api) dryRun(ctx context.Context, s *sample, content map[string]any) error {
	err := a.validate(ctx, s.manifest, s.dryRunNamespace, content)
	if isDenied(err) && isDenied(a.validate(ctx, s.manifest, s.dryRunNamespace, s.Object)) {
		return nil
	}
	return err
}

// hasValue reports whether the object that a request wrote holds one of some tokens.
func (a *api) hasValue(ctx context.Context, request evidence.Request, tokens []string) bool {
	key := observe.KeyOf(request)
	stored, err := a.dynamic.Resource(request.Resource).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	return err == nil && slices.ContainsFunc(tokens, func(token string) bool { return evidence.NewObject(stored.Object).Count(token) > 0 })
}

// isRejection reports whether the API server rejected a request, as opposed to not being reached.
func isRejection(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || isUnanswered(err) || isDenied(err)
}

// isDenied is true of a webhook's denial, which may have any status code.
func isDenied(err error) bool { return statusSays(err, "denied the request") }

// isUnanswered is true where the API server needs a webhook that does not answer. The API server has no code for that.
func isUnanswered(err error) bool {
	return statusSays(err, "failed calling webhook") || statusSays(err, "conversion webhook for")
}

func statusSays(err error, phrase string) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus && strings.Contains(status.Error(), phrase)
}

// rejected turns a rejection into a NotChecked. shown replaces the scratch names.
func rejected(err error, shown func(string) string) *evidence.NotChecked {
	if isUnanswered(err) {
		return evidence.Because(evidence.WebhookDown, "a webhook does not answer").Quoting(shown(err.Error()))
	}
	return evidence.Because(evidence.Rejected, "the API server rejects the change").Quoting(shown(err.Error()))
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
