package selector

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// node is a value in an object, with its path. A field that is absent or of the wrong type reads as empty.
type node struct {
	value any
	path  []string
	field string
}

// get goes down a dotted path.
func (n node) get(path string) node {
	value, steps := n.value, append(make([]string, 0, len(n.path)+1+strings.Count(path, ".")), n.path...)
	for key := range strings.SplitSeq(path, ".") {
		entries, _ := value.(map[string]any)
		value, steps = entries[key], append(steps, key)
	}
	return node{value, steps, n.below(path)}
}

func (n node) key(key string) node {
	return node{n.peek(key), append(append(make([]string, 0, len(n.path)+1), n.path...), key), n.below(key)}
}

// peek reads a value without the cost of recording its path.
func (n node) peek(keys ...string) any {
	value := n.value
	for _, key := range keys {
		entries, _ := value.(map[string]any)
		value = entries[key]
	}
	return value
}

func (n node) peekText(keys ...string) string {
	text, _ := n.peek(keys...).(string)
	return text
}

func (n node) below(path string) string {
	if n.field == "" {
		return path
	}
	return n.field + "." + path
}

func (n node) items() []node {
	values, _ := n.value.([]any)
	items := make([]node, len(values))
	for i, value := range values {
		index := strconv.Itoa(i)
		items[i] = node{value, append(slices.Clip(n.path), index), n.field + "[" + index + "]"}
	}
	return items
}

func (n node) keys() []string {
	entries, _ := n.value.(map[string]any)
	return slices.Sorted(maps.Keys(entries))
}

// all follows a dotted path in which [*] stands for every item of a list.
func (n node) all(path string) []node {
	list, rest, inList := strings.Cut(path, "[*]")
	if list != "" {
		n = n.get(list)
	}
	if !inList {
		return []node{n}
	}
	var found []node
	for _, item := range n.items() {
		found = append(found, item.all(strings.TrimPrefix(rest, "."))...)
	}
	return found
}

// present is like all, but leaves out the fields that are absent, and is quick for those.
func (n node) present(path string) []node {
	list, rest, inList := strings.Cut(path, "[*]")
	value := n.value
	for key := range strings.SplitSeq(list, ".") {
		if entries, _ := value.(map[string]any); key != "" {
			value = entries[key]
		}
	}
	if value == nil {
		return nil
	} else if list != "" {
		n = n.get(list)
	}
	if !inList {
		return []node{n}
	}
	var found []node
	for _, item := range n.items() {
		found = append(found, item.present(strings.TrimPrefix(rest, "."))...)
	}
	return found
}

// scalar gives a number or a text as text, and anything else as "".
func (n node) scalar() string {
	if number, isNumber := n.value.(int64); isNumber {
		return strconv.FormatInt(number, 10)
	}
	return n.text()
}

func (n node) exists() bool { return n.value != nil }

func (n node) text() string {
	text, _ := n.value.(string)
	return text
}

func (n node) texts() []string {
	var texts []string
	for _, item := range n.items() {
		texts = append(texts, item.text())
	}
	return texts
}

// Locator says where a field of the object being read is written.
type Locator func(path ...string) evidence.Finder
