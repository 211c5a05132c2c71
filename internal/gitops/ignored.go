package gitops

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

// ignoredFields is an entry of an Application's ignoreDifferences.
type ignoredFields struct {
	Group, Kind, Name                                      string
	JSONPointers, JQPathExpressions, ManagedFieldsManagers []string
	// isRespected says that a sync leaves the fields alone. Otherwise a difference in them only starts no sync.
	isRespected bool
}

var (
	listIndex = regexp.MustCompile(`\.(\d+)\b`)
	// everyItem also matches a filter, so that the path then stands for more items than it should.
	everyItem    = regexp.MustCompile(`\[\]|\?|\|\s*select\(.*\)|[|\s]`)
	pointerSteps = strings.NewReplacer("/", ".", "~1", "/", "~0", "~")
)

// Ignored lists the fields of an object that the deployer leaves as they are, such as spec.replicas.
func (u *Unit) Ignored(m source.Manifest) (fields []string) {
	for _, entry := range u.ignored {
		isGroup, _ := path.Match(entry.Group, m.GroupVersionKind().Group) // a bad pattern matches nothing
		isKind, _ := path.Match(entry.Kind, m.GetKind())
		if !isGroup || !isKind || entry.Name != "" && entry.Name != m.GetName() {
			continue
		}
		var own []string
		for _, pointer := range entry.JSONPointers {
			own = append(own, listIndex.ReplaceAllString(pointerSteps.Replace(strings.TrimPrefix(pointer, "/")), "[$1]"))
		}
		for _, expression := range entry.JQPathExpressions {
			own = append(own, strings.TrimPrefix(everyItem.ReplaceAllString(expression, ""), "."))
		}
		if len(entry.ManagedFieldsManagers) > 0 {
			own = append(own, "spec.replicas")
		}
		fields = append(fields, slices.DeleteFunc(own, func(field string) bool {
			return !entry.isRespected && field != "spec.replicas"
		})...)
	}
	return fields
}
