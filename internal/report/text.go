package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

func writeText(w io.Writer, r *Report) error {
	var p page
	causes := finding.ByCause(r.Findings)
	for _, findings := range causes {
		p.entry(findings, r.isOfCheck())
	}
	p.propagation(r.Propagation)
	p.coverage(r.Coverage)
	p.masked(r.Masked)
	p.accepted(r.Accepted)
	p.stale(r.Stale)
	p.notChecked(r.NotChecked, r.isOfCheck())
	p.summary(r, len(causes))
	_, err := io.WriteString(w, p.String())
	return err
}

// entry tells one cause through its first finding, and lists the others.
func (p *page) entry(findings []finding.Finding, qualified bool) {
	lead := findings[0]
	p.wrap(fmt.Sprintf("%s [%s] ", lead.Severity, lead.Rule), "    ", lead.Message)
	p.ends(lead)
	for _, part := range [][2]string{
		{"Done", lead.Action}, {"Fresh", lead.Fresh}, {"Updated", lead.Updated}, {"Why", lead.Reason}, {"Writer", writer(lead)},
		{"Effect", lead.Impact}, {"Fix", lead.Remedy}, {"Seen in", severalSources(findings)},
	} {
		if part[1] != "" {
			p.wrap(fmt.Sprintf("  %-9s", part[0]), strings.Repeat(" ", 11), part[1])
		}
	}
	var rows [][]string
	for _, f := range findings {
		object := f.Object.String()
		if qualified {
			object = f.Object.Qualified()
		}
		rows = append(rows, []string{f.ID, string(f.Severity), f.Rule, columns(object, f.Field, f.Location.String())})
	}
	p.table("  Findings ", rows)
	p.blank()
}

// ends shows where a selector is written, and what is at its other end.
func (p *page) ends(f finding.Finding) {
	if f.Location.File != "" {
		p.line("  At       " + columns(f.Location.String(), f.Field))
	}
	for _, end := range f.Related {
		title := strings.ToUpper(end.Relation[:min(1, len(end.Relation))]) + end.Relation[min(1, len(end.Relation)):]
		p.line(fmt.Sprintf("  %-9s%s", title, columns(end.Location.String(), end.Object.Qualified(), end.Field)))
	}
}

func columns(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "  ")
}

func writer(f finding.Finding) string {
	switch {
	case f.Manager == "":
		return ""
	case f.Written.IsZero():
		return fmt.Sprintf("The field manager %q owns the selector.", f.Manager)
	default:
		return fmt.Sprintf("The field manager %q owns the selector, and last wrote at %s.", f.Manager, f.Written.Format(time.RFC3339))
	}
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

func (p *page) summary(r *Report, causes int) {
	s, found := r.Summary, "No findings"
	if causes > 0 {
		found = fmt.Sprintf("%s: %s, %s, %s", plural(causes, "cause"), plural(s.Errors, "error"), plural(s.Warnings, "warning"), plural(s.Notes, "note"))
	}
	if len(r.Accepted) > 0 {
		found += fmt.Sprintf(", %d accepted", len(r.Accepted))
	}
	basis := fmt.Sprintf("Compared %s with fresh installs", plural(s.Updates, "update"))
	if r.isOfCheck() {
		basis = fmt.Sprintf("Read %s in %s", plural(s.Selectors, "selector"), plural(s.Objects, "object"))
	}
	p.wrap("", "", fmt.Sprintf("%s. %s. Checked: %s.", found, basis, cmp.Or(strings.Join(s.Checked, ", "), "nothing")))
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
