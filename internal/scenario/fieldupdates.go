package scenario

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/probe"
)

// FieldUpdates tries another value in each field of the schema that cannot hold a token.
var FieldUpdates = &Scenario{
	Name: evidence.Updating, Title: "updating other fields", InEveryShard: true, IsOpenEnded: true, Plan: planFieldUpdates,
}

// fieldsPerBatch bounds the memory, and the work that a time limit wastes.
const fieldsPerBatch = 54

// value is a variation on its way through the scenario.
type value struct {
	*probe.Variation
	name string
	// companions are the other sample's companions, if the value is another sample's spec.
	companions []*evidence.Object
	// earlier is the history of the variation's first value, if this is its second value.
	earlier *evidence.History
	// without is a fresh install that lacks the value, but has the other fields that the field needs.
	without *evidence.History
}

func planFieldUpdates(p *Planner) {
	if !p.Scope.AllFields || p.Sample.Resource == nil {
		return
	}
	queue := p.planValues()
	installs := map[string]*evidence.History{"": {Observations: []evidence.Observation{{After: p.Baseline().Last[0]}}}}
	var confirmations []Case
	for total := len(queue); len(queue) > 0; {
		activity := fmt.Sprintf("trying other values in the fields of the %s, %d of %d to go",
			p.Sample.Resource.Ref.Kind, len(queue), total)
		n := min(len(queue), fieldsPerBatch)
		batch, crashes := p.installWithout(activity, p.accepted(queue[:n]), installs)
		queue, confirmations = queue[n:], append(confirmations, crashes...)
		var cases []Case
		expected := p.expectInstall()
		for _, v := range batch {
			cases = append(cases, p.screeningValue(expected, v))
		}
		histories := p.Run(activity, cases)
		symptoms := p.symptoms()
		for i, h := range histories {
			suspects, again := p.judgeValue(expected, batch[i], h, symptoms)
			confirmations, queue = append(confirmations, suspects...), append(queue, again...)
		}
	}
	p.Run("confirming the suspect values one by one", confirmations)
}

func (p *Planner) planValues() (values []value) {
	sample := p.Sample.Resource.Object
	offered, variations := probe.Fields(sample, p.Sample.Schema, p.Scope.Seed)
	for _, other := range p.Sample.Alternatives {
		if spec := other.Resource.Value("spec"); spec != nil && !reflect.DeepEqual(spec, sample["spec"]) {
			description := "the spec of " + other.Resource.Ref.String() + " in " + other.File
			values = append(values, value{Variation: probe.OtherSpec(spec, description), companions: other.Companions})
		}
	}
	for _, v := range variations {
		values = append(values, value{Variation: v})
	}
	for i := range values {
		values[i].name = fmt.Sprint(values[i].Source(), " ", i)
	}
	offered = slices.DeleteFunc(offered, func(field string) bool { return !p.Scope.wants(field) })
	values = slices.DeleteFunc(values, func(v value) bool {
		return !p.Scope.wants(v.Source()) && !slices.ContainsFunc(v.Covers, p.Scope.wants)
	})
	isOwn := p.shareFields(offered, variations)
	p.Offer(slices.DeleteFunc(offered, func(field string) bool { return !isOwn(field) }))
	return slices.DeleteFunc(values, func(v value) bool { return !isOwn(v.Source()) })
}

// accepted moves each variation on to the first value that the API server accepts, and drops a variation with no such value.
func (p *Planner) accepted(values []value) (kept []value) {
	for _, v := range values {
		var first *evidence.NotChecked
		next := v.Variation
		for ; next != nil; next = next.Next() {
			rejection := p.DryRun(next.Apply(p.Sample.Resource.Object, true))
			if rejection == nil {
				break
			}
			first = cmp.Or(first, rejection)
		}
		switch {
		case next != nil:
			v.Variation = next
			kept = append(kept, v)
		case v.IsStructural: // the API server requires the field, or more in the block
		case v.earlier == nil: // otherwise the earlier case says why the field was not checked
			first.Reason = "the API server rejects the values that daytwo tried"
			p.leaveValue(v, first)
		}
	}
	return kept
}

func (p *Planner) leaveValue(v value, reason *evidence.NotChecked) {
	entry := *reason
	entry.Field, entry.Covers = v.Source(), v.Covers
	p.AddNotChecked(entry)
}

