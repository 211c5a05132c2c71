//go:build linux

package cli

import (
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

const (
	danglingID  = "b6a2364b20f8"
	annotatedID = "51e618982ed6"
	secretValue = "sw0rdfish-42"
	markup      = `<img src=x onerror="document.title='run'"></script><b id=planted>`
)

// hostileSample has markup in an annotation, and a Secret's value in a child and on the command line.
const hostileSample = `apiVersion: example.com/v1
kind: Cache
metadata:
  name: carts
  labels: {team: shop}
spec:
  replicas: 3
  image: memcached:1.6
  metricsAnnotations:
    note: |-
      ` + markup + `
    login: admin:` + secretValue + `
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: ` + secretValue + `}}
`

func testHostileSample(t *testing.T) *run {
	r := daytwo(t, "test", "--install", example+"/config/default", "--sample", "sample.yaml", "--only", "updates", "--retry-period", "1s",
		"--artifacts", "out", "--logs", "out",
		"--report", "sarif=r.sarif", "--report", "junit=r.xml", "--report", "github=r.txt", "--", "./operator")
	r.write("operator", "#!/bin/sh\necho logging in with "+secretValue+"\nexec ./manager")
	r.write("manager", string(must(os.ReadFile(exampleBinary("faulty")))))
	return r.write("sample.yaml", hostileSample).want(exitFindings)
}

// after runs daytwo again in the same folder.
func (r *run) after(t *testing.T, args ...string) *run {
	next := daytwo(t, args...)
	next.Dir = r.Dir
	return next
}

func (r *run) read(name string) string { return string(must(os.ReadFile(filepath.Join(r.Dir, name)))) }

// connect waits for a sandbox that writes this kubeconfig.
func (r *run) connect(name string) *rest.Config {
	r.eventually("the sandbox", func() bool { return strings.Contains(r.stdout.String()+r.stderr.String(), "export KUBECONFIG=") })
	return must(clientcmd.BuildConfigFromFlags("", filepath.Join(r.Dir, name)))
}

// readyEndpoints counts the ready endpoints of the sample's Service.
func readyEndpoints(t *testing.T, cluster *rest.Config) int { return endpointsOf(t, cluster, "carts") }

func endpointsOf(t testing.TB, cluster *rest.Config, service string) int {
	slices := kubernetes.NewForConfigOrDie(cluster).DiscoveryV1().EndpointSlices("default")
	return readyIn(must(slices.List(t.Context(), metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service})).Items...)
}

func readyIn(slices ...discoveryv1.EndpointSlice) (ready int) {
	for _, slice := range slices {
		for _, endpoint := range slice.Endpoints {
			if *endpoint.Conditions.Ready {
				ready++
			}
		}
	}
	return ready
}

func applyFile(t testing.TB, cluster *rest.Config, path string) {
	for _, m := range must(source.Load(path)) {
		resource, _ := meta.UnsafeGuessKindToResource(m.GroupVersionKind())
		must(dynamic.NewForConfigOrDie(cluster).Resource(resource).Namespace("default").
			Apply(t.Context(), m.GetName(), m.Unstructured, metav1.ApplyOptions{FieldManager: "kubectl", Force: true}))
	}
}

