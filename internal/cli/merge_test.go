//go:build linux

package cli

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/report"
)

func TestShardsMergeIntoOneRun(t *testing.T) {
	t.Parallel()
	folder := daytwo(t)
	test := func(file string, flags ...string) {
		flags = append(flags, "--fields", "all", "--retry-period", "1s", "--fail-on", "never", "--report", "json="+file)
		folder.after(t, exampleArgs(flags, exampleBinary("faulty"))...).want(exitClean)
	}
	test("whole.json")
	for i := 1; i <= 3; i++ {
		test(fmt.Sprint(i, ".json"), "--shard", fmt.Sprint(i, "/3"))
	}
	// Ignore waiting times, which depend on how busy the machine was.
	parse := func(text string) *report.Report {
		return must(report.Parse(regexp.MustCompile(`(within|after) \d+s`).ReplaceAll([]byte(text), []byte("$1 a while"))))
	}
	whole := parse(folder.read("whole.json"))
	merged := parse(folder.after(t, "merge", "3.json", "1.json", "2.json", "-o", "json").want(exitFindings).stdout.String())
	anyOrder := cmpopts.SortSlices(func(a, b finding.NotChecked) bool { return fmt.Sprint(a) < fmt.Sprint(b) })
	if diff := cmp.Diff(whole, merged, anyOrder); diff != "" {
		t.Errorf("the report (-one run +merged):\n%s", diff)
	}
	first := must(report.Parse([]byte(folder.read("1.json"))))
	if first.Summary.Updates >= whole.Summary.Updates || len(whole.Findings) < 9 {
		t.Errorf("one shard compared %d updates of %d, and the run has %d findings",
			first.Summary.Updates, whole.Summary.Updates, len(whole.Findings))
	}

	folder.write("other.json", strings.Replace(folder.read("2.json"), `"plan": "`, `"plan": "x`, 1))
	for files, phrase := range map[string]string{
		"1.json 3.json": "shards are missing, so this would not be the whole run: 2/3", "1.json 1.json 2.json 3.json": "are both shard 1",
		"1.json other.json 3.json": "1.json and other.json are of different runs", "whole.json": "whole.json is not the report of a shard",
	} {
		folder.after(t, append([]string{"merge"}, strings.Fields(files)...)...).want(exitUnchecked, phrase)
	}
	folder.after(t, "merge", "1.json", "2.json", "3.json", "--require", "controller-fight").
		want(exitUnchecked, "controller-fight is required")
	folder.after(t, exampleArgs([]string{"--shard", "0/3"}, "true")...).want(exitUnchecked, "I from 1 to N")
}
