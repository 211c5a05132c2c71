package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var (
	githubData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// writeGitHub writes one workflow command for each cause, because GitHub shows only ten annotations of each level.
func writeGitHub(w io.Writer, r *Report) error {
	var out strings.Builder
	command := func(level, title, text string, properties ...string) {
		properties = append(properties, "title="+githubProperty.Replace(Printable(title)))
		fmt.Fprintf(&out, "::%s %s::%s\n", level, strings.Join(properties, ","), githubData.Replace(strings.TrimSuffix(text, "\n")))
	}
	for _, findings := range finding.ByCause(r.newFindings()) {
		first := findings[0]
		var properties []string
		at := locationOf(first)
		if at.File != "" {
			properties = append(properties, "file="+githubProperty.Replace(Printable(at.File)))
		}
		if at.Line > 0 {
			properties = append(properties, fmt.Sprint("line=", at.Line))
		}
		text := Printable(first.Message) + "\n" + detailLines(first)
		for _, f := range findings[1:] {
			text += Printable("Also: "+columns(f.ID, f.Rule, f.Object.Qualified(), f.Field)) + "\n"
		}
		command(strings.Replace(string(first.Severity), "note", "notice", 1), "daytwo: "+first.Rule, text, properties...)
	}
	for _, reason := range r.Incomplete {
		command("error", "daytwo could not check", Printable(reason))
	}
	if n := len(r.NotChecked); n > 0 {
		text := r.verdict() + " " + finding.Count(n, "thing") + " could not be checked; the text report lists them."
		command("notice", "daytwo", Printable(text))
	}
	_, err := io.WriteString(w, out.String())
	return err
}
