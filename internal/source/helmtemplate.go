package source

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// template is one file of a chart, as its author wrote it.
type template struct {
	file string
	text []byte
	// at, if set, is where findings point, because the template is not the user's.
	at evidence.Location
}

// Helm splits its output at this pattern, which is looser than YAML's document marker.
var helmSeparator = regexp.MustCompile(`(?m)^---`)

var isHook = regexp.MustCompile(`helm\.sh/hook["']?\s*:`)

// read parses what the template rendered. Fields are located in the template, because that is the file the user can fix.
func (t template) read(rendered string, visit func(Manifest) error) error {
	p := parser{file: t.file + ", as rendered", lastKeyWins: true}
	line := 1
	for _, text := range helmSeparator.Split(strings.TrimSpace(rendered), -1) {
		parsed := p.parseAll([]piece{{text: []byte(text), line: line}}, nil)
		manifests, err := parsed.manifests, parsed.err
		if err != nil {
			return err
		}
		line += strings.Count(text, "\n")
		outline := sync.OnceValue(func() []keyLine { return t.outlineOf(text) })
		for _, m := range manifests {
			m.File, m.Line = t.file, 0
			m.find = func(path []string) evidence.Finder {
				return func() evidence.Location { return evidence.Location{File: t.file, Line: lineInOutline(outline(), path)} }
			}
			if t.at.File != "" {
				m.File, m.Line, m.find = t.at.File, t.at.Line, nil
			}
			if err := visit(m); err != nil {
				return err
			}
		}
	}
	return nil
}

// keyLine is a line of a template that has a literal key.
type keyLine struct {
	number, indent int
	key            string
}

var literalKey = regexp.MustCompile(`^([ -]*)([\w./-]+):(\s|\{\{|$)`)

// outlineOf lists the keys of the template's document that has the most lines in common with the rendered document.
func (t template) outlineOf(rendered string) []keyLine {
	present := map[string]bool{}
	for line := range strings.Lines(rendered) {
		present[strings.TrimRight(line, " \r\n")] = true
	}
	var best, current []keyLine
	bestScore, score, number := 0, 0, 0
	for line := range strings.Lines(string(t.text) + "\n---") {
		number++
		if strings.HasPrefix(line, "---") {
			if current != nil && (best == nil || score > bestScore) {
				best, bestScore = current, score
			}
			current, score = nil, 0
		}
		match := literalKey.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		current = append(current, keyLine{number, len(match[1]), match[2]})
		if present[strings.TrimRight(line, " \r\n")] {
			score += 2
		} else if !strings.Contains(line, "{{") {
			score--
		}
	}
	return best
}

// lineInOutline follows a path until it meets a list, or a key that a helper or a value supplies. It returns line 1
// for a template that has no literal keys.
func lineInOutline(outline []keyLine, path []string) int {
	if len(outline) == 0 {
		return 1
	}
	line, parent := outline[0].number, -1
	for _, step := range path {
		if _, err := strconv.Atoi(step); err == nil {
			break
		}
		i := indexOfChild(outline, parent, step)
		if i < 0 {
			break
		}
		line, parent, outline = outline[i].number, outline[i].indent, outline[i+1:]
	}
	return line
}

func indexOfChild(outline []keyLine, parent int, key string) int {
	level := -1
	for i, entry := range outline {
		if entry.indent <= parent {
			break
		}
		if level < 0 || entry.indent < level {
			level = entry.indent
		}
		if entry.indent == level && entry.key == key {
			return i
		}
	}
	return -1
}
