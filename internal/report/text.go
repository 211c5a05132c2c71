package report

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

func writeText(w io.Writer, r *Report) error { return (&page{}).report(w, r) }

// ColouredText is the text format for a terminal.
func ColouredText(w io.Writer, r *Report) error { return (&page{coloured: true}).report(w, r) }

func (p *page) report(w io.Writer, r *Report) error {
	for _, findings := range finding.ByCause(r.newFindings()) {
		p.entry(r, findings)
	}
	p.known(r)
	p.propagation(r.Propagation)
	for _, sentence := range coverageSentences(r.Coverage) {
		p.wrap("", "  ", sentence)
		p.blank()
	}
	p.masked(r.Masked)
	p.accepted(r.Accepted)
	p.stale(r.Stale)
	p.notChecked(r)
	p.scenarios(r)
	p.summary(r)
	_, err := io.WriteString(w, p.String())
	return err
}

// entry describes one cause by its first finding, and then lists the cause's findings.
func (p *page) entry(r *Report, findings []finding.Finding) {
	first := findings[0]
	p.paint(map[finding.Severity]string{finding.Error: red, finding.Warning: yellow, finding.Note: blue}[first.Severity], func() {
		p.wrap(fmt.Sprintf("%s [%s] ", first.Severity, first.Rule), "    ", first.Message)
	})
	for _, part := range append(partsOf(first), part{Title: "Seen in", Text: severalSources(findings)}) {
		if title := fmt.Sprintf("  %-9s", part.Title); part.isLocation {
			p.line(title + part.Text)
		} else if part.Text != "" {
			p.wrap(title, strings.Repeat(" ", len(title)), part.Text)
		}
	}
	p.table("  Findings ", rowsOf(r.Leading(findings), r.isOfCheck()))
	if rest := r.Rest(findings); rest != nil {
		p.wrap("           ", "           ", countRest(rest)+"; --verbose lists them")
	}
	p.blank()
}

func rowsOf(findings []finding.Finding, qualified bool) (rows [][]string) {
	for _, f := range findings {
		object := f.Object.String()
		if qualified {
			object = f.Object.Qualified()
		}
		rows = append(rows, []string{f.ID, string(f.Severity), f.Rule, columns(object, f.Field, f.Location.String(), unitOf(f))})
	}
	return rows
}

func (p *page) known(r *Report) {
	if known := r.knownFindings(); len(known) > 0 {
		p.line("In " + r.knownFrom())
		p.table("  ", rowsOf(known, r.isOfCheck()))
		p.blank()
	}
}

// unitOf returns "" if the finding's file already says which unit it is in.
func unitOf(f finding.Finding) string {
	if f.Unit == filepath.ToSlash(filepath.Clean(f.Location.File)) {
		return ""
	}
	return f.Unit
}

// part is one titled detail of a finding, which every format shows.
type part struct {
	Title, Text string
	isLocation  bool
}

// partsOf lists a finding's details. It starts with where the selector is written, and the objects related to the selector.
func partsOf(f finding.Finding) (parts []part) {
	if f.Location.File != "" {
		parts = append(parts, part{"At", columns(f.Location.String(), f.Field), true})
	}
	for _, end := range f.Related {
		title := capital(strings.Replace(end.Relation, "maker", "creator", 1)) // the JSON value cannot change
		parts = append(parts, part{title, columns(end.Location.String(), end.Object.Qualified(), end.Field), true})
	}
	if unit := unitOf(f); unit != "" {
		parts = append(parts, part{"Unit", unit, true})
	}
	// A fault of a fresh install has nothing to compare with.
	expected, observed := f.Fresh, f.Updated
	if observed == "" {
		expected, observed = "", f.Fresh
	}
	for _, detail := range [][2]string{
		{"Steps", f.Action}, {"Expected", expected}, {"Observed", observed},
		{"Why", f.Reason}, {"Writer", writer(f)}, {"Effect", f.Impact}, {"Fix", f.Remedy},
	} {
		if detail[1] != "" {
			parts = append(parts, part{Title: detail[0], Text: detail[1]})
		}
	}
	return parts
}

// detailLines returns a finding's details as plain lines.
func detailLines(f finding.Finding) string {
	var text string
	for _, part := range append(partsOf(f), part{Title: "Id", Text: f.ID}) {
		text += Printable(part.Title+": "+part.Text) + "\n"
	}
	return text
}

// capital capitalises the first letter, unless the text starts with a field path.
func capital(text string) string {
	if first, _, _ := strings.Cut(text, " "); text == "" || text[0] < 'a' || text[0] > 'z' || strings.Contains(first, ".") {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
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

// severalSources lists the custom resource's maps that showed a cause, or returns "" if there is only one map.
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
