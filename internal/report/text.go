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
	for _, part := range [][2]string{{"Done", lead.Action}, {"Fresh", lead.Fresh}, {"Updated", lead.Updated}, {"Effect", lead.Impact}, {"Fix", lead.Remedy}} {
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

func (p *page) propagation(flows []evidence.Flow) {
	for len(flows) > 0 {
		owner := flows[0].Owner
		p.wrap("", "", "Propagation from "+owner.String())
		rows := [][]string{{"create", "add", "change", "remove", ""}}
		for source := ""; len(flows) > 0 && flows[0].Owner == owner; flows = flows[1:] {
			f := flows[0]
			if f.Source != source {
				source = f.Source
				rows = append(rows, []string{source})
			}
			rows = append(rows, []string{cell(f.Create), cell(f.Add), cell(f.Change), cell(f.Remove), f.Object.String() + "  " + f.Field})
		}
		p.grid(rows)
		p.blank()
	}
}

func cell(outcome evidence.Outcome) string {
	switch outcome {
	case evidence.Unchecked:
		return "?"
	case evidence.Lands:
		return string(outcome)
	default:
		return strings.ToUpper(string(outcome))
	}
}

// grid indents its rows under the headings, which are rows of one cell.
func (p *page) grid(rows [][]string) {
	for _, row := range rows {
		if len(row) == 1 {
			p.line("  " + row[0])
		} else {
			p.line(fmt.Sprintf("    %-7s%-5s%-7s%-7s%s", row[0], row[1], row[2], row[3], row[4]))
		}
	}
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
			for _, field := range fields {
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
