//go:build linux

package owned_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/owned"
)

var (
	oldSelector = set{"app": "db"}
	oldLabels   = set{"app": "db", "team": "shop"}
)

func (b *fixture) awaitPods(n int, selector set) {
	b.Helper()
	b.eventually("the pods", func() bool { return len(b.readyPods(selector)) == n })
}

// The pods are replaced one at a time and by hand, so that every moment of the rollout can be looked at.
func TestSelectorsKeepTheirPodsDuringARollout(t *testing.T) {
	t.Parallel()
	b := newFixture(t, func(o *owned.Operator) { o.TakeOver = []string{"manager"} })
	old, wanted := statefulSet("db", oldSelector, oldLabels), statefulSet("db", nil, nil)
	old.Spec.VolumeClaimTemplates[0].Labels = oldLabels
	old.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	wanted.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	b.createAsPreviousRelease(old, service("healthy", oldLabels),
		service("broken", set{"app": "db", "team": "other"}), pdb("db", oldLabels))
	b.awaitPods(3, oldLabels)
	children := []owned.Child{
		{Object: wanted, Component: "db"},
		{Object: service("healthy", nil), Component: "db"},
		{Object: service("broken", nil), Component: "db"},
		{Object: pdb("db", nil), Component: "db"},
	}
	identity := b.operator.Selector(b.owner, "db")
	wantAllSelected := func() {
		t.Helper()
		wantEqual(t, "the healthy Service's pods", len(b.readyPods(get[corev1.Service](b, "healthy").Spec.Selector)), 3)
		wantEqual(t, "the PDB's pods", len(b.readyPods(get[policyv1.PodDisruptionBudget](b, "db").Spec.Selector.MatchLabels)), 3)
	}
	b.eventually("the new template", func() bool {
		must(b.reconcile(children...))
		db := get[appsv1.StatefulSet](b, "db")
		return db.Spec.Template.Labels["team"] == "" && db.Status.ObservedGeneration == db.Generation
	})
	for i, name := range []string{"db-0", "db-1", "db-2"} {
		if !must(b.reconcile(children...)) {
			t.Errorf("with %d pods replaced, the keeper does not ask for a requeue", i)
		}
		wantAllSelected()
		must(0, admin.Delete(t.Context(), get[corev1.Pod](b, name)))
		b.awaitPods(i+1, identity)
		wantAllSelected()
	}
	b.settle(children...)
	db := get[appsv1.StatefulSet](b, "db")
	wantEqual(t, "the workload's selector and uid", []any{db.Spec.Selector.MatchLabels, db.UID}, []any{oldSelector, old.UID})
	wantEqual(t, "the healthy selector", get[corev1.Service](b, "healthy").Spec.Selector, identity)
	wantEqual(t, "the broken selector", get[corev1.Service](b, "broken").Spec.Selector, identity)
	b.wantNoWrite(children...)
}

func TestSelectorMayNarrowToSomePods(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	children := func(narrowing set) []owned.Child {
		return []owned.Child{
			{Object: statefulSet("db", nil, nil), Component: "db"},
			{Object: service("db", narrowing), Component: "db", RuntimeLabels: []string{"role"}},
		}
	}
	b.settle(children(nil)...)
	b.awaitPods(3, nil)
	if !must(b.reconcile(children(set{"role": "leader"})...)) || get[corev1.Service](b, "db").Spec.Selector["role"] != "" {
		t.Error("the selector has moved before there is a leader")
	}
	b.patchAs("election", get[corev1.Pod](b, "db-1"), `{"metadata": {"labels": {"role": "leader"}}}`)
	b.settle(children(set{"role": "leader"})...)
	wantEqual(t, "its pods", len(b.readyPods(get[corev1.Service](b, "db").Spec.Selector)), 1)
}

func TestSelectorErrorPreventsEveryWrite(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	b.owner.Labels = set{"team": "shop"}
	web := owned.Child{Object: deployment(nil, set{"app": "web"}), Component: "web", ToPods: true}
	spread := deployment(nil, nil)
	spread.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{LabelSelector: matching(set{"app": "wbe"})}}
	for phrase, children := range map[string][]owned.Child{
		"Service web: spec.selector (app=wbe) misses the pods of Deployment web": {web, {Object: service("web", set{"app": "wbe"})}},
		"PodDisruptionBudget web: spec.selector (team=shop) misses":              {web, {Object: pdb("web", b.owner.Labels)}},
		"Component (wbe) is not the Component of any workload":                   {web, {Object: service("web", nil), Component: "wbe"}},
		"misses its own pod template":                                            {{Object: deployment(set{"app": "a"}, set{"app": "b"})}},
		"set the child's Component":                                              {{Object: deployment(nil, nil)}},
		"also selects the pods of StatefulSet db": {
			web, {Object: statefulSet("db", nil, nil), Component: "web"},
		},
		"topologySpreadConstraints[0] (app=wbe)": {{Object: spread, Component: "web"}},
	} {
		_, err := b.reconcile(append([]owned.Child{{Object: configMap("first", nil)}}, children...)...)
		_ = wantError[*owned.SelectorError](t, err, phrase)
	}
	wantEqual(t, "the writes", b.writes.Load(), int32(0))
	b.settle(web, owned.Child{Object: service("web", set{"app": "web"})}, owned.Child{Object: service("external", nil)})
}

