//go:build linux

package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

func git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	command := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func commitAll(t testing.TB, dir string) {
	if _, err := os.Stat(dir + "/.git"); err != nil {
		git(t, dir, "init", "-qb", "main")
	}
	git(t, dir, "add", "-A")
	git(t, dir, "commit", "-qm", "step", "--allow-empty")
}

// webChart selects on its major version.
func webChart(version string) *chart.Chart {
	const template = `{{ $labels := dict "app" .Release.Name "generation" (print "g" (semver .Chart.Version).Major) | toJson -}}
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {{ $labels }} },
  template: {metadata: {labels: {{ $labels }} }, spec: {containers: [{name: main, image: web}]}}}}`
	return &chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: "v2", Name: "web", Version: version},
		Templates: []*common.File{{Name: "templates/web.yaml", Data: []byte(template)}},
	}
}

func webRelease(repository, version string) string {
	return fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: r}, spec: {url: %q}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web}, spec: {
  chart: {spec: {chart: web, version: %s, sourceRef: {kind: HelmRepository, name: r}}}}}`, repository, version)
}

func TestPullRequestThatBumpsAChart(t *testing.T) {
	t.Parallel()
	served, cache := t.TempDir(), t.TempDir()
	index := "entries: {web: ["
	for _, version := range []string{"1.0.0", "2.0.0"} {
		index += fmt.Sprintf("{version: %s, urls: [%s]}, ", version, filepath.Base(must(chartutil.Save(webChart(version), served))))
	}
	must(0, os.WriteFile(served+"/index.yaml", []byte(index+"]}"), 0o600))
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.FileServer(http.Dir(served)).ServeHTTP(w, r)
	}))
	defer server.Close()
	check := func(flags ...string) *run {
		r := daytwo(t, append([]string{"check", "--base", "main"}, flags...)...).write("web.yaml", webRelease(server.URL, "1.0.0"))
		commitAll(t, r.Dir)
		r.Env = append(r.Env, "XDG_CACHE_HOME="+cache, "PATH=") // git is not needed
		return r.write("web.yaml", webRelease(server.URL, "2.0.0"))
	}

	wantContains(t, check().want(exitUnchecked, "use --download or --chart-dir").stdout.String(), "Not checked", "1 failed")
	found := parseReport(t, check("--chart-dir", served, "-o", "json").want(exitFindings).stdout.String()).Findings
	if len(found) != 1 || found[0].Rule != "immutable-change" || found[0].Unit != "HelmRelease web" || requests.Load() != 0 {
		t.Errorf("got %+v after %d requests", found, requests.Load())
	}
	wantContains(t, check("--download", "-o", "markdown").want(exitFindings).stdout.String(),
		"## daytwo: failed", "changes generation from g1 to g2", "**At:** web.yaml:3")
	downloads := requests.Load()
	if check("--download").want(exitFindings); downloads != 3 || requests.Load() != downloads {
		t.Errorf("the first run made %d requests, and both runs %d", downloads, requests.Load())
	}
	check("--from", "web.yaml").want(exitUnchecked, "give only one")
	check("--base", "absent").want(exitUnchecked, `this clone has no revision "absent"`)
}

func TestSARIFPointsAtAChartsArchive(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "check", "web-2.0.0.tgz", "--from", "web-1.0.0.tgz", "-o", "sarif")
	must(chartutil.Save(webChart("1.0.0"), r.Dir))
	must(chartutil.Save(webChart("2.0.0"), r.Dir))
	wantContains(t, r.want(exitFindings).stdout.String(), `"uri": "web-2.0.0.tgz"`)
}

// GitHub checks out one commit, which merges the pull request into its base.
func TestGitHubActionOnAPullRequest(t *testing.T) {
	t.Parallel()
	origin, workspace, tools := t.TempDir(), t.TempDir(), t.TempDir()
	save := func(name, text string) { must(0, os.WriteFile(filepath.Join(origin, name), []byte(text), 0o600)) }
	save("old.yaml", shop())
	save("web.yaml", webPods+webService)
	commitAll(t, origin)
	git(t, origin, "checkout", "-qb", "change")
	save("web.yaml", webPods+lost)
	commitAll(t, origin)
	git(t, origin, "checkout", "-qb", "merge", "main")
	git(t, origin, "merge", "-q", "--no-ff", "-m", "merge", "change")
	git(t, workspace, "clone", "-q", "--depth=1", "--branch=merge", "file://"+origin, ".")
	must(0, os.Symlink(must(os.Executable()), filepath.Join(tools, programName)))

	step := exec.Command("bash", must(filepath.Abs("../../packaging/action.sh")))
	step.Dir = workspace
	step.Env = append(os.Environ(), "PATH="+tools+":"+os.Getenv("PATH"), "DAYTWO="+programName, "DAYTWO_COMMAND=check", "DAYTWO_ARGS=.",
		"DAYTWO_BASE=auto", "GITHUB_EVENT_NAME=pull_request", "GITHUB_BASE_REF=main", "GITHUB_SHA="+git(t, origin, "rev-parse", "HEAD"),
		"GITHUB_STEP_SUMMARY="+tools+"/summary")
	out, _ := step.CombinedOutput() // the status is checked below
	if strings.Count(string(out), "\n::error ") != 1 || step.ProcessState.ExitCode() != exitFindings {
		t.Errorf("got %s:\n%s", step.ProcessState, out)
	}
	wantContains(t, string(must(os.ReadFile(tools+"/summary"))), "Service web selects no pod", "In the base revision (1)")
}
