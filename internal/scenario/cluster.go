package scenario

import (
	"context"
	"fmt"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
)

// cluster is daytwo's own access to the API server.
type cluster struct {
	client  kubernetes.Interface
	dynamic dynamic.Interface
	mapper  *restmapper.DeferredDiscoveryRESTMapper

	// Scratch namespaces are the prefix and a number, all of one length, so that
	// names cut to fit are cut alike.
	prefix     string
	scratch    *regexp.Regexp
	namespaces int
}

func connect(config *rest.Config, prefix string) (*cluster, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = "daytwo"
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	dynamicClient, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &cluster{
		client: client, dynamic: dynamicClient, prefix: prefix, scratch: regexp.MustCompile(prefix + `\d{4}`),
		mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery())),
	}, nil
}

func (c *cluster) nextNamespace() string { return fmt.Sprintf("%s%04d", c.prefix, c.namespaces) }

// newNamespace returns once pods can be made in it.
func (c *cluster) newNamespace(ctx context.Context) (string, error) {
	name := c.nextNamespace()
	c.namespaces++
	if _, err := c.client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
		return "", fmt.Errorf("creating a scratch namespace: %w", err)
	}
	return name, wait.PollUntilContextCancel(ctx, 2*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		_, err := c.client.CoreV1().ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{})
		return err == nil, ignoreNotFound(err)
	})
}

// unscratch puts the sample's own namespace in the place of any scratch one.
func (c *cluster) unscratch(text, namespace string) string {
	return c.scratch.ReplaceAllLiteralString(text, namespace)
}

// create is as strict about unknown fields as kubectl is.
func (c *cluster) create(ctx context.Context, resource schema.GroupVersionResource, namespace string, object *unstructured.Unstructured, dryRun ...string) error {
	object = object.DeepCopy()
	object.SetNamespace(namespace)
	_, err := c.dynamic.Resource(resource).Namespace(namespace).Create(ctx, object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun})
	return err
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
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err)
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
