//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/survey"
)

func workloadYAML(kind, name, selector, labels, more string) string {
	return fmt.Sprintf("--- {apiVersion: apps/v1, kind: %s, metadata: {name: %s, namespace: UNIQUE}, "+
		"spec: {selector: {matchLabels: {%s}}, "+
		"template: {metadata: {labels: {%s}}, spec: {containers: [{name: main, image: app}]}}, %s}}\n", kind, name, selector, labels, more)
}

func serviceYAML(name, selector string) string {
	return fmt.Sprintf("--- {apiVersion: v1, kind: Service, metadata: {name: %s, namespace: UNIQUE}, "+
		"spec: {clusterIP: None, ports: [{port: 80}], selector: {%s}}}\n", name, selector)
}

// checkCluster checks one namespace, as it is or with some manifests applied.
func checkCluster(t *testing.T, options survey.Options, applied string) rule.Verdict {
	t.Helper()
	if options.Cluster == nil {
		options.Cluster = box.Config()
	}
	if applied != "" {
		options.Paths = []string{survey.StdinPath}
		options.Stdin = strings.NewReader(strings.ReplaceAll(applied, "UNIQUE", options.Namespace))
	}
	seen, err := survey.Gather(t.Context(), options)
	check(t, err)
	return rule.Inspect(seen.Surveys)
}

func wantFindings(t *testing.T, v rule.Verdict, want ...string) {
	t.Helper()
	var got []string
	for _, f := range v.Findings {
		got = append(got, fmt.Sprintf("%s %s %s", f.Severity, f.Rule, f.Object))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Fatalf("findings (-want +got):\n%s\n%+v", diff, v.Findings)
	}
}

func awaitReadyPods(t *testing.T, namespace string, n int) {
	t.Helper()
	eventually(t, "the pods", func() bool {
		pods := must(client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})).Items
		return len(pods) == n && !slices.ContainsFunc(pods, func(p corev1.Pod) bool { return p.Status.Phase != corev1.PodRunning })
	})
}

func TestCheckAgreesWithEndpointSlices(t *testing.T) {
	t.Parallel()
	namespace, r := newNamespace(t), rand.New(rand.NewPCG(1, 2))
	term := func(key string) string { return fmt.Sprintf("%s: v%d", key, r.IntN(3)) }
	var text string
	for i, kind := range []string{"Deployment", "Deployment", "Deployment", "StatefulSet", "StatefulSet", "ReplicaSet"} {
		own := fmt.Sprintf("app: w%d", i)
		text += workloadYAML(kind, fmt.Sprint("w", i), own, strings.Join([]string{own, term("tier"), term("team")}, ", "), "replicas: 2")
	}
	text += "--- {apiVersion: v1, kind: Pod, metadata: {name: bare, namespace: UNIQUE, labels: {tier: v0, lone: v0}}, " +
		"spec: {containers: [{name: main, image: app}]}}\n"
	text += workloadYAML("StatefulSet", "held", "app: held", "app: held", "updateStrategy: {type: OnDelete}")
	apply(t, namespace, text)
	awaitReadyPods(t, namespace, 14)
	w0Pods := must(client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "app=w0"}))
	hash := w0Pods.Items[0].Labels["pod-template-hash"]

	text = workloadYAML("StatefulSet", "held", "app: held", "app: held, late: v0", "updateStrategy: {type: OnDelete}") +
		serviceYAML("outrun", "late: v0")
	for i := range 80 {
		terms := []string{
			term("tier"), term("team"), term("lone"), fmt.Sprintf("app: w%d", r.IntN(7)),
			"pod-template-hash: '" + []string{hash, "gone"}[r.IntN(2)] + "'",
			fmt.Sprintf("statefulset.kubernetes.io/pod-name: w%d-%d", 2+r.IntN(3), r.IntN(2)),
		}
		r.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
		text += serviceYAML(fmt.Sprint("s", i), strings.Join(terms[:1+r.IntN(2)], ", "))
	}
	apply(t, namespace, text)

	// The pods existed before the Services, so a Service's first EndpointSlice is already complete.
	var endpoints map[string]int
	eventually(t, "a slice for every Service", func() bool {
		endpoints = map[string]int{}
		for _, slice := range must(client.DiscoveryV1().EndpointSlices(namespace).List(t.Context(), metav1.ListOptions{})).Items {
			endpoints[slice.Labels["kubernetes.io/service-name"]] += len(slice.Endpoints)
		}
		return len(endpoints) == 81
	})
	var want []string
	for name, n := range endpoints {
		if name != "outrun" && n == 0 {
			want = append(want, "error dangling-selector Service "+name)
		}
	}
	if endpoints["outrun"] != 0 || len(want) < 20 || len(want) > 60 {
		t.Fatalf("the Services are no fair test: %v", endpoints)
	}
	wantFindings(t, checkCluster(t, survey.Options{Namespace: namespace}, ""), append(want, "error selector-outage Service outrun")...)
}

