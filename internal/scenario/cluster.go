package scenario

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
)

// userAgent is daytwo's field manager too.
const userAgent = "daytwo"

// cluster is daytwo's own access to the API server.
type cluster struct {
	client  kubernetes.Interface
	dynamic dynamic.Interface
	// janitor makes room and cleans up, also while the controller is down and its webhooks with it.
	janitor dynamic.Interface
	mapper  *restmapper.DeferredDiscoveryRESTMapper

	// An instance's id is the prefix and a number, all of one length, so that
	// names cut to fit are cut alike.
	prefix  string
	scratch *regexp.Regexp
	ids     int
	// isShared says that this is someone's cluster, and owners is the resource being probed there.
	isShared bool
	owners   schema.GroupVersionResource
}

func connect(config, janitor *rest.Config, prefix string) (*cluster, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = userAgent
	c := &cluster{prefix: prefix, scratch: regexp.MustCompile(prefix + `\d{4}`)}
	var errs [3]error
	c.client, errs[0] = kubernetes.NewForConfig(config)
	c.dynamic, errs[1] = dynamic.NewForConfig(config)
	c.janitor, errs[2] = dynamic.NewForConfig(janitor)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	c.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.client.Discovery()))
	return c, nil
}

func (c *cluster) nextID() string {
	const ids = 10000 // by then the first are long gone
	return fmt.Sprintf("%s%04d", c.prefix, c.ids%ids)
}

func (c *cluster) newID() string {
	defer func() { c.ids++ }()
	return c.nextID()
}

// ensureNamespace returns once pods can be made in it.
func (c *cluster) ensureNamespace(ctx context.Context, name string) error {
	namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}}
	creating := ctx
	if c.isShared {
		namespace.SetLabels(map[string]string{scratchLabel: strings.TrimSuffix(c.prefix, "-")})
		namespace.SetAnnotations(map[string]string{ownersAnnotation: c.owners.Resource + "." + c.owners.Version + "." + c.owners.Group})
		// One whose creation was cut short could appear after the clean-up has looked.
		var cancel context.CancelFunc
		creating, cancel = context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
	}
	_, err := c.janitor.Resource(namespaceResource).Create(creating, namespace, metav1.CreateOptions{})
	if err != nil && (c.isShared || !apierrors.IsAlreadyExists(err)) {
		return fmt.Errorf("creating a namespace: %w", err)
	}
	return wait.PollUntilContextCancel(ctx, 2*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		_, err := c.client.CoreV1().ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{})
		return err == nil, ignoreNotFound(err)
	})
}

// unscratch puts the sample's own namespace or name in the place of any id.
func (c *cluster) unscratch(text, shownAs string) string {
	return c.scratch.ReplaceAllLiteralString(text, shownAs)
}

// create is as strict about unknown fields as kubectl is.
func (c *cluster) create(ctx context.Context, resource schema.GroupVersionResource, namespace string, object *unstructured.Unstructured, dryRun ...string) (types.UID, error) {
	object = object.DeepCopy()
	object.SetNamespace(namespace)
	stored, err := c.dynamic.Resource(resource).Namespace(namespace).Create(ctx, object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun})
	if err != nil {
		return "", err
	}
	return stored.GetUID(), nil
}

// remove drops finalizers too: they often wait for a database that is not there.
func (c *cluster) remove(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) error {
	objects := c.janitor.Resource(resource).Namespace(namespace)
	// A namespace that is on its way out answers with a conflict.
	if err := objects.Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsConflict(err) {
		return ignoreNotFound(err)
	}
	_, err := objects.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	return ignoreNotFound(err)
}

// kindOf names a request's resource, even in a version that is not served.
func (c *cluster) kindOf(resource schema.GroupVersionResource) string {
	if kind, err := c.mapper.KindFor(resource.GroupResource().WithVersion("")); err == nil {
		return kind.Kind
	}
	return resource.Resource
}

// isRejection tells the API server's "no" from a failure to ask it.
func isRejection(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || isUnanswered(err) || isDenied(err)
}

// isDenied is true of a webhook's "no", which may have any code.
func isDenied(err error) bool {
	return err != nil && strings.Contains(err.Error(), "denied the request")
}

// isUnanswered is true where the API server needs a webhook that does not answer. It has no code for that.
func isUnanswered(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "conversion webhook for"))
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
