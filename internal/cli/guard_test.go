//go:build linux

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

var guardChart = must(filepath.Abs("../../charts/daytwo-guard"))

func TestGuardChartPassesCheck(t *testing.T) {
	t.Parallel()
	for _, monitoring := range []string{"false", "true"} {
		daytwo(t, "check", guardChart, "-n", "daytwo", "--set", "monitoring.enabled="+monitoring, "--fail-on", "note",
			"--require", "dangling-selector,dangling-placement,selector-overlap").want(exitClean)
	}
}

// kubelet restarts the guard whenever the guard exits, but waits while the file "down" exists.
const kubelet = `#!/bin/sh
./scraper &
while :; do
  while [ -e down ]; do sleep 0.1; done
  ./daytwo-lite "$@"
done
`

const guardedObjects = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: blue},
  spec: {selector: {matchLabels: {app: blue}},
  template: {metadata: {labels: {app: blue}}, spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: green},
  spec: {selector: {matchLabels: {app: green}},
  template: {metadata: {labels: {app: green}}, spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: idle},
  spec: {replicas: 0, selector: {matchLabels: {app: idle}},
  template: {metadata: {labels: {app: idle}}, spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: blue}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: idle}, spec: {selector: {app: idle}, ports: [{port: 80}]}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: blue}}}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web}, spec: {podSelector: {}}}
