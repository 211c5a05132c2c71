//go:build linux

package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// asKubebuilder lays the faulty example out as Kubebuilder would.
func (r *run) asKubebuilder() *run {
	must(0, os.CopyFS(r.Dir, os.DirFS(example)))
	must(0, os.Rename(filepath.Join(r.Dir, "faulty"), filepath.Join(r.Dir, "cmd")))
	module := strings.Replace(string(must(os.ReadFile(examples+"/go.mod"))), "daytwo/examples", "daytwo/examples/cache", 1)
	module = strings.Replace(module, "=> ..", "=> "+filepath.Dir(examples), 1)
	return r.write("go.mod", module).write("go.sum", string(must(os.ReadFile(examples+"/go.sum"))))
}

func TestProjectIsFoundWithoutConfig(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "test", "--only", "spec.metricsAnnotations", "--retry-period", "1s", "-o", "json").asKubebuilder()
	r.want(exitFindings, "manifests: config/default", "samples: config/samples/cache.yaml", "main package: ./cmd")
	want := []string{"stale-field Service metadata.annotations", "sticky-field Service metadata.annotations"}
	if diff := cmp.Diff(want, findingsOf(t, r)); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
}

func TestInit(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "init").asKubebuilder().want(exitClean)
	wantContains(t, r.stdout.String(), "Wrote daytwo.yaml. Run daytwo test.")
	wantContains(t, string(must(os.ReadFile(r.Dir+"/daytwo.yaml"))),
		"\ninstall: [config/default]\n", "\nbuild: [go, build, -o, bin/daytwo-manager, ./cmd]\n", "\n#fields: all\n")
	wantContains(t, daytwo(t, "init").want(exitClean).stdout.String(), "could not be found: install, samples, command")
}

func TestInstallFromAChart(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "test", "--install", "chart", "--set", "account=cache-operator", "--sample", example+"/config/samples",
		"--only", "restarts", "--require", "needless-rollout", "--", exampleBinary("sound"))
	must(0, os.CopyFS(r.Dir+"/chart/crds", os.DirFS(example+"/config/crd")))
	must(0, os.Remove(r.Dir+"/chart/crds/kustomization.yaml"))
	must(0, os.Mkdir(r.Dir+"/chart/templates", 0o700))
	r.write("chart/Chart.yaml", "{apiVersion: v2, name: cache, version: 1.0.0}").write("daytwo.yaml", "helm: {namespace: operators}")
	r.write("chart/templates/rbac.yaml",
		string(must(os.ReadFile(example+"/config/rbac/rbac.yaml")))+"    namespace: {{ .Release.Namespace }}\n")
	r.write("chart/templates/test.yaml", "{apiVersion: v1, kind: Service, metadata: {name: invalid, annotations: {helm.sh/hook: test}}}")
	r.write("chart/templates/manager.yaml", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: "{{ .Release.Name }}-manager"},
  spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {serviceAccountName: "{{ .Values.account }}", containers: [{name: main, image: none}]}}}}`)
	r.want(exitClean, "runs as Deployment cache-manager")
}
