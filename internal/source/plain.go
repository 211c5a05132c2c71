package source

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Most of the time on a large input goes into parsing, and most YAML is as plain as
// kubectl prints it: one key or item a line, in ASCII. plainParser reads that several
// times as fast as the library, and gives up on all else, faults included.
// FuzzPlainYAML holds it to the library's results.
type plainParser struct {
	rows []row
	next int
}

// row is a key or a dash. The line "- a: b" is two rows.
type row struct {
	key, value   string
	line, indent int
	isItem       bool
	// end is the first row that is not inside this one's value.
	end int
}

// parsePlain reports false if the text is not plain.
func parsePlain(text string, firstLine int) (document, bool) {
	p := &plainParser{rows: make([]row, 0, strings.Count(text, "\n")*5/4+1)}
	number := firstLine - 1
	for line := range strings.Lines(text) {
		if number++; !p.addLine(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), number, number == firstLine) {
			return document{}, false
		}
	}
	if len(p.rows) == 0 {
		return document{}, false
	}
	value, ok := p.block(0)
	return document{value, p.lineOf}, ok && p.next == len(p.rows)
}

func (p *plainParser) addLine(line string, number int, isFirst bool) bool {
	for i := range len(line) {
		if line[i] < ' ' || line[i] > '~' {
			return false
		}
	}
	rest := strings.TrimLeft(line, " ")
	indent := len(line) - len(rest)
	rest = strings.TrimRight(rest, " ")
	if rest == "" || rest[0] == '#' || isFirst && line == "---" {
		return true
	}
	rest, isItem := strings.CutPrefix(rest, "- ")
	key, value, isKey := strings.Cut(rest, ": ")
	if !isKey {
		key, isKey = strings.CutSuffix(rest, ":")
	}
	if isKey = isKey && isPlainKey(key); isItem && !isKey {
		p.rows = append(p.rows, row{value: rest, line: number, indent: indent, isItem: true})
		return true
	}
	if isItem {
		p.rows, indent = append(p.rows, row{line: number, indent: indent, isItem: true}), indent+2
	}
	p.rows = append(p.rows, row{key: key, value: value, line: number, indent: indent})
	return isKey
}

func isPlainKey(key string) bool {
	const longest = 1000 // the library refuses a key of 1024
	return key != "" && len(key) < longest && isAlphanumeric(key[0]) &&
		!strings.ContainsFunc(key, func(r rune) bool { return !isAlphanumeric(byte(r)) && r != '.' && r != '/' && r != '-' && r != '_' })
}

func isAlphanumeric(c byte) bool { return c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' }

// block reads the map or the list that begins at the next row.
func (p *plainParser) block(depth int) (any, bool) {
	first := p.rows[p.next]
	var items []any
	var entries map[string]any
	if !first.isItem {
		entries = map[string]any{}
	}
	for p.next < len(p.rows) && p.rows[p.next].indent == first.indent && p.rows[p.next].isItem == first.isItem {
		r := &p.rows[p.next]
		p.next++
		value, ok := p.valueOf(r, depth)
		if _, repeated := entries[r.key]; !ok || repeated || depth >= maxDepth/2 {
			return nil, false
		}
		if r.end = p.next; r.isItem {
			items = append(items, value)
		} else {
			entries[r.key] = value
		}
	}
	isWhole := p.next == len(p.rows) || p.rows[p.next].indent <= first.indent
	if first.isItem {
		return items, isWhole
	}
	return entries, isWhole
}

func (p *plainParser) valueOf(r *row, depth int) (any, bool) {
	if r.value != "" {
		return plainScalar(r.value)
	}
	// A list may stand as far left as its key.
	if p.next < len(p.rows) && (p.rows[p.next].indent > r.indent || p.rows[p.next].indent == r.indent && p.rows[p.next].isItem && !r.isItem) {
		return p.block(depth + 1)
	}
	return nil, true
}

// plainScalar copies strings, or one that is kept would keep the whole text in memory.
func plainScalar(text string) (any, bool) {
	const longestWord = len("false")
	switch first := text[0]; {
	case text == "{}":
		return map[string]any{}, true
	case text == "[]":
		return []any{}, true
	case first == '"' || first == '\'':
		inner := text[1:max(1, len(text)-1)]
		return strings.Clone(inner), len(text) > 1 && text[len(text)-1] == first && !strings.ContainsAny(inner, `\"'`)
	case !isAlphanumeric(first) && first != '/' && !strings.HasPrefix(text, "--"), strings.Contains(text, ": "), strings.Contains(text, " #"), strings.HasSuffix(text, ":"):
		return nil, false
	case (first > '9' || first == '/') && len(text) > longestWord:
		return strings.Clone(text), true
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && text[0] != '0' {
		return number, true
	}
	node := yaml.Node{Kind: yaml.ScalarNode, Value: strings.Clone(text)}
	node.Tag = node.ShortTag()
	value, err := new(converter).scalar(&node)
	return value, err == nil
}

func (p *plainParser) lineOf(path []string) int {
	line, from, to := p.rows[0].line, 0, len(p.rows)
	for _, step := range path {
		at := from
		for i := 0; at < to && (p.rows[at].isItem && strconv.Itoa(i) != step || !p.rows[at].isItem && p.rows[at].key != step); i++ {
			at = p.rows[at].end
		}
		if at >= to {
			break
		}
		line, from, to = p.rows[at].line, at+1, p.rows[at].end
	}
	return line
}
