package finding

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

func TestIDIgnoresOnlyTheAPIVersion(t *testing.T) {
	pdb := evidence.Ref{APIVersion: "policy/v1", Kind: "PodDisruptionBudget", Namespace: "default", Name: "web"}
	beta, renamed := pdb, pdb
	beta.APIVersion, renamed.Name = "policy/v1beta1", "db"
	id := ID("rule", pdb, "field")
	if ID("rule", beta, "field") != id {
		t.Error("the id changed with the API version")
	}
	for _, other := range []string{ID("other", pdb, "field"), ID("rule", renamed, "field"), ID("rule", pdb, "other")} {
		if other == id {
			t.Error("two findings share an id")
		}
	}
}

func TestMergeKeepsTheMostSevereFindingAndEverySource(t *testing.T) {
	got := Merge([]Finding{
		{ID: "a", Severity: Note, Message: "first", Sources: []string{"z"}},
		{ID: "b", Severity: Warning},
		{ID: "a", Severity: Error, Message: "second", Sources: []string{"y"}},
		{ID: "a", Severity: Error, Message: "third", Sources: []string{"z"}},
	})
	want := []Finding{{ID: "a", Severity: Error, Message: "second", Sources: []string{"y", "z"}}, {ID: "b", Severity: Warning}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("merged (-want +got):\n%s", diff)
	}
}
