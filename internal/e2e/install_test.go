//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/install"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

func TestWhatCannotBeInstalledIsSaid(t *testing.T) {
	t.Parallel()
	installation := apply(t, uniqueName(), `
{apiVersion: monitoring.example.com/v1, kind: Monitor, metadata: {name: metrics}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: UNIQUE},
  webhooks: [{name: far.example.com, clientConfig: {url: "https://far.example"}}]}
`)
	must(installation.ConnectWebhooks(t.Context(), box.DialService))
	if len(installation.LeftOut()) != 2 {
		t.Fatalf("got the gaps %+v, want two", installation.LeftOut())
	}
	wantContains(t, "the first gap", installation.LeftOut()[0].Reason, "Monitor metrics", "no CRD", "--install")
	wantContains(t, "the second gap", installation.LeftOut()[1].Reason,
		"MutatingWebhookConfiguration", "without its webhook far.example.com: no command runs behind it")
}

func TestRefusedManifestIsNamed(t *testing.T) {
	t.Parallel()
	_, err := install.Apply(t.Context(), box.Config(),
		manifests(t, uniqueName(), "# a comment\n"+`{apiVersion: v1, kind: Service, metadata: {name: web, namespace: UNIQUE}}`))
	if err == nil {
		t.Fatal("a Service with no ports was installed")
	}
	wantContains(t, "the error", err.Error(), "manifests.yaml:2: Service web", "spec.ports")
}

func TestFindSeat(t *testing.T) {
	t.Parallel()
	name := uniqueName()
	twoContainers := strings.Replace(workload("Deployment", "sidecars", "replicas: 0"),
		"{name: main, image: none}", "{name: proxy, image: none}, {name: app, image: none, command: [/bin/app]}", 1)
	homeless := strings.Replace(workload("Deployment", "homeless", ""),
		"spec: {containers", "spec: {serviceAccountName: absent, containers", 1)
	installation := apply(t, name, widgetInstall(operatorCase{})+twoContainers+homeless)
	widgets := []schema.GroupKind{{Group: name + ".example.com", Kind: "Widget"}}

	for _, tc := range []struct {
		name      string
		hints     install.Hints
		container string
		err       string
	}{
		{name: "by its right to watch the sample", hints: install.Hints{Kinds: widgets}, container: "operator"},
		{name: "by the program's name", hints: install.Hints{Workload: "sidecars", Program: "./out/app"}, container: "app"},
		{name: "by name", hints: install.Hints{Workload: "sidecars/proxy", Program: "./out/app"}, container: "proxy"},
		{name: "by the workload's name", container: "operator"},
		{
			name: "no workload stands out", hints: install.Hints{Taken: []string{"operator"}},
			err: "several workloads (operator, sidecars, homeless)",
		},
		{
			name: "no container stands out", hints: install.Hints{Workload: "sidecars", Program: "other"},
			err: "its containers are proxy, app",
		},
		{name: "unknown workload", hints: install.Hints{Workload: "nope"}, err: "--workload nope"},
		{name: "missing account", hints: install.Hints{Workload: "homeless"}, err: `"absent" not found`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			seat, err := installation.FindContainer(t.Context(), tc.hints)
			switch {
			case err != nil && tc.err != "":
				wantContains(t, "the error", err.Error(), tc.err)
			case err != nil || seat.Container.Name != tc.container || !seat.RealRBAC:
				t.Errorf("got %+v and %v, want container %q or the error %q", seat, err, tc.container, tc.err)
			}
		})
	}
}

func TestInstalledChartGetsRealKeysAndHashes(t *testing.T) {
	t.Parallel()
	name, chart := newNamespace(t), t.TempDir()
	check(t, os.Mkdir(chart+"/templates", 0o700))
	check(t, os.WriteFile(chart+"/Chart.yaml", []byte("{apiVersion: v2, name: keys, version: 1.0.0}"), 0o600))
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: keys},
  stringData: {key: {{ (genCA "ca" 1).Key | quote }}, hash: {{ bcrypt "open-sesame" | quote }} }}`
	check(t, os.WriteFile(chart+"/templates/secret.yaml", []byte(secret), 0o600))
	loader := &source.Loader{Secrets: &evidence.Secrets{}}
	defer loader.Close()
	cluster := func() (*source.Capabilities, error) { return source.CapabilitiesOf(t.Context(), box.Config()) }
	rendered, err := loader.LoadInstall(t.Context(), source.Install{Release: source.Release{Namespace: name}, Cluster: cluster}, chart)
	check(t, err)
	must(install.Apply(t.Context(), box.Config(), rendered))
	data := must(client.CoreV1().Secrets(name).Get(t.Context(), "keys", get)).Data
	wantContains(t, "the key", string(data["key"]), "BEGIN RSA PRIVATE KEY")
	wantContains(t, "the hash", string(data["hash"]), "$2a$")
}
