package rule

import (
	"maps"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// extentCounter sums up what the records of one run have tried.
type extentCounter struct {
	finding.Extent
	// fields records, for each field of each kind, whether a case has set the field.
	fields map[string]bool
}

// add counts one record. It returns not-checked entries for the offered fields that no other entry explains.
func (x *extentCounter) add(e *facts) []evidence.NotChecked {
	x.Propagation = append(x.Propagation, evidence.Propagation(e.Resource, e.destinations, e.trials, e.withheldIn)...)
	x.Masked = append(x.Masked, e.Baseline.Noise...)
	x.addScenario(evidence.Install)
	compared := slices.Concat(e.trials, e.ofUser.compared)
	x.Updates += len(compared)
	x.AffectsChild = x.AffectsChild || slices.ContainsFunc(compared, (*evidence.Trial).AffectsChild)
	if e.hasJudgedUserScenario() {
		x.addScenario(evidence.UserSteps)
	}
	for _, h := range e.judged {
		if e.isDecided(h) {
			x.addScenario(h.Scenario)
		}
	}
	x.addFields(e)
	return x.addCoverage(e)
}

// isDecided reports whether a case that ran to its end has given the rules something to judge.
func (e *facts) isDecided(h *evidence.History) bool {
	switch {
	case h.Scenario == evidence.Updating:
		return len(h.Trials()) > 0
	case h.Scenario == evidence.Upgrading:
		return e.upgrade != nil
	case len(h.Observations) > 0 && h.Rule == "foreign-object-changed" && h.Scenario != "names":
		return h.Last().After.Resource == nil
	case len(h.Observations) > 0 && h.Rule == "" && isDeletion(h.Last()):
		return e.isDeletionDecided(h)
	default:
		return true
	}
}

func (x *extentCounter) addScenario(name evidence.Scenario) {
	if !slices.Contains(x.Scenarios, name) {
		x.Scenarios = append(x.Scenarios, name)
	}
}

func (x *extentCounter) addFields(e *facts) {
	if x.fields == nil {
		x.fields = map[string]bool{}
	}
	tried := map[string]bool{}
	for _, h := range e.Cases {
		if h.Purpose != evidence.Learns && !h.IsUntried() {
			for _, field := range slices.Concat(h.Fields(), h.Covers) {
				tried[field] = true
			}
		}
	}
	for _, field := range e.Fields {
		name := e.Resource.Kind + " " + field
		x.fields[name] = x.fields[name] || tried[field]
	}
}

// fieldOutcome is how far the probing of a field got. A higher value is further.
type fieldOutcome int

const (
	untried fieldOutcome = iota
	rejected
	ineffective
	probed
)

// outcomesByField counts a field as probed only if an update of it has been compared.
func outcomesByField(e *facts) map[string]fieldOutcome {
	outcomes := map[string]fieldOutcome{}
	note := func(fields []string, outcome fieldOutcome) {
		for _, field := range fields {
			outcomes[field] = max(outcomes[field], outcome)
		}
	}
	for _, entry := range e.NotChecked {
		if entry.Code == evidence.NoEffect {
			note(entry.Covers, ineffective)
		} else if !entry.Code.IsUntried() {
			note(entry.Covers, rejected)
		}
	}
	for _, t := range e.trials {
		for _, destination := range t.Destinations() {
			note(append(slices.Clip(t.Covers), destination.Source), probed)
		}
	}
	return outcomes
}

func (x *extentCounter) addCoverage(e *facts) (unexplained []evidence.NotChecked) {
	outcomes, entries := outcomesByField(e), slices.Concat(e.NotChecked, e.withdrawn)
	for _, field := range e.OfferedFields {
		top := evidence.TopField(field)
		if n := len(x.Coverage); n == 0 || x.Coverage[n-1].Field != top || x.Coverage[n-1].Resource != e.Resource {
			x.Coverage = append(x.Coverage, evidence.Coverage{Resource: e.Resource, Field: top})
		}
		count := &x.Coverage[len(x.Coverage)-1]
		count.Offered++
		switch outcomes[field] {
		case probed:
			count.Probed++
		case ineffective:
			count.NoEffect++
		case rejected:
			count.Refused++
		default:
			if !slices.ContainsFunc(entries, func(n evidence.NotChecked) bool { return n.Field != "" && evidence.Within(field, n.Field) }) {
				unexplained = append(unexplained, evidence.NotChecked{
					Code: evidence.NoValue, Field: top, Reason: "daytwo has no valid value for some of the fields below this field",
				})
			}
		}
	}
	return unexplained
}

func (x *extentCounter) total() finding.Extent {
	x.Fields = len(x.fields)
	for _, field := range slices.Sorted(maps.Keys(x.fields)) {
		if x.fields[field] {
			x.TriedFields = append(x.TriedFields, field)
		}
	}
	return x.Extent
}
