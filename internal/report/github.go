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

// writeGitHub gives one workflow command for each cause, since GitHub shows only ten of a level.
func writeGitHub(w io.Writer, r *Report) error {
	var out strings.Builder
	command := func(level, title, text string, properties ...string) {
		properties = append(properties, "title="+githubProperty.Replace(Printable(title)))
		fmt.Fprintf(&out, "::%s %s::%s\n", level, strings.Join(properties, ","), githubData.Replace(strings.TrimSuffix(text, "\n")))
	}
	for _, findings := range finding.ByCause(r.news()) {
		lead := findings[0]
		var properties []string
		at := placeOf(lead)
		if at.File != "" {
			properties = append(properties, "file="+githubProperty.Replace(Printable(at.File)))
		}
		if at.Line > 0 {
			properties = append(properties, fmt.Sprint("line=", at.Line))
		}
		text := Printable(lead.Message) + "\n" + story(lead)
		for _, f := range findings[1:] {
			text += Printable("Also: "+columns(f.ID, f.Rule, f.Object.Qualified(), f.Field)) + "\n"
		}
		command(strings.Replace(string(lead.Severity), "note", "notice", 1), "daytwo: "+lead.Rule, text, properties...)
	}
	for _, reason := range r.Incomplete {
		command("error", "daytwo could not check", Printable(reason))
	}
	if n := len(r.NotChecked); n > 0 {
		command("notice", "daytwo", Printable(r.verdict()+" "+finding.Count(n, "thing")+" could not be checked; the text report lists them."))
	}
	_, err := io.WriteString(w, out.String())
	return err
}
