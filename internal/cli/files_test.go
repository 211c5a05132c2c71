//go:build linux

package cli

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/report"
)

// repository creates a project, and a file of the user's next to the project.
func repository(t *testing.T, args ...string) *run {
	r := daytwo(t, args...).write("notes.txt", "precious").write("outside/pods.yaml", webPods+webService)
	r.Dir = filepath.Join(r.Dir, "repo")
	r.write(".git/config", "precious").write("notes.txt", "precious")
	r.write("deploy/faulty.yaml", webPods+lost).write("deploy/sound.yaml", webPods+webService)
	must(0, os.Symlink("..", filepath.Join(r.Dir, "up")))
	must(0, os.Symlink("../new.txt", filepath.Join(r.Dir, "dangling.txt")))
	return r
}

func TestNothingButAReportIsReplaced(t *testing.T) {
	t.Parallel()
	const outside = "leads out of the project"
	for _, c := range []struct{ args, config, says string }{
		{"check deploy", "reports: {text: ../notes.txt}", outside},
		{"check deploy", "reports: {text: ../new.txt}", outside},
		{"check deploy", "reports: {text: up/new.txt}", outside},
		{"check deploy", "reports: {text: dangling.txt}", outside},
		{"check deploy", "reports: {text: .git/new.txt}", outside},
		{"check deploy", "baseline: ../notes.txt", outside},
		{"check", "check: {paths: [../outside]}", outside},
		{"check deploy", "check: {from: [up/outside]}", outside},
		{"check deploy", "check: {values: [../notes.txt]}", outside},
		{"check up/outside", "", "--root DIR"},
		{"test --install deploy -- true", "artifacts: ../new", outside},
		{"test --install deploy -- true", "writable: [..]", outside},
		{"check deploy", "download: true", `unknown key "download"`},
		{"check deploy", "reports: {text: notes.txt}", "notes.txt exists and is not a report"},
		{"check deploy --report html=../notes.txt", "", "notes.txt exists and is not a report"},
		{"check deploy --report json=deploy/faulty.yaml", "", "deploy/faulty.yaml is an input"},
		{"merge r.json --report json=notes.txt", "", "notes.txt exists and is not a report"},
	} {
		r := repository(t, strings.Fields(c.args)...).write("daytwo.yaml", c.config).want(exitUnchecked, c.says)
		made := must(filepath.Glob(filepath.Join(r.Dir, "../new*")))
		if r.read("notes.txt")+r.read("../notes.txt")+r.read("deploy/faulty.yaml") != "preciousprecious"+webPods+lost || made != nil {
			t.Errorf("%s with %q has changed a file, or made %v", c.args, c.config, made)
		}
	}
	repository(t, "check", "--root", "../outside").write("daytwo.yaml", "check: {paths: [up/outside]}").want(exitClean)
}

func TestEveryFormatReplacesEveryOther(t *testing.T) {
	t.Parallel()
	first := repository(t)
	for input, status := range map[string]int{"deploy/faulty.yaml": exitFindings, "deploy/sound.yaml": exitClean} {
		for _, format := range append(report.FormatNames(), "text") {
			first.after(t, "check", input, "--report", format+"=../report").want(status)
		}
	}
	// Notes with a report pasted at their end are not a report.
	first.write("notes.txt", "precious\n"+first.read("../report"))
	first.after(t, "check", "deploy", "--report", "text=notes.txt").want(exitUnchecked, "is not a report")
	r := first.after(t, "check", "deploy/sound.yaml", "--report", "json=/dev/stderr").want(exitClean)
	wantContains(t, r.stderr.String(), `"schemaVersion"`)
}

func TestSandboxKeepsKubeconfigOfAnotherSandbox(t *testing.T) {
	t.Parallel()
	first := daytwo(t, "sandbox", "--kubeconfig", "k").start()
	first.connect("k")
	written := first.read("k")
	first.after(t, "sandbox", "--kubeconfig", "k", "--install", "absent").want(exitUnchecked, "a sandbox that is running")
	must(0, first.Process.Kill())
	_ = first.Wait() // killed, as asked

	first.after(t, "sandbox", "--kubeconfig", "k", "--install", "absent").want(exitUnchecked, "absent: no such file")
	if first.read("k") != written {
		t.Error("a sandbox that failed has changed the file")
	}
	next := first.after(t, "sandbox", "--kubeconfig", "k").start()
	next.connect("k")
	must(0, next.Process.Signal(syscall.SIGTERM))
	next.want(exitClean)
	if len(must(os.ReadDir(first.Dir))) > 0 {
		t.Error("a file is left")
	}
}
