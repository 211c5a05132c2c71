package update

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

type leaf struct{ label, value string }

// changes lists the values within a field that differ.
func changes(before, after object, field string) (changed []evidence.ChangedValue) {
	olds, news := map[string]leaf{}, map[string]leaf{}
	for key, value := range before {
		collect(olds, key, key, value)
	}
	for key, value := range after {
		collect(news, key, key, value)
	}
	for _, path := range keysOf(olds, news) {
		was, had := olds[path]
		is, has := news[path]
		if had == has && was == is || !evidence.Within(path, field) {
			continue
		}
		change := evidence.ChangedValue{Path: path, Label: cmp.Or(was.label, is.label), Added: !had, Removed: !has}
		if change.Label != "" {
			change.Old, change.New = was.value, is.value
		}
		changed = append(changed, change)
	}
	return changed
}

func collect(into map[string]leaf, path, key string, value any) {
	switch value := value.(type) {
	case object:
		for inner, child := range value {
			if key == "labels" || key == "matchLabels" || key == "nodeSelector" {
				into[path+"."+inner] = leaf{inner, fmt.Sprint(child)}
			} else {
				collect(into, path+"."+inner, inner, child)
			}
		}
	case []any:
		for i, item := range value {
			collect(into, fmt.Sprintf("%s[%d]", path, i), "", item)
		}
	case nil:
	default:
		into[path] = leaf{value: fmt.Sprint(value)}
	}
}

func keysOf[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
