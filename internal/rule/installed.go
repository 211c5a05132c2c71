package rule

import (
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// `daytwo test` hands what a controller has installed to the same inspections as `daytwo check`.

// installed is a state that no probe has had a hand in, and how it came about.
type installed struct {
	*evidence.State
	action string
}

func plainInstalls(e *facts) []installed {
	var all []installed
	if e.Baseline.Aged {
		all = append(all, installed{e.last(), fmt.Sprintf("Created %s as the sample has it.", e.Resource)})
	}
	for _, h := range e.casesWith(func(s evidence.Step) bool { return isRelease(e, s) }) {
		all = append(all, installed{h.Last().After, fmt.Sprintf("Created %s, and rolled out a new version of the sample's workload.", e.Resource)})
	}
	return all
}

// inspectInstalls keeps what an inspection says of the controller's children.
func inspectInstalls(e *facts, inspect func(*selector.Survey) inspection) (all inspection) {
	all.lacks = "the run was cut off before the fresh install had settled"
	for _, state := range plainInstalls(e) {
		in := inspect(&selector.Survey{Now: selector.InventoryOf(state.State, func(*evidence.Object) string { return e.Resource.Name })})
		all.judged, all.lacks = all.judged+in.judged, in.lacks
		all.findings = append(all.findings, ofChildren(e, state, in.findings)...)
		all.doubts = append(all.doubts, slices.DeleteFunc(in.doubts, func(n finding.NotChecked) bool { return state.Child(n.Object) == nil })...)
	}
	return all
}

func ofChildren(e *facts, state installed, findings []finding.Finding) []finding.Finding {
	findings = slices.DeleteFunc(findings, func(f finding.Finding) bool { return state.Child(f.Object) == nil || isLooping(e, f.Object) })
	for i := range findings {
		f := &findings[i]
		f.Action, f.Fresh, f.Reason, f.Input = state.action, e.Secrets.RedactNames(f.Reason), "", 0
		f.Snapshots = evidence.SnapshotsOf(state.State)
		f.Keys = slices.DeleteFunc(f.Keys, func(k finding.Key) bool {
			return e.Secrets.RedactNames(k.Wants) != k.Wants || k.Has != nil && e.Secrets.RedactNames(*k.Has) != *k.Has
		})
	}
	return findings
}

func (in inspection) unjudged() string {
	if in.judged > 0 || len(in.findings) > 0 {
		return ""
	}
	return in.lacks
}

// isRelease is true of a step that gives a workload of the sample a new version.
func isRelease(e *facts, step evidence.Step) bool {
	return step.Act == evidence.Patches && step.ExternalChange == nil && step.Target != e.Setup.Controller
}
