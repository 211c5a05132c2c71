//go:build linux

package cli

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

func findingsOf(t testing.TB, r *run) (found []string) {
	t.Helper()
	for _, f := range parseReport(t, r.stdout.String()).Findings {
		found = append(found, strings.TrimSpace(fmt.Sprintln(f.Rule, f.Object.Kind, f.Field)))
	}
	slices.Sort(found)
	return found
}

// The sound example gives the pods new labels, which causes one rollout and nothing worse.
func TestUpgradeFromTheFaultyExample(t *testing.T) {
	t.Parallel()
	upgrade := func(more string) []string {
		r := daytwo(t, "test", "-o", "json", "--retry-period", "5s", "--only", "upgrade").write("sample.yaml", exampleSample()+more)
		r.write("daytwo.yaml", fmt.Sprintf("{install: [%[1]s/config/default], samples: [sample.yaml], command: [%[2]s], "+
			"previous: {install: [%[1]s/config/default], command: [%[3]s]}}",
			example, exampleBinary("sound"), exampleBinary("faulty")))
		r.want(exitClean, "upgrading two instances, each in a sandbox of its own")
		wantContains(t, fmt.Sprint(parseReport(t, r.stdout.String()).Summary.Checked), "selector-outage", "immutable-change")
		return findingsOf(t, r)
	}
	together := upgrade("")
	wantContains(t, fmt.Sprint(together), "needless-rollout StatefulSet")
	if diff := cmp.Diff(together, upgrade(fixedNodePort)); diff != "" {
		t.Errorf("findings (-side by side +one at a time):\n%s", diff)
	}
}

func TestUpgradeFixesBrokenServiceAndKeepsHealthyServiceUp(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "sandbox", "--writable", ".", "--kubeconfig", "config", "--install", example+"/config/default", "--", "./operator")
	r.write("operator", fmt.Sprintf("#!/bin/sh\n%s &\nwhile [ ! -e upgrade ]; do sleep 0.1; done\nkill -9 $!\nexec %s\n",
		exampleBinary("faulty"), exampleBinary("sound")))
	cluster := r.start().connect("config")
	cluster.QPS = -1
	client, ctx := kubernetes.NewForConfigOrDie(cluster), t.Context()
	apply := func(name, labels string) {
		r.write("cache.yaml", fmt.Sprintf("{apiVersion: example.com/v1, kind: Cache, metadata: {name: %s, labels: {%s}}, "+
			"spec: {replicas: 3, image: none}}", name, labels))
		applyFile(t, cluster, filepath.Join(r.Dir, "cache.yaml"))
	}
	selector := func(name string) map[string]string {
		return must(client.CoreV1().Services("default").Get(ctx, name, metav1.GetOptions{})).Spec.Selector
	}
	// The healthy Service's selector has a Helm label, which the sound operator removes from the pods.
	apply("healthy", "app.kubernetes.io/managed-by: Helm")
	apply("carts", "")
	r.eventually("both to have endpoints", func() bool {
		return readyEndpoints(t, cluster) == 3 && endpointsOf(t, cluster, "healthy") == 3
	})
	apply("carts", "team: shop")
	r.eventually("one to break", func() bool { return readyEndpoints(t, cluster) == 0 })

	changes := must(client.DiscoveryV1().EndpointSlices("default").
		Watch(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=healthy"}))
	fewest := make(chan int)
	go func() {
		n := 3
		for event := range changes.ResultChan() {
			if slice, isSlice := event.Object.(*discoveryv1.EndpointSlice); isSlice {
				n = min(n, readyIn(*slice))
			}
		}
		fewest <- n
	}()
	r.write("upgrade", "")
	r.eventually("both to have the new selector, and their endpoints", func() bool {
		return selector("carts")["owned.daytwo/component"] != "" && selector("healthy")["owned.daytwo/component"] != "" &&
			readyEndpoints(t, cluster) == 3 && endpointsOf(t, cluster, "healthy") == 3
	})
	changes.Stop()
	if <-fewest == 0 {
		t.Error("the healthy Service has had no endpoints")
	}
	r.stop()
}

func TestControllersNeedAnAccountEach(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "test")
	r.write("second.yaml", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: twin, namespace: cache-system},
  spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {serviceAccountName: cache-operator, containers: [{name: main, image: none}]}}}}`)
	r.write("daytwo.yaml", fmt.Sprintf("{install: [%[1]s/config/default, second.yaml], samples: [%[1]s/config/samples], "+
		"command: [%[2]s], controllers: [{workload: twin, command: [%[2]s]}]}", example, exampleBinary("sound")))
	r.want(exitUnchecked, "Deployment cache-operator and Deployment twin share a service account")
}

func TestForgottenSampleDoesNotPass(t *testing.T) {
	t.Parallel()
	daytwo(t, "test", "--install", example+"/config/default", "--", "true").want(exitUnchecked, "Give a sample")
}

var otherLanguages = flag.Bool("other-languages", false, "run the Java and Python examples, which need their tools")

func TestOtherLanguages(t *testing.T) {
	if !*otherLanguages {
		t.Skip("make other-languages runs this")
	}
	for language, want := range map[string][]string{
		"java": {
			"blind-watch StatefulSet metadata.labels", "foreign-metadata-lost StatefulSet metadata.annotations",
			"foreign-metadata-lost StatefulSet metadata.labels",
			"foreign-metadata-lost StatefulSet spec.template.metadata.annotations",
			"stale-field StatefulSet spec.template.metadata.annotations",
			"unrepaired-drift StatefulSet",
		},
		"python": {"needless-rollout Deployment spec.template", "stale-field Deployment spec.template.metadata.labels"},
	} {
		// The two forms share their build folder, so they take turns.
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			form := func(name string) *run {
				r := daytwo(t, "test", filepath.Join(example, "..", language, name), "-o", "json", "--fail-on", "note",
					"--require", "blind-watch,needless-rollout")
				r.temp = t.TempDir() // the build tools leave files of their own in the real temporary folder
				return r
			}
			faulty := form("faulty").want(exitFindings)
			if diff := cmp.Diff(want, findingsOf(t, faulty)); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
			wantListedRules(t, language, faulty, form("sound").want(exitClean))
			if language != "python" {
				for name, status := range map[string]int{"faulty": exitFindings, "sound": exitClean} {
					r := daytwo(t, "test", filepath.Join(examples, language, name), "-o", "json", "--scenario", "an update after a restart",
						"--scenario-file", filepath.Join(examples, language, "scenarios", "restart.yaml"))
					r.temp = t.TempDir()
					got := scenarioResults(r.want(status))["an update after a restart"]
					if slices.Contains(got, "blind-watch") != (name == "faulty") {
						t.Errorf("the scenario gives %v on the %s form", got, name)
					}
				}
				return
			}
			if diff := cmp.Diff(want, findingsOf(t, pythonFromImage(t).want(exitFindings))); diff != "" {
				t.Errorf("findings from an image (-want +got):\n%s", diff)
			}
		})
	}
}
