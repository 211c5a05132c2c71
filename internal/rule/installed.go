package rule

import (
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// `daytwo test` runs the inspections of `daytwo check` on the objects that a controller has installed.

// installed is a state that no probe has changed, and the steps that led to the state.
type installed struct {
	*evidence.State
	action string
}

func freshInstalls(e *facts) []installed {
	if e.stage != nil {
		return []installed{{State: e.stage.After}}
	}
	var all []installed
	if e.Baseline.Aged {
		all = append(all, installed{e.last(), fmt.Sprintf("Created %s from the unchanged sample.", e.Resource)})
	}
	for _, h := range e.casesWith(func(s evidence.Step) bool { return isRelease(e, s) }) {
		all = append(all, installed{
			h.Last().After, fmt.Sprintf("Created %s, and rolled out a new version of the sample's workload.", e.Resource),
		})
	}
	return all
}

// inspectInstalls runs an inspection on each fresh install, and keeps the results on the controller's children.
func inspectInstalls(e *facts, inspect func(*selector.Survey) inspection) (all inspection) {
	all.whyNotChecked = "the run was cut off before the fresh install had settled"
	for _, state := range freshInstalls(e) {
		in := inspect(&selector.Survey{Now: selector.InventoryOf(state.State, func(*evidence.Object) string { return e.Resource.Name })})
		all.judged, all.whyNotChecked = all.judged+in.judged, in.whyNotChecked
		all.findings = append(all.findings, ofChildren(e, state, in.findings)...)
		all.notChecked = append(all.notChecked, slices.DeleteFunc(in.notChecked, func(n finding.NotChecked) bool {
			return state.Child(n.Object) == nil
		})...)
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
	return in.whyNotChecked
}

// isRelease is true of a step that gives a workload of the sample a new version.
func isRelease(e *facts, step evidence.Step) bool {
	return step.Act == evidence.Patches && step.ExternalChange == nil && step.Target != e.Setup.Controller &&
		e.first().Child(step.Target) == nil
}
