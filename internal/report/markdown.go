package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/exhibit"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var (
	// Besides Markdown's own marks, this matches what starts a mention, a reference, a formula or a bare link on a code host.
	markdownMarks = regexp.MustCompile("[\\\\`*_\\[\\]<>&~|#@$!]|://|(?i:www)\\.")
	backticks     = regexp.MustCompile("`{3,}")
	safeInShell   = regexp.MustCompile(`^[\w./=,:-]+$`)
)

func markdownText(text string) string {
	return markdownMarks.ReplaceAllStringFunc(Printable(text), func(mark string) string {
		return mark[:len(mark)-1] + `\` + mark[len(mark)-1:]
	})
}

// codeBlock has a fence that no line of the code can close.
func codeBlock(language, indent string, lines ...string) string {
	fence := "```"
	for _, run := range backticks.FindAllString(strings.Join(lines, "\n"), -1) {
		fence = max(fence, run+"`")
	}
	text := "\n" + indent + fence + language + "\n"
	for _, line := range lines {
		text += indent + Printable(line) + "\n"
	}
	return text + indent + fence + "\n"
}

// ShellWords quotes words for a POSIX shell, where they need it.
func ShellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !safeInShell.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// bugReport is written for the operator's maintainers, who may never have heard of daytwo.
func bugReport(r *Report, f finding.Finding, recipe []exhibit.Instruction) string {
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n\n", markdownText(capital(f.Message)))
	for _, part := range partsOf(f) {
		fmt.Fprintf(&out, "- **%s:** %s\n", part.Title, markdownText(part.Text))
	}
	which := "the operator"
	if f.Replay.Scenario == evidence.Upgrading {
		which = "the previous release of the operator"
	}
	fmt.Fprintf(&out, "\n## To reproduce it\n\nUse a disposable cluster, with %s installed. "+
		"After each step, wait until the operator has acted.\n\n", which)
	for i, in := range recipe {
		number := fmt.Sprintf("%d. ", i+1)
		fmt.Fprintf(&out, "%s%s.\n", number, markdownText(in.Text))
		var commands []string
		for _, words := range in.Commands {
			commands = append(commands, ShellWords(words...))
		}
		if commands != nil {
			out.WriteString(codeBlock("sh", strings.Repeat(" ", len(number)), commands...))
		}
		out.WriteString("\n")
	}
	out.WriteString("## The files\n")
	if slices.ContainsFunc(recipe, func(in exhibit.Instruction) bool { return strings.Contains(in.Content, "standin") }) {
		out.WriteString("\nThe Secrets' values, and the passwords in the other objects, are made up.\n")
	}
	for _, in := range recipe {
		if in.File != "" {
			fmt.Fprintf(&out, "\n`%s`\n%s", in.File, codeBlock("yaml", "", strings.Split(strings.TrimSuffix(in.Content, "\n"), "\n")...))
		}
	}
	fmt.Fprintf(&out, "\nFound by daytwo %s, on a real control plane with simulated nodes: %s `%s`, finding `%s`.\n",
		markdownText(r.Version), f.Severity, f.Rule, f.ID)
	return out.String()
}
