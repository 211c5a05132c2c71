// Package exhibit turns a finding's evidence into things to show: the steps that reproduce the finding, a diff of the
// object, which selector points at which pods, and who wrote what. Its results never hold a Secret's value, unless an
// operator has used the value as a name or a label.
package exhibit

import (
	"cmp"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// unredacted restores the name of a finding's object, so that the object can be found in the snapshots.
func unredacted(f finding.Finding) finding.Finding {
	f.Object = cmp.Or(f.Snapshots.Object, f.Object)
	return f
}

func asYAML(value any) string {
	text, _ := yaml.Marshal(value) // it came from JSON
	return string(text)
}

func find(s *evidence.State, ref evidence.Ref) *evidence.Object {
	if s == nil {
		return nil
	}
	all := s.All()
	if i := slices.IndexFunc(all, func(o *evidence.Object) bool { return o.Ref == ref }); i >= 0 {
		return all[i]
	}
	return nil
}

func isToken(text string) bool { return slices.Equal(evidence.FindTokens(text), []string{text}) }
