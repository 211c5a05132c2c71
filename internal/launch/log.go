package launch

import (
	"bytes"
	"slices"
	"sync"
)

// A controller that logs without end must not fill the memory.
const (
	keptLines   = 2000
	longestLine = 16 << 10
)

// Log keeps the last lines written to it. It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	lines   []string
	dropped int
	partial []byte
	more    int
}

// KeepMore raises the limit on lines, for a log that will be saved. Call it before the first write.
func (l *Log) KeepMore() { l.more = 50 * keptLines }

// Write never fails.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for piece := range bytes.Lines(p) {
		l.partial = append(l.partial, piece[:min(len(piece), longestLine-len(l.partial))]...)
		if piece[len(piece)-1] == '\n' {
			l.endLine()
		}
	}
	return len(p), nil
}

// Flush ends a last line that has no newline.
func (l *Log) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.partial) > 0 {
		l.endLine()
	}
}

func (l *Log) endLine() {
	l.lines = append(l.lines, string(bytes.TrimRight(l.partial, "\r\n")))
	l.partial = l.partial[:0]
	if kept := max(keptLines, l.more); len(l.lines) >= 2*kept {
		l.lines = slices.Clone(l.lines[kept:])
		l.dropped += kept
	}
}

// Since returns the lines from number n on that are still kept, and the number of the next line.
func (l *Log) Since(n int) (lines []string, next int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines[min(max(n-l.dropped, 0), len(l.lines)):]), l.dropped + len(l.lines)
}
