package report

import (
	"reflect"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// unredactedFields hold daytwo's own words, the custom resource's field paths or the user's file paths. Replay and
// baselines depend on them.
var unredactedFields = []string{
	"ID", "Cause", "Rule", "Severity", "Remedy", "Scenario", "Fields", "Source", "Sources", "Relation", "Location",
	"APIVersion", "Kind", "Summary", "Run", "Version", "Plan", "Code", "TriedFields", "UserScenario",
}

// Redact takes secret values out of every text of the report, since an operator can put one
// into a name or a label. It uses reflection, so that a new field cannot be forgotten.
func (r *Report) Redact(secrets *evidence.Secrets) {
	r.Secrets = secrets
	var walk func(reflect.Value)
	walk = func(value reflect.Value) {
		switch value.Kind() {
		case reflect.String:
			value.SetString(secrets.RedactNames(value.String()))
		case reflect.Pointer:
			if !value.IsNil() {
				walk(value.Elem())
			}
		case reflect.Slice:
			for i := range value.Len() {
				walk(value.Index(i))
			}
		case reflect.Struct:
			for field, inner := range value.Fields() {
				if field.IsExported() && field.Tag.Get("json") != "-" && !slices.Contains(unredactedFields, field.Name) {
					walk(inner)
				}
			}
		}
	}
	walk(reflect.ValueOf(r))
}