func TestRecreatingIsOptInAndKeepsThePods(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	child := owned.Child{Object: statefulSet("db", nil, nil), Component: "db"}
	b.settle(child)
	b.awaitPods(3, nil)
	first, pods := get[appsv1.StatefulSet](b, "db"), b.readyPods(nil)

	larger := statefulSet("db", nil, nil)
	larger.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests["storage"] = resource.MustParse("2Gi")
	child.Object = larger
	if _, err := b.reconcile(child); !apierrors.IsInvalid(err) {
		t.Errorf("with no opt-in: got %v", err)
	}
	invalid := larger.DeepCopy()
	invalid.Spec.Replicas = new(int32(-1))
	_, err := b.reconcile(owned.Child{Object: invalid, Component: "db", Recreate: true})
	if !apierrors.IsInvalid(err) || get[appsv1.StatefulSet](b, "db").DeletionTimestamp != nil {
		t.Errorf("the StatefulSet was deleted although its replacement is invalid: %v", err)
	}
	wantEqual(t, "the uid", get[appsv1.StatefulSet](b, "db").UID, first.UID)

	child.Recreate = true
	b.settle(child)
	b.eventually("the new set to adopt the pods", func() bool {
		db := get[appsv1.StatefulSet](b, "db")
		return db.UID != first.UID && db.Status.ReadyReplicas == 3
	})
	wantEqual(t, "the pods", b.readyPods(nil), pods)
}

func TestRecreatingGivesANewSelectorOnceThePodsHaveIt(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	b.createAsPreviousRelease(deployment(set{"app": "web"}, set{"app": "web"}), statefulSet("db", oldSelector, oldSelector))
	b.awaitPods(5, nil)
	renamed := statefulSet("db", nil, nil)
	renamed.Spec.ServiceName = "new" // which is immutable too
	b.settle(
		owned.Child{Object: deployment(nil, nil), Component: "web", Recreate: true},
		owned.Child{Object: renamed, Component: "db", Recreate: true},
	)
	wantEqual(t, "the Deployment's selector", get[appsv1.Deployment](b, "web").Spec.Selector.MatchLabels,
		b.operator.Selector(b.owner, "web"))
	wantEqual(t, "the StatefulSet's selector", get[appsv1.StatefulSet](b, "db").Spec.Selector.MatchLabels,
		b.operator.Selector(b.owner, "db"))
	b.eventually("no pod to be left behind", func() bool {
		return len(b.readyPods(nil)) == 5 && len(b.readyPods(b.operator.Selector(b.owner, ""))) == 5 &&
			len(b.readyPods(set{"app": "web"}))+len(b.readyPods(oldSelector)) == 0
	})
}

func TestRelabelledCopySelectsItsOwnPods(t *testing.T) {
	t.Parallel()
	own := set{"name": "web", "instance": "web", "tier": "front"}
	in := func(key string, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: key, Operator: metav1.LabelSelectorOpIn, Values: values},
		}}
	}
	term := func(selector *metav1.LabelSelector, namespaces ...string) corev1.PodAffinityTerm {
		return corev1.PodAffinityTerm{LabelSelector: selector, TopologyKey: corev1.LabelHostname, Namespaces: namespaces}
	}
	build := func(labels set, name string) *appsv1.Deployment {
		d := deployment(labels, labels)
		d.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: "zone", WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: matching(labels)},
		}
		d.Spec.Template.Spec.Affinity = &corev1.Affinity{
			PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
					term(in("name", "db", name)),
					term(matching(own), "elsewhere"),
				},
				PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
					{Weight: 1, PodAffinityTerm: term(matching(labels))},
				},
			},
			PodAffinity: &corev1.PodAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
					term(matching(set{"name": "db", "instance": "web"})),
				},
			},
		}
		return d
	}
	copied := build(own, "web")
	must(0, owned.Relabel(copied, set{"name": "web-primary", "instance": "web-primary"}))
	wantEqual(t, "the copy", copied, build(set{"name": "web-primary", "instance": "web-primary", "tier": "front"}, "web-primary"))
	wantEqual(t, "the map that it shared", own["name"], "web")

	tracked := build(own, "web")
	must(0, owned.Relabel(tracked, set{"track": "primary"}))
	wantEqual(t, "the copy with a new key", tracked,
		build(set{"name": "web", "instance": "web", "tier": "front", "track": "primary"}, "web"))

	if err := owned.Relabel(service("web", nil), nil); err == nil {
		t.Error("a Service was relabelled")
	}

	t.Run("the API server accepts the copy", func(t *testing.T) {
		newFixture(t).settle(owned.Child{Object: copied})
	})
}