func TestCheckDiagnosesCopiedLabels(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	apply(t, namespace, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stores.UNIQUE.example.com}
spec: {group: UNIQUE.example.com, scope: Namespaced, names: {kind: Store, plural: stores},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}
`)
	apply(t, namespace,
		"{apiVersion: UNIQUE.example.com/v1, kind: Store, metadata: {name: carts, namespace: UNIQUE, labels: {team: shop, tool: flux}}}")
	stores := dynamic.NewForConfigOrDie(box.Config()).Resource(schema.GroupVersionResource{
		Group: namespace + ".example.com", Version: "v1", Resource: "stores",
	})
	owner := must(stores.Namespace(namespace).Get(t.Context(), "carts", metav1.GetOptions{}))
	owned := strings.NewReplacer(
		"namespace: UNIQUE",
		fmt.Sprintf("namespace: UNIQUE, ownerReferences: [{apiVersion: UNIQUE.example.com/v1, "+
			"kind: Store, name: carts, uid: %s, controller: true}]", owner.GetUID()),
	)
	apply(t, namespace, owned.Replace(workloadYAML("StatefulSet", "carts", "app: carts", "app: carts", "")+
		serviceYAML("carts", "app: carts")+serviceYAML("carts-leader", "app: carts, role: leader")))
	awaitReadyPods(t, namespace, 1)
	service := must(client.CoreV1().Services(namespace).Get(t.Context(), "carts", metav1.GetOptions{}))
	service.Spec.Selector["team"], service.Spec.Selector["tool"] = "shop", "flux"
	service = must(client.CoreV1().Services(namespace).Update(t.Context(), service, metav1.UpdateOptions{FieldManager: "store-operator"}))

	v := checkCluster(t, survey.Options{Namespace: namespace}, "")
	wantFindings(t, v, "error dangling-selector Service carts", "note dangling-selector Service carts-leader")
	f := v.Findings[0]
	wantContains(t, "the reason", f.Reason, "team=shop and tool=flux, which the pod template of StatefulSet carts does not have",
		"These 2 keys came from the owner, Store carts")
	written := service.ManagedFields[slices.IndexFunc(service.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == "store-operator"
	})].Time
	if f.Manager != "store-operator" || !f.Written.Equal(written.Time) || f.CopiedFrom.Name != "carts" {
		t.Errorf("got the manager %q at %s, and the owner %s", f.Manager, f.Written, f.CopiedFrom)
	}

	// A user who may list neither the custom resource nor the roles cannot tell whether a pod will get the leader label.
	apply(t, namespace, `
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: view, namespace: UNIQUE},
  rules: [{apiGroups: ["", apps, batch], resources: ["*"], verbs: [list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: view, namespace: UNIQUE},
  roleRef: {kind: Role, name: view}, subjects: [{kind: User, name: UNIQUE}]}`)
	viewer := box.Config()
	viewer.Impersonate.UserName = namespace
	eventually(t, "the role", func() bool {
		_, err := kubernetes.NewForConfigOrDie(viewer).CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
		return err == nil
	})
	v = checkCluster(t, survey.Options{Namespace: namespace, Cluster: viewer}, "")
	wantFindings(t, v, "error dangling-selector Service carts")
	wantContains(t, "what was not checked", fmt.Sprint(v.NotChecked),
		"Service carts-leader spec.selector inconclusive its pods or their label may appear at run time")
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestCheckReadsLittleAndSaysWhatItMayNot(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	text := workloadYAML("DaemonSet", "idle", "app: idle", "app: idle", "") +
		serviceYAML("idle", "app: idle") + serviceYAML("lost", "app: lost") + `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: core, namespace: UNIQUE},
  rules: [{apiGroups: [""], resources: ["*"], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: core, namespace: UNIQUE},
  roleRef: {kind: Role, name: core}, subjects: [{kind: User, name: UNIQUE}]}
