//go:build linux

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func TestBadInput(t *testing.T) {
	t.Parallel()
	flags := func(flags ...string) []string { return exampleArgs(flags, "true") }
	for name, tc := range map[string]struct {
		args  []string
		files map[string]string
		says  []string
		// hasReport is for a run that got as far as the controller's crash.
		hasReport bool
	}{
		"nothing": {
			args: []string{"test"},
			says: []string{"nothing to test", "daytwo.yaml", "--install", "--sample", "after --"},
		},
		"unknown command":    {args: []string{"tset"}, says: []string{`unknown command "tset"`}},
		"unknown flag":       {args: []string{"test", "--nope"}, says: []string{"unknown flag: --nope", "daytwo test --help"}},
		"command with no --": {args: []string{"test", ".", "./manager"}, says: []string{`"./manager"`, "goes after --"}},
		"missing folder":     {args: []string{"test", "nowhere"}, says: []string{"nowhere: no such folder"}},
		"missing sample":     {args: flags("--sample", "absent.yaml"), says: []string{"absent.yaml: no such file"}},
		"broken manifest": {
			args: flags("--install", "bad.yaml"), files: map[string]string{"bad.yaml": "a: 1\nb: [\n"},
			says: []string{"bad.yaml: line 2"},
		},
		"missing program": {args: exampleArgs(nil, "./bin/manager"), says: []string{"cannot start ./bin/manager: no such file"}},
		"unknown format": {
			args: flags("-o", "xml"),
			says: []string{`--output: the format must be one of github, html, json, junit, markdown, sarif, text, not "xml"`},
		},
		"report with no file":  {args: flags("--report", "json"), says: []string{"FORMAT=FILE"}},
		"report in no folder":  {args: flags("--report", "json=out/r.json"), says: []string{"there is no folder out"}},
		"unknown level":        {args: flags("--fail-on", "fatal"), says: []string{"--fail-on: must be error, warning, note or never"}},
		"unknown rule":         {args: flags("--require", "stale"), says: []string{`there is no rule "stale"`}},
		"unknown fields":       {args: flags("--fields", "some"), says: []string{`--fields: must be metadata or all, not "some"`}},
		"unknown scenario":     {args: flags("--only", "restart"), says: []string{`--only: "restart" is neither a scenario`}},
		"values with no chart": {args: flags("--set", "a=1"), says: []string{"--install names none"}},
		"init over a file": {
			args: []string{"init"}, files: map[string]string{"daytwo.yaml": "mine"},
			says: []string{"daytwo.yaml exists"},
		},
		"no jobs": {args: flags("--jobs", "0"), says: []string{"--jobs: must be at least 1"}},
		"no time": {args: flags("--timeout", "0s"), says: []string{"--timeout: must be longer"}},
		"bad value in file": {
			args: flags(), files: map[string]string{"daytwo.yaml": "isolation: docker"},
			says: []string{"daytwo.yaml: isolation:", `"docker"`},
		},
		"failing build": {
			args: flags(), files: map[string]string{"daytwo.yaml": `build: [sh, -c, "touch $TMPDIR/litter; echo no compiler; exit 9"]`},
			says: []string{"daytwo.yaml: build:", "exit status 9", "\nno compiler"},
		},
		"program is not executable code": {
			args: exampleArgs(nil, "./manager"), files: map[string]string{"manager": "\x01 not code"},
			says: []string{"manager: exec format error"},
		},
		"sample with an unknown field": {
			args: flags("--sample", "typo.yaml"),
			files: map[string]string{"typo.yaml": "{apiVersion: example.com/v1, kind: Cache, metadata: {name: c, uid: x, lables: {}}, " +
				"spec: {image: i, replica: 2}}"},
			says: []string{
				"typo.yaml:1: Cache c: the API server rejects it",
				`unknown field "spec.replica"`, `unknown field "metadata.lables"`,
			},
		},
		"controller that exits cleanly, and prints a secret": {
			args:  exampleArgs([]string{"--install", "secret.yaml"}, "sh", "-c", `printf 'the key is tops3cret\033[2J'`),
			files: map[string]string{"secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: tops3cret}}"},
			says: []string{
				"ended with exit status 0 before it watched caches.example.com", `| the key is [redacted]\x1b[2J`,
			}, hasReport: true,
		},
		"controller that does nothing": {
			args: exampleArgs([]string{"--start-timeout", "1s"}, "sleep", "600"),
			says: []string{"did not watch caches.example.com within 1s"},
		},
		"user's own kubeconfig": {
			args: []string{"sandbox", "--kubeconfig", "config"}, files: map[string]string{"config": "apiVersion: v1"},
			says: []string{"config exists and is not a sandbox's kubeconfig"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := daytwo(t, tc.args...)
			for file, content := range tc.files {
				r.write(file, content)
			}
			r.want(exitUnchecked, tc.says...)
			if r.stdout.String() != "" != tc.hasReport {
				t.Errorf("standard output has:\n%s", &r.stdout)
			}
			for file, content := range tc.files {
				if got := string(must(os.ReadFile(filepath.Join(r.Dir, file)))); got != content {
					t.Errorf("%s was changed to %q", file, got)
				}
			}
		})
	}
}

