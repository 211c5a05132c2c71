//go:build linux

package cli

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// everything lists each object with its resourceVersion, except for Events and Leases, which change by themselves.
func everything(t *testing.T, cluster *rest.Config) (objects []string) {
	lists := must(discovery.NewDiscoveryClientForConfigOrDie(cluster).ServerPreferredResources())
	watchable := discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists)
	for resource := range must(discovery.GroupVersionResources(watchable)) {
		if slices.Contains([]string{"events", "leases"}, resource.Resource) {
			continue
		}
		for _, o := range must(dynamic.NewForConfigOrDie(cluster).Resource(resource).List(t.Context(), metav1.ListOptions{})).Items {
			if resource.Resource == "endpointslices" { // Kubernetes rewrites a slice a second after its last change
				o.SetResourceVersion("")
			}
			objects = append(objects, fmt.Sprintln(resource.Resource, o.GetNamespace(), o.GetName(), o.GetResourceVersion()))
		}
	}
	slices.Sort(objects)
	return objects
}

func TestOnACluster(t *testing.T) {
	t.Parallel()
	plane := daytwo(t, "sandbox", "--kubeconfig", "config", "--install", example+"/config/default", "--", exampleBinary("faulty")).start()
	cluster := plane.connect("config")
	cluster.QPS, cluster.WarningHandler = -1, rest.NoWarnings{}
	client := kubernetes.NewForConfigOrDie(cluster)
	applyFile(t, cluster, example+"/config/samples/cache.yaml") // someone's own instance
	precious := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "precious", Labels: map[string]string{"daytwo/scratch": "copied"}}}
	must(client.CoreV1().Namespaces().Create(t.Context(), precious, metav1.CreateOptions{}))
	var before []string
	plane.eventually("the cluster to settle", func() bool {
		last := before
		before = everything(t, cluster)
		return readyEndpoints(t, cluster) == 3 && slices.Equal(last, before)
	})
	wantAsFound := func(when string) {
		t.Helper()
		if diff := cmp.Diff(before, everything(t, cluster)); diff != "" {
			t.Errorf("%s the cluster is not as it was (-before +now):\n%s", when, diff)
		}
	}
	test := func(flags ...string) *run {
		return plane.after(t, append([]string{
			"test", "--cluster", "--kubeconfig", "config", "--sample", example + "/config/samples/cache.yaml", "--retry-period", "1s",
		}, flags...)...)
	}
	underWay := func() *run {
		r := test("--context", "daytwo").start()
		r.eventually("its first instances", func() bool { return strings.Contains(r.stderr.String(), "finding out where") })
		return r
	}

	test().want(exitUnchecked, "name its context with --context")
	test("--context", "other").want(exitUnchecked, `no context "other"`)
	test("--context", "daytwo", "--install", "x").want(exitUnchecked, "--install is for the sandbox")
	test("--context", "daytwo", "--sample", "wide.yaml").
		write("wide.yaml", "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: x}}").
		want(exitUnchecked, "wide.yaml:1", "it is cluster-wide")

	test("--context", "daytwo", "--fields", "all").want(exitUnchecked, "name the fields with --only")

	whole := test("--context", "daytwo", "-o", "json").want(exitFindings)
	if diff := cmp.Diff([]string{
		"dangling-selector Service spec.selector", "stale-field Service metadata.annotations",
		"stale-field StatefulSet metadata.labels", "stale-field StatefulSet spec.template.metadata.labels",
		"sticky-field Service metadata.annotations", "sticky-field StatefulSet metadata.labels",
		"sticky-field StatefulSet spec.template.metadata.labels",
		"unrepaired-drift Service spec.selector", "volatile-selector Service spec.selector",
	}, findingsOf(t, whole)); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	wantContains(t, fmt.Sprint(parseReport(t, whole.stdout.String()).NotChecked),
		"{blind-watch on a cluster there is no audit stream", "{forbidden-request on a cluster",
		"{late-update daytwo may not restart the controller", "{needless-rollout")
	wantAsFound("after a run")

	steps := test("--context", "daytwo", "--only", "steps", "--scenario-file", "steps.yaml", "-o", "json").write("steps.yaml", `scenarios:
- {name: inside, steps: [{apply: {kind: ConfigMap, metadata: {name: a, namespace: default}}}, {patch: {metadata: {labels: {a: b}}}}]}
- {name: namespace, steps: [{apply: {kind: ConfigMap, metadata: {name: a, namespace: precious}}}]}
- {name: cluster, steps: [{delete: Namespace/precious}]}
- {name: operator, steps: [{delete: {kind: Deployment, metadata: {name: cache-operator, namespace: cache-system}}}]}
- {name: pods, steps: [{pods: crashing}]}`).want(exitFindings)
	for _, s := range reportOf(steps).Scenarios {
		if isRun := s.Name == "inside"; isRun != (len(s.Findings) > 0) || isRun == (s.Code == "unsupported") {
			t.Errorf("got the outcome %+v", s)
		}
	}
	wantContains(t, steps.stdout.String(), "a step may write only to objects in the sample's namespace (steps.yaml:5)")
	wantAsFound("after the user's scenarios")

	interrupted := underWay()
	must(0, interrupted.Process.Signal(syscall.SIGINT))
	wantContains(t, interrupted.want(exitUnchecked, "interrupted").stdout.String(), "Incomplete: the run was cut off: interrupted")
	wantAsFound("after Ctrl-C")

	killed := underWay()
	must(0, killed.Process.Kill())
	_ = killed.Wait() // killed, as asked
	clean := func(flags ...string) string {
		args := append([]string{"clean", "--kubeconfig", "config", "--context", "daytwo"}, flags...)
		return plane.after(t, args...).want(exitClean).stdout.String()
	}
	if young, left := clean("--older-than", "1h"), clean("--dry-run"); young != "" || !strings.HasPrefix(left, "daytwo-") || clean() == "" {
		t.Errorf("clean names %q as old, and %q as left", young, left)
	}
	wantAsFound("after clean")

	// The API server restarts during the install, and again in the middle of a batch.
	disrupted := test("--context", "daytwo", "-o", "json").start()
	for _, step := range []string{"twice", "confirming the suspect updates"} {
		disrupted.eventually(step, func() bool { return strings.Contains(disrupted.stderr.String(), step) })
		must(0, plane.Process.Signal(syscall.SIGUSR1))
	}
	disrupted.want(exitFindings, "the install starts over", "the cases that were under way start over")
	if diff := cmp.Diff(findingsOf(t, whole), findingsOf(t, disrupted)); diff != "" {
		t.Errorf("findings (-undisturbed +disrupted):\n%s", diff)
	}

	pod := func() string {
		return must(client.CoreV1().Pods("cache-system").List(t.Context(), metav1.ListOptions{})).Items[0].Name
	}
	first := pod()
	test("--context", "daytwo", "--restart-controller", "cache-system/cache-operator",
		"--only", "restarts", "--require", "needless-rollout").want(exitClean)
	if pod() == first {
		t.Error("the controller's pod was not replaced")
	}
	plane.stop()
}