func TestFromFindingToFix(t *testing.T) {
	t.Parallel()
	first := testHostileSample(t)

	t.Run("no artifact has the secret", func(t *testing.T) {
		must(0, fs.WalkDir(os.DirFS(first.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if isOutput := strings.HasPrefix(name, "out/") || strings.HasPrefix(name, "r."); isOutput && !entry.IsDir() {
				text := first.read(name)
				if strings.Contains(text, secretValue) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(secretValue))) {
					t.Errorf("%s contains the secret", name)
				}
			}
			return err
		}))
		wantContains(t, first.read("out/controller.log"), "logging in with [redacted]")
		wantContains(t, first.read("out/findings/"+danglingID+"/01-create.yaml"), "login: admin:standin1xxxx", "password: standin1xxxx")
		if mode := must(os.Stat(first.Dir + "/out/controller.log")).Mode(); mode != 0o600 {
			t.Errorf("the log has mode %s", mode)
		}
		wantContains(t, first.read("out/requests.jsonl"), `"verb":"patch"`)
		wantContains(t, first.read("r.txt"),
			"file=sample.yaml,line=5,title=daytwo%3A dangling-selector", "file=sample.yaml,line=9,title=daytwo%3A stale-field")
	})

	t.Run("the saved manifests reproduce it", func(t *testing.T) {
		wantContains(t, first.read("out/findings/"+danglingID+"/README.md"),
			"-f 01-create.yaml\n", "-f 02-update.yaml\n", "kubectl get service/carts -n default")
		r := first.after(t, "sandbox", "--kubeconfig", "plain", "--install", example+"/config/default", "--", "./manager").start()
		cluster := r.connect("plain")
		applyFile(t, cluster, first.Dir+"/out/findings/"+danglingID+"/01-create.yaml")
		r.eventually("three endpoints", func() bool { return readyEndpoints(t, cluster) == 3 })
		applyFile(t, cluster, first.Dir+"/out/findings/"+danglingID+"/02-update.yaml")
		r.eventually("none", func() bool { return readyEndpoints(t, cluster) == 0 })
		must(0, r.Process.Signal(syscall.SIGTERM))
		r.want(exitClean)
	})

	t.Run("replay keeps the faulty state", func(t *testing.T) {
		r := first.after(t, "replay", "out/report.json", danglingID, "--keep", "--kubeconfig", "kept", "-o", "json").start()
		cluster := r.connect("kept")
		core := kubernetes.NewForConfigOrDie(cluster).CoreV1()
		pods := must(core.Pods("default").List(t.Context(), metav1.ListOptions{}))
		selector := must(core.Services("default").Get(t.Context(), "carts", metav1.GetOptions{})).Spec.Selector
		r.eventually("no endpoints", func() bool { return readyEndpoints(t, cluster) == 0 })
		if len(selector) != 4 || len(pods.Items) != 3 {
			t.Errorf("got the selector %v and %d pods", selector, len(pods.Items))
		}
		must(0, r.Process.Signal(syscall.SIGINT))
		found := parseReport(t, r.want(exitFindings, "updates, metadata.labels").stdout.String()).Findings
		if len(found) != 1 || found[0].ID != danglingID {
			t.Errorf("got %+v", found)
		}
	})

	t.Run("replay passes once it is fixed", func(t *testing.T) {
		first.after(t, "replay", "out/report.json", danglingID, "--", exampleBinary("sound")).want(exitClean, danglingID+" is gone")
	})

	t.Run("replay does not pass when it cannot tell", func(t *testing.T) {
		first.after(t, "replay", "out/report.json", "nope").want(exitUnchecked, `out/report.json has no finding "nope"`)
		first.after(t, "replay", "out/report.json", danglingID, "--start-timeout", "1s", "--", "sleep", "600").
			want(exitUnchecked, "did not watch")
		first.after(t, "replay", "out/report.json", danglingID, "--artifacts", "out").want(exitUnchecked, "out/report.json is an input")
		first.write("forged.json", strings.Replace(first.read("out/report.json"), `"retry-period"`, `"isolation"`, 1))
		first.after(t, "replay", "forged.json", danglingID).want(exitUnchecked, `forged.json: run.flags has "isolation"`)
	})

	t.Run("Ctrl-C and a failure leave the earlier results", func(t *testing.T) {
		before := first.read("out/report.json") + first.read("out/findings/"+danglingID+"/README.md") + first.read("r.xml")
		flags := []string{"--artifacts", "out", "--report", "junit=r.xml"}
		first.after(t, exampleArgs(flags, "false")...).want(exitUnchecked, "exit status 1")
		r := first.after(t, exampleArgs(flags, "./manager")...).start()
		r.eventually("the controller", func() bool { return strings.Contains(r.stderr.String(), "starting the controller") })
		must(0, r.Process.Signal(syscall.SIGINT))
		r.want(exitUnchecked, "interrupted")
		if before != first.read("out/report.json")+first.read("out/findings/"+danglingID+"/README.md")+first.read("r.xml") {
			t.Error("the earlier results have changed")
		}
	})

	t.Run("a second run has nothing new", func(t *testing.T) {
		r := first.after(t, "test", "--install", example+"/config/default", "--sample", "sample.yaml",
			"--only", "updates", "--retry-period", "1s",
			"--baseline", "out/report.json", "--fail-on", "note", "--", "./manager")
		wantContains(t, strings.Join(strings.Fields(r.want(exitClean).stdout.String()), " "), "0 new", "which has 0 more")
	})
}

func TestReplayIsUnsureIfTheRuleWasNotChecked(t *testing.T) {
	resource := evidence.Ref{Kind: "Cache", Name: "carts"}
	r := replay{stored: &report.Report{}, finding: finding.Finding{
		Rule: "late-update", Object: evidence.Ref{Kind: "Service", Name: "carts"}, Replay: finding.Replay{Resource: resource},
	}}
	for uncheckedRule, isUnsure := range map[string]bool{"late-update": true, "selector-outage": false} {
		result := &report.Report{NotChecked: []finding.NotChecked{{Rule: uncheckedRule, Object: resource, Reason: "it may be hidden"}}}
		result.Summary.Updates, result.Summary.Checked = 1, []string{"late-update", "selector-outage"}
		if unsureReason := r.whyUnsure(result, ""); (unsureReason != "") != isUnsure {
			t.Errorf("with %s not checked, the answer is %v", uncheckedRule, unsureReason)
		}
	}
}