// stubborn is a controller that ignores signals and starts a process in another session.
func stubborn(t *testing.T, flags ...string) (r *run, alive func() bool) {
	script := `trap '' INT TERM HUP; setsid sh -c 'touch started; sleep 600' & wait`
	r = daytwo(t, exampleArgs(append(flags, "--writable", ".", "--start-timeout", "10m"), "./stubborn")...).
		write("stubborn", "#!/bin/sh\n"+script)
	return r, func() bool {
		return slices.ContainsFunc(must(filepath.Glob("/proc/[0-9]*")), func(process string) bool {
			dir, _ := os.Readlink(process + "/cwd") // in a jail, the path has the jail's root before it
			return strings.HasSuffix(dir, r.Dir)
		})
	}
}

func TestNothingIsLeftBehind(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"namespaces", "none"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
			t.Run(fmt.Sprint(isolation, " ", signal), func(t *testing.T) {
				t.Parallel()
				r, alive := stubborn(t, "--isolation", isolation)
				r.in("plain").start()
				r.eventually("the controller", func() bool {
					_, err := os.Stat(filepath.Join(r.Dir, "started"))
					return err == nil && alive()
				})
				must(0, r.Process.Signal(signal))
				if signal == syscall.SIGKILL {
					_ = r.Wait() // killed, as asked
					r.eventually("every process to end", func() bool { return !alive() })
					return
				}
				r.want(exitUnchecked, "daytwo: interrupted")
				if alive() {
					t.Error("a process is left")
				}
			})
		}
	}
	t.Run("time-out", func(t *testing.T) {
		t.Parallel()
		r, alive := stubborn(t, "--timeout", "8s")
		r.want(exitUnchecked, "the timeout of 8s was reached")
		if alive() {
			t.Error("a process is left")
		}
	})
	t.Run("time-out on a manifest that never comes", func(t *testing.T) {
		t.Parallel()
		r, _ := stubborn(t, "--timeout", "1s", "--install", "pipe")
		must(0, syscall.Mkfifo(filepath.Join(r.Dir, "pipe"), 0o600))
		r.want(exitUnchecked, "the timeout of 1s was reached")
	})
	t.Run("interrupt during the start", func(t *testing.T) {
		t.Parallel()
		r, _ := stubborn(t)
		r.start().eventually("the start", func() bool { return strings.Contains(r.stderr.String(), "starting the control plane") })
		must(0, r.Process.Signal(syscall.SIGINT))
		r.want(exitUnchecked, "daytwo: interrupted")
	})
}

func TestNoCommandDoesNotPass(t *testing.T) {
	t.Parallel()
	wantContains(t, daytwo(t).want(exitUnchecked).stdout.String(), "Usage:")
}

func TestSandboxCommand(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "sandbox", "--kubeconfig", "my config", "--install", example+"/config/default", "--", exampleBinary("sound")).start()
	path := filepath.Join(r.Dir, "my config")
	r.eventually("the export line", func() bool { return r.stdout.String() == "export KUBECONFIG='"+path+"'\n" })
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("the kubeconfig has mode %s", mode)
	}
	client := kubernetes.NewForConfigOrDie(must(clientcmd.BuildConfigFromFlags("", path)))
	r.eventually("the operator to take its lease, and to say so", func() bool {
		_, err := client.CoordinationV1().Leases("cache-system").Get(t.Context(), "cache-operator", metav1.GetOptions{})
		return err == nil && strings.Contains(r.stderr.String(), "Starting workers")
	})
	must(0, r.Process.Signal(syscall.SIGTERM))
	r.want(exitClean)
	if len(must(os.ReadDir(r.Dir))) > 0 {
		t.Error("the kubeconfig is left")
	}
}
