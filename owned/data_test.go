//go:build linux

package owned_test

import (
	"context"
	"maps"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo-k8s/daytwo/owned"
)

func loginSecret(data set) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named("login"), StringData: data}
}

func deletingPVCs(set *appsv1.StatefulSet) *appsv1.StatefulSet {
	set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
		WhenDeleted: "Delete", WhenScaled: "Retain",
	}
	return set
}

// createAsUser creates an object as somebody other than the operator.
func (b *fixture) createAsUser(object client.Object) {
	object.SetNamespace(b.owner.Namespace)
	must(0, admin.Create(b.Context(), object, client.FieldOwner("kubectl")))
}

// deleteOwner returns once the garbage collector has deleted the owner's dependants.
func (b *fixture) deleteOwner() {
	b.Helper()
	must(0, admin.Delete(b.Context(), b.owner, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	b.eventually("the owner's deletion", func() bool { return !b.exists(b.owner.Name, &corev1.ServiceAccount{}) })
}

// wantPVCsKept adds the current PVCs to seen, and checks that every PVC in seen still exists.
func (b *fixture) wantPVCsKept(seen set) {
	b.Helper()
	var list corev1.PersistentVolumeClaimList
	must(0, admin.List(b.Context(), &list, client.InNamespace(b.owner.Namespace)))
	present := set{}
	for _, item := range list.Items {
		if item.DeletionTimestamp == nil {
			present[string(item.UID)] = item.Name
		}
	}
	maps.Copy(seen, present)
	wantEqual(b.T, "the PVCs", present, seen)
}

func (b *fixture) wantNoOwner(pvcs ...string) {
	b.Helper()
	for _, name := range pvcs {
		wantEqual(b.T, "the owners of "+name, len(get[corev1.PersistentVolumeClaim](b, name).OwnerReferences), 0)
	}
}

func TestUsersObjectIsRefusedUnlessAdopted(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	users := loginSecret(set{"password": "theirs"})
	b.createAsUser(users)
	child := owned.Child{Object: loginSecret(set{"password": "ours"})}
	_, err := b.reconcile(owned.Child{Object: configMap("first", nil)}, child)
	wantEqual(t, "the error", *wantError[*owned.NotOwnedError](t, err, "Secret login"),
		owned.NotOwnedError{Kind: "Secret", Namespace: b.owner.Namespace, Name: "login"})
	wantEqual(t, "the Secret's version", get[corev1.Secret](b, "login").ResourceVersion, users.ResourceVersion)
	wantEqual(t, "the writes", b.writes.Load(), int32(0))

	child.Adopt = true
	b.settle(child)
	wantEqual(t, "the adopted password", string(get[corev1.Secret](b, "login").Data["password"]), "ours")
}

// lateUser lets a user create an object just after the keeper has found none.
type lateUser struct {
	client.Reader
	create func()
}

func (l lateUser) GetClient() client.Client    { return admin }
func (l lateUser) GetAPIReader() client.Reader { return l }
func (l lateUser) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	defer l.create()
	return l.Reader.Get(ctx, key, object, options...)
}

func TestObjectMadeBetweenReadAndWriteIsLeftAlone(t *testing.T) {
	t.Parallel()
	for _, replacesChild := range []bool{false, true} {
		b := newFixture(t)
		if replacesChild {
			b.settle(owned.Child{Object: configMap("settings", set{"of": "earlier"})})
		}
		users := configMap("settings", set{"of": "user"})
		keeper := b.operator.Keeper(lateUser{admin, func() {
			users.Namespace = b.owner.Namespace
			if users.UID == "" {
				must(0, client.IgnoreNotFound(admin.Delete(t.Context(), users)))
				b.createAsUser(users)
			}
		}})
		result, err := keeper.Apply(t.Context(), b.owner, owned.Child{Object: configMap("settings", set{"of": "operator"})})
		if err == nil && result.IsZero() {
			t.Error("the Keeper returned no error and asked for no requeue")
		}
		wantEqual(t, "the user's version", get[corev1.ConfigMap](b, "settings").ResourceVersion, users.ResourceVersion)
	}
}

func TestClaimsAndRetainedChildrenOutliveTheirOwner(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	kept := []owned.Child{{Object: pvc("data", "1Gi")}, {Object: loginSecret(set{"password": "1"}), Retain: true}}
	scratch := owned.Child{Object: pvc("scratch", "1Gi"), DeleteWithOwner: true}
	b.settle(append(kept, scratch, owned.Child{Object: configMap("settings", nil)})...)
	data := get[corev1.PersistentVolumeClaim](b, "data")
	wantEqual(t, "the requests for the PVC's owner", owned.OwnerOf(&corev1.ServiceAccount{})(t.Context(), data),
		[]reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(b.owner)}})
	wantEqual(t, "the requests for an owner of another kind", len(owned.OwnerOf(&corev1.Pod{})(t.Context(), data)), 0)

	b.deleteOwner()
	wantEqual(t, "what is left", slices.Sorted(maps.Keys(b.children(admin))), []string{"PersistentVolumeClaim data", "Secret login"})

	stranger := &corev1.ServiceAccount{ObjectMeta: named("stranger")}
	b.createAsUser(stranger)
	_, err := b.Apply(t.Context(), stranger, kept...)
	_ = wantError[*owned.NotOwnedError](t, err, "data")
	_, err = b.Apply(t.Context(), stranger, owned.Child{Object: pvc("data", "1Gi"), Adopt: true})
	_ = wantError[*controllerutil.AlreadyOwnedError](t, err, "shop")

	b.owner = &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: b.owner.Namespace, Name: b.owner.Name}}
	b.createAsUser(b.owner)
	b.settle(kept...)
	wantEqual(t, "the PVC of the recreated owner", get[corev1.PersistentVolumeClaim](b, "data").UID, data.UID)

	if _, err := b.reconcile(owned.Child{Object: pvc("both", "1Gi"), Retain: true, DeleteWithOwner: true}); err == nil {
		t.Error("a child is both retained and deleted")
	}
}

