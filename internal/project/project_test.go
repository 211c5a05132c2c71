package project

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func scan(t *testing.T, files map[string]string) *Project {
	dir := t.TempDir()
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Scan(dir)
}

func objects(kinds ...string) (text string) {
	for _, kind := range kinds {
		text += "---\napiVersion: example.com/v1\nkind: " + kind + "\nmetadata: {name: a}\n"
	}
	return text
}

func wantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestPrograms(t *testing.T) {
	const program, library = "package main\nfunc main() {}", "package operator"
	for want, files := range map[string]map[string]string{
		"./cmd ./cmd/tool":               {"cmd/main.go": program, "doc.go": library, "cmd/tool/main.go": program},
		"./cmd/only":                     {"cmd/only/main.go": program, "tools.go": "//go:build tools\n\n" + program},
		"./cmd/db-operator ./cmd/backup": {"cmd/backup/main.go": program, "cmd/db-operator/main.go": program},
		"./cmd/shipped .": {
			"cmd/shipped/run.go": program, "main.go": program,
			"Dockerfile": "RUN go build -a \\\r\n  -o manager cmd/shipped/run.go\r\nUSER 1\r\n",
		},
		". ./cmd": {"main.go": program, "cmd/docs.go": program, "Dockerfile": "RUN go build $FLAGS -o /usr/bin/manager\n"},
		"./inner .": {
			"main.go": program, "inner/go.mod": "", "inner/main.go": program, "inner/config/default/kustomization.yaml": "",
			"hack/go.mod": "", "hack/main.go": program,
		},
	} {
		files["go.mod"] = "module example.com/operator"
		var got []string
		for _, each := range scan(t, files).Programs() {
			got = append(got, each.Package)
		}
		wantList(t, got, strings.Fields(want)...)
	}
}

func TestInstalls(t *testing.T) {
	whole := objects("Deployment", "ClusterRoleBinding")
	p := scan(t, map[string]string{
		"config/default/kustomization.yaml": "", "config/manager/kustomization.yaml": "", "config/manager/manager.yaml": whole,
		"config/crd/bases/a.yaml": objects(crdKind), "config/crd/patches/a.yaml": objects(crdKind), "test/crds/a.yaml": objects(crdKind),
		"charts/db/Chart.yaml": "", "charts/db-operator/Chart.yaml": "", "charts/db-crds/Chart.yaml": "",
		"charts/db/templates/all.yaml": whole, "charts/db/charts/inner/Chart.yaml": "", "vendor/other/install.yaml": whole,
		"deploy/bundle.yaml": whole, "deploy/operator.yaml": objects("Deployment"), "deploy/cr.yaml": objects("Cache"),
		"deploy/rbac.yaml": "\ufeff" + strings.ReplaceAll(objects("Role")[4:], "\n", "\r\n"), "deploy/crds/a.yaml": objects(crdKind),
		"bundle/manifests/a.yaml": objects("ClusterServiceVersion", "Deployment"), "test/e2e/install.yaml": whole,
		"config/rbac/role.yaml": objects("Role"),
		"deploy/report.json":    `{"schemaVersion": 1, "object": {"kind": "Service"}}`,
	})
	var got []string
	for _, each := range p.Installs() {
		got = append(got, fmt.Sprint(each.Paths))
	}
	wantList(t, got, "[config/default]", "[charts/db-operator]", "[charts/db]", "[deploy/bundle.yaml]",
		"[deploy/crds/a.yaml deploy/operator.yaml deploy/rbac.yaml]", "[bundle/manifests]",
		"[config/rbac config/manager/manager.yaml]", "[test/e2e/install.yaml]")
	wantList(t, p.CRDs(), "config/crd/bases/a.yaml")
}

func TestSamples(t *testing.T) {
	p := scan(t, map[string]string{
		"config/samples/kustomization.yaml": "resources: []", "config/samples/broken.yaml": "kind: Backup\na: [",
		"config/samples/a.yaml": objects("Cache"), "config/samples/db_v1_cache.yaml": objects("Cache") + "# scaffolded",
		"config/samples/b.yaml": objects("Backup") + "# longer", "config/samples/c.yml": objects("Backup"),
		"config/samples/tls/cache.yaml": objects("Secret", "Cache"), "examples/minimal.yaml": objects("Cache") + strings.Repeat("#", 99),
		"test/e2e/cache.yaml": objects("Cache"), "deploy/all.yaml": objects(crdKind, "Cache"),
	})
	var got []string
	for _, each := range p.Samples(Kind{GroupKind: schema.GroupKind{Group: "example.com", Kind: "Cache"}}) {
		got = append(got, each.Name)
	}
	wantList(t, got, "config/samples/db_v1_cache.yaml", "config/samples/a.yaml", "examples/minimal.yaml",
		"config/samples/tls/cache.yaml", "test/e2e/cache.yaml")
	wantList(t, p.KubebuilderSamples(), "config/samples/db_v1_cache.yaml", "config/samples/c.yml")
}
