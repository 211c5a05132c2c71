package rule

import (
	"cmp"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// Judge applies the rules of `daytwo test` to every record.
func Judge(records []*evidence.Record, acceptances ...finding.Acceptance) Verdict {
	var v Verdict
	var extent extentCounter
	for _, record := range records {
		if record.Baseline == nil {
			v.judgeNothing(record)
			continue
		}
		e := factsOf(record)
		for _, entry := range slices.Concat(e.NotChecked, e.withdrawn, e.ofUser.notChecked, extent.add(e)) {
			v.notChecked(entryOf(e, entry))
		}
		earlier := len(v.Findings)
		hasUserScenario := len(userOutcomes(e, nil)) > 0
		for _, r := range All {
			if r.InTest() && (hasUserScenario || !r.needsUserScenario) {
				v.apply(r, e)
			}
		}
		v.Scenarios = append(v.Scenarios, userOutcomes(e, v.Findings[earlier:])...)
		for _, child := range e.last().Children {
			acceptances = slices.Concat(acceptances, annotated(child.Ref, evidence.Location{}, 0, selector.Accepts(child.GetAnnotations())))
		}
	}
	v.Extent = extent.total()
	v.conclude(acceptances)
	if slices.ContainsFunc(records, func(record *evidence.Record) bool { return record.CutOff }) {
		v.Stale = nil // a complete run might have produced the accepted findings
	}
	return v
}

// judgeNothing is for a run that ended before it had a baseline.
func (v *Verdict) judgeNothing(record *evidence.Record) {
	for _, entry := range record.NotChecked {
		v.notChecked(entryOf(&facts{Record: record}, entry))
	}
	for _, id := range IDsOf(Rule.InEveryTest) {
		v.notChecked(finding.NotChecked{Rule: id, Code: evidence.CutOff, Reason: "the run ended before a sample was installed"})
	}
}

// apply counts a rule as checked only if the rule had something to judge.
func (v *Verdict) apply(r Rule, e *facts) {
	if !e.Setup.SeesRequests && r.unseenOnCluster != "" {
		v.ruleNotChecked(r, e, evidence.Unsupported, "on a cluster "+r.unseenOnCluster)
		return
	}
	if r.notChecked != nil {
		for _, entry := range r.notChecked(e) {
			entry.Rule, entry.Code = r.ID, cmp.Or(entry.Code, evidence.Inconclusive)
			v.notChecked(entry)
		}
	}
	findings := slices.Concat(r.check(e), e.ofUser.findings[r.ID])
	if reason := r.whyNotChecked(e); reason != "" && len(findings) == 0 && !e.ofUser.checked[r.ID] {
		switch {
		case e.CutOff:
			v.ruleNotChecked(r, e, evidence.CutOff, "the run was cut off before these rules had anything to judge")
		case slices.Contains(e.hadCases, r.ID):
			v.ruleNotChecked(r, e, evidence.NothingToJudge, "the cases ran, but the controller may have been waiting for its application")
		default:
			v.ruleNotChecked(r, e, evidence.NothingToJudge, reason)
		}
		return
	}
	for i := range findings {
		f := &findings[i]
		f.Snapshots.At, f.Snapshots.Controller = cmp.Or(f.Snapshots.At, e.last()), e.Setup.Controller
		f.Snapshots.Secrets, f.Snapshots.Object = e.Secrets, f.Object
		f.Replay = replayOf(e, *f)
	}
	v.found(r, findings)
}

func (v *Verdict) ruleNotChecked(r Rule, e *facts, code evidence.Reason, reason string) {
	entry := finding.NotChecked{Rule: r.ID, Object: e.Resource, Code: code, Reason: reason}
	v.notChecked(entry)
	v.Lacking = append(v.Lacking, entry)
}

func replayOf(e *facts, f finding.Finding) finding.Replay {
	timeline := f.Snapshots.At.Timeline
	replay := finding.Replay{Resource: e.Resource, Scenario: cmp.Or(timeline.Scenario, evidence.Install), Fields: f.Sources}
	switch replay.UserScenario = timeline.UserScenario(); {
	case replay.UserScenario != "":
		replay.Location = timeline.Steps[0].User.At
		return replay
	case replay.Scenario == evidence.Install && len(f.Sources) > 0: // another instance's value has reached this instance
		replay.Scenario = evidence.Updating
	case replay.Scenario != evidence.Updating:
		replay.Fields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Sources, timeline.Updated()))))
	}
	if e.Locate != nil {
		var path []string
		if len(f.Sources) > 0 {
			path = evidence.SplitPath(f.Sources[0])
		}
		replay.Location = e.Locate(path...)
	}
	return replay
}

// entryOf lists an untried field under stale-field, because stale-field is the first rule that an update tests.
func entryOf(e *facts, entry evidence.NotChecked) finding.NotChecked {
	id := cmp.Or(entry.Rule, finding.AnyRule)
	if entry.Field != "" {
		id = staleField.ID
	}
	return finding.NotChecked{
		Rule: id, Object: cmp.Or(entry.Object, e.Resource), Field: entry.Field, Code: entry.Code, OfCase: entry.OfCase,
		Reason: withQuote(e, entry.Reason, entry.Quote),
	}
}
