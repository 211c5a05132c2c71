//go:build linux

package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/daytwo-k8s/daytwo/internal/report"
)

func TestCtrlCGivesTheReportSoFar(t *testing.T) {
	t.Parallel()
	terminal, screen := openTerminal(t)
	flags := []string{"--retry-period", "2s", "--artifacts", "out", "--report", "junit=r.xml", "-o", "json"}
	r := daytwo(t, exampleArgs(flags, exampleBinary("faulty"))...)
	r.Stderr, r.Env = screen, append(r.Env, "TERM=xterm")
	go func() { _, _ = io.Copy(&r.stderr, terminal) }() // the read fails once the other side is closed
	r.start().eventually("the first finding", func() bool {
		return strings.Contains(r.stderr.String(), "found: error [dangling-selector]")
	})
	must(0, r.Process.Signal(syscall.SIGINT))
	r.want(exitUnchecked, " cases] ")
	wantContains(t, r.stdout.String(), danglingID, `"cutOff": true`, `"the run was cut off: interrupted"`, `"code": "cut-off"`)
	wantContains(t, r.read("r.xml"), "the run was cut off", "Service carts selects no pod")
	wantContains(t, r.read("out/findings/"+danglingID+"/README.md"), "kubectl")
}

// openTerminal returns the side of a pseudo-terminal that a person reads, and the side that a program writes to.
func openTerminal(t *testing.T) (terminal, screen *os.File) {
	terminal = must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
	must(0, unix.IoctlSetPointerInt(int(terminal.Fd()), unix.TIOCSPTLCK, 0))
	number := must(unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPTN))
	screen = must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0))
	t.Cleanup(func() { _, _ = screen.Close(), terminal.Close() }) // a test may have closed them already
	return terminal, screen
}

func TestFailedFormatLeavesTheEarlierReport(t *testing.T) {
	t.Parallel()
	path, earlier := filepath.Join(t.TempDir(), "report.json"), report.New(nil, nil, []string{"hot-loop"})
	asJSON, failure := must(report.FormatNamed("json")), errors.New("the format failed")
	out := &output{stdout: asJSON, files: []reportFile{{path, asJSON}}}
	if err := out.deliver(t.Context(), io.Discard, earlier, ""); err != nil {
		t.Fatal(err)
	}
	before := must(os.ReadFile(path))

	out.files[0].format = func(io.Writer, *report.Report) error { return failure }
	if err := out.deliver(t.Context(), io.Discard, earlier, ""); !errors.Is(err, failure) {
		t.Errorf("got the error %v", err)
	}
	if after := must(os.ReadFile(path)); string(after) != string(before) {
		t.Errorf("the report is now %q", after)
	}
}
