package rule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// This file applies every rule to the stages of users' scenarios.

// stageVerdict is what the rules say of some stages.
type stageVerdict struct {
	// findings has the findings by rule, and checked the rules that had evidence.
	findings   map[string][]finding.Finding
	checked    map[string]bool
	notChecked []evidence.NotChecked
	// compared has a trial for each stage that was compared with a fresh install.
	compared []*evidence.Trial
}

func (e *facts) hasJudgedUserScenario() bool {
	return slices.ContainsFunc(e.Cases, func(h *evidence.History) bool { return h.User != nil && h.IsJudged() })
}

// judgeUserScenarios takes findings only from confirming cases, and everything else from the first run of each scenario.
func judgeUserScenarios(e *facts) stageVerdict {
	all := stageVerdict{findings: map[string][]finding.Finding{}, checked: map[string]bool{}}
	for _, h := range e.Cases {
		switch {
		case h.User == nil || h.IsUntried():
		case h.Purpose == evidence.Confirms && h.IsJudged():
			for id, findings := range judgeStage(e, h).findings {
				all.findings[id] = append(all.findings[id], findings...)
			}
		case h.Purpose == evidence.Screens && h.IsJudged():
			for _, part := range h.UpToEachStage() {
				stage := judgeStage(e, part)
				for id := range stage.checked {
					all.checked[id] = true
				}
				all.notChecked, all.compared = append(all.notChecked, stage.notChecked...), append(all.compared, stage.compared...)
			}
		}
	}
	return all
}

// judgeStage judges the last stage of a history as if it were confirmed.
func judgeStage(e *facts, h *evidence.History) stageVerdict {
	v, s := stageVerdict{findings: map[string][]finding.Finding{}, checked: map[string]bool{}}, lastStageOf(e.Baseline, h)
	if s == nil {
		return v
	}
	if field := s.otherSpec(); field != "" {
		const reason = "the scenario %q was not compared with a fresh install after the step at %s: " +
			"a fresh install gets another value in %s"
		v.notChecked = append(v.notChecked, *evidence.Because(evidence.Inconclusive, reason, h.User.Name, s.steps[0].User.At, field))
	}
	views, usual := viewsOf(e, h, s), e.withoutCases()
	for _, r := range All {
		// instance-leak would find nothing, since a scenario has no second instance to compare with.
		if !r.InTest() || r.ID == instanceLeak.ID || !e.Setup.SeesRequests && r.unseenOnCluster != "" {
			continue
		}
		ofBaseline, lacksEvidence := r.check(usual), r.whyNotChecked(usual) != ""
		for _, view := range slices.DeleteFunc(slices.Clone(views), func(view *facts) bool { return slices.Contains(view.exempt, r.ID) }) {
			if lacksEvidence && r.whyNotChecked(view) == "" {
				v.checked[r.ID] = true
			}
			for _, f := range r.check(view) {
				isSame := func(other finding.Finding) bool { return other.Object == f.Object && other.Field == f.Field }
				if !slices.ContainsFunc(ofBaseline, isSame) && !s.excuses(e, r.ID, f) {
					v.findings[r.ID] = append(v.findings[r.ID], s.inUsersTerms(r.ID, f))
				}
			}
			v.addNotChecked(r, view)
		}
	}
	for _, view := range views {
		v.notChecked = append(v.notChecked, view.withdrawn...)
		if view.stage != nil && s.isCompared() && s.Before.Resource != nil {
			v.compared = append(v.compared, view.trials...)
		}
	}
	for i := range v.notChecked {
		v.notChecked[i].UserScenario, v.notChecked[i].OfCase = h.User.Name, false
	}
	return v
}

// addNotChecked leaves out the limits of the built-in scenarios.
func (v *stageVerdict) addNotChecked(r Rule, view *facts) {
	if r.notChecked == nil {
		return
	}
	for _, entry := range r.notChecked(view) {
		if entry.Code == evidence.NeedsApplication {
			v.notChecked = append(v.notChecked, evidence.NotChecked{
				Rule: r.ID, Object: entry.Object, Field: entry.Field, Code: entry.Code, Reason: entry.Reason,
			})
		}
	}
}

