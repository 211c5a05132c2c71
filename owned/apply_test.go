//go:build linux

package owned_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/daytwo-k8s/daytwo/owned"
)

func wantEqual(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestIdentityIsNotMetadata(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	b.owner.Labels = set{
		"team": "shop", owned.InstanceLabel: "forged", owned.OperatorLabel: "another",
		"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": "app",
		"helm.sh/chart": "a", "kustomize.toolkit.fluxcd.io/name": "a", "applyset.kubernetes.io/part-of": "a",
		"objectset.rio.cattle.io/hash": "a", "kapp.k14s.io/app": "1", "configsync.gke.io/declared-version": "v1",
	}
	b.owner.Annotations = set{
		"note": "x", "meta.helm.sh/release-name": "a", "argocd.argoproj.io/tracking-id": "a",
		"kubectl.kubernetes.io/last-applied-configuration": "{}",
	}
	b.settle(
		owned.Child{Object: statefulSet("db", b.owner.Labels, nil), Component: "db", ToPods: true},
		owned.Child{Object: deployment(nil, nil), Component: "web"},
		owned.Child{Object: service("db", nil), Component: "db"},
	)
	identity := set{owned.OperatorLabel: "tester", owned.InstanceLabel: "serviceaccount.shop", owned.ComponentLabel: "db"}
	withTeam := set(labels.Merge(identity, set{"team": "shop"}))
	db := get[appsv1.StatefulSet](b, "db")
	wantEqual(t, "the selector", db.Spec.Selector.MatchLabels, identity)
	wantEqual(t, "the Service's selector", get[corev1.Service](b, "db").Spec.Selector, identity)
	wantEqual(t, "the labels", db.Labels, withTeam)
	wantEqual(t, "the annotations", slices.Sorted(maps.Keys(db.Annotations)), []string{"note", "owned.daytwo/applied"})
	wantEqual(t, "the pods' labels", db.Spec.Template.Labels, withTeam)
	wantEqual(t, "the pods' annotations", db.Spec.Template.Annotations, set{"note": "x"})
	wantEqual(t, "the PVC template's labels", db.Spec.VolumeClaimTemplates[0].Labels, set(nil))
	wantEqual(t, "the labels of pods without ToPods",
		get[appsv1.Deployment](b, "web").Spec.Template.Labels, b.operator.Selector(b.owner, "web"))
}

func TestSelectorsAreValidAndUnique(t *testing.T) {
	long, seen := strings.Repeat("a", 250), map[string]bool{}
	for _, name := range []string{"a", long + "1", long + "2", "system:a", "system-a", strings.Repeat("a-", 40) + "b"} {
		for _, owner := range []client.Object{configMap(name, nil), service(name, nil)} {
			for _, component := range []string{"web", long, "-", "é"} {
				selector := owned.Operator{Name: "tester"}.Selector(owner, component)
				for _, value := range selector {
					wantEqual(t, "the problems of "+value, validation.IsValidLabelValue(value), []string(nil))
				}
				if key := fmt.Sprint(selector); seen[key] {
					t.Errorf("%s comes twice", key)
				} else {
					seen[key] = true
				}
			}
		}
	}
}

func TestEveryChangeIsAppliedAndNothingElseIsWritten(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	children := func(entries set) []owned.Child {
		policy := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": map[string]any{"name": "all"},
			"spec": map[string]any{"podSelector": map[string]any{}, "ingress": []any{}},
		}}
		return []owned.Child{
			{Object: coreapply.ConfigMap("settings", "").WithData(entries)},
			{Object: &corev1.Secret{ObjectMeta: named("login"), StringData: entries}},
			{Object: policy},
			{Object: statefulSet("db", nil, entries), Component: "db"},
			{Object: service("db", nil), Component: "db"},
			{Object: pdb("db", nil), Component: "db"},
			{Object: deployment(nil, nil), Component: "web"},
			{Object: pvc("files", "1024Mi")},
		}
	}
	b.settle(children(set{"kept": "1", "gone": "1"})...)
	b.patchAs("mesh", get[corev1.ConfigMap](b, "settings"), `{"metadata": {"labels": {"theirs": "1"}}, "data": {"theirs": "1"}}`)
	b.wantNoWrite(children(set{"kept": "1", "gone": "1"})...)

	changed := children(set{"kept": "2", "new": "1"})
	b.settle(changed...)
	wantEqual(t, "the ConfigMap", get[corev1.ConfigMap](b, "settings").Data, set{"kept": "2", "new": "1", "theirs": "1"})
	wantEqual(t, "the Secret", get[corev1.Secret](b, "login").Data, map[string][]byte{"kept": []byte("2"), "new": []byte("1")})
	b.restart()
	b.wantNoWrite(changed...)
}

