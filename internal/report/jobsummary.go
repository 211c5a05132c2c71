package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/finding"
)

const markdownHeading = "## daytwo: "

// writeMarkdown writes a summary for a CI job or a pull request. It stays within GitHub's limit of 1 MiB.
func writeMarkdown(w io.Writer, r *Report) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%s%s\n\n%s\n\n", markdownHeading, r.outcome(), markdownText(strings.TrimSpace(r.units()+" "+r.verdict())))
	for _, reason := range r.Incomplete {
		fmt.Fprintf(&out, "> **Incomplete:** %s.\n\n", markdownText(reason))
	}
	var causes, known, notChecked []string
	for _, findings := range finding.ByCause(r.newFindings()) {
		first := findings[0]
		text := fmt.Sprintf("### %s: %s\n\n", first.Severity, markdownText(first.Message))
		for _, part := range partsOf(first) {
			text += fmt.Sprintf("- **%s:** %s\n", part.Title, markdownText(part.Text))
		}
		for _, f := range r.Leading(findings) {
			text += "- " + markdownRow(f)
		}
		causes = append(causes, text+"\n")
	}
	for _, f := range r.knownFindings() {
		known = append(known, "- "+markdownRow(f))
	}
	for _, group := range r.groupNotChecked() {
		notChecked = append(notChecked, "- "+markdownText(strings.Join(append([]string{group.Reason}, group.Fields...), "; "))+"\n")
	}
	out.WriteString(firstThatFit(causes))
	for _, section := range []struct {
		title string
		items []string
	}{{"In " + r.knownFrom(), known}, {"Not checked", notChecked}} {
		if len(section.items) > 0 {
			fmt.Fprintf(&out, "<details><summary>%s (%d)</summary>\n\n%s\n</details>\n\n",
				section.title, len(section.items), firstThatFit(section.items))
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (r *Report) outcome() string {
	for _, f := range r.Findings {
		if r.Fails(f) {
			return "failed"
		}
	}
	if len(r.Incomplete) > 0 {
		return "could not check"
	}
	return "passed"
}

func markdownRow(f finding.Finding) string {
	return fmt.Sprintf("`%s` `%s` %s\n", f.ID, f.Rule, markdownText(columns(f.Object.Qualified(), f.Field, unitOf(f))))
}

func firstThatFit(items []string) string {
	const longest = 300 << 10
	var text strings.Builder
	for i, item := range items {
		if text.Len()+len(item) > longest {
			return fmt.Sprintf("%s\nThe text report has %d more.\n\n", text.String(), len(items)-i)
		}
		text.WriteString(item)
	}
	return text.String()
}