`

var guardedResources = map[string]schema.GroupVersionResource{
	"service":    {Version: "v1", Resource: "services"},
	"pdb":        {Group: "policy", Version: "v1", Resource: "poddisruptionbudgets"},
	"policy":     {Group: "networking.k8s.io", Version: "v1", Resource: "networkpolicies"},
	"cache":      {Group: "example.com", Version: "v1", Resource: "caches"},
	"deployment": {Group: "apps", Version: "v1", Resource: "deployments"},
}

// guarded is a sandbox with the faulty example, and the guard from its chart.
type guarded struct {
	*run
	cluster *rest.Config
	client  kubernetes.Interface
}

type warnings []string

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

// ask returns the guard's warnings, the error if the request fails, or "".
func (g *guarded) ask(kind string, request func(dynamic.ResourceInterface) error) string {
	var said warnings
	config := rest.CopyConfig(g.cluster)
	config.WarningHandlerWithContext = &said
	if err := request(dynamic.NewForConfigOrDie(config).Resource(guardedResources[kind]).Namespace("default")); err != nil {
		return "error: " + err.Error() + strings.Join(said, " ")
	}
	return strings.Join(said, " ")
}

func (g *guarded) patchAs(manager, object, patch string, dryRun ...string) string {
	kind, name, _ := strings.Cut(object, "/")
	return g.ask(kind, func(objects dynamic.ResourceInterface) error {
		options := metav1.PatchOptions{DryRun: dryRun, FieldManager: manager}
		_, err := objects.Patch(g.t.Context(), name, types.MergePatchType, []byte(patch), options)
		return err
	})
}

func (g *guarded) patch(object, patch string, dryRun ...string) string {
	return g.patchAs("", object, patch, dryRun...)
}

func (g *guarded) optIn() {
	must(g.client.CoreV1().Namespaces().Patch(g.t.Context(), "default", types.MergePatchType,
		[]byte(`{"metadata": {"labels": {"daytwo/guard": "refuse"}}}`), metav1.PatchOptions{}))
	g.awaitRefusing()
}

func (g *guarded) awaitMetric(line string) {
	g.eventually(line, func() bool { return strings.Contains(g.metrics(), line+"\n") })
}

const typo = `{"spec": {"selector": {"app": "bleu"}}}`

func (g *guarded) try(object, patch string) string { return g.patch(object, patch, metav1.DryRunAll) }

func (g *guarded) awaitRefusing() {
	g.eventually("the guard to refuse", func() bool { return strings.Contains(g.try("service/web", typo), "denied the request") })
}

// process finds the guard among the processes that work in this test's folder.
func (g *guarded) process() (pid int) {
	for _, process := range must(filepath.Glob("/proc/[0-9]*")) {
		dir, _ := os.Readlink(process + "/cwd")
		words, _ := os.ReadFile(process + "/cmdline")
		if strings.HasSuffix(dir, g.Dir) && strings.HasPrefix(string(words), "./daytwo-lite\x00guard") {
			return must(strconv.Atoi(filepath.Base(process)))
		}
	}
	g.t.Fatal("the guard is not running")
	return 0
}

func (g *guarded) events() (notes string) {
	options := metav1.ListOptions{FieldSelector: "reason=SelectorOutage"}
	for _, event := range must(g.client.EventsV1().Events("default").List(g.t.Context(), options)).Items {
		notes += event.Regarding.Kind + ": " + event.Note + "\n"
	}
	return notes
}

// metrics has the test binary scrape the guard, from inside the guard's network namespace.
func (g *guarded) metrics() string {
	_ = os.Remove(filepath.Join(g.Dir, "metrics"))
	var text []byte
	g.eventually("a scrape", func() bool {
		text, _ = os.ReadFile(filepath.Join(g.Dir, "metrics"))
		return len(text) > 0
	})
	return string(text)
}

// scrape writes the file "metrics" again whenever the test removes it.
func scrape() {
	for ; ; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat("metrics"); err == nil {
			continue
		}
		if response, err := http.Get("http://127.0.0.1:8080/metrics"); err == nil {
			text, err := io.ReadAll(response.Body)
			if errors.Join(err, response.Body.Close(), os.WriteFile("draft", text, 0o600)) == nil {
				_ = os.Rename("draft", "metrics") // on failure the loop tries again
			}
		}
	}
}

func startGuard(t testing.TB, value, command string) *guarded {
	r := daytwo(t, "sandbox", "--writable", ".", "--config", "daytwo.yaml", "--kubeconfig", "config")
	r.write("kubelet", kubelet).write("objects.yaml", guardedObjects)
	r.write("daytwo.yaml", fmt.Sprintf("{install: [%s/config/default, %s], helm: {namespace: daytwo, set: [%s]}, "+
		"workload: cache-operator, command: [%s], controllers: [{workload: daytwo-guard, command: %s}], startTimeout: 2m}",
		example, guardChart, value, exampleBinary("faulty"), command))
	for _, name := range []string{liteName, "scraper", loaderName} {
		must(0, os.Symlink(must(os.Executable()), filepath.Join(r.Dir, name)))
	}
	g := &guarded{run: r.start()}
	g.cluster = r.connect("config")
	g.cluster.QPS = -1
	g.client = kubernetes.NewForConfigOrDie(g.cluster)
	applyFile(t, g.cluster, filepath.Join(r.Dir, "objects.yaml"))
	return g
}

// checkHealth breaks what the guard depends on, and mends it again.
func (g *guarded) checkHealth(t *testing.T) {
	g.awaitMetric("daytwo_guard_reachable 1")
	services := g.client.CoreV1().Services("daytwo")
	for _, step := range []struct{ port, metric string }{{"1", "daytwo_guard_reachable 0"}, {"443", "daytwo_guard_reachable 1"}} {
		patch := `[{"op": "replace", "path": "/spec/ports/0/port", "value": ` + step.port + `}]`
		must(services.Patch(t.Context(), "daytwo-guard", types.JSONPatchType, []byte(patch), metav1.PatchOptions{}))
		g.awaitMetric(step.metric)
	}

	asGuard := rest.CopyConfig(g.cluster)
	asGuard.Impersonate.UserName = "system:serviceaccount:daytwo:daytwo-guard"
	hook := must(g.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), "daytwo-guard", metav1.GetOptions{}))
	hook.Webhooks[0].Rules[0].Resources = []string{"secrets"}
	_, err := kubernetes.NewForConfigOrDie(asGuard).AdmissionregistrationV1().ValidatingWebhookConfigurations().
		Update(t.Context(), hook, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
	wantContains(t, fmt.Sprint(err), "the guard may change only the caBundle")
}

func TestGuard(t *testing.T) {
	t.Parallel()
	g := startGuard(t, "interval=300ms", "[./kubelet]")
	r, ctx := g.run, t.Context()
	wantAnswer := func(what, got string, phrases ...string) {
		t.Helper()
		wantContains(t, got, phrases...)
		if len(phrases) == 0 && got != "" {
			t.Errorf("%s: got %q, want no warning and no error", what, got)
		}
	}

	// By default the guard only warns, and a dry run leaves no Event.
	r.eventually("the guard to warn", func() bool { return g.try("service/web", typo) != "" })
	wantAnswer("a typo", g.try("service/web", typo),
		"Service web would go from 1 ready pod to none. It asks for app=bleu, which Pod blue-", "it has app=blue instead.")
	wantAnswer("a PDB", g.patch("pdb/web", `{"spec": {"selector": {"matchLabels": {"app": "bleu"}}}}`),
		"PodDisruptionBudget web would go from 1 ready pod to none")
	r.eventually("its Event", func() bool { return strings.Contains(g.events(), "PodDisruptionBudget: The change by") })
	if notes := g.events(); strings.Contains(notes, "Service") {
		t.Errorf("a dry run has left an Event: %s", notes)
	}
	r.eventually("the finding in its log", func() bool {
		return strings.Contains(r.stderr.String(), `"msg":"PodDisruptionBudget web selects no pod"`)
	})
	r.eventually("the finding in its metrics", func() bool {
		return strings.Contains(g.metrics(), `daytwo_findings{object_namespace="default",rule="dangling-selector",severity="error"} 1`)
	})
	wantContains(t, g.metrics(),
		`daytwo_guard_decisions_total{decision="warned",kind="PodDisruptionBudget"} 1`,
		`daytwo_guard_decisions_total{decision="warned",kind="Service"} 0`)

	g.optIn()
	wantAnswer("a policy", g.patch("policy/web", `{"spec": {"podSelector": {"matchLabels": {"app": "bleu"}}}}`),
		"denied the request: NetworkPolicy web would go from", "daytwo/accept-selector-outage=REASON")
	r.eventually("green's pod", func() bool {
		options := metav1.ListOptions{LabelSelector: "app=green", FieldSelector: "status.phase=Running"}
		return len(must(g.client.CoreV1().Pods("default").List(ctx, options)).Items) == 1
	})
	for what, answer := range map[string]string{
		"a switch to other pods": g.try("service/web", `{"spec": {"selector": {"app": "green"}}}`),
		"an exception": g.try("service/web",
			`{"metadata": {"annotations": {"daytwo/accept-selector-outage": "maintenance"}}, "spec": {"selector": {"app": "bleu"}}}`),
		"a selector that had no pods":   g.try("service/idle", typo),
		"a selector that is taken away": g.try("service/web", `{"spec": {"selector": null}}`),
		"scaling to zero":               g.try("deployment/blue", `{"spec": {"replicas": 0}}`),
		"another field":                 g.patch("service/web", `{"metadata": {"labels": {"a": "b"}}}`),
	} {
		wantAnswer(what, answer)
	}
	// The API server does not even call the guard for a change to another field.
	decisions := func() []string {
		return regexp.MustCompile(`(?m)^daytwo_guard_decisions_total.*`).FindAllString(g.metrics(), -1)
	}
	before := decisions()
	wantAnswer("another field", g.patch("service/web", `{"metadata": {"labels": {"a": "c"}}}`))
	wantAnswer("a new port", g.patch("service/idle", `{"spec": {"ports": [{"name": "a", "port": 80}, {"name": "b", "port": 81}]}}`))
	wantAnswer("a new pod label", g.patch("deployment/idle", podLabels(`"new": "x"`)))
	wantAnswer("a new container port", g.patch("deployment/idle", podPorts(`{"containerPort": 80}`)))
	if diff := cmp.Diff(before, decisions()); diff != "" {
		t.Errorf("the guard was called (-before +after):\n%s", diff)
	}
	g.checkBothEnds(t)
	g.checkHealth(t)

	// The guard allows a first install. It then rejects the faulty operator's update, so the Service keeps its endpoints.
	applyFile(t, g.cluster, example+"/config/samples/cache.yaml")
	r.eventually("three endpoints", func() bool { return readyEndpoints(t, g.cluster) == 3 })
	wantAnswer("the label", g.patch("cache/carts", `{"metadata": {"labels": {"team": "shop"}}}`))
	r.eventually("the operator to be refused", func() bool {
		return strings.Contains(g.events(), "cache-operator was refused. Service carts would go from 3 ready pods to none")
	})
	if n := readyEndpoints(t, g.cluster); n != 3 {
		t.Errorf("%d endpoints are left", n)
	}

	for name, want := range map[string]bool{"daytwo-guard": true, "other": false, "": false} {
		request := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:daytwo:daytwo-guard",
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Resource: "secrets", Namespace: "daytwo", Name: name},
		}}
		review := must(g.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, request, metav1.CreateOptions{}))
		if review.Status.Allowed != want {
			t.Errorf("may the guard read the Secret %q: got %t", name, review.Status.Allowed)
		}
	}
	webhooks := g.client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	hook := must(webhooks.Get(ctx, "daytwo-guard", metav1.GetOptions{})).Webhooks[0]
	wantContains(t, fmt.Sprint(*hook.TimeoutSeconds, " ", hook.NamespaceSelector.MatchExpressions[0].Values), "2 [kube-system daytwo]")

	// A killed guard rejects nothing, so the operator's next update removes the endpoints.
	r.write("down", "")
	must(0, syscall.Kill(g.process(), syscall.SIGKILL))
	wantAnswer("while it is dead", g.try("service/web", typo))
	wantAnswer("another label", g.patch("cache/carts", `{"metadata": {"labels": {"team": "other"}}}`))
	r.eventually("no endpoints", func() bool { return readyEndpoints(t, g.cluster) == 0 })
	must(0, os.Remove(filepath.Join(r.Dir, "down")))
	g.awaitRefusing()

	// A frozen guard delays a write only until the webhook's time-out. A longer delay would exceed the client's time-out.
	must(0, syscall.Kill(g.process(), syscall.SIGSTOP))
	g.cluster.Timeout = 20 * time.Second
	wantAnswer("while it is frozen", g.try("service/web", typo))
	must(0, syscall.Kill(g.process(), syscall.SIGCONT))
	g.awaitRefusing()

	// A watch lasts until the restart, even without its permission.
	roles := g.client.RbacV1().ClusterRoles()
	setVerbs := func(verbs string) {
		patch := `[{"op": "replace", "path": "/rules/2/verbs", "value": ` + verbs + `}]`
		r.eventually("a change of the role", func() bool {
			_, err := roles.Patch(ctx, "daytwo-guard", types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
			return err == nil
		})
	}
	g.awaitMetric(`daytwo_guard_watching{kind="Job"} 1`)
	setVerbs(`["get"]`)
	must(0, r.Process.Signal(syscall.SIGUSR1))
	r.eventually("the new API server", func() bool { return strings.Contains(r.stderr.String(), "the API server has been restarted") })
	r.eventually("a new connection", func() bool { return !strings.HasPrefix(g.try("service/idle", typo), "error") })
	g.awaitMetric(`daytwo_guard_watching{kind="Pod"} 1`)
	wantContains(t, g.metrics(), `daytwo_guard_watching{kind="Job"} 0`)
	setVerbs(`["list", "watch"]`)
	g.awaitMetric(`daytwo_guard_watching{kind="Job"} 1`)
	wantAnswer("a switch after the restart", g.try("service/web", `{"spec": {"selector": {"app": "green"}}}`))
	wantAnswer("scaling up", g.patch("deployment/idle", `{"spec": {"replicas": 1}}`))
	r.eventually("the guard to see a pod that came after the restart", func() bool {
		return strings.Contains(g.try("service/idle", typo), "denied the request")
	})

	// The guard treats an emptied Secret like an expired certificate.
	emptied := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "daytwo-guard"}}
	must(g.client.CoreV1().Secrets("daytwo").Update(ctx, emptied, metav1.UpdateOptions{}))
	r.eventually("a new certificate", func() bool {
		now := must(webhooks.Get(ctx, "daytwo-guard", metav1.GetOptions{})).Webhooks[0]
		return string(now.ClientConfig.CABundle) != string(hook.ClientConfig.CABundle)
	})
	g.awaitRefusing()
	r.stop()
}