func TestDriftIsRepaired(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	child := owned.Child{Object: deployment(nil, nil), Component: "web"}
	b.settle(child)
	want := get[appsv1.Deployment](b, "web")
	for _, patch := range []string{
		`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "other"}]`,
		`[{"op": "remove", "path": "/spec/template/spec/containers/0/ports/1"}]`,
		`[{"op": "remove", "path": "/spec/template/spec/containers/0/resources"}]`,
		`[{"op": "remove", "path": "/spec/template/spec/volumes"}]`,
		`[{"op": "replace", "path": "/spec/replicas", "value": 0}]`,
		`[{"op": "remove", "path": "/metadata/ownerReferences"}]`,
		`[{"op": "remove", "path": "/metadata/labels"}]`, // this also removes the Deployment from the cache
	} {
		must(0, admin.Patch(t.Context(), want.DeepCopy(), client.RawPatch("application/json-patch+json", []byte(patch))))
		b.eventually("the repair of "+patch, func() bool {
			b.settle(child)
			got := get[appsv1.Deployment](b, "web")
			return cmp.Equal(got.Spec, want.Spec) && cmp.Equal(got.Labels, want.Labels) &&
				cmp.Equal(got.OwnerReferences, want.OwnerReferences)
		})
	}
}

func TestOnlyOwnChildrenArePruned(t *testing.T) {
	t.Parallel()
	for _, pruneClaims := range []bool{false, true} {
		b := newFixture(t, func(o *owned.Operator) { o.PruneClaims = pruneClaims })
		labelled := configMap("not-yet-adopted", nil)
		labelled.Labels = b.operator.Selector(b.owner, "")
		b.createAsPreviousRelease(labelled)
		lookAlike := configMap("look-alike", nil)
		lookAlike.Namespace, lookAlike.Labels = b.owner.Namespace, b.operator.Selector(b.owner, "")
		must(0, admin.Create(t.Context(), lookAlike))
		wanted := owned.Child{Object: configMap("wanted", nil)}
		b.settle(wanted, owned.Child{Object: configMap("old", nil)}, owned.Child{Object: pvc("data", "1Gi")})

		b.catchUp()
		must(b.Apply(t.Context(), b.owner, wanted))
		if !b.exists("old", &corev1.ConfigMap{}) {
			t.Error("Apply has pruned")
		}
		b.eventually("the pruning", func() bool {
			_, err := b.reconcile(wanted) // the PVC may be bound at the same moment, which causes a conflict
			return err == nil
		})
		for name, want := range map[string]bool{"wanted": true, "old": false, "not-yet-adopted": true, "look-alike": true} {
			wantEqual(t, "that "+name+" exists", b.exists(name, &corev1.ConfigMap{}), want)
		}
		var data corev1.PersistentVolumeClaim
		wantEqual(t, "that the PVC is deleted", !b.exists("data", &data) || data.DeletionTimestamp != nil, pruneClaims)
	}
}

func TestAnothersChildIsLeftAlone(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	b.settle(owned.Child{Object: configMap("shared", set{"of": "first"})})
	second := &corev1.ServiceAccount{ObjectMeta: named("second")}
	second.Namespace = b.owner.Namespace
	must(0, admin.Create(t.Context(), second))
	_, err := b.Apply(t.Context(), second, owned.Child{Object: configMap("shared", set{"of": "second"})})
	_ = wantError[*controllerutil.AlreadyOwnedError](t, err, "ConfigMap shared")
	wantEqual(t, "its data", get[corev1.ConfigMap](b, "shared").Data, set{"of": "first"})
}

func TestTakeOverRemovesKeysOfThePreviousRelease(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		takeOver []string
		want     set
	}{{nil, set{"old": "1", "kept": "2", "theirs": "1"}}, {[]string{"manager"}, set{"kept": "2", "theirs": "1"}}} {
		b := newFixture(t, func(o *owned.Operator) { o.TakeOver = c.takeOver })
		old := configMap("settings", set{"old": "1", "kept": "1"})
		b.createAsPreviousRelease(old)
		b.patchAs("mesh", old, `{"data": {"theirs": "1"}}`)
		child := owned.Child{Object: configMap("settings", set{"kept": "2"})}
		b.settle(child)
		wantEqual(t, "the data", get[corev1.ConfigMap](b, "settings").Data, c.want)
		b.wantNoWrite(child)
	}
}

