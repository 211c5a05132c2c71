package cli

import (
	"strings"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

func TestRecordedRunHasNoCredential(t *testing.T) {
	flags, secrets := newTestCommand().Flags(), &evidence.Secrets{}
	secrets.Add("swordfish")
	if err := flags.Parse([]string{"--set", "replicas=2,auth.password=one", "--set", "a=b", "--isolation", "none"}); err != nil {
		t.Fatal(err)
	}
	run := recordRun("", strings.Fields("./token-operator --db-password two --api-key=three --url=x://swordfish --use-token --level 4"), flags, secrets)
	got := strings.Join(append(run.Command, run.Flags["set"]...), " ")
	if want := "./token-operator --db-password [redacted] --api-key=[redacted] --url=x://[redacted] --use-token --level 4 replicas=2,auth.password=[redacted] a=b"; got != want || len(run.Flags) != 1 {
		t.Errorf("got %q and %v", got, run.Flags)
	}
	if err := restoreRun(run, newTestCommand().Flags()); err == nil || !strings.Contains(err.Error(), "--set had a secret value") {
		t.Errorf("got %v", err)
	}
}
