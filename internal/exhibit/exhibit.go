// Package exhibit turns what a finding rests on into things to show: the steps that
// bring it about, the object on both sides, the selectors' links, and who wrote what.
// Nothing that it returns holds a Secret's value, except where an operator has made a name or a label of one.
package exhibit

import (
	"cmp"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// unredacted gives a finding back the name by which its object is found.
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