// installWithout installs the sample with the other fields that each field needs, unless installs already has such an install.
// It returns the values that can be tried, and the cases that confirm a crash on such an install.
func (p *Planner) installWithout(activity string, values []value, installs map[string]*evidence.History) (kept []value, crashes []Case) {
	sample, expected := p.Sample.Resource.Object, p.expectInstall()
	var cases []Case
	var needs []string
	for _, v := range values {
		if need := v.Needs(sample); installs[need] == nil && !slices.Contains(needs, need) {
			c := p.installingValue(expected, v, false)
			c.Purpose = evidence.Learns
			cases, needs = append(cases, c), append(needs, need)
		}
	}
	for i, h := range p.Run(activity, cases) {
		installs[needs[i]] = h
		if crash, _, _ := h.FirstCrash(); crash != nil {
			crashes = append(crashes, again(cases[i]))
		}
	}
	for _, v := range values {
		if v.without = installs[v.Needs(sample)]; v.without.IsJudged() {
			kept = append(kept, v)
		} else {
			p.leaveValue(v, v.without.NotChecked)
		}
	}
	return kept, crashes
}

// again returns the case that confirms a crash during an install. A crash has to be seen twice.
func again(c Case) Case {
	c.Replaces, c.ID, c.Purpose, c.Phases = []string{c.ID}, "confirm "+c.ID, evidence.Confirms, c.Phases[:1]
	return c
}

// installingValue is a first look at an install with or without a value. A made-up
// value may rightly take a child away or keep the instance from becoming ready, so the case does not wait long for either.
func (p *Planner) installingValue(expected install, v value, withValue bool) Case {
	sample := p.Sample.Resource.Object
	mark, model := v.Mark(sample, evidence.Add), expected.baseline.Last[0]
	plan := evidence.Plan{ID: "block of " + v.name, Op: evidence.Add, Marks: []evidence.Mark{mark}, Covers: v.Covers}
	with := "with " + mark.Key
	if withValue {
		plan.ID, plan.Op, with, model = "value of "+v.name, evidence.Create, "with the value "+mark.New, v.without.Last().After
		if mark.New == "" {
			with = "without this field"
		}
	}
	return Case{Plan: plan, Phases: []Phase{{
		Steps: []evidence.Step{p.Sample.creation(v.Apply(sample, withValue), v.companions...)},
		Wait: func(h *evidence.History) time.Duration {
			if s := h.Last().After; expected.missing(s) == nil {
				return min(max(expected.wait(h.Pace, s), h.Pace.Short), h.Pace.Long+2*h.Pace.Short)
			}
			return h.Pace.Short
		},
		Check: func(h *evidence.History) *evidence.NotChecked {
			return brokenBy(with, expected.baseline, model, h.Last().After)
		},
	}}}
}

// brokenBy says what is wrong with a fresh install that has a made-up value.
// The value may rightly take a child away, but not a workload, and not most of the children.
func brokenBy(with string, baseline *evidence.Baseline, model, s *evidence.State) *evidence.NotChecked {
	lost := slices.DeleteFunc(slices.Clone(model.Children), func(o *evidence.Object) bool {
		return s.Child(o.Ref) != nil || s.Count(o.Ref) >= model.Count(o.Ref) || o.IsOneShot()
	})
	rejections := slices.DeleteFunc(baseline.Unusual(s.Rejections), func(r evidence.Rejection) bool { return r.DeniedByRBAC })
	logged := slices.DeleteFunc(slices.Clone(s.Errors), func(e evidence.LoggedError) bool { return e.Network })
	repeated := slices.IndexFunc(logged, func(e evidence.LoggedError) bool { return e.Count > 1 })
	complains := len(logged) > 0 || s.ExplainsFailure(model)
	switch {
	case s.Panic != nil:
		return evidence.Because(evidence.Crashed, "%s, the controller panicked on a fresh install", with).Quoting(s.Panic.Log)
	case len(rejections) > 0:
		return evidence.Because(evidence.InstallFailed, "%s, %s", with, rejections[0].Outcome()).Quoting(rejections[0].Message)
	case repeated >= 0:
		return evidence.Because(evidence.InstallFailed, "%s, the controller logs an error on a fresh install", with).
			Quoting(logged[repeated].Message)
	case len(s.Children) == 0:
		return evidence.Because(evidence.InstallFailed, "%s, the controller creates no children on a fresh install", with)
	case 2*len(lost) > len(model.Children) || slices.ContainsFunc(lost, (*evidence.Object).IsWorkload) || len(lost) > 0 && complains:
		return evidence.Because(evidence.InstallFailed, "%s, a fresh install has no %s", with, lost[0].Ref)
	default:
		return nil
	}
}

