package scenario

import (
	"strings"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

func TestNumberedWritesAreThinnedOut(t *testing.T) {
	var writes []evidence.Fault
	for name := range strings.FieldsSeq("node-0-0 config node-0-1 tls-1 node-1-0 tls-2 node-1-10 node-1") {
		writes = append(writes, evidence.Fault{Verb: "create", Object: evidence.Ref{Kind: "ConfigMap", Name: name}})
	}
	writes = append(writes, evidence.Fault{Verb: "update", Object: writes[2].Object})
	var got []string
	for _, w := range firstAndLastOfEachSeries(writes) {
		got = append(got, w.Object.Name)
	}
	if want := "node-0-0 config tls-1 tls-2 node-1-10 node-1 node-0-1"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
