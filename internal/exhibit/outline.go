package exhibit

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// outliner copies objects without their content. An operator can copy a secret into any value in any encoding, so
// outliner shows only the kinds of value that a finding needs.
type outliner struct {
	// field is the finding's field. written holds the values that the user or daytwo set in the custom resource, apart
	// from credentials.
	field   string
	written map[string]bool
	// numbers gives each hidden value a number, so that a difference between hidden values still shows.
	numbers map[string]int
}

var (
	// labelFields hold labels or selectors, at any depth below them.
	labelFields = []string{
		"labels", "selector", "matchLabels", "matchExpressions", "labelSelector", "podSelector", "namespaceSelector", "nodeSelector",
	}
	nameFields = []string{"apiVersion", "kind", "name", "namespace", "serviceName", "topologyKey"}
	// contentFields have keys of the operator's choosing, so a key called "name" means nothing there.
	contentFields = []string{"data", "stringData", "binaryData", "annotations"}
	listIndex     = regexp.MustCompile(`\[(\d+|\*)\]`)
)

func newOutliner(field string, state *evidence.State) *outliner {
	o := &outliner{field: listIndex.ReplaceAllString(field, ""), written: map[string]bool{}, numbers: map[string]int{}}
	if state == nil {
		return o
	}
	for _, step := range state.Timeline.Steps {
		if len(step.Objects) > 0 && resourceIn(step).GroupKind() != "Secret" {
			for _, leaf := range step.Objects[len(step.Objects)-1].Leaves() {
				o.written[leaf.Value] = o.written[leaf.Value] || !evidence.MayHoldCredential(leaf.Field, leaf.Value)
			}
		}
	}
	return o
}

func (o *outliner) outline(value any, path []string, isSecret bool) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if value[key] != nil {
				fields[key] = o.outline(value[key], append(path, key), isSecret)
			}
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = o.outline(item, path, isSecret)
		}
		return items
	}
	text := fmt.Sprint(value)
	if o.isShown(value, path, isSecret) {
		return value
	}
	if o.numbers[text] == 0 {
		o.numbers[text] = len(o.numbers) + 1
	}
	if tokens := evidence.FindTokens(text); len(tokens) > 0 {
		return fmt.Sprintf("(value %d, with %s)", o.numbers[text], strings.Join(slices.Compact(tokens), " and "))
	}
	return fmt.Sprintf("(value %d)", o.numbers[text])
}

func (o *outliner) isShown(value any, path []string, isSecret bool) bool {
	isUnder := func(fields []string) bool {
		return slices.ContainsFunc(path, func(key string) bool { return slices.Contains(fields, key) })
	}
	field := ""
	for _, key := range path {
		field = evidence.JoinPath(field, key)
	}
	text, isText := value.(string)
	_, isBool := value.(bool)
	switch {
	case isBool || isText && (text == "" || isToken(text)):
		return true
	case !isUnder(contentFields) && (isUnder(labelFields) || slices.Contains(nameFields, path[len(path)-1])):
		return true
	default:
		return !isSecret && o.field != "" && evidence.Within(field, o.field) &&
			(o.written[fmt.Sprint(value)] || !isText && len(fmt.Sprint(value)) <= 3)
	}
}
