package probe

import (
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// oftenChanged matches the fields that users change most, in that order.
var oftenChanged = []*regexp.Regexp{
	regexp.MustCompile(`(?i)(image|version|\.tag)$`),
	regexp.MustCompile(`(?i)(replicas|\.instances|^spec\.size)$`),
	regexp.MustCompile(`(?i)resources$`),
	regexp.MustCompile(`(?i)conf(ig|iguration)?s?$|settings$|parameters$|\.env$|args$|level$`),
	regexp.MustCompile(`(?i)(storage|persistence|volume)[\w.]*(size|storage|capacity)$|storage$`),
	regexp.MustCompile(`(?i)enabled?$`),
}

// sortByPriority puts first what the sample sets and what users change most, and then goes through the schema level by level.
func sortByPriority(variations []*Variation, sample map[string]any) {
	ranks := map[*Variation][]int{}
	for _, v := range variations {
		kind := slices.IndexFunc(oftenChanged, func(name *regexp.Regexp) bool { return name.MatchString(v.Source()) })
		isSet, isNear := v.field.find(sample) != nil, v.field.parent().find(sample) != nil || len(v.field) <= 3
		isOften := kind >= 0 && isNear && !v.IsStructural
		group := slices.Index([]bool{isSet && isOften, isSet && !v.IsStructural, isOften, isSet, true}, true)
		ranks[v] = []int{group, len(v.field), kind}
	}
	slices.SortStableFunc(variations, func(a, b *Variation) int { return slices.Compare(ranks[a], ranks[b]) })
}

// memberCount matches the names of the fields that say how many pods there are.
var memberCount = regexp.MustCompile(`(?i)^((cluster)?size|\w*replicas?(count)?|instances|members|nodes|shards|servers|count)$`)

// Count is a field that may say how many pods there are.
type Count struct {
	field path
	// Value is the field's value in the sample, or else its default. IsSet says that it is one of those two.
	Value int64
	IsSet bool
}

// Counts lists the fields that may say how many pods there are, with those that the sample sets first.
// It leaves out the blocks that the sample lacks, and the bounds of an autoscaler.
func Counts(sample map[string]any, schema *apiextensionsv1.JSONSchemaProps) []Count {
	var set, unset []Count
	var walk func(schema *apiextensionsv1.JSONSchemaProps, at path)
	walk = func(schema *apiextensionsv1.JSONSchemaProps, at path) {
		current, name := at.find(sample), at.lastName()
		isBound := strings.HasPrefix(name, "min") || strings.HasPrefix(name, "max")
		if schema.Type == "integer" && memberCount.MatchString(name) && !isBound {
			if value, isGiven := current.(int64); isGiven {
				set = append(set, Count{at, value, true})
			} else if value, hasDefault := decoded(schema.Default).(int64); hasDefault {
				unset = append(unset, Count{at, value, true})
			} else {
				unset = append(unset, Count{at, 1, false})
			}
		} else if current != nil && !isScalar(schema) {
			for _, next := range below(schema, at, current) {
				walk(next[len(next)-1].schema, next)
			}
		}
	}
	if schema != nil {
		walk(schema, nil)
	}
	return slices.Concat(set, unset)
}

// Source is the field's path.
func (c Count) Source() string { return c.field.String() }

// With returns a copy of the sample with another value in the field.
func (c Count) With(sample map[string]any, value int64) map[string]any {
	return c.field.put(runtime.DeepCopyJSON(sample), 0, value).(map[string]any)
}
