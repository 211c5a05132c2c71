package selector

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// node is a value in an object, with the way to it. Any field may be absent or
// of the wrong type, and then reads as empty.
type node struct {
	value any
	path  []string
	field string
}

// get goes down a dotted path.
func (n node) get(path string) node {
	for key := range strings.SplitSeq(path, ".") {
		n = n.key(key)
	}
	return n
}

func (n node) key(key string) node {
	entries, _ := n.value.(map[string]any)
	field := key
	if n.field != "" {
		field = n.field + "." + key
	}
	return node{entries[key], append(slices.Clip(n.path), key), field}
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

// Locator says where a field of the object in hand is written.
type Locator func(path ...string) evidence.Location
