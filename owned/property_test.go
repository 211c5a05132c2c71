//go:build linux

package owned_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo-k8s/daytwo/owned"
)

var seeds = flag.Uint64("seeds", 8, "how many histories the property test tries")

// spec is what a user can ask of the operator under test.
type spec struct {
	env, data, serviceAnnotations set
	replicas                      int32
	cache, toPods, files, extra   bool
	// track is in the pods' labels, and in a selector that is written by hand.
	track string
}

func (s *spec) children() []owned.Child {
	web, front := deployment(nil, set{"track": s.track}), service("web", set{"track": s.track})
	web.Spec.Replicas = &s.replicas
	front.Annotations = s.serviceAnnotations
	container := &web.Spec.Template.Spec.Containers[0]
	for _, name := range slices.Sorted(maps.Keys(s.env)) {
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: s.env[name]})
	}
	children := []owned.Child{
		{Object: web, Component: "web", ToPods: s.toPods},
		{Object: front, Component: "web"},
		{Object: pdb("web", nil), Component: "web"},
		{Object: configMap("settings", s.data)},
		{Object: &corev1.Secret{ObjectMeta: named("login"), StringData: s.data}},
	}
	if s.cache {
		children = append(children,
			owned.Child{Object: deletingPVCs(statefulSet("cache", nil, nil)), Component: "cache"},
			owned.Child{Object: service("cache", nil), Component: "cache"},
		)
	}
	if s.files {
		children = append(children, owned.Child{Object: pvc("files", "1Gi")})
	}
	if s.extra {
		children = append(children, owned.Child{Object: configMap("extra", set{"of": "operator"})})
	}
	return children
}

const foreignKey = "example.com/neighbour"

func TestAnyHistoryEndsLikeAFreshInstall(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			// The other writer changes fields often here, and these changes must not count as a fight.
			noBackOff := func(o *owned.Operator) { o.BackOff = time.Nanosecond }
			b := newFixture(t, noBackOff)
			s := &spec{env: set{}, data: set{}, serviceAnnotations: set{}, replicas: 1, track: "a"}
			b.owner.Labels, b.owner.Annotations = set{}, set{}
			b.settle(s.children()...)
			random := rand.New(rand.NewPCG(seed, 0))
			users := configMap("extra", set{"of": "user"})
			users.Namespace = b.owner.Namespace
			must(0, admin.Create(t.Context(), users))
			pvcs := set{}
			for range 40 {
				b.makeRandomChange(random, s)
				// A reconcile may come late, and may read a stale cache.
				if random.IntN(3) > 0 {
					_, err := b.Sync(t.Context(), b.owner, s.children()...)
					if s.extra {
						_ = wantError[*owned.NotOwnedError](t, err, "ConfigMap extra")
						s.extra = false
					} else if err != nil && !apierrors.IsConflict(err) {
						t.Fatal(err)
					}
				}
				b.wantPVCsKept(pvcs)
			}
			s.extra = false
			b.settleDespiteConflicts(s.children()...)
			b.wantNoWrite(s.children()...)

			fresh := newFixture(t)
			fresh.owner.Labels, fresh.owner.Annotations = b.owner.Labels, b.owner.Annotations
			fresh.settle(s.children()...)
			got := b.comparable()
			if !s.files {
				delete(got, "PersistentVolumeClaim files")
			}
			wantEqual(t, "the children", got, fresh.comparable())

			// Prune the StatefulSet first. While it is still wanted, its retention policy deletes its PVCs together
			// with it.
			s.cache = false
			b.settleDespiteConflicts(s.children()...)
			b.deleteOwner()
			b.wantPVCsKept(pvcs)
			wantEqual(t, "the user's ConfigMap", get[corev1.ConfigMap](b, "extra").ResourceVersion, users.ResourceVersion)
		})
	}
}

func (b *fixture) makeRandomChange(random *rand.Rand, s *spec) {
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	edit := func(entries set, keys ...string) {
		if key, value := pick(keys...), pick("", "one", "two"); value == "" {
			delete(entries, key)
		} else {
			entries[key] = value
		}
	}
	target := s.children()[random.IntN(5)].Object.(client.Object)
	target.SetNamespace(b.owner.Namespace)
	patchExternally := func(object client.Object, patch string) {
		object.SetNamespace(b.owner.Namespace)
		merge := client.RawPatch("application/merge-patch+json", []byte(patch))
		must(0, client.IgnoreNotFound(admin.Patch(b.Context(), object, merge, client.FieldOwner("neighbour"))))
	}
	changes := []func(){
		func() { edit(b.owner.Labels, "team", "tier", "app.kubernetes.io/managed-by", owned.OperatorLabel) },
		func() { edit(b.owner.Annotations, "note", "meta.helm.sh/release-name") },
		func() { edit(s.env, "A", "B", "C") },
		func() { edit(s.data, "a", "b") },
		func() { edit(s.serviceAnnotations, "x", "note") },
		func() { s.replicas = random.Int32N(3) },
		func() { s.cache = !s.cache },
		func() { s.files = !s.files },
		func() { s.extra = true },
		func() { s.toPods = !s.toPods },
		func() { s.track = pick("a", "b") },
		func() {
			patchExternally(target, `{"metadata": {"labels": {"`+foreignKey+`": "x"}, "annotations": {"`+foreignKey+`": "x"}}}`)
		},
		func() {
			patchExternally(target, `{"metadata": {"labels": {"`+owned.OperatorLabel+`": `+pick("null", `"other"`)+`}}}`)
		},
		func() { patchExternally(target, `{"metadata": {"annotations": null}}`) },
		func() { patchExternally(service("web", nil), `{"spec": {"selector": {"track": "wrong"}}}`) },
		func() { patchExternally(deployment(nil, nil), `{"spec": {"replicas": 3}}`) },
		func() { must(0, client.IgnoreNotFound(admin.Delete(b.Context(), target))) },
		b.restart,
	}
	changes[random.IntN(len(changes))]()
}

// comparable leaves out what the server assigns, and what the other writer has added.
func (b *fixture) comparable() map[string]any {
	children := map[string]any{}
	for name, child := range b.children(admin) {
		content := must(runtime.DefaultUnstructuredConverter.ToUnstructured(child))
		labels, annotations := child.GetLabels(), child.GetAnnotations()
		for _, entries := range []set{labels, annotations} {
			maps.DeleteFunc(entries, func(key, _ string) bool {
				return slices.Contains([]string{
					foreignKey, "owned.daytwo/applied", "owned.daytwo/owner", "owned.daytwo/owned-claims",
					"deployment.kubernetes.io/revision",
				}, key)
			})
		}
		if _, isPVC := child.(*corev1.PersistentVolumeClaim); isPVC {
			if child.GetName() == "files" { // binding changes a PVC at an unpredictable time, so only its labels are compared
				children[name] = labels
			}
			continue
		}
		for _, path := range []string{"status", "spec.clusterIP", "spec.clusterIPs"} {
			unstructured.RemoveNestedField(content, strings.Split(path, ".")...)
		}
		content["metadata"] = fmt.Sprint(labels, annotations)
		children[name] = content
	}
	if len(children) < 5 {
		b.Fatal("children are missing; there are ", slices.Collect(maps.Keys(children)))
	}
	return children
}
