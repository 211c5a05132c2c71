//go:build linux

package cli

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/cli/lite"
	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/rule"
)

var update = flag.Bool("update", false, "rewrite the generated pages in docs")

const generated = "<!-- `make docs` writes this page from %s. -->\n\n"

func ruleReference() string {
	page := fmt.Sprintf(generated, "internal/rule") + `# Rules

daytwo creates a custom resource from each sample and then updates it. The *children* of a custom
resource are the objects that the controller creates for it. [Method](method.md) explains how daytwo
gathers the evidence for the rules. If daytwo could not gather the evidence for a rule, the report lists
the rule as not checked, and does not count it as passed. ` + "`daytwo explain RULE`" + ` prints a section of this page.

| Rule | Usually | Meaning | Command |
|---|---|---|---|
`
	var sections string
	for _, id := range rule.IDs() {
		r, _ := rule.Named(id)
		page += fmt.Sprintf("| [`%s`](#%[1]s) | %s | %s | %s |\n", id, r.Severity, r.Meaning, r.Commands())
		sections += "\n" + r.Explanation()
	}
	return page + sections
}

func commandReference() string {
	page := fmt.Sprintf(generated, "internal/cli") + "# Commands\n\n" +
		"`daytwo --version` prints the release, and `daytwo completion SHELL` [a script](install.md#completion).\n" +
		"[`daytwo-lite`](install.md#daytwo-lite) has the commands that need no control plane.\n"
	for _, cmd := range newRootCommand().Commands() {
		page += fmt.Sprintf("\n## %s\n\n%s.\n\n```text\n%s\n", cmd.CommandPath(), cmd.Short, cmd.UseLine())
		for _, part := range []string{cmd.Long, cmd.Example, cmd.Flags().FlagUsagesWrapped(110)} {
			if part != "" {
				page += "\n" + strings.TrimRight(part, "\n") + "\n"
			}
		}
		page += "```\n"
	}
	return page
}

func TestGeneratedPages(t *testing.T) {
	for name, want := range map[string]string{
		"rules.md": ruleReference(), "commands.md": commandReference(), "daytwo.schema.json": string(config.Schema()),
	} {
		if *update {
			must(0, os.WriteFile("../../docs/"+name, []byte(want), 0o666))
		}
		if diff := cmp.Diff(string(must(os.ReadFile("../../docs/"+name))), want); diff != "" {
			t.Errorf("docs/%s is out of date; run make docs (-has +should):\n%s", name, diff)
		}
	}
}

func TestRuleExamplesGiveTheStatedFindings(t *testing.T) {
	t.Parallel()
	examples := regexp.MustCompile("(?s)### Faulty\n.*?```(\\w+)\n(.*?)```.*### Sound\n.*?```\\w+\n(.*?)```.*### Limits\n")
	for _, r := range rule.All {
		found := examples.FindStringSubmatch(r.Explanation())
		if found == nil || r.Remedy == "" {
			t.Errorf("%s is missing an example, its limits or its remedy", r.ID)
		} else if found[1] == "yaml" {
			check := func(manifest string) *run {
				return daytwo(t, "check", "a.yaml", "-o", "json", "--fail-on", "note", "--require", r.ID).write("a.yaml", manifest)
			}
			check(found[3]).want(exitClean)
			got := findingsOf(t, check(found[2]).want(exitFindings))
			if slices.ContainsFunc(got, func(f string) bool { return !strings.HasPrefix(f, r.ID+" ") }) {
				t.Errorf("the faulty example of %s gives %v", r.ID, got)
			}
		}
	}
}

func TestSmallCommands(t *testing.T) {
	t.Parallel()
	for args, phrases := range map[string][]string{
		"explain":                      rule.IDs(),
		"explain dangling-selector":    {"matches nothing", "\nRemedy\n", "\nFaulty\n", "\n    kind: Service\n", "\nSound\n"},
		"--version":                    {"daytwo version "},
		"completion bash":              {"__start_daytwo"},
		"__complete explain sti":       {"sticky-field\n"},
		"__complete check --output sa": {"sarif\n"},
	} {
		wantContains(t, daytwo(t, strings.Fields(args)...).want(exitClean).stdout.String(), phrases...)
	}
	daytwo(t, "explain", "stale").want(exitUnchecked, `there is no rule "stale"`)

	light := func(args ...string) *run {
		r := daytwo(t, args...).write("a.yaml", shop())
		r.Args[0] = liteName
		return r
	}
	whole := daytwo(t, "check", "a.yaml", "-o", "json").write("a.yaml", shop()).want(exitFindings).stdout.String()
	if diff := cmp.Diff(whole, light("check", "a.yaml", "-o", "json").want(exitFindings).stdout.String()); diff != "" {
		t.Errorf("the reports differ (-daytwo +daytwo-lite):\n%s", diff)
	}
	for _, cmd := range newRootCommand().Commands() {
		if !slices.ContainsFunc(lite.Commands(), func(other *cobra.Command) bool { return other.Name() == cmd.Name() }) {
			light(cmd.Name(), "--config", "x").want(exitUnchecked, "run daytwo "+cmd.Name()+" instead")
		}
	}

	plugin := daytwo(t, "check", "--help")
	plugin.Args[0] = "kubectl-daytwo"
	wantContains(t, plugin.want(exitClean).stdout.String(), "Usage:\n  kubectl daytwo check")
}
