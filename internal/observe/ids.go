package observe

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
)

// IDs hands out the ids of instances. An id is used as the instance's namespace or name, so wherever
// an id turns up, its instance is known. All ids have one length, so that names are truncated in the same way.
type IDs struct {
	prefix  string
	pattern *regexp.Regexp
	used    atomic.Int64
}

const idDigits, idBase, mostIDs = 4, 36, 36 * 36 * 36 * 36

// NewIDs returns ids that begin with the prefix.
func NewIDs(prefix string) *IDs {
	return &IDs{prefix: prefix, pattern: regexp.MustCompile(prefix + `[0-9a-z]{4}`)}
}

// Next never returns an id twice.
func (ids *IDs) Next() (string, error) {
	n := ids.used.Add(1) - 1
	if n >= mostIDs {
		return "", fmt.Errorf("a run can create %d instances at most", mostIDs)
	}
	digits := strconv.FormatInt(n, idBase)
	return ids.prefix + strings.Repeat("0", idDigits-len(digits)) + digits, nil
}

// Find returns the first id in a text, or "".
func (ids *IDs) Find(text string) string { return ids.pattern.FindString(text) }

// Replace puts the sample's own namespace or name in the place of every id.
func (ids *IDs) Replace(text, shownAs string) string {
	return ids.pattern.ReplaceAllLiteralString(text, shownAs)
}

// ReplaceText copies a JSON value, with a replacement made in every string and key.
func ReplaceText(value any, old, replacement string) any {
	switch value := value.(type) {
	case string:
		return strings.ReplaceAll(value, old, replacement)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = ReplaceText(item, old, replacement)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, item := range value {
			fields[strings.ReplaceAll(key, old, replacement)] = ReplaceText(item, old, replacement)
		}
		return fields
	default:
		return value
	}
}
