package timing

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestTableEndsWithWhatTheRunWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, table := Start(t.Context())
		slow, endSlow := Begin(ctx, "confirming")
		time.Sleep(time.Second)
		In(ctx, "a part with nothing to do")
		quick, endQuick := Begin(ctx, "scaling")
		time.Sleep(2 * time.Second)
		Count(quick, 3)
		Add(quick, Quiet, 500*time.Millisecond)
		endQuick()
		time.Sleep(11 * time.Second)
		Add(slow, Full, 11*time.Second)
		endSlow()
		var out strings.Builder
		if err := table.Print(&out); err != nil {
			t.Fatal(err)
		}
		want := ` from   to cases working starting quiet short full longest ready queued seconds
  1.0  3.0     3     1.5        -   0.5     -    -       -     -      - scaling
  0.0 14.0     0     3.0        -     -     - 11.0       -     -      - confirming
  0.0 14.0     3     4.5        -   0.5     - 11.0       -     -      - the whole run
`
		if diff := cmp.Diff(want, out.String()); diff != "" {
			t.Errorf("table (-want +got):\n%s", diff)
		}
	})
}
