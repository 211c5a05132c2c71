package report

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const pageWidth = 100

// page lays text out for a terminal. It escapes control characters in everything that it prints.
type page struct {
	strings.Builder
	coloured bool
}

const red, yellow, blue, uncoloured = "\x1b[1;31m", "\x1b[1;33m", "\x1b[1;34m", "\x1b[0m"

func (p *page) paint(colour string, write func()) {
	if p.coloured {
		p.WriteString(colour)
		defer p.WriteString(uncoloured)
	}
	write()
}

// runnerCommand matches what GitHub's and Azure's runners treat as a command in a job's output.
var runnerCommand = regexp.MustCompile(`^(\s*:)(:)|(##(?:vso)?)(\[)`)

// Printable escapes what a terminal or a CI runner would obey instead of showing.
func Printable(text string) string {
	if strings.Contains(text, "::") || strings.Contains(text, "##") {
		text = runnerCommand.ReplaceAllString(text, `$1$3\$2$4`)
	}
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) || r == '\t' {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

func (p *page) line(text string) {
	p.WriteString(Printable(strings.TrimRight(text, " ")))
	p.blank()
}

func (p *page) blank() { p.WriteByte('\n') }

// wrap breaks lines at spaces only, so that paths and labels can be copied.
func (p *page) wrap(prefix, indent, text string) {
	line, empty := prefix, true
	for word := range strings.FieldsSeq(text) {
		switch {
		case empty:
			line, empty = line+word, false
		case utf8.RuneCountInString(line+" "+word) > pageWidth:
			p.line(line)
			line = indent + word
		default:
			line += " " + word
		}
	}
	p.line(line)
}

// table aligns columns to the right of a title.
func (p *page) table(title string, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], len(text))
		}
	}
	for _, row := range rows {
		line := title
		for i, text := range row {
			line += text + strings.Repeat(" ", widths[i]-len(text)+2)
		}
		p.line(line)
		title = strings.Repeat(" ", len(title))
	}
}
