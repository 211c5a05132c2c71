package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// This file writes the parts of a text report other than the findings.

func coverageSentences(counts []evidence.Coverage) (sentences []string) {
	for _, ofResource := range runsOf(counts, func(c evidence.Coverage) evidence.Ref { return c.Resource }) {
		var all evidence.Coverage
		for _, c := range ofResource {
			all.Offered += c.Offered
			all.Probed += c.Probed
			all.NoEffect += c.NoEffect
			all.Refused += c.Refused
		}
		sentences = append(sentences, fmt.Sprintf("Fields of %s: %d of %d were updated and compared. "+
			"Of the others, %d had no effect on a fresh install, %d were rejected or broke the install, and %d were not tried.",
			ofResource[0].Resource, all.Probed, all.Offered, all.NoEffect, all.Refused, all.Offered-all.Probed-all.NoEffect-all.Refused))
	}
	return sentences
}

func (p *page) accepted(entries []finding.Accepted) {
	if len(entries) == 0 {
		return
	}
	p.line("Accepted")
	for _, a := range entries {
		p.line("  - " + columns(a.ID, a.Rule, a.Object.Qualified(), a.Field))
		p.wrap("    ", "    ", a.By.Reason+" ("+a.By.Where+")")
	}
	p.blank()
}

func (p *page) stale(entries []finding.Stale) {
	if len(entries) == 0 {
		return
	}
	p.line("Acceptances without effect")
	for _, s := range entries {
		what := columns(s.ID, s.Rule, evidence.Ref{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}.Qualified(), s.Field)
		p.wrap("  - ", "    ", s.Where+" ("+what+"): "+s.Problem)
	}
	p.blank()
}

func (p *page) notChecked(r *Report) {
	if len(r.NotChecked) == 0 {
		return
	}
	p.line("Not checked")
	for _, group := range r.groupNotChecked() {
		p.wrap("  - ", "    ", group.Reason)
		for _, field := range group.Fields {
			p.line("      " + field)
		}
	}
	p.blank()
}

type notCheckedGroup struct {
	Reason string
	Fields []string
}

// groupNotChecked lists each reason once, with the maps, selectors or rules that the reason applies to.
func (r *Report) groupNotChecked() (grouped []notCheckedGroup) {
	entries, ofCheck := r.NotChecked, r.isOfCheck()
	type heading struct {
		reason   string
		object   evidence.Ref
		hasField bool
	}
	var order []heading
	groups := map[heading][]finding.NotChecked{}
	for _, e := range entries {
		h := heading{e.Reason, e.Object, e.Field != ""}
		if ofCheck {
			h.object = evidence.Ref{}
		}
		if groups[h] == nil {
			order = append(order, h)
		}
		groups[h] = append(groups[h], e)
	}
	for _, h := range order {
		var rules, fields, selectors []string
		for _, e := range groups[h] {
			if !h.hasField && slices.Contains(r.Summary.Checked, e.Rule) {
				e.Rule += " (in part)"
			}
			rules = append(rules, e.Rule)
			fields = append(fields, e.Field)
			selectors = append(selectors, columns(e.Object.Qualified(), e.Field))
		}
		if ofCheck {
			fields = selectors
		} else {
			fields = foldFamilies(fields)
		}
		label := strings.Join(slices.Compact(rules), ", ")
		if h.hasField {
			label = cmp.Or(h.object.String(), label)
		} else {
			fields = nil
		}
		grouped = append(grouped, notCheckedGroup{strings.TrimPrefix(label+": ", finding.AnyRule+": ") + h.reason, fields})
	}
	return grouped
}
