//go:build linux

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

func fleetValues(i int, tag string) string {
	return fmt.Sprintf("{replicaCount: 2, image: {tag: %s}, "+
		"ingress: {enabled: true, hosts: [{host: app-%d.example.com, paths: [{path: /}]}]}}", tag, i)
}

func fleetRelease(i int, tag string) string {
	return fmt.Sprintf("{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: app-%d}, spec: {values: %s, "+
		"chart: {spec: {chart: web, version: 0.1.0, sourceRef: {kind: HelmRepository, name: r}}}}}\n", i, fleetValues(i, tag))
}

// fleet writes a Flux repository in which each release has a folder and a Kustomization, and ten releases share a namespace.
// The chart is the one that helm create writes.
func fleet(b *testing.B, releases int) (repository, charts string) {
	repository, charts = b.TempDir(), b.TempDir()
	must(chartutil.Create("web", charts))
	save := func(name, text string) {
		must(0, os.MkdirAll(filepath.Join(repository, filepath.Dir(name)), 0o700))
		must(0, os.WriteFile(filepath.Join(repository, name), []byte(text), 0o600))
	}
	kustomization := func(name, path, more string) string {
		return fmt.Sprintf("{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, "+
			"metadata: {name: %s, namespace: flux-system}, "+
			"spec: {path: ./%s, sourceRef: {kind: GitRepository, name: flux-system}, %s}}\n", name, path, more)
	}
	save("cluster/sync.yaml", kustomization("flux-system", "cluster", ""))
	for i := range releases {
		name := fmt.Sprint("app-", i)
		save("cluster/"+name+".yaml", kustomization(name, "apps/"+name, fmt.Sprint("targetNamespace: team-", i/10)))
		save("apps/"+name+"/kustomization.yaml", "resources: [release.yaml]\n")
		save("apps/"+name+"/release.yaml", fleetRelease(i, "one"))
	}
	commitAll(b, repository)
	git(b, repository, "gc", "-q")
	return repository, charts
}

// BenchmarkReleases times the whole command. HelmTemplate needs helm on the PATH.
func BenchmarkReleases(b *testing.B) {
	check := func(b *testing.B, repository, charts, says string, flags ...string) {
		for b.Loop() {
			r := daytwo(b, append([]string{"check", ".", "--chart-dir", charts}, flags...)...)
			r.Dir = repository
			if out := strings.Join(strings.Fields(r.want(exitClean).stdout.String()), " "); !strings.Contains(out, says) {
				b.Fatal(out)
			}
		}
	}
	for _, releases := range []int{200, 2000} {
		b.Run(fmt.Sprint("All", releases), func(b *testing.B) {
			repository, charts := fleet(b, releases)
			check(b, repository, charts, fmt.Sprintf("in %d objects", 7*releases+1))
		})
	}
	b.Run("OneOf200", func(b *testing.B) {
		repository, charts := fleet(b, 200)
		must(0, os.WriteFile(repository+"/apps/app-7/release.yaml", []byte(fleetRelease(7, "two")), 0o600))
		check(b, repository, charts, "199 unaffected", "--base", "main")
	})
	b.Run("HelmTemplate200", func(b *testing.B) {
		if _, err := exec.LookPath("helm"); err != nil {
			b.Skip("it needs helm on PATH")
		}
		_, charts := fleet(b, 0)
		for b.Loop() {
			for i := range 200 {
				helm := exec.Command("helm", "template", fmt.Sprint("app-", i), charts+"/web", "--values", "-")
				helm.Stdin = strings.NewReader(fleetValues(i, "one"))
				must(helm.Output())
			}
		}
	})
}
