//go:build linux

package cli

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const (
	webPods    = "{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}}\n---\n"
	webService = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}}}\n"
	lost       = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web, team: a}}}\n"
)

func TestCheckStatuses(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		args, stdin, config string
		status              int
		stdout, stderr      string
	}{
		{args: "sound.yaml --require dangling-selector", status: exitClean, stdout: "No findings. Read 1 selector in 2 objects."},
		{args: "faulty.yaml", status: exitFindings, stdout: "At       faulty.yaml:3"},
		{args: "- -o json", stdin: webPods + lost, status: exitFindings, stdout: `"file": "standard input"`},
		{args: "faulty.yaml --fail-on never", status: exitClean, stdout: "1 error"},
		{config: "check: {paths: [faulty.yaml]}\nrequire: [stale-field]", status: exitFindings},
		{
			args: "faulty.yaml", config: "accept:\n- {rule: dangling-selector, name: web, reason: Soon.}",
			status: exitClean, stdout: "Soon. (daytwo.yaml:2)",
		},
		{
			args: "sound.yaml", config: "accept:\n- {id: 0123456789ab, reason: Soon.}",
			status: exitClean, stdout: "daytwo.yaml:2 (0123456789ab): it matches no finding",
		},
		{
			args: "sound.yaml", config: "accept:\n- {rule: dangling, reason: Soon.}",
			status: exitUnchecked, stderr: `daytwo.yaml: line 2: there is no rule "dangling"`,
		},
		{
			args: "sound.yaml -", stdin: "{apiVersion: a.b/v1, kind: C, metadata: {name: web}, spec: {pods: {app: web, team: a}}}",
			config: "check: {selectors: [{kind: C.a.b, field: spec.pods}]}", status: exitFindings, stdout: "C web selects no pod",
		},
		{
			args:   "sound.yaml --require immutable-change",
			status: exitUnchecked, stdout: "give --from", stderr: "immutable-change is required and was not checked",
		},
		{args: "sound.yaml --require stale-field", status: exitUnchecked, stderr: "this command does not check stale-field"},
		{status: exitUnchecked, stderr: "nothing to check"},
		{args: "-", status: exitUnchecked, stderr: "standard input: holds no Kubernetes object"},
		{args: "-", stdin: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", status: exitUnchecked, stderr: "this is not a pass"},
		{
			args: "-", stdin: lost,
			status: exitUnchecked, stdout: "Service web  spec.selector", stderr: "no selector could be matched against anything",
		},
		{args: "faulty.yaml -", stdin: "kind: [", status: exitFindings, stdout: "standard input: line 1:"},
		{args: "sound.yaml -", stdin: "kind: [", status: exitUnchecked, stdout: "No findings", stderr: "standard input: line 1:"},
		{args: "sound.yaml --base=", status: exitUnchecked, stderr: "--base is empty"},
		{args: "faulty.yaml", config: "accept: [{rule: dangling-selector, unit: 'faulty*', reason: Soon.}]", status: exitClean},
		{args: "faulty.yaml", config: "accept: [{rule: dangling-selector, unit: other, reason: Soon.}]", status: exitFindings},
		{args: "sound.yaml --exclude [", status: exitUnchecked, stderr: "is not a valid pattern"},
		{args: "sound.yaml --chart-dir absent", status: exitUnchecked, stderr: "--chart-dir: absent: no such folder"},
		{args: "sound.yaml -", status: exitUnchecked, stderr: "standard input: holds no Kubernetes object"},
		{
			args:   "sound.yaml ./sound.yaml daytwo.yaml",
			status: exitClean, stdout: "Not checked\n  - daytwo.yaml: holds no Kubernetes object",
		},
		{args: "sound.yaml --report json=./sound.yaml", status: exitUnchecked, stderr: "is an input"},
		{args: "- --from -", status: exitUnchecked, stderr: "cannot be both"},
		{args: "sound.yaml --set a=b", status: exitUnchecked, stderr: "are for Helm charts"},
		{args: "sound.yaml -A", status: exitUnchecked, stderr: "--all-namespaces needs --cluster"},
		{args: "sound.yaml --from faulty.yaml --cluster", status: exitUnchecked, stderr: "give only one"},
		{args: "--cluster --kubeconfig absent", status: exitUnchecked, stderr: "absent"},
	} {
		r := daytwo(t, append([]string{"check"}, strings.Fields(c.args)...)...).in("loopback")
		r.write("sound.yaml", webPods+webService).write("faulty.yaml", webPods+lost).write("daytwo.yaml", c.config)
		r.Stdin = strings.NewReader(c.stdin)
		wantContains(t, r.want(c.status, c.stderr).stdout.String(), c.stdout)
	}
}

func TestCheckFindsItsClusterAsKubectlDoes(t *testing.T) {
	t.Parallel()
	box := daytwo(t, "sandbox", "--kubeconfig", "kubeconfig", "--install", "app.yaml")
	box.write("app.yaml", "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, "+
		"spec: {ports: [{port: 80}], selector: {app: web}}}").start()
	kubeconfig := filepath.Join(box.Dir, "kubeconfig")
	box.eventually("the kubeconfig", func() bool {
		_, err := os.Stat(kubeconfig)
		return err == nil
	})
	for args, status := range map[string]int{
		"": exitUnchecked, "-n shop": exitFindings, "-A --context daytwo": exitFindings,
		"--context absent": exitUnchecked, "-A --as nobody": exitUnchecked,
	} {
		r := daytwo(t, append([]string{"check", "--cluster"}, strings.Fields(args)...)...)
		r.Env = append(r.Env, "KUBECONFIG="+kubeconfig)
		if r.want(status); status == exitFindings {
			wantContains(t, r.stdout.String(), "Service shop/web selects no pod", "owns the selector", "of the context daytwo")
		}
	}
	must(0, box.Process.Signal(syscall.SIGINT))
	box.want(exitClean)
}

func TestReadmeShowsWhatCheckPrints(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "check", "examples/manifests")
	r.Dir = must(filepath.Abs("../.."))
	entry, _, _ := strings.Cut(r.want(exitFindings).stdout.String(), "  Fix ")
	wantContains(t, string(must(os.ReadFile("../../README.md"))), entry)
}

func TestCheckShowsNoSecretAndEveryOrdinaryName(t *testing.T) {
	t.Parallel()
	const random = "Xk29fjQp81Lmz7"
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: " + random + ", password: web}}\n---\n"
	r := daytwo(t, "check", "a.yaml").write("a.yaml", secret+webPods+strings.Replace(lost, "team: a", "team: "+random, 1)).
		want(exitFindings)
	wantContains(t, r.stdout.String(), "Service web selects no pod", "team=[redacted]")

	r = daytwo(t, "check", "chart", "--set", "bypass=Service,auth.password=grafana").
		write("chart/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}")
	r.write("chart/values.yaml", "adminPassword: keycloak")
	r.write("chart/templates/a.yaml", strings.ReplaceAll(webPods+lost, "web", "keycloak-grafana"))
	wantContains(t, r.want(exitFindings).stdout.String(), "Service keycloak-grafana selects no pod")
}
