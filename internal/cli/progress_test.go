//go:build linux

package cli

import (
	"io"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestProgressIsOneLiveLineOnATerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	terminal, screen := openTerminal(t)
	must(0, unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 50}))

	p := startProgress(screen)
	p.step("first")
	p.count(3, 12)
	p.step("a second step, far too long for a narrow terminal")
	p.stop()
	must(0, screen.Close())

	shown, _ := io.ReadAll(terminal) // the read fails once the other side is closed
	got := string(shown)
	wantContains(t, got, "first"+clearLine, "[3 of 12 cases] a second step")
	if strings.Contains(got, "\n") || strings.Contains(got, "narrow") || !strings.HasSuffix(got, clearLine) {
		t.Errorf("the line does not stay one line, or is not erased: %q", got)
	}
}
