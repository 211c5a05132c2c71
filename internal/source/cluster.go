package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/daytwo-k8s/daytwo/internal/reconnect"
)

// pageSize is the page size that kubectl uses.
const pageSize = 500

// Cluster lists the objects of a live cluster. It does nothing else, and never lists Secrets.
type Cluster struct {
	*Capabilities

	client    dynamic.Interface
	resources map[string]servedKind
	// failedGroups are the API groups whose discovery failed.
	failedGroups []string
}

type servedKind struct {
	resource   schema.GroupVersionResource
	namespaced bool
}

// ErrUnlisted says that the cluster is reachable, but did not list a kind of which it may hold objects.
var ErrUnlisted = errors.New("could not be listed")

// Connect finds out what the cluster serves.
func Connect(ctx context.Context, config *rest.Config) (*Cluster, error) {
	config, _ = reconnect.Wrap(config)
	config.WarningHandler = rest.NoWarnings{}
	config.QPS = -1 // requests are made one at a time
	if config.Timeout == 0 {
		config.Timeout = time.Minute
	}
	c, err := connect(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("the cluster at %s: %w", config.Host, err)
	}
	return c, nil
}

func connect(ctx context.Context, config *rest.Config) (*Cluster, error) {
	finder, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	capabilities, err := CapabilitiesOf(ctx, config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Capabilities: capabilities, resources: map[string]servedKind{}}
	lists, err := finder.ServerPreferredResourcesWithContext(ctx)
	failed, isPartial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !isPartial {
		return nil, err
	}
	for version := range failed {
		c.failedGroups = append(c.failedGroups, version.Group)
	}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // discovery returns valid versions
		for _, r := range list.APIResources {
			if slices.Contains(r.Verbs, "list") && !strings.Contains(r.Name, "/") {
				c.resources[version.WithKind(r.Kind).GroupKind().String()] = servedKind{version.WithResource(r.Name), r.Namespaced}
			}
		}
	}
	delete(c.resources, "Secret")
	c.client, err = dynamic.NewForConfig(config)
	return c, err
}

// Serves reports whether the cluster has a kind that can be listed.
func (c *Cluster) Serves(kind string) bool {
	_, known := c.resources[kind]
	return known
}

// KindOf names the kind of a resource, or is "" if it cannot be listed.
func (c *Cluster) KindOf(resource schema.GroupResource) string {
	for kind, served := range c.resources {
		if served.resource.GroupResource() == resource {
			return kind
		}
	}
	return ""
}

// List calls visit for each object of a kind, such as "Deployment.apps", page by page. No namespaces means all. A
// kind that the cluster does not serve has no objects.
func (c *Cluster) List(ctx context.Context, kind string, namespaces []string, visit func(Manifest) error) error {
	served, known := c.resources[kind]
	if !known {
		if slices.Contains(c.failedGroups, schema.ParseGroupKind(kind).Group) {
			return fmt.Errorf("%s %w: its API does not answer", kind, ErrUnlisted)
		}
		return nil
	}
	if !served.namespaced || len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	var unlisted error
	for _, namespace := range namespaces {
		name := served.resource.GroupResource().String()
		if namespace != metav1.NamespaceAll {
			name += " in " + namespace
		}
		switch err := listPages(ctx, c.client.Resource(served.resource).Namespace(namespace), visit); {
		case err == nil:
		case apierrors.IsForbidden(err):
			unlisted = fmt.Errorf("%s %w: RBAC denies it", name, ErrUnlisted)
		case apierrors.IsServiceUnavailable(err) || apierrors.IsInternalError(err) || apierrors.IsNotFound(err) ||
			apierrors.IsTimeout(err) || apierrors.IsResourceExpired(err) || apierrors.IsTooManyRequests(err):
			unlisted = fmt.Errorf("%s %w: the server answers %s", name, ErrUnlisted, apierrors.ReasonForError(err))
		default:
			return fmt.Errorf("listing %s: %w", name, err)
		}
	}
	return unlisted
}

func listPages(ctx context.Context, resource dynamic.ResourceInterface, visit func(Manifest) error) error {
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		var page *unstructured.UnstructuredList
		err := retry.OnError(wait.Backoff{Steps: 3, Duration: 500 * time.Millisecond}, isPassing, func() (err error) {
			page, err = resource.List(ctx, options)
			return err
		})
		// With an expired token, the API server sends a token for the rest of the list as it is now.
		if status, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus && apierrors.IsResourceExpired(err) {
			if next := status.Status().Continue; next != "" && next != options.Continue {
				options.Continue = next
				continue
			}
		}
		if err != nil {
			return err
		}
		for i := range page.Items {
			if err := visit(Manifest{Unstructured: &page.Items[i]}); err != nil {
				return err
			}
		}
		options.Continue = page.GetContinue()
		if options.Continue == "" {
			return nil
		}
	}
}

// isPassing is true of a gateway's time-out, and of an answer that breaks off.
func isPassing(err error) bool {
	return apierrors.IsTimeout(err) || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsProbableEOF(err) || utilnet.IsConnectionReset(err)
}
