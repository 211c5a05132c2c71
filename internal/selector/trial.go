package selector

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Broken lists the selectors that match nothing in a state of the trial because
// of the trial's own marks.
func Broken(t *evidence.Trial, s *evidence.State) []Miss {
	return slices.DeleteFunc(Misses(s), func(miss Miss) bool { return !miss.isDoingOf(t) })
}

func (m Miss) isDoingOf(t *evidence.Trial) bool {
	if m.Nearest == nil {
		return false
	}
	var byMark, byOtherProbe, byValue bool
	for _, requirement := range m.Unmet {
		text := requirement.String() + " " + m.Nearest.Labels[requirement.Key()]
		i := slices.IndexFunc(t.Marks, func(mark evidence.Mark) bool { return mark.In(text) })
		switch {
		case i >= 0 && t.Marks[i].Kind == evidence.Selector:
			return false // the probe itself asked for something that is not there
		case i >= 0:
			byMark = true
		case len(evidence.FindTokens(text)) > 0:
			byOtherProbe = true
		case m.Nearest.Labels.Has(requirement.Key()):
			byValue = true
		}
	}
	// With another value in the way, Nearest may not be the workload that was meant.
	if byMark && !byValue {
		return true
	}
	before, had := Of(t.Before.Child(m.Holder.Ref))
	// A value may switch on a selector for a label that pods get only as they run.
	if !had || byOtherProbe || t.Expected != nil && !byValue {
		return false
	}
	_, missedBefore := before.Misses(t.Before)
	return !missedBefore
}

// Outage is a moment at which a changed selector matches none of the pods that
// the old one still would.
type Outage struct {
	Miss
	Old   *Use
	State *evidence.State
}

// Outages lists the trial's outages that a rollout ends, or would end.
func Outages(t *evidence.Trial) []Outage {
	var outages []Outage
	for _, old := range Uses(t.Before) {
		final, kept := Of(t.Final().Child(old.Holder.Ref))
		if !kept || old.Role == Owns || old.Target != Pods {
			continue
		}
		if _, forGood := final.Misses(t.Final()); forGood {
			continue
		}
		if outage, found := OutageIn(old, append(slices.Clone(t.Passing), t.After)...); found {
			outages = append(outages, outage)
		}
	}
	return outages
}

// OutageIn finds the first of some states in which a selector has left its pods. A nil one is passed over.
func OutageIn(old *Use, states ...*evidence.State) (Outage, bool) {
	for _, s := range states {
		if s == nil {
			continue
		}
		if outage, found := outageIn(s, old); found {
			return outage, true
		}
	}
	return Outage{}, false
}

func outageIn(s *evidence.State, old *Use) (Outage, bool) {
	now, ok := Of(s.Child(old.Holder.Ref))
	if !ok || now.Matching(s) > 0 {
		return Outage{}, false
	}
	for _, pod := range Candidates(s, Pods) {
		if pod.Object.Ready && old.Selector.Matches(pod.Labels) {
			return Outage{Miss: Miss{Use: now, Nearest: pod, Unmet: pod.Unmet(now.Selector)}, Old: old, State: s}, true
		}
	}
	return Outage{}, false
}

// Pin is a label that may change, in a place where a change does harm.
type Pin struct {
	Holder *evidence.Object
	Field  string
	Mark   evidence.Mark
	// Fixed says that the API server refuses to change the field.
	Fixed bool
}

// Pins lists the selectors and claim templates that copy the trial's labels.
func Pins(t *evidence.Trial) []Pin {
	var pins []Pin
	for _, mark := range t.Marks {
		if mark.Kind != evidence.Labels {
			continue
		}
		routes := mark.Routes(t.Installed())
		// A map that reaches claim templates alone was made for them.
		general := slices.ContainsFunc(routes, func(r evidence.Route) bool { return !evidence.Within(r.Field, ClaimTemplates) })
		for _, route := range routes {
			holder := t.Installed().Child(route.Child)
			if field, fixed := Pinning(holder, route.Field); field != "" && general {
				pins = append(pins, Pin{Holder: holder, Field: field, Mark: mark, Fixed: fixed})
			}
		}
	}
	return pins
}

// Pinning returns the selector or claim template that a field lies in, or "", and
// whether the API server refuses to change it.
func Pinning(o *evidence.Object, field string) (outer string, fixed bool) {
	if use, ok := Of(o); ok && evidence.Within(field, use.Field) {
		return use.Field, use.IsFixed()
	}
	if o.Ref.GroupKind() == "StatefulSet.apps" && evidence.Within(field, ClaimTemplates) {
		return ClaimTemplates, true
	}
	return "", false
}
