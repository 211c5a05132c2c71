package cli

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/report"
)

// progress shows the current step: as one live line on a terminal, and as a plain
// line for each step anywhere else.
type progress struct {
	out   *os.File
	live  bool
	began time.Time
	done  chan struct{}

	mu      sync.Mutex
	current string
	// cases counts the cases that are done, out of those planned so far.
	cases string
	frame int
}

const clearLine = "\r\x1b[K"

func startProgress(out *os.File) *progress {
	p := &progress{out: out, began: time.Now(), done: make(chan struct{})}
	p.live = term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"
	if p.live {
		go p.animate()
	}
	return p
}

func (p *progress) animate() {
	ticker := time.NewTicker(150 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-p.done:
			return
		case <-ticker.C:
			p.mu.Lock()
			p.frame++
			p.draw()
			p.mu.Unlock()
		}
	}
}

func (p *progress) draw() {
	if p.current == "" {
		return
	}
	const spinner = `|/-\`
	line := []rune(fmt.Sprintf("%c %3.0fs %s%s", spinner[p.frame%len(spinner)], time.Since(p.began).Seconds(), p.cases, p.current))
	// Truncate the line, because a line that wraps cannot be erased.
	if width, _, err := term.GetSize(int(p.out.Fd())); err == nil && width > 0 && len(line) >= width {
		line = line[:width-1]
	}
	_, _ = fmt.Fprint(p.out, clearLine, string(line))
}

func (p *progress) step(text string) {
	if !p.live {
		p.notice(text)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current = report.Printable(cmdline.Redactor.Redact(text))
	p.draw()
}

func (p *progress) count(done, planned int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cases = fmt.Sprintf("[%d of %d cases] ", done, planned)
	p.draw()
}

// found shows a finding that has just been confirmed.
func (p *progress) found(f finding.Finding) {
	p.notice(cmdline.Redactor.RedactNames(fmt.Sprintf("found: %s [%s] %s", f.Severity, f.Rule, f.Message)))
}

// notice prints a line that is not erased later.
func (p *progress) notice(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live {
		_, _ = fmt.Fprint(p.out, clearLine)
	}
	_, _ = fmt.Fprintf(p.out, "%5.1fs %s\n", time.Since(p.began).Seconds(), report.Printable(cmdline.Redactor.Redact(text)))
}

// stop erases the live line. It may be called more than once.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live {
		p.live, p.current = false, ""
		close(p.done)
		_, _ = fmt.Fprint(p.out, clearLine)
	}
}