// valueUpdate sets the value if op is Add, and takes it away if op is Remove. with is a fresh install that has the value, or nil.
func (p *Planner) valueUpdate(expected install, v value, op evidence.Op, with *evidence.State) update {
	sample, without := p.Sample.Resource.Object, v.without.Last().After
	u := update{
		Update: evidence.Update{
			Op: op, Marks: []evidence.Mark{v.Mark(sample, op)}, Without: without, With: with,
			Noise: expected.baseline.Masked, Covers: v.Covers,
		},
		before: v.Apply(sample, false), after: v.Apply(sample, true),
		installBefore: expected.like(without), installAfter: expected.like(with),
		companions: v.companions, name: v.name,
	}
	if op == evidence.Remove {
		u.before, u.after, u.installBefore, u.installAfter = u.after, u.before, u.installAfter, u.installBefore
	}
	return u
}

// screeningValue creates an instance with the value. If the value has an effect, the case takes it away and sets it again.
func (p *Planner) screeningValue(expected install, v value) Case {
	c := p.installingValue(expected, v, true)
	removing, adding := p.valueUpdate(expected, v, evidence.Remove, nil), p.valueUpdate(expected, v, evidence.Add, nil)
	isBroken := c.Phases[0].Check
	hasEffect := func(h *evidence.History) bool { return len(evidence.ValueEffect(&adding.Update, h.Installed())) > 0 }
	c.Phases[0].Check = func(h *evidence.History) *evidence.NotChecked {
		switch broken := isBroken(h); {
		case broken != nil:
			return broken
		case hasEffect(h) || v.IsStructural: // an install that works is all that a block with no effect can show
			return nil
		case v.earlier != nil: // the first value's reason tells the user more than "no effect" does
			return v.earlier.NotChecked
		case slices.ContainsFunc(h.Installed().Children, func(o *evidence.Object) bool { return o.Ref.Kind == "Pod" || o.IsOneShot() }):
			return evidence.Because(evidence.NoEffect, "another value in this field changes at most pods and one-time tasks, "+
				"which daytwo does not compare")
		default:
			return evidence.Because(evidence.NoEffect, "another value in this field changes no child on a fresh install of this sample")
		}
	}
	c.Phases = append(c.Phases, removing.phase(), adding.phase())
	c.Phases[1].If, c.Phases[2].If = hasEffect, hasEffect
	if v.earlier != nil {
		c.ID, c.Replaces = "second "+c.ID, []string{v.earlier.ID}
	}
	return c
}

// judgeValue returns the cases that confirm what a screening has shown, or the variation with its next value.
func (p *Planner) judgeValue(expected install, v value, h *evidence.History, symptoms symptomsOf) (suspects []Case, next []value) {
	if h.IsUntried() {
		return nil, nil
	}
	confirm := func(replaces string, ops ...evidence.Op) []Case {
		for _, op := range ops {
			c := p.confirming(p.valueUpdate(expected, v, op, h.Installed()), symptoms)
			c.Replaces = []string{replaces}
			suspects = append(suspects, c)
		}
		return suspects
	}
	crash, _, _ := h.FirstCrash()
	switch hasUpdated := len(h.Observations) > 1; {
	case h.IsJudged() && !hasUpdated:
		return nil, nil
	case h.IsJudged():
	case hasUpdated:
		return confirm(h.ID, evidence.Add, evidence.Remove), nil
	case crash != nil:
		return []Case{again(p.screeningValue(expected, v))}, nil
	case h.NotChecked.Code == evidence.NoEffect && len(evidence.Denied(expected.baseline.Unusual(h.Last().After.Rejections))) > 0:
		return confirm(h.ID, evidence.Add), nil
	case v.earlier == nil && v.Next() != nil:
		v.Variation, v.earlier = v.Next(), &evidence.History{Plan: h.Plan, NotChecked: h.NotChecked}
		return nil, []value{v}
	default:
		return nil, nil
	}
	all, trials := symptoms(h), h.Trials()
	switch {
	case trialSymptoms(all, trials[0]) != nil: // the removal failed, so the next update began from the wrong state
		return confirm(h.ID, evidence.Add, evidence.Remove), nil
	case trialSymptoms(all, trials[1]) != nil:
		return confirm(trials[1].ID, evidence.Add), nil
	default:
		return nil, nil
	}
}
