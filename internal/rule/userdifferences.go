package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// This file has the findings on a user's scenario that need no trial.

// differencesFrom lists the values on which the fresh installs agree, and that a state does not have.
func differencesFrom(baseline *evidence.Baseline, fresh []*evidence.State, s *evidence.State) (found []evidence.Difference) {
	for _, model := range fresh[0].Children {
		child, other := s.Child(model.Ref), fresh[len(fresh)-1].Child(model.Ref)
		if child == nil || other == nil || model.IsIrreplaceable() || model.Ref.IsPattern() {
			continue
		}
		for _, leaf := range evidence.ChangedLeaves(model.Leaves(), child.Leaves()) {
			wanted, kind := model.ValuesAt(leaf.Path), evidence.LeafKind{Kind: model.Ref.GroupKind(), Path: leaf.Path}
			isTime := slices.ContainsFunc(wanted, func(value string) bool { return evidence.Leaf{Value: value}.IsTimeStamp() })
			if wanted != nil && !isTime && !baseline.Masked[kind] && !s.Masked[kind] && slices.Equal(wanted, other.ValuesAt(leaf.Path)) {
				found = append(found, evidence.Difference{Child: model.Ref, Field: evidence.OuterField(leaf.Field), Path: leaf.Path})
			}
		}
	}
	return found
}

// differencesAtEnd serves stale-field. A trial reports only an old value that stays. Any other value may record what has happened,
// as a revision does, so it is only a note. A value that is gone altogether is a warning.
func differencesAtEnd(e *facts) (findings []finding.Finding) {
	s := e.stage
	if s == nil || !s.IsLast || !s.isCompared() || len(e.trials) == 0 || e.Baseline.InstallIncomplete {
		return nil
	}
	t := e.trials[0]
	for _, d := range differencesFrom(e.Baseline, s.Fresh, t.Final()) {
		if s.hasExplained(d.Child) {
			continue
		}
		f := finding.Finding{
			Object: d.Child, Field: d.Field, Severity: finding.Note, Cause: objectCause(e, "end", d.Child), Snapshots: t.Snapshots(),
			Message: fmt.Sprintf("at the end of a scenario, %s of %s differs from a fresh install", d.Field, d.Child),
			Fresh:   "Two fresh installs of the same objects have the same value in " + e.Secrets.RedactNames(d.Path) + ".",
			Updated: "The field has another value" + evenAfter(t),
			Impact:  "What runs depends on the order of past changes. That is harmless if the field is meant to record them.",
		}
		if t.Final().Child(d.Child).ValuesAt(d.Path) == nil {
			f.Severity, f.Updated = finding.Warning, "The field is not set"+evenAfter(t)
			f.Impact = "The same manifests give different results on new and existing clusters."
		}
		findings = append(findings, f)
	}
	return findings
}

// hasExplained reports whether an upgrade, or an old value that stayed in some stage, already accounts for a child's differences.
func (s *userStage) hasExplained(child evidence.Ref) bool {
	isOfChild := func(d evidence.Difference) bool { return d.Child == child }
	return slices.ContainsFunc(s.since(nil), func(each *userStage) bool {
		if !each.isCompared() {
			return false
		}
		return each.has(evidence.Upgrades) && slices.ContainsFunc(differencesFrom(s.baseline, each.Fresh, each.After), isOfChild) ||
			slices.ContainsFunc(each.asTrial().Trials()[0].Differences(each.After), isOfChild)
	})
}

// pinnedByUser serves volatile-selector. A user's label has no token, so its key and its value must both match.
func pinnedByUser(e *facts) (findings []finding.Finding) {
	s := e.stage
	if s == nil || !s.isCompared() || e.last().Resource == nil {
		return nil
	}
	for _, label := range s.After.Resource.Leaves() {
		name := strings.ToLower(label.Field)
		if !strings.HasSuffix(name, "labels") || strings.Contains(name, "selector") || strings.HasSuffix(name, "matchlabels") {
			continue
		}
		is := func(leaf evidence.Leaf) bool { return leaf.Key == label.Key && leaf.Value == label.Value }
		has := func(o *evidence.Object) bool { return slices.ContainsFunc(o.Leaves(), is) }
		if !slices.ContainsFunc(e.last().Children, has) { // otherwise the controller may have chosen the same label itself
			findings = append(findings, pinsOf(e, label, is)...)
		}
	}
	return findings
}

func pinsOf(e *facts, label evidence.Leaf, is func(evidence.Leaf) bool) (findings []finding.Finding) {
	goesElsewhere := false // a map that propagates only to volumeClaimTemplates is meant for those templates
	for _, child := range e.stage.Fresh[0].Children {
		for _, leaf := range slices.DeleteFunc(slices.Clone(child.Leaves()), func(leaf evidence.Leaf) bool { return !is(leaf) }) {
			goesElsewhere = goesElsewhere || !evidence.Within(leaf.Field, selector.VolumeClaimTemplates)
			if field, fixed := selector.Pinning(child, leaf.Field); field != "" {
				findings = append(findings, finding.Finding{
					Object: child.Ref, Field: field, Cause: selectorCause(e, label.Field), Impact: pinImpact(fixed),
					Message:   fmt.Sprintf("%s of %s copies %s, which anyone may change", field, child.Ref, label.Field),
					Fresh:     e.Secrets.RedactNames(fmt.Sprintf("On a fresh install, %s has %s=%s.", field, label.Key, label.Value)),
					Snapshots: evidence.Snapshots{Before: e.stage.Before, At: e.stage.After, Fresh: e.stage.Fresh[0]},
				})
			}
		}
	}
	if !goesElsewhere {
		return nil
	}
	return findings
}
