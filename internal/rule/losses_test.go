package rule

import "testing"

func TestLostFieldNamesAListAsAWhole(t *testing.T) {
	for field, want := range map[string]string{
		"subjects[*].apiGroup":                  "subjects",
		"rules[*].verbs[*]":                     "rules",
		"spec.template.spec.tolerations[*].key": "spec.template.spec.tolerations",
		"data.rules.yaml":                       "data.rules.yaml",
	} {
		if got := lostField(field); got != want {
			t.Errorf("lostField(%q) = %q, want %q", field, got, want)
		}
	}
}
