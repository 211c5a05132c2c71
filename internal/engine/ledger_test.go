package engine

import (
	"fmt"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

func TestLedgerListsEveryCaseThatNothingReplaces(t *testing.T) {
	failure := evidence.Because(evidence.InstallFailed, "it broke")
	marks := []evidence.Mark{{Source: "spec.b"}, {Source: "spec.a"}}
	var l ledger
	histories := []*evidence.History{
		{Plan: evidence.Plan{ID: "judged"}},
		{Plan: evidence.Plan{ID: "replaced", Marks: marks}, NotChecked: failure},
		{Plan: evidence.Plan{ID: "again", Title: "adding", Marks: marks, Replaces: []string{"replaced"}}, NotChecked: failure},
		{Plan: evidence.Plan{ID: "no field", Title: "restarting", Rule: "needless-rollout"}, NotChecked: failure},
	}
	first := l.reserve(len(histories) + 1) // the last case is still running
	for i, h := range histories {
		l.set(first+i, h)
	}
	var got []string
	for _, entry := range l.notChecked() {
		got = append(got, fmt.Sprint(entry.Code, " ", entry.Rule, entry.Field, " ", entry.Reason))
	}
	want := []string{
		"install-failed spec.a adding: it broke", "install-failed spec.b adding: it broke",
		"install-failed needless-rollout restarting: it broke",
	}
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("not checked (-want +got):\n%s", diff)
	}
}
