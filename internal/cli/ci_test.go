//go:build linux

package cli

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func shop() string { return string(must(os.ReadFile(examples + "/manifests/shop.yaml"))) }

func TestBaselineHoldsAfterLinesMove(t *testing.T) {
	t.Parallel()
	baseline := daytwo(t, "check", "a.yaml", "-o", "json").write("a.yaml", shop()).want(exitFindings).stdout.String()
	check := func(manifest string, flags ...string) *run {
		return daytwo(t, append([]string{"check", "b.yaml", "--baseline", "old.json"}, flags...)...).
			write("old.json", baseline).write("b.yaml", manifest)
	}
	moved := "# one\n# two\n" + shop()
	wantContains(t, check(moved).want(exitClean).stdout.String(), "In the baseline", "b.yaml:28", "0 new, 1 in the baseline")
	wantContains(t, check(moved, "-o", "sarif").want(exitClean).stdout.String(),
		`"startLine": 28`, `"daytwo/v1": "`+parseReport(t, baseline).Findings[0].ID)

	worse := moved + "---\n{apiVersion: v1, kind: Service, metadata: {name: typo}, spec: {selector: {name: shop}}}\n"
	wantContains(t, check(worse, "--fail-on", "warning").want(exitFindings).stdout.String(),
		"Service typo selects no pod", "1 new, 1 in the baseline")
	check(worse, "--report", "json=old.json").want(exitUnchecked, "old.json is an input")
	check(worse, "--baseline", "b.yaml").want(exitUnchecked, "--baseline: b.yaml: line 1: not a JSON report")
}

func TestColourIsForTerminalsThatWantIt(t *testing.T) {
	t.Parallel()
	for noColour, want := range map[string]bool{"": true, "1": false} {
		terminal, screen := openTerminal(t)
		r := daytwo(t, "check", "a.yaml").write("a.yaml", shop())
		r.Stdout, r.Env = screen, append(r.Env, "TERM=xterm", "NO_COLOR="+noColour)
		r.start()
		must(0, screen.Close())
		shown, _ := io.ReadAll(terminal) // the read fails once the other side is closed
		must(0, terminal.Close())
		if r.want(exitFindings); strings.Contains(string(shown), "\x1b[") != want || !strings.Contains(string(shown), "selects no pod") {
			t.Errorf("with NO_COLOR=%s: got %q", noColour, shown)
		}
	}
}

func TestGitHubAction(t *testing.T) {
	t.Parallel()
	workspace := t.TempDir()
	must(0, os.Symlink(must(os.Executable()), filepath.Join(workspace, programName)))
	must(0, os.Mkdir(workspace+"/deploy", 0o700))
	must(0, os.WriteFile(workspace+"/deploy/my shop.yaml", []byte(shop()), 0o600))
	step := exec.Command("bash", must(filepath.Abs("../../packaging/action.sh")))
	step.Dir = workspace + "/deploy"
	step.Env = append(os.Environ(), "PATH="+workspace+":"+os.Getenv("PATH"), "GITHUB_WORKSPACE="+workspace,
		"DAYTWO="+programName, "DAYTWO_COMMAND=check", "DAYTWO_ARGS='my shop.yaml'")
	out, _ := step.CombinedOutput() // the status is checked below
	wantContains(t, string(out), "error [dangling-selector]", "\n::error file=deploy/my shop.yaml,line=26,")
	if step.ProcessState.ExitCode() != exitFindings {
		t.Errorf("got %s", step.ProcessState)
	}
}