`
	apply(t, namespace, strings.Replace(text, "containers:", "nodeSelector: {absent: label}, containers:", 1))
	// Create more than one page of Services, so that the dangling Service is on the last page.
	for i := range 500 {
		service := &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("a", i)},
			Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "example.com"},
		}
		must(client.CoreV1().Services(namespace).Create(t.Context(), service, metav1.CreateOptions{}))
	}

	config, continued := box.Config(), 0
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet || strings.Contains(r.URL.Path, "secrets") ||
				strings.Contains(r.URL.Path, "/namespaces/") && !r.URL.Query().Has("limit") {
				t.Errorf("it sent %s %s", r.Method, r.URL)
			}
			if r.URL.Query().Has("continue") {
				continued++
			}
			return next.RoundTrip(r)
		})
	})
	wantFindings(t, checkCluster(t, survey.Options{Namespace: namespace, Cluster: config}, ""), "error dangling-selector Service lost")
	if continued == 0 {
		t.Error("no list had a second page")
	}

	// This user may list pods and Services, but not the workloads.
	config.Impersonate.UserName = namespace
	v := checkCluster(t, survey.Options{Namespace: namespace, Cluster: config}, "")
	wantFindings(t, v)
	for _, name := range []string{"idle", "lost"} {
		if !slices.ContainsFunc(v.NotChecked, func(n finding.NotChecked) bool {
			return n.Rule == "dangling-selector" && n.Object.Name == name && strings.Contains(n.Reason, "RBAC denies")
		}) {
			t.Errorf("Service %s is not listed as not checked: %+v", name, v.NotChecked)
		}
	}
}

func TestCheckWhatIf(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	web := func(labels string) string { return workloadYAML("Deployment", "web", "app: web", labels, "") }
	apply(t, namespace, web("app: web, tier: front")+
		serviceYAML("web", "app: web")+serviceYAML("front", "tier: front")+serviceYAML("broken-before", "app: gone"))
	awaitReadyPods(t, namespace, 1)
	whatIf := func(applied string, want ...string) {
		t.Helper()
		wantFindings(t, checkCluster(t, survey.Options{Namespace: namespace}, applied), want...)
	}
	whatIf(web("app: web, tier: front, team: a"))
	whatIf(serviceYAML("new", "app: web"))
	whatIf(serviceYAML("new", "app: web, team: a"), "error dangling-selector Service new")
	whatIf(web("app: web, tier: back"), "error dangling-selector Service front")
	whatIf(web("app: web, tier: front, team: a")+serviceYAML("web", "app: web, team: a"), "error selector-outage Service web")
}

// The API server is the judge of what is immutable, and of what a selector must match.
func TestCheckAgreesWithValidation(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	const claim = "volumeClaimTemplates: [{metadata: {name: data, labels: {a: b}}, " +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
	originals := map[string]string{
		"statefulsets": workloadYAML("StatefulSet", "db", "app: db", "app: db, tier: back", "replicas: 1, serviceName: db, "+claim),
		"jobs": "{apiVersion: batch/v1, kind: Job, metadata: {name: seed, namespace: UNIQUE}, " +
			"spec: {parallelism: 0, template: {metadata: {labels: {app: seed}}, spec: {" +
			"restartPolicy: Never, serviceAccountName: default, " +
			"containers: [{name: main, image: app, ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5}}}]}}}}",
	}
	apply(t, namespace, originals["statefulsets"]+"---\n"+originals["jobs"])
	refusals := 0
	for _, c := range []struct{ resource, old, new string }{
		{"statefulsets", "", ""},
		{"statefulsets", "tier: back", "tier: front"},
		{"statefulsets", "matchLabels: {app: db}", "matchLabels: {app: db, tier: back}"},
		{"statefulsets", "matchLabels: {app: db}", "matchExpressions: [{key: app, operator: In, values: [db]}]"},
		{"statefulsets", "labels: {app: db,", "labels: {app: other,"},
		{"statefulsets", "a: b", "a: c"},
		{"statefulsets", ", labels: {a: b}", ""},
		{"statefulsets", "1Gi", "1024Mi"},
		{"statefulsets", "1Gi", "2Gi"},
		{"statefulsets", "accessModes", "volumeMode: Filesystem, accessModes"},
		{"statefulsets", "accessModes", "volumeMode: Block, accessModes"},
		{"statefulsets", "accessModes", "storageClassName: '', accessModes"},
		{"statefulsets", "serviceName: db", "serviceName: other"},
		{"statefulsets", "replicas: 1", "replicas: 1, podManagementPolicy: OrderedReady"},
		{"statefulsets", "replicas: 1", "replicas: 1, podManagementPolicy: Parallel"},
		{"jobs", "", ""},
		{"jobs", "cpu: 0.5", "cpu: 500m"},
		{"jobs", "image: app", "image: other"},
		{"jobs", "{app: seed}", "{app: seed, v: two}"},
	} {
		changed := strings.Replace(originals[c.resource], c.old, c.new, 1)
		object := manifests(t, namespace, changed)[0]
		resource := dynamic.NewForConfigOrDie(box.Config()).Resource(
			object.GroupVersionKind().GroupVersion().WithResource(c.resource),
		).Namespace(namespace)
		manager := must(resource.Get(t.Context(), object.GetName(), metav1.GetOptions{})).GetManagedFields()[0].Manager
		_, err := resource.Apply(t.Context(), object.GetName(), object.Unstructured,
			metav1.ApplyOptions{FieldManager: manager, Force: true, DryRun: []string{metav1.DryRunAll}})
		if err != nil && !apierrors.IsInvalid(err) {
			t.Fatal(err)
		}
		if v := checkCluster(t, survey.Options{Namespace: namespace}, changed); (len(v.Findings) > 0) != (err != nil) {
			t.Errorf("%q to %q: the server says %v, and check %+v", c.old, c.new, err, v.Findings)
		}
		if err != nil {
			refusals++
		}
	}
	if refusals < 10 {
		t.Errorf("only %d changes were refused", refusals)
	}
}
