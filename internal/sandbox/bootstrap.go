package sandbox

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	schedulingdefaults "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"
	schedulingrest "k8s.io/kubernetes/pkg/registry/scheduling/rest"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"
)

// replacedHooks are the post-start hooks that bootstrap replaces because they are slow: each sleeps for a second, and
// then reconciles its objects one at a time although a new cluster has none of them. Priority and fairness is disabled,
// so its configuration is not needed at all.
var replacedHooks = []string{rbacrest.PostStartHookName, schedulingrest.PostStartHookName, "priority-and-fairness-config-producer"}

// bootstrap creates Kubernetes' default roles and priority classes.
func bootstrap(ctx context.Context, client kubernetes.Interface) error {
	const atOnce = 16
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, name := range []string{metav1.NamespaceSystem, metav1.NamespacePublic} {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		_, err := client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		createAll(ctx, group, client.RbacV1().Roles(name).Create, bootstrappolicy.NamespaceRoles()[name])
		createAll(ctx, group, client.RbacV1().RoleBindings(name).Create, bootstrappolicy.NamespaceRoleBindings()[name])
	}
	createAll(ctx, group, client.RbacV1().ClusterRoles().Create,
		slices.Concat(bootstrappolicy.ClusterRoles(), bootstrappolicy.ControllerRoles()))
	createAll(ctx, group, client.RbacV1().ClusterRoleBindings().Create,
		slices.Concat(bootstrappolicy.ClusterRoleBindings(), bootstrappolicy.ControllerRoleBindings()))
	for _, class := range schedulingdefaults.SystemPriorityClasses() {
		createAll(ctx, group, client.SchedulingV1().PriorityClasses().Create, []schedulingv1.PriorityClass{*class})
	}
	return group.Wait()
}

func createAll[T any](
	ctx context.Context, group *errgroup.Group, create func(context.Context, *T, metav1.CreateOptions) (*T, error), objects []T,
) {
	for i := range objects {
		group.Go(func() error {
			_, err := create(ctx, &objects[i], metav1.CreateOptions{})
			return err
		})
	}
}
