package existing

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const (
	// scratchLabel marks a namespace of daytwo's own, with the run's prefix as its value.
	scratchLabel = "daytwo/scratch"
	// resourceAnnotation names the resource whose objects must be deleted before the namespace.
	resourceAnnotation = "daytwo/owners"

	finalizerLimit = time.Minute
	removalLimit   = 5 * time.Minute
)

var (
	scratchName       = regexp.MustCompile(`^daytwo-[a-z0-9]{4}-[a-z0-9]{4}$`)
	namespaceResource = corev1.SchemeGroupVersion.WithResource("namespaces")
)

// Scratch is the namespaces that runs have created in a cluster.
type Scratch struct {
	client dynamic.Interface
	// selector matches the namespaces of one run, or of all runs.
	selector string
}

// ScratchIn returns the scratch namespaces of every run.
func ScratchIn(config *rest.Config) (*Scratch, error) {
	client, err := dynamic.NewForConfig(config)
	return &Scratch{client, scratchLabel}, err
}

// List checks both the label and the name, so that daytwo never deletes a namespace to which someone has copied the label.
func (s *Scratch) List(ctx context.Context, olderThan time.Duration) (names []string, err error) {
	list, err := s.client.Resource(namespaceResource).List(ctx, metav1.ListOptions{LabelSelector: s.selector})
	if err != nil {
		return nil, err
	}
	for _, namespace := range list.Items {
		if name := namespace.GetName(); scratchName.MatchString(name) && strings.HasPrefix(name, namespace.GetLabels()[scratchLabel]+"-") &&
			(olderThan == 0 || time.Since(namespace.GetCreationTimestamp().Time) >= olderThan) { // the cluster's clock may be ahead
			names = append(names, name)
		}
	}
	return names, nil
}

// Remove returns once the namespaces are gone. It never removes a finalizer, which on a cluster may guard a disk or a paid service.
func (s *Scratch) Remove(ctx context.Context, names []string) error {
	errs := make(chan error)
	for _, name := range names {
		go func() { errs <- s.delete(ctx, name) }()
	}
	var failure error
	for range names {
		failure = errors.Join(failure, <-errs)
	}
	if failure != nil {
		return failure
	}
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, removalLimit, true, func(ctx context.Context) (bool, error) {
		left, err := s.List(ctx, 0)
		if err == nil {
			names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(left, name) })
		}
		return len(names) == 0, nil
	})
	if err != nil {
		return fmt.Errorf("these namespaces are deleted but not gone, perhaps for a finalizer; "+
			"kubectl describe namespace says why: %s", strings.Join(names, ", "))
	}
	return nil
}

// delete deletes the custom resources first, whose finalizers may need the namespace's other objects.
func (s *Scratch) delete(ctx context.Context, name string) error {
	namespace, err := s.client.Resource(namespaceResource).Get(ctx, name, metav1.GetOptions{})
	if err != nil || namespace.GetDeletionTimestamp() != nil {
		return ignoreNotFound(err)
	}
	if resource, _ := schema.ParseResourceArg(namespace.GetAnnotations()[resourceAnnotation]); resource != nil {
		resources := s.client.Resource(*resource).Namespace(name)
		if resources.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}) == nil {
			// If the custom resources stay, deleting the namespace is all that is left to try.
			_ = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, finalizerLimit, true, func(ctx context.Context) (bool, error) {
				left, err := resources.List(ctx, metav1.ListOptions{Limit: 1})
				return err == nil && len(left.Items) == 0, err
			})
		}
	}
	err = s.client.Resource(namespaceResource).Delete(ctx, name, metav1.DeleteOptions{})
	if ignoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting the namespace %s: %w", name, err)
	}
	return nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
