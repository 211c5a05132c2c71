//go:build linux

package cli

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/daytwo-k8s/daytwo/internal/cli/lite"
)

// Under these names the test binary acts as the two programs, which avoids linking more binaries.
const programName, liteName = "daytwo", "daytwo-lite"

const exitClean, exitFindings, exitUnchecked = 0, 1, 2

// systemVariable names the kind of system to simulate, inside the namespaces that the test creates.
const systemVariable = "DAYTWO_TEST_WORLD"

func TestMain(m *testing.M) {
	if strings.TrimPrefix(filepath.Base(os.Args[0]), "kubectl-") == programName {
		setUpSystem(os.Getenv(systemVariable))
		os.Exit(Main())
	}
	if filepath.Base(os.Args[0]) == liteName {
		os.Exit(lite.Main())
	}
	if filepath.Base(os.Args[0]) == filepath.Base(loaderName) {
		loadGuard(os.Args[1], generatedCluster(must(strconv.Atoi(os.Args[2]))))
	}
	if os.Args[0] == "./scraper" {
		scrape()
	}
	if filepath.Base(os.Args[0]) == leakyName {
		leak()
	}
	// The tests mostly wait, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "3")
	binaries = must(os.MkdirTemp("", "examples-"))
	defer func() { _ = os.RemoveAll(binaries) }()
	stateHome = filepath.Join(binaries, "state")
	must(0, errors.Join(os.Mkdir(stateHome, 0o700), os.Setenv("XDG_STATE_HOME", stateHome)))
	m.Run()
}

func setUpSystem(system string) {
	if system == "" {
		return
	}
	loopback := must(unix.NewIfreq("lo"))
	loopback.SetUint16(unix.IFF_UP)
	errs := []error{unix.IoctlIfreq(must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)), unix.SIOCSIFFLAGS, loopback)}
	errs = append(errs, unix.Mount("tmpfs", "/var/run", "tmpfs", 0, ""))
	switch system {
	case "no namespaces":
		errs = append(errs, os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0))
	case "with a small /var/run":
		errs = append(errs, unix.Mount("tmpfs", "/var/run", "tmpfs", 0, "size=64k"))
	case "in a pod":
		const dir = "/var/run/secrets/kubernetes.io/serviceaccount"
		errs = append(errs, os.MkdirAll(dir, 0o700), os.WriteFile(dir+"/token", []byte("real"), 0o600))
	}
	must(0, errors.Join(errs...))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	example  = must(filepath.Abs("../../examples/cache"))
	binaries string
	// stateHome keeps the tests out of the user's state folder.
	stateHome string

	buildExamples = sync.OnceValue(func() error {
		build := exec.Command("go", "build", "-o", binaries+"/", "./faulty", "./sound")
		build.Dir, build.Stderr = example, os.Stderr
		return build.Run()
	})
)

// exampleArgs runs a command against the example's manifests.
func exampleArgs(flags []string, command ...string) []string {
	args := []string{"test", "--install", example + "/config/default", "--sample", example + "/config/samples/cache.yaml"}
	return append(append(append(args, flags...), "--"), command...)
}

func exampleBinary(name string) string {
	if testing.Short() { // the test is skipped before it could run the program
		return name
	}
	return must(filepath.Join(binaries, name), buildExamples())
}

// run is daytwo as a process, with a temporary folder of its own.
type run struct {
	*exec.Cmd
	t              testing.TB
	temp           string
	stdout, stderr syncBuffer
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func daytwo(t testing.TB, args ...string) *run {
	if testing.Short() && len(args) > 0 && slices.Contains([]string{"test", "init", "replay", "sandbox", "guard"}, args[0]) {
		t.Skip("this may start a control plane")
	}
	r := &run{Cmd: exec.CommandContext(t.Context(), must(os.Executable()), args...), t: t, temp: t.TempDir()}
	r.Args[0], r.Dir = programName, t.TempDir()
	r.Env = append(os.Environ(), "TMPDIR="+r.temp)
	r.Stdout, r.Stderr = &r.stdout, &r.stderr
	return r
}

// in puts the run into namespaces that have loopback only.
func (r *run) in(system string) *run {
	r.Env = append(r.Env, systemVariable+"="+system)
	r.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	return r
}

func (r *run) write(name, content string) *run {
	must(0, os.MkdirAll(filepath.Dir(filepath.Join(r.Dir, name)), 0o700))
	must(0, os.WriteFile(filepath.Join(r.Dir, name), []byte(content), 0o700))
	return r
}

func (r *run) start() *run {
	must(0, r.Start())
	return r
}

// want waits for the end, and checks the status, standard error, and that no file is left.
func (r *run) want(status int, phrases ...string) *run {
	r.t.Helper()
	if r.Process == nil {
		r.start()
	}
	_ = r.Wait() // the status is checked below
	if got := r.ProcessState.ExitCode(); got != status {
		r.t.Fatalf("got exit status %d, want %d\n%s\n%s", got, status, &r.stdout, &r.stderr)
	}
	wantContains(r.t, r.stderr.String(), phrases...)
	if left := must(os.ReadDir(r.temp)); len(left) > 0 {
		r.t.Errorf("temporary files are left: %v", left)
	}
	return r
}

func wantContains(t testing.TB, got string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(got, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, got)
		}
	}
}

func (r *run) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waiting for %s\n%s", what, &r.stderr)
		}
	}
}