func TestRetainedChildIsNeverPruned(t *testing.T) {
	t.Parallel()
	b := newFixture(t, func(o *owned.Operator) { o.PruneClaims = true })
	b.createAsPreviousRelease(loginSecret(nil))
	b.settle(owned.Child{Object: loginSecret(nil), Retain: true}, owned.Child{Object: pvc("data", "1Gi"), Retain: true})
	b.wantNoWrite()
	b.deleteOwner()
	wantEqual(t, "what is left", len(b.children(admin)), 2)
}

func TestPrunedStatefulSetLeavesItsClaims(t *testing.T) {
	t.Parallel()
	for _, retainsFirst := range []bool{false, true} {
		b := newFixture(t)
		db := deletingPVCs(statefulSet("db", nil, nil))
		for _, replicas := range []int32{3, 1} { // two PVCs have no pod at the end
			db.Spec.Replicas = &replicas
			b.settle(owned.Child{Object: db, Component: "db"})
			b.eventually("the pods", func() bool {
				return len(b.readyPods(b.operator.Selector(b.owner, "db"))) == int(replicas) &&
					len(get[corev1.PersistentVolumeClaim](b, "data-db-0").OwnerReferences) > 0
			})
		}
		if retainsFirst {
			db.Spec.PersistentVolumeClaimRetentionPolicy = nil
			b.settle(owned.Child{Object: db, Component: "db"})
		}
		pvcs := set{}
		b.wantPVCsKept(pvcs)
		b.settleDespiteConflicts()
		b.eventually("the pruning", func() bool {
			return !b.exists("db", &appsv1.StatefulSet{}) && len(b.readyPods(b.operator.Selector(b.owner, "db"))) == 0
		})
		b.wantNoOwner("data-db-0", "data-db-1", "data-db-2")
		b.wantPVCsKept(pvcs)
	}
}

