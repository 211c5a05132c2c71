package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

func accountOf(workload source.Manifest) string {
	pod := []string{"spec", "template", "spec"}
	o := evidence.NewObject(workload.Object)
	return cmp.Or(o.Text(append(pod, "serviceAccountName")...), o.Text(append(pod, "serviceAccount")...), "default")
}

// HasWorkload reports whether a controller could run in the manifests.
func HasWorkload(manifests []source.Manifest) bool { return slices.ContainsFunc(manifests, isWorkload) }

// ErrNoPermissions is the kind of the errors of CheckAccounts.
var ErrNoPermissions = errors.New("so the controller has no permissions")

// CheckAccounts says, with no sandbox, why no workload of the manifests could use the API server. It returns nil if a workload might.
func CheckAccounts(manifests []source.Manifest) (first error) {
	for _, workload := range slices.DeleteFunc(slices.Clone(manifests), func(m source.Manifest) bool { return !isWorkload(m) }) {
		account := accountOf(workload)
		isAccount := func(m source.Manifest) bool {
			return m.GetKind() == rbacv1.ServiceAccountKind && m.GetName() == account
		}
		binds := func(m source.Manifest) bool {
			subjects, _ := m.Object["subjects"].([]any)
			return slices.ContainsFunc(subjects, func(subject any) bool {
				fields, _ := subject.(map[string]any)
				return fields["kind"] != rbacv1.ServiceAccountKind || fields["name"] == account
			})
		}
		switch {
		case account != "default" && !slices.ContainsFunc(manifests, isAccount):
			first = cmp.Or(first, fmt.Errorf("the service account %s is missing, %w", account, ErrNoPermissions))
		case !slices.ContainsFunc(manifests, binds):
			first = cmp.Or(first, fmt.Errorf("no role is bound to the service account %s, %w", account, ErrNoPermissions))
		default:
			return nil
		}
	}
	return first
}

// makeAdministrator creates a service account if it is missing, and lets it do anything.
func (in *Installation) makeAdministrator(ctx context.Context, namespace, name string) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := in.client.CoreV1().ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	_, err = in.client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "controller-"},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}},
	}, metav1.CreateOptions{})
	return err
}

// NamesGroup reports whether a role among the manifests has a rule for an API group, or for all groups.
func NamesGroup(manifests []source.Manifest, group string) bool {
	return slices.ContainsFunc(manifests, func(m source.Manifest) bool {
		rules, _ := m.Object["rules"].([]any)
		return slices.ContainsFunc(rules, func(rule any) bool {
			fields, _ := rule.(map[string]any)
			groups, _ := fields["apiGroups"].([]any)
			return slices.Contains(groups, any(group)) || slices.Contains(groups, any(rbacv1.APIGroupAll))
		})
	})
}
