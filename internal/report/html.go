package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/exhibit"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var (
	//go:embed html/page.html
	pageTemplate string
	//go:embed html/page.css
	pageStyle string
	//go:embed html/page.js
	pageScript string
)

type htmlPage struct {
	*Report
	Verdict, Tried         string
	Checked, CheckedInPart []string
	Style                  template.CSS
	Script                 template.JS
	// Policy lets nothing load, and nothing run but the page's own style and script.
	Policy string

	Causes           [][]finding.Finding
	RulesSeen        []string
	Grids            []grid
	NotCheckedGroups []notCheckedGroup
	Fields           []string
}

// grid is one custom resource's propagation map, with a row for each field and a column for each child.
type grid struct {
	Resource evidence.Ref
	Children []evidence.Ref
	Rows     []gridRow
}

type gridRow struct {
	Source string
	Cells  [][]evidence.Flow
}

// diffRow is one line from each side. If Folded is set, the row instead holds unchanged lines that are far from any change.
type diffRow struct {
	Left, Right string
	Differs     bool
	Folded      []diffRow
}

func writeHTML(w io.Writer, r *Report) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"text":    func(value any) string { return Printable(r.Secrets.RedactNames(fmt.Sprint(value))) },
		"capital": capital, "more": countRest, "parts": partsOf, "rows": diffRows,
		"sides": exhibit.SidesOf, "links": exhibit.LinksOf, "timeline": exhibit.TimelineOf,
		"seconds": func(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }, "plural": finding.Count,
		"pods": func(n int) []struct{} { return make([]struct{}, min(max(n, 0), 12)) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	view := htmlPage{
		Report: r, Verdict: r.verdict(), Tried: r.tried(), Style: template.CSS(pageStyle), Script: template.JS(pageScript),
		Policy: fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "+
			"style-src '%s'; script-src '%s'", digest(pageStyle), digest(pageScript)),
		Causes: finding.ByCause(r.Findings), Grids: gridsOf(r.Propagation),
		NotCheckedGroups: r.groupNotChecked(), Fields: coverageSentences(r.Coverage),
	}
	view.Checked, view.CheckedInPart = r.checked()
	for _, f := range r.Findings {
		view.RulesSeen = append(view.RulesSeen, f.Rule)
	}
	slices.Sort(view.RulesSeen)
	view.RulesSeen = slices.Compact(view.RulesSeen)
	return page.Execute(w, view)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

func gridsOf(flows []evidence.Flow) (grids []grid) {
	for _, ofResource := range runsOf(flows, func(f evidence.Flow) evidence.Ref { return f.Resource }) {
		g := grid{Resource: ofResource[0].Resource}
		for _, f := range ofResource {
			g.Children = append(g.Children, f.Object)
		}
		slices.SortFunc(g.Children, evidence.Ref.Compare)
		g.Children = slices.Compact(g.Children)
		for _, ofSource := range bySource(ofResource) {
			row := gridRow{Source: ofSource[0].Source, Cells: make([][]evidence.Flow, len(g.Children))}
			for _, f := range ofSource {
				i := slices.Index(g.Children, f.Object)
				row.Cells[i] = append(row.Cells[i], f)
			}
			g.Rows = append(g.Rows, row)
		}
		grids = append(grids, g)
	}
	return grids
}

func diffRows(sides *exhibit.Sides) (rows []diffRow) {
	const context, leastFolded = 4, 4
	line := func(lines []string, i int) string {
		if i < len(lines) {
			return lines[i]
		}
		return ""
	}
	for _, run := range sides.Runs {
		var lines []diffRow
		for i := range max(len(run.Left), len(run.Right)) {
			lines = append(lines, diffRow{Left: line(run.Left, i), Right: line(run.Right, i), Differs: !run.Same && sides.Left != ""})
		}
		if n := len(lines); run.Same && n >= 2*context+leastFolded {
			lines = slices.Concat(lines[:context], []diffRow{{Folded: lines[context : n-context]}}, lines[n-context:])
		}
		rows = append(rows, lines...)
	}
	return rows
}