func TestCustomResourceWithClaimsIsNotPruned(t *testing.T) {
	t.Parallel()
	needAPIServer(t)
	definition := &unstructured.Unstructured{}
	must(0, definition.UnmarshalJSON([]byte(`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": {"name": "databases.example.com"},
		"spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Database", "plural": "databases"},
		"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}`)))
	must(0, client.IgnoreAlreadyExists(admin.Create(t.Context(), definition)))
	b := newFixture(t)
	database := func(name string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "example.com/v1", "kind": "Database", "metadata": map[string]any{"name": name, "namespace": b.owner.Namespace},
		}}
	}
	b.eventually("the kind", func() bool { return admin.Create(t.Context(), database("trial"), client.DryRunAll) == nil })
	keeper := owned.Operator{Name: "tester", Kinds: []client.Object{database("")}}.Keeper(lateUser{admin, func() {}})
	must(keeper.Sync(t.Context(), b.owner, owned.Child{Object: database("full")}, owned.Child{Object: database("empty")}))
	full, data := database("full"), pvc("data", "1Gi")
	b.exists("full", full)
	data.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(full, full.GroupVersionKind())}
	b.createAsUser(data)

	must(keeper.Sync(t.Context(), b.owner))
	wantEqual(t, "which exist", []bool{b.exists("full", full), b.exists("empty", database(""))}, []bool{true, false})
}

func TestBuiltInChildWithClaimsIsNotPruned(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	b.settle(owned.Child{Object: configMap("holder", nil)})
	data := pvc("data", "1Gi")
	data.Namespace = b.owner.Namespace
	must(0, controllerutil.SetOwnerReference(get[corev1.ConfigMap](b, "holder"), data, admin.Scheme()))
	b.createAsUser(data)
	b.wantNoWrite()
}

func TestSecretIsNotRecreatedWithoutOthersKeys(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	login := loginSecret(set{"user": "a", "dropped": "a"})
	b.settle(owned.Child{Object: login})
	b.patchAs("generator", get[corev1.Secret](b, "login"), `{"stringData": {"password": "once"}}`)
	login.Type, login.StringData = "example.com/login", set{"user": "a"}
	_, err := b.reconcile(owned.Child{Object: login, Recreate: true})
	_ = wantError[error](t, err, "losing its key password")

	b.patchAs("generator", get[corev1.Secret](b, "login"), `{"data": {"password": null}}`)
	b.settle(owned.Child{Object: login, Recreate: true})
	wantEqual(t, "the type", get[corev1.Secret](b, "login").Type, login.Type)
}

func TestLeavingReplicasOutKeepsTheCount(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	db, web := statefulSet("db", nil, nil), deployment(nil, nil)
	children := []owned.Child{{Object: db, Component: "db"}, {Object: web, Component: "web"}}
	counts := func() []int32 {
		return []int32{*get[appsv1.StatefulSet](b, "db").Spec.Replicas, *get[appsv1.Deployment](b, "web").Spec.Replicas}
	}
	b.settle(children...)
	db.Spec.Replicas, web.Spec.Replicas, web.Spec.MinReadySeconds = nil, nil, 1
	b.settle(children...)
	wantEqual(t, "the replicas", counts(), []int32{3, 2})
	wantEqual(t, "the change beside them", get[appsv1.Deployment](b, "web").Spec.MinReadySeconds, int32(1))
	b.wantNoWrite(children...)

	db.Spec.Replicas = new(int32(1))
	b.settle(children...)
	wantEqual(t, "the replicas once the child sets them again", counts(), []int32{1, 2})
}

