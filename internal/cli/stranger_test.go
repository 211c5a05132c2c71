//go:build linux

package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestCheckDownloadsOnlyWhenToldTo(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, webPods)
	}))
	defer server.Close()
	check := func(args ...string) *run {
		r := daytwo(t, append([]string{"check"}, args...)...).write("sound.yaml", webPods+webService).write("service.yaml", webService)
		r.write("file/kustomization.yaml", "resources: ["+server.URL+"/pods.yaml]")
		r.write("base/kustomization.yaml", "resources: ['ssh://git@127.0.0.1/org/repo.git//base?ref=main']")
		r.Env = append(r.Env, "PATH="+filepath.Join(r.Dir, "bin"))
		return r.write("bin/git", "#!/bin/sh\n: >"+filepath.Join(r.Dir, "git-ran")+"\nexit 1")
	}
	hasRunGit := func(r *run) bool {
		_, err := os.Stat(filepath.Join(r.Dir, "git-ran"))
		return err == nil
	}
	for _, args := range []string{"file sound.yaml", "base sound.yaml", "file service.yaml", "base", "sound.yaml --from base"} {
		r := check(strings.Fields(args)...).want(exitUnchecked, "so this is not a pass", "fetched only with --download")
		wantContains(t, strings.Join(strings.Fields(r.stdout.String()), " "),
			"Not checked", "fetched only with --download", "No findings. Read")
		if hasRunGit(r) || requests.Load() > 0 {
			t.Errorf("%s has run git, or sent %d requests", args, requests.Load())
		}
	}
	check("file", "service.yaml", "--download").want(exitClean)
	if requests.Load() != 1 {
		t.Errorf("got %d requests", requests.Load())
	}
	if !hasRunGit(check("base", "--download").want(exitUnchecked, "kustomize:")) {
		t.Error("with --download, git has not run")
	}
}

func TestSignalStopsEndlessRendering(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		r := daytwo(t, "check", "chart", "--render-timeout", "1h").write("chart/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}")
		r.write("chart/templates/a.yaml", "{{ range 1000000000000 }}{{ end }}").start()
		var renderer string
		r.eventually("the renderer", func() bool {
			for _, status := range must(filepath.Glob("/proc/[0-9]*/status")) {
				if text, _ := os.ReadFile(status); strings.Contains(string(text), fmt.Sprintf("\nPPid:\t%d\n", r.Process.Pid)) {
					renderer = status
				}
			}
			return renderer != ""
		})
		must(0, r.Process.Signal(signal))
		r.want(exitUnchecked, "daytwo: interrupted")
		if _, err := os.Stat(renderer); err == nil {
			t.Error("the renderer is left")
		}
	}
}
