package launch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLogJoinsPiecesIntoLines(t *testing.T) {
	var log Log
	for _, piece := range []string{"fir", "st\r\nsecond\n", strings.Repeat("x", 2*longestLine), "\nlast"} {
		_, _ = log.Write([]byte(piece))
	}
	log.Flush()
	got, next := log.Since(0)
	if diff := cmp.Diff([]string{"first", "second", strings.Repeat("x", longestLine), "last"}, got); diff != "" || next != 4 {
		t.Errorf("next is %d; lines (-want +got):\n%s", next, diff)
	}
}

func TestLogKeepsItsNumbersWhenOldLinesGo(t *testing.T) {
	var log Log
	const total = 5 * keptLines
	for i := range total {
		_, _ = fmt.Fprintln(&log, i)
	}
	if got, next := log.Since(total - 1); next != total || !cmp.Equal(got, []string{fmt.Sprint(total - 1)}) {
		t.Errorf("got %v and %d", got, next)
	}
	if all, _ := log.Since(0); len(all) < keptLines || len(all) > 2*keptLines {
		t.Errorf("%d lines are kept", len(all))
	}
}
