//go:build linux

package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestProgressIsOneLiveLineOnATerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	screen := must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
	defer func() { _ = screen.Close() }()
	must(0, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	terminal := must(os.OpenFile(fmt.Sprint("/dev/pts/", must(unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN))), os.O_RDWR|unix.O_NOCTTY, 0))
	must(0, unix.IoctlSetWinsize(int(terminal.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 30}))

	p := startProgress(terminal)
	p.step("first")
	p.step("a second step, far too long for a narrow terminal")
	p.stop()
	must(0, terminal.Close())

	shown, _ := io.ReadAll(screen) // ends with an error once the terminal is closed
	got := string(shown)
	wantContains(t, got, "first"+clearLine, "a second step")
	if strings.Contains(got, "\n") || strings.Contains(got, "narrow") || !strings.HasSuffix(got, clearLine) {
		t.Errorf("the line does not stay one line, or is not taken away: %q", got)
	}
}