func TestFightIsReportedAndNotFought(t *testing.T) {
	t.Parallel()
	for patch, want := range map[string]string{
		`{"data": {"mode": "theirs"}}`:        `ConfigMap settings: the field manager "rival" keeps taking data.mode back`,
		`{"data": {"mode": null}}`:            "another writer keeps removing data.mode",
		`{"metadata": {"annotations": null}}`: "another writer keeps removing metadata.annotations",
	} {
		b := newFixture(t)
		child := func(other string) owned.Child {
			return owned.Child{Object: configMap("settings", set{"mode": "ours", "other": other})}
		}
		b.settle(child("1"))
		for range 2 {
			b.patchAs("rival", get[corev1.ConfigMap](b, "settings"), patch)
			b.settle(child("1"))
			wantEqual(t, "the repaired value", get[corev1.ConfigMap](b, "settings").Data["mode"], "ours")
			b.wantNoWrite(child("1"))
		}
		b.patchAs("rival", get[corev1.ConfigMap](b, "settings"), patch)
		left, before := get[corev1.ConfigMap](b, "settings").Data["mode"], b.writes.Load()
		_, err := b.reconcile(child("1"))
		if fight := wantError[*owned.FightError](t, err, want); b.writes.Load() != before || time.Until(fight.Until) <= 0 {
			t.Errorf("it has not backed off: %+v", fight)
		}
		_, err = b.reconcile(child("2"))
		_ = wantError[*owned.FightError](t, err, want)
		now := get[corev1.ConfigMap](b, "settings").Data
		wantEqual(t, "the other field, and the contested one", now["other"]+now["mode"], "2"+left)
	}
}

func TestRepairsThatHoldAreNoFight(t *testing.T) {
	t.Parallel()
	b := newFixture(t, func(o *owned.Operator) { o.BackOff = time.Nanosecond })
	child := owned.Child{Object: configMap("settings", set{"mode": "ours"})}
	b.settle(child)
	for range 5 {
		b.patchAs("person", get[corev1.ConfigMap](b, "settings"), `{"data": {"mode": "theirs"}}`)
		b.settle(child)
		wantEqual(t, "the value", get[corev1.ConfigMap](b, "settings").Data["mode"], "ours")
	}
}

func TestFollowOutlivesLabels(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	followed := configMap("followed", nil)
	b.createAsPreviousRelease(followed, configMap("other", nil))
	view := must(cache.New(config, cache.Options{
		DefaultLabelSelector: labels.SelectorFromSet(set{"not": "this"}),
		ByObject:             map[client.Object]cache.ByObject{&corev1.ConfigMap{}: owned.Follow(client.ObjectKeyFromObject(followed))},
	}))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { _ = view.Start(ctx) }() // it ends with the context
	view.WaitForCacheSync(ctx)
	b.patchAs("person", followed, `{"metadata": {"labels": {"release": "2"}}}`)
	b.eventually("that object alone, with its new label", func() bool {
		var list corev1.ConfigMapList
		must(0, view.List(ctx, &list))
		return len(list.Items) == 1 && list.Items[0].Labels["release"] == "2"
	})
}

func TestTakingOverHappensOnceAndSparesReplicas(t *testing.T) {
	t.Parallel()
	b := newFixture(t, func(o *owned.Operator) { o.TakeOver = []string{"manager"} })
	b.createAsPreviousRelease(deployment(oldSelector, oldSelector))
	scaledByOthers := deployment(nil, nil)
	scaledByOthers.Spec.Replicas = nil
	child := owned.Child{Object: scaledByOthers, Component: "web"}
	b.settle(child)
	wantEqual(t, "the replicas", *get[appsv1.Deployment](b, "web").Spec.Replicas, int32(2))

	b.patchAs("manager", get[appsv1.Deployment](b, "web"), `{"metadata": {"labels": {"later": "1"}}}`)
	b.wantNoWrite(child)

	child.Recreate = true
	if _, err := b.reconcile(child); err == nil || !strings.Contains(err.Error(), "its 2 replicas") {
		t.Errorf("recreating: got %v", err)
	}
}

func TestChangeIsAppliedDespiteClashWithLiveFields(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	web, front := deployment(nil, nil), service("web", nil)
	deny := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": map[string]any{"name": "deny"},
		"spec": map[string]any{"podSelector": map[string]any{}, "ingress": []any{}},
	}}
	children := []owned.Child{{Object: web, Component: "web"}, {Object: front, Component: "web"}, {Object: deny}}
	b.settle(children...)
	web.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	b.patchAs("person", get[corev1.Service](b, "web"), `{"spec": {"ports": [{"port": 8080}]}}`)
	b.patchAs("person", get[networkingv1.NetworkPolicy](b, "deny"), `{"spec": {"ingress": [{}]}}`)
	b.settle(children...)
	ports := get[corev1.Service](b, "web").Spec.Ports
	strategy := get[appsv1.Deployment](b, "web").Spec.Strategy.Type
	rules := get[networkingv1.NetworkPolicy](b, "deny").Spec.Ingress
	wantEqual(t, "the strategy, ports and rules", fmt.Sprint(strategy, " ", len(ports), ports[0].Port, len(rules)), "Recreate 1 80 0")

	front.Spec.Ports[0].Port = 81
	b.settle(children...)
	wantEqual(t, "the ports after a later change", len(get[corev1.Service](b, "web").Spec.Ports), 1)
}
