package rule

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// objectInUnit is one unit's definition of an object.
type objectInUnit struct {
	evidence.Ref
	unit int
}

func inUnit(ref evidence.Ref, unit int) objectInUnit {
	ref.APIVersion = ref.GroupKind()
	return objectInUnit{ref, unit}
}

// markKnown marks the findings that the base revision has on the same object of the same unit.
func markKnown(s *selector.Survey, findings []finding.Finding) {
	if len(findings) == 0 {
		return
	}
	earlier := map[objectInUnit][]finding.Finding{}
	// A unit that has failed only in the new version hides nothing in the base.
	unbuilt := slices.DeleteFunc(slices.Clone(s.Unbuilt), func(u selector.Unbuilt) bool { return u.Changed })
	base := &selector.Survey{
		Now: s.Before, Charts: s.BaseCharts, Unbuilt: unbuilt, IsBootstrapped: s.IsBootstrapped, Rejections: s.Rejections,
	}
	for _, f := range inspectAll([]*selector.Survey{base}).Findings {
		earlier[inUnit(f.Object, f.Input)] = append(earlier[inUnit(f.Object, f.Input)], f)
	}
	entries := map[objectInUnit]*selector.Entry{}
	for _, e := range s.Now.Entries {
		entries[inUnit(e.Ref, e.Unit.Number)] = e
	}
	for i := range findings {
		f := &findings[i]
		for j, end := range f.Related {
			if end.Relation == "before" && end.Location.File != "" {
				f.Related[j].Location.File = s.Base + ":" + end.Location.File
			}
		}
		e := entries[inUnit(f.Object, f.Input)]
		if e == nil {
			continue
		}
		for _, old := range s.Earlier(e) {
			f.Known = f.Known || slices.ContainsFunc(earlier[inUnit(old.Ref, old.Unit.Number)], func(was finding.Finding) bool {
				return was.Rule == f.Rule && f.Severity.Compare(was.Severity) >= 0 && isSameFault(was, *f)
			})
		}
	}
}

// isSameFault allows for a list item that has moved. A reference counts as the same only if it names the same target.
func isSameFault(was, is finding.Finding) bool {
	if is.Rule == danglingReference.ID {
		return was.Message == is.Message
	}
	return was.Field == is.Field || was.Message == is.Message && was.Reason == is.Reason
}
