package source

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/s2"
	"go.yaml.in/yaml/v3"
)

// keptText is a piece's text, kept until a finding asks for the line of a field. The parser keeps no
// lines, and a second parse of every document would double the time. A dump may be larger than the
// memory, so the texts of a batch are kept compressed.
type keptText struct {
	packed   *[]byte
	from, to int
	line     int
	form     form

	unpack sync.Once
	json   []byte
	yaml   *yaml.Node
}

// keep gives each piece of a batch its keptText.
func keep(pieces []piece) {
	var all, packed []byte
	for i, next := range pieces {
		pieces[i].kept = &keptText{packed: &packed, from: len(all), to: len(all) + len(next.text), line: next.line, form: next.form}
		all = append(all, next.text...)
	}
	packed = bytes.Clone(s2.Encode(nil, all)) // the copy has no spare capacity
}

// lineOf returns the line of a field, or of its nearest ancestor. The text is known to parse.
func (k *keptText) lineOf(path []string) int {
	k.unpack.Do(func() {
		all, _ := s2.Decode(nil, *k.packed) // keep encoded it, so it is valid
		var root yaml.Node
		if text := all[k.from:k.to]; k.form == jsonDocument || k.form == jsonItem {
			k.json = bytes.Clone(text)
		} else if yaml.Unmarshal(text, &root) == nil && len(root.Content) > 0 {
			k.yaml = root.Content[0]
		}
	})
	switch {
	case k.yaml == nil:
		return k.line + lineInJSON(k.json, path)
	case k.form == yamlItem:
		return k.line - 1 + lineInYAML(k.yaml, append([]string{"0"}, path...))
	default:
		return k.line - 1 + lineInYAML(k.yaml, path)
	}
}
