//go:build linux

package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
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
