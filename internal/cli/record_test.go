package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/report"
)

func TestRecordedRunHasNoValueAndNoArgument(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	flags, command := newTestCommand().Flags(), []string{"./operator", "--level", "four"}
	if err := flags.Parse([]string{"--set", "replicas=two", "--isolation", "none", "--show", "/", "--ready", "Ready"}); err != nil {
		t.Fatal(err)
	}
	run := recordRun("", command, flags)
	text, _ := json.Marshal(run)
	want := `{"flags":{"ready":["Ready"]},"command":["./operator"],` +
		`"withheld":["set","arguments"],"localCopy":"` + run.LocalCopy + `"}`
	if string(text) != want {
		t.Errorf("got %s", text)
	}
	if again := recordRun("", command, flags); again.LocalCopy != run.LocalCopy {
		t.Error("the same run gives another report")
	}

	replayed := newReplayCommand().Flags()
	restored, err := restoreCommand(run)
	failure := restoreFlags(run, replayed)
	if err != nil || failure != nil || !slices.Equal(restored, command) || replayed.Lookup("set").Value.String() != "[replicas=two]" {
		t.Errorf("got %q, %s, %v and %v", restored, replayed.Lookup("set").Value, err, failure)
	}

	t.Setenv("XDG_STATE_HOME", t.TempDir())
	_, err = restoreCommand(run)
	got := fmt.Sprint(err, restoreFlags(run, newReplayCommand().Flags()))
	if !strings.Contains(got, "give the command again") || !strings.Contains(got, "--set; give them again") {
		t.Errorf("on another machine: got %s", got)
	}
}

func TestRunOfFormatVersion1IsRestored(t *testing.T) {
	run := report.Run{Flags: map[string][]string{"set": {"a=b"}}, Command: []string{"./operator", "--level", "4"}}
	flags := newReplayCommand().Flags()
	command, err := restoreCommand(run)
	if failure := restoreFlags(run, flags); err != nil || failure != nil || !slices.Equal(command, run.Command) || !flags.Changed("set") {
		t.Errorf("got %q, %v and %v", command, err, failure)
	}
	if _, err := restoreCommand(report.Run{Command: []string{"./operator", "--token=[redacted]"}}); err == nil {
		t.Error("a redacted argument is passed on")
	}
}
