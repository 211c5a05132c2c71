package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

func writeText(w io.Writer, r *Report) error {
	var p page
	causes := finding.ByCause(r.Findings)
	for _, findings := range causes {
		p.entry(findings)
	}
	p.propagation(r.Propagation)
	p.masked(r.Masked)
	p.notChecked(r.NotChecked)
	p.summary(r.Summary, len(causes))
	_, err := io.WriteString(w, p.String())
	return err
}

// entry tells one cause through its first finding, and lists the others.
func (p *page) entry(findings []finding.Finding) {
	lead := findings[0]
	p.wrap(fmt.Sprintf("%s [%s] ", lead.Severity, lead.Rule), "    ", lead.Message)
	for _, part := range [][2]string{
		{"Done", lead.Action}, {"Fresh", lead.Fresh}, {"Updated", lead.Updated}, {"Effect", lead.Impact}, {"Fix", lead.Remedy}, {"Seen in", severalSources(findings)},
	} {
		if part[1] != "" {
			p.wrap(fmt.Sprintf("  %-9s", part[0]), strings.Repeat(" ", 11), part[1])
		}
	}
	var rows [][]string
	for _, f := range findings {
		rows = append(rows, []string{f.ID, string(f.Severity), f.Rule, strings.TrimSpace(f.Object.String() + "  " + f.Field)})
	}
	p.table("  Findings ", rows)
	p.blank()
}

// severalSources lists the owner's maps that showed a cause, if the lead's is not the only one.
func severalSources(findings []finding.Finding) string {
	var sources []string
	for _, f := range findings {
		sources = append(sources, f.Sources...)
	}
	folded := foldFamilies(sources)
	if len(folded) < 2 {
		return ""
	}
	return strings.Join(folded, ", ")
}

func (p *page) masked(noise []evidence.Noise) {
	if len(noise) == 0 {
		return
	}
	p.line("Masked, because they differ between two installs of the same sample")
	for _, n := range noise {
		p.line("  " + n.Object.String() + "  " + n.Field)
	}
	p.blank()
}

// notChecked gives each reason once, with the maps or the rules that it holds for.
func (p *page) notChecked(entries []finding.NotChecked) {
	if len(entries) == 0 {
		return
	}
	p.line("Not checked")
	for len(entries) > 0 {
		first := entries[0]
		var rules, fields []string
		entries = slices.DeleteFunc(slices.Clone(entries), func(e finding.NotChecked) bool {
			same := e.Reason == first.Reason && e.Object == first.Object && (e.Field == "") == (first.Field == "")
			if same {
				rules, fields = append(rules, e.Rule), append(fields, e.Field)
			}
			return same
		})
		switch {
		case first.Field != "":
			p.wrap("  - ", "    ", first.Object.String()+": "+first.Reason)
			for _, field := range foldFamilies(fields) {
				p.line("      " + field)
			}
		case first.Rule == finding.AnyRule:
			p.wrap("  - ", "    ", first.Reason)
		default:
			p.wrap("  - ", "    ", strings.Join(rules, ", ")+": "+first.Reason)
		}
	}
	p.blank()
}

func (p *page) summary(s Summary, causes int) {
	found := "No findings"
	if causes > 0 {
		found = fmt.Sprintf("%s: %s, %s, %s", plural(causes, "cause"), plural(s.Errors, "error"), plural(s.Warnings, "warning"), plural(s.Notes, "note"))
	}
	p.wrap("", "", fmt.Sprintf("%s. Compared %s with fresh installs. Checked: %s.", found, plural(s.Updates, "update"), strings.Join(s.Checked, ", ")))
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
