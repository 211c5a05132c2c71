package report

import (
	"regexp"
	"strings"
)

var markdownLink = regexp.MustCompile(`\[([^\]]+)\]\(([^)#]*)[^)]*\)`)

// Terminal lays a page of the manual out as plain text.
func Terminal(markdown string) string {
	var p page
	for i, piece := range strings.Split(markdown, "```") {
		if i%2 == 1 {
			_, code, _ := strings.Cut(piece, "\n")
			for line := range strings.Lines(code) {
				p.line("    " + strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
			}
			p.blank()
			continue
		}
		piece = markdownLink.ReplaceAllStringFunc(piece, func(link string) string {
			parts := markdownLink.FindStringSubmatch(link)
			return strings.TrimSuffix(parts[1]+" (docs/"+parts[2]+")", " (docs/)")
		})
		for block := range strings.SplitSeq(piece, "\n\n") {
			p.block(strings.TrimSpace(block))
		}
	}
	return strings.TrimSuffix(p.String(), "\n")
}

func (p *page) block(text string) {
	switch {
	case text == "":
		return
	case text[0] == '#':
		p.line(strings.TrimLeft(text, "# "))
		return
	case text[0] == '|':
		p.list(text)
	case text[0] == '-':
		for item := range strings.SplitSeq(strings.TrimPrefix(text, "- "), "\n- ") {
			p.wrap("  - ", "    ", item)
		}
	default:
		p.wrap("  ", "  ", text)
	}
	p.blank()
}

// list shows a table as one item for each row, since a terminal is too narrow for it.
func (p *page) list(table string) {
	rows := strings.Split(table, "\n")
	cells := func(row string) []string { return strings.Split(strings.Trim(row, "|"), "|") }
	heads := cells(rows[0])
	for _, row := range rows[min(2, len(rows)):] {
		for i, cell := range cells(row) {
			if i == 0 {
				p.wrap("  - ", "    ", heads[0]+" "+cell)
			} else if strings.TrimSpace(cell) != "" {
				p.wrap("      ", "      ", strings.TrimSpace(heads[i])+": "+cell)
			}
		}
	}
}
