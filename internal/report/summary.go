package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// summary ends a text report.
func (p *page) summary(r *Report) {
	for _, reason := range r.Incomplete {
		p.wrap("Incomplete: ", "  ", reason+".")
	}
	if tried := r.tried(); tried != "" {
		p.line(tried)
	}
	if units := r.units(); units != "" {
		p.wrap("", "  ", units)
	}
	whole, inPart := r.checked()
	text := fmt.Sprintf("%s Checked: %s.", r.verdict(), cmp.Or(strings.Join(whole, ", "), "nothing"))
	if inPart != nil && whole == nil {
		text = r.verdict()
	}
	if inPart != nil {
		text += fmt.Sprintf(" Checked in part: %s.", strings.Join(inPart, ", "))
	}
	p.wrap("", "", text)
}

// checked splits the checked rules into fully and partly checked. A rule that skipped only single fields counts as fully checked.
func (r *Report) checked() (whole, inPart []string) {
	isInPart := map[string]bool{}
	for _, n := range r.NotChecked {
		isInPart[n.Rule] = isInPart[n.Rule] || n.Field == ""
	}
	for _, id := range r.Summary.Checked {
		if isInPart[id] {
			inPart = append(inPart, id)
		} else {
			whole = append(whole, id)
		}
	}
	return whole, inPart
}

// tried says in one line how many fields and scenarios a test tried. It returns "" if the report does not record this.
func (r *Report) tried() string {
	t := r.Summary.Tried
	if t == nil {
		return ""
	}
	text := "Tried "
	if t.OfFields > 0 {
		text += fmt.Sprintf("%d of %s (%d%%) and ", t.Fields, finding.Count(t.OfFields, "field"), 100*t.Fields/t.OfFields)
	}
	text += fmt.Sprintf("%d of %d scenarios", len(t.Scenarios), len(t.Scenarios)+len(t.OtherScenarios))
	if len(t.OtherScenarios) > 0 && len(t.Scenarios) > 0 {
		text += fmt.Sprintf(" (not %s)", strings.ReplaceAll(strings.Trim(fmt.Sprint(t.OtherScenarios), "[]"), " ", ", "))
	}
	return text + "."
}

// units says in one line what `daytwo check` has read, unless that is plain from its arguments.
func (r *Report) units() string {
	var sentences []string
	if r.Summary.Context != "" {
		sentences = append(sentences, fmt.Sprintf("Read the cluster of the context %s.", r.Summary.Context))
	}
	u := cmp.Or(r.Summary.Units, &Units{})
	if base := r.Summary.Base; base != nil {
		sentences = append(sentences, fmt.Sprintf("Compared with %s at %.12s: %s changed.", base.Revision, base.Commit,
			finding.Count(u.Changed, "unit")))
	}
	if rest := u.Failed + u.Excluded + u.Unaffected; rest > 0 {
		sentences = append(sentences, fmt.Sprintf("Rendered %d of %s; %d failed, %d excluded, %d unaffected.",
			u.Rendered, finding.Count(u.Rendered+rest, "unit"), u.Failed, u.Excluded, u.Unaffected))
	}
	return strings.Join(sentences, " ")
}

// verdict sums a report up in two sentences.
func (r *Report) verdict() string {
	s, found := r.Summary, "No findings"
	if causes := len(finding.ByCause(r.Findings)); causes > 0 {
		found = fmt.Sprintf("%s: %s, %s, %s", finding.Count(causes, "cause"),
			finding.Count(s.Errors, "error"), finding.Count(s.Warnings, "warning"), finding.Count(s.Notes, "note"))
	}
	if r.CutOff {
		found += " so far"
	}
	if len(r.Accepted) > 0 {
		found += fmt.Sprintf(", %d accepted", len(r.Accepted))
	}
	if known := len(r.knownFindings()); s.Base != nil && len(r.Findings) > 0 {
		found += fmt.Sprintf("; %d new, %d in %s", len(r.Findings)-known, known, r.knownFrom())
	} else if b := s.Baseline; b != nil {
		found += fmt.Sprintf("; %d new, %d in the baseline, which has %d more that this run did not see",
			len(r.Findings)-b.Known, b.Known, b.Unseen)
	}
	basis := fmt.Sprintf("Compared %s with fresh installs", finding.Count(s.Updates, "update"))
	if r.isOfCheck() {
		basis = fmt.Sprintf("Read %s in %s", finding.Count(s.Selectors, "selector"), finding.Count(s.Objects, "object"))
	}
	if r.Shard != nil {
		basis += fmt.Sprintf(", as shard %d of %d", r.Shard.Index, r.Shard.Of)
	}
	return found + ". " + basis + "." + r.scenarioCounts()
}