// excuses reports whether the user's own steps may have asked for what a rule has found.
func (s *userStage) excuses(e *facts, rule string, f finding.Finding) bool {
	switch rule {
	case unrepairedDrift.ID, foreignMetadataLost.ID, unwatchedObject.ID, "controller-fight", "hot-loop", "leaked-child":
		return false
	case regeneratedSecret.ID:
		since := cmp.Or(s.base(), s.earlier)
		if s.Before.Resource == nil {
			since = s.earlier
		}
		steps := s.actionsSince(since)
		return !writesOnlyTo(e.Resource, steps) || slices.ContainsFunc(changedBy(steps), func(field string) bool {
			return field == "metadata.annotations" || mayAskForCredential.MatchString(field)
		})
	case staleChild.ID: // a Secret with no owner may be kept on purpose, because it opens data that is kept too
		child := s.After.Child(f.Object)
		isKept := child != nil && child.Ref.GroupKind() == "Secret" && child.GetOwnerReferences() == nil && len(s.After.PVCs()) > 0
		return isKept || s.isTouched(f.Object)
	case missedRollout.ID:
		return s.hasPodsLeftFailing() || s.isTouched(f.Object)
	default:
		return s.isTouched(f.Object)
	}
}

// inUsersTerms points a finding at the user's steps.
func (s *userStage) inUsersTerms(rule string, f finding.Finding) finding.Finding {
	steps := s.actions()
	f.Action, f.Location, f.Sources = evidence.DescribeSteps(s.After.Timeline.Steps), steps[0].User.At, nil
	if i := slices.IndexFunc(steps, evidence.Step.IsWrite); i >= 0 {
		f.Location = steps[i].User.At
	}
	f.Message = strings.Replace(f.Message, "an update of "+unchanged, "a step that changes no object", 1)
	if at := f.Snapshots.At; at == nil || at.Timeline.UserScenario() == "" {
		f.Snapshots = s.Snapshots()
	}
	// A release may leave the children of older instances alone on purpose.
	isUpgraded := s.After.Timeline.Has(evidence.Upgrades)
	if isUpgraded && rule == staleChild.ID && f.Severity == "" {
		f.Severity = finding.Warning
	}
	return f
}

// userSymptoms are the findings that the last stage would have if it were confirmed.
func userSymptoms(baseline *evidence.Baseline, h *evidence.History) (symptoms []evidence.Symptom) {
	if crash, _, _ := h.FirstCrash(); crash != nil {
		symptoms = append(symptoms, evidence.Symptom{Text: "panics"})
	}
	s := lastStageOf(baseline, h)
	if s == nil || baseline.Last[0].Resource == nil {
		return symptoms
	}
	aged := *baseline
	aged.Aged = true // so that the baseline's own faults are known, and are no symptoms
	e := &facts{Record: &evidence.Record{
		Resource: h.User.Sample, Baseline: &aged, Secrets: &evidence.Secrets{}, Setup: h.User.Setup,
	}}
	flapping, _ := aged.Last[0].Contested()
	for _, field := range flapping {
		e.loops = append(e.loops, evidence.Loop{Object: field.Object, Field: field.Field})
	}
	findings := judgeStage(e, h).findings
	for _, r := range All {
		for _, f := range findings[r.ID] {
			symptoms = append(symptoms, evidence.Symptom{
				Object: f.Object, Text: r.ID + " " + f.Field,
				Pending: !r.isInstant, IsSlow: r.isSlow && f.Severity != finding.Note,
			})
		}
	}
	for _, view := range viewsOf(e, h, s) {
		symptoms = append(symptoms, openLoops(baseline, view.judged[0])...)
	}
	return symptoms
}

// userOutcomes lists the scenarios of one record. found are that record's findings, before equal ids are merged.
func userOutcomes(e *facts, found []finding.Finding) (outcomes []finding.UserScenario) {
	outcomeOf := func(name string) *finding.UserScenario {
		i := slices.IndexFunc(outcomes, func(o finding.UserScenario) bool { return o.Name == name })
		if i < 0 {
			i, outcomes = len(outcomes), append(outcomes, finding.UserScenario{Name: name})
		}
		return &outcomes[i]
	}
	for _, h := range e.Cases {
		if h.User != nil {
			outcomeOf(h.User.Name)
		}
	}
	for _, entry := range e.NotChecked {
		if entry.UserScenario != "" && entry.OfCase && outcomeOf(entry.UserScenario).Code == "" {
			o := outcomeOf(entry.UserScenario)
			o.Code, o.Reason = entry.Code, entryOf(e, entry).Reason
		}
	}
	for _, f := range found {
		if name := f.Replay.UserScenario; name != "" && !slices.Contains(outcomeOf(name).Findings, f.ID) {
			outcomeOf(name).Findings = append(outcomeOf(name).Findings, f.ID)
		}
	}
	return outcomes
}
