//go:build linux

package owned_test

import (
	"context"
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo-k8s/daytwo/owned"
)

func (b *fixture) reloadOwner() {
	b.Helper()
	b.owner = get[corev1.ServiceAccount](b, b.owner.Name)
}

func TestGeneratedValueOutlivesRestartsAndItsOwner(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	login := func(user string) owned.Child {
		return owned.Child{Object: loginSecret(set{"user": user}), Generate: []string{"password"}, Retain: true}
	}
	password := func() string { return string(get[corev1.Secret](b, "login").Data["password"]) }
	b.settle(login("ann"))
	first := password()
	if len(first) < 20 {
		t.Fatalf("the password has %d characters", len(first))
	}
	b.wantNoWrite(login("ann"))
	b.restart()
	b.settle(login("bob"))
	wantEqual(t, "the password after a restart and an update", password(), first)

	b.deleteOwner()
	b.owner = &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: b.owner.Namespace, Name: b.owner.Name}}
	must(0, admin.Create(t.Context(), b.owner))
	b.settle(login("bob"))
	wantEqual(t, "the password of the next owner", password(), first)
	b.settle(owned.Child{Object: loginSecret(set{"password": "chosen"}), Generate: []string{"password"}})
	wantEqual(t, "a password that the child sets", password(), "chosen")

	_, err := b.reconcile(owned.Child{Object: configMap("plain", nil), Generate: []string{"password"}})
	_ = wantError[error](t, err, "only for a Secret")
}

func readingSettings(level, unused string) []owned.Child {
	workload := deployment(nil, nil)
	workload.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
		{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}},
	}
	return []owned.Child{
		{Object: workload, Component: "server", RollsWithConfig: true},
		{Object: configMap("settings", set{"level": level})}, {Object: configMap("unused", set{"level": unused})},
	}
}

// failingConfigMaps is a client whose writes of ConfigMaps fail.
type failingConfigMaps struct{ client.Client }

func (f failingConfigMaps) GetClient() client.Client    { return f }
func (f failingConfigMaps) GetAPIReader() client.Reader { return f.Client }

func (f failingConfigMaps) Apply(ctx context.Context, object runtime.ApplyConfiguration, options ...client.ApplyOption) error {
	if object.(interface{ GetKind() string }).GetKind() == "ConfigMap" {
		return errors.New("the connection was reset")
	}
	return f.Client.Apply(ctx, object, options...)
}

func TestPodsRollWithTheConfigThatTheyRead(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	template := func() set { return get[appsv1.Deployment](b, deployment(nil, nil).Name).Spec.Template.Annotations }
	b.settle(readingSettings("1", "1")...)
	first := template()
	b.settle(readingSettings("1", "2")...)
	wantEqual(t, "the template after a change to another ConfigMap", template(), first)

	_, err := b.operator.Keeper(failingConfigMaps{admin}).Sync(t.Context(), b.owner, readingSettings("2", "2")...)
	_ = wantError[error](t, err, "the connection was reset")
	wantEqual(t, "the template while the ConfigMap is not written", template(), first)

	b.settle(readingSettings("2", "2")...)
	if template()["owned.daytwo/config"] == first["owned.daytwo/config"] {
		t.Error("the template has not changed with the ConfigMap")
	}
}

func TestChildrenAnywhereGoWithTheirOwner(t *testing.T) {
	t.Parallel()
	withRoles := func(o *owned.Operator) { o.Kinds = append(o.Kinds, &rbacv1.ClusterRole{}) }
	b, namesake := newFixture(t, withRoles), newFixture(t, withRoles)
	role := func(of *fixture, name string, retain bool) owned.Child {
		return owned.Child{Object: &rbacv1.ClusterRole{ObjectMeta: named(of.owner.Namespace + "-" + name)}, Anywhere: true, Retain: retain}
	}
	exists := func(of *fixture, name string) bool {
		return !apierrors.IsNotFound(admin.Get(t.Context(), client.ObjectKey{Name: of.owner.Namespace + "-" + name}, &rbacv1.ClusterRole{}))
	}
	sync := func(of *fixture, children ...owned.Child) error {
		of.reloadOwner()
		_, err := of.Sync(t.Context(), of.owner, children...)
		return err
	}
	must(0, sync(b, role(b, "reader", false), role(b, "old", false), role(b, "kept", true), role(b, "late", false)))
	must(0, sync(namesake, role(namesake, "reader", false)))
	_ = wantError[*owned.NotOwnedError](t, sync(namesake, role(b, "reader", false)), "it exists already")
	b.eventually("the pruning", func() bool {
		return sync(b, role(b, "reader", false), role(b, "late", false)) == nil && !exists(b, "old")
	})

	must(0, admin.Delete(t.Context(), b.owner))
	must(0, sync(b, role(b, "late", true)))
	wantEqual(t, "a role that is retained only at the deletion", exists(b, "late"), true)
	wantEqual(t, "what exists: the owner, its role, its retained role, and the role of an owner of the same name",
		[]bool{b.exists(b.owner.Name, &corev1.ServiceAccount{}), exists(b, "reader"), exists(b, "kept"), exists(namesake, "reader")},
		[]bool{false, false, true, true})

	unlisted := owned.Child{Object: &rbacv1.ClusterRoleBinding{ObjectMeta: named("unlisted")}, Anywhere: true}
	_ = wantError[error](t, sync(namesake, unlisted), "must be among the operator's Kinds")
}