func TestTakeOverSparesSecretDataAndFinalizers(t *testing.T) {
	t.Parallel()
	for _, applies := range []bool{false, true} {
		b := newFixture(t, func(o *owned.Operator) { o.TakeOver = []string{"manager"} })
		old := &corev1.Secret{
			ObjectMeta: named("login"), Type: "example.com/login",
			Data: map[string][]byte{"generated": []byte("once"), "user": []byte("old")},
		}
		old.Labels, old.Finalizers = set{"old": "1"}, []string{"example.com/backup"}
		if applies {
			applied := coreapply.Secret("login", b.owner.Namespace).
				WithType(old.Type).WithData(old.Data).WithLabels(old.Labels).WithFinalizers(old.Finalizers...)
			must(0, admin.Apply(t.Context(), applied, client.FieldOwner("manager")))
		} else {
			b.createAsPreviousRelease(old)
		}
		b.settle(owned.Child{Object: loginSecret(set{"user": "new"}), Adopt: applies})
		now := get[corev1.Secret](b, "login")
		wantEqual(t, "the data", now.Data, map[string][]byte{"generated": []byte("once"), "user": []byte("new")})
		wantEqual(t, "the finalizers", now.Finalizers, []string{"example.com/backup"})
		wantEqual(t, "the labels", now.Labels, b.operator.Selector(b.owner, ""))

		// Adding to TakeOver takes no more fields from a manager that has already been taken over.
		b.patchAs("manager", now, `{"metadata": {"labels": {"later": "1"}}}`)
		b.operator.TakeOver = []string{"another", "manager"}
		b.restart()
		b.settle(owned.Child{Object: loginSecret(nil)})
		now = get[corev1.Secret](b, "login")
		wantEqual(t, "the data once the child drops its key", now.Data, map[string][]byte{"generated": []byte("once")})
		wantEqual(t, "the later label", now.Labels["later"], "1")
	}
}

// applyAsVersion1 applies a child as format version 1 did: with an owner reference whatever its kind.
func (b *fixture) applyAsVersion1(object client.Object, component string) {
	object.SetNamespace(b.owner.Namespace)
	object.SetLabels(b.operator.Selector(b.owner, component))
	object.SetAnnotations(set{"owned.daytwo/applied": "e3b0-0123456789abcdef0123456789abcdef"})
	object.GetObjectKind().SetGroupVersionKind(must(admin.GroupVersionKindFor(object)))
	must(0, controllerutil.SetControllerReference(b.owner, object, admin.Scheme()))
	applied := &unstructured.Unstructured{}
	must(0, admin.Scheme().Convert(object, applied, nil))
	delete(applied.Object, "status")
	must(0, admin.Apply(b.Context(), client.ApplyConfigurationFromUnstructured(applied), client.FieldOwner(b.operator.Name)))
}

func TestChildrenOfVersion1MoveOnWithTheirPods(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	b.owner.Labels = set{"objectset.rio.cattle.io/hash": "abc"}
	identity, pods := b.operator.Selector(b.owner, "web"), b.operator.Selector(b.owner, "web")
	maps.Copy(pods, b.owner.Labels)
	b.applyAsVersion1(deployment(identity, pods), "web")
	b.applyAsVersion1(pvc("wanted", "1Gi"), "")
	b.applyAsVersion1(pvc("unwanted", "1Gi"), "")
	before := get[appsv1.Deployment](b, "web")

	web := deployment(nil, nil)
	web.Spec.Replicas = nil
	children := []owned.Child{{Object: web, Component: "web", ToPods: true}, {Object: pvc("wanted", "1Gi")}}
	b.settle(children...)
	wantEqual(t, "the Deployment's spec", get[appsv1.Deployment](b, "web").Spec, before.Spec)
	b.wantNoOwner("wanted", "unwanted")
	b.wantNoWrite(children...)
}

func TestClaimOfVersion1IsSavedWhileItsOwnerIsBeingDeleted(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	b.applyAsVersion1(pvc("data", "1Gi"), "")
	b.patchAs("operator", b.owner, `{"metadata": {"finalizers": ["example.com/wait"]}}`)
	must(0, admin.Delete(t.Context(), b.owner))
	b.owner = get[corev1.ServiceAccount](b, b.owner.Name)
	b.settle(owned.Child{Object: pvc("data", "1Gi")}, owned.Child{Object: configMap("settings", nil)})
	b.wantNoOwner("data")
	wantEqual(t, "that a child was made", b.exists("settings", &corev1.ConfigMap{}), false)
}
