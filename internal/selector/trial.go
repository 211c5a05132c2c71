package selector

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Broken lists the selectors that match nothing in a state of the trial because
// of the trial's own marks.
func Broken(t *evidence.Trial, s *evidence.State) []Miss {
	return slices.DeleteFunc(Misses(s), func(miss Miss) bool { return !miss.isCausedBy(t) })
}

func (m Miss) isCausedBy(t *evidence.Trial) bool {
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
	// If a label also differs for another reason, Nearest may not be the workload that the selector is meant for.
	if byMark && !byValue {
		return true
	}
	before, had := Of(t.Before.Child(m.Holder.Ref))
	// A value may switch on a selector for a label that pods get only as they run.
	if !had || byOtherProbe || t.Expected != nil && !byValue && !m.matchesWhenFresh(t) {
		return false
	}
	_, missedBefore := before.Misses(t.Before)
	return !missedBefore
}

func (m Miss) matchesWhenFresh(t *evidence.Trial) bool {
	fresh, exists := Of(t.Fresh.Child(m.Holder.Ref))
	if !exists {
		return false
	}
	_, misses := fresh.Misses(t.Fresh)
	return !misses
}

// Outage is a moment at which a changed selector matches no pod, while the old selector would still match a ready pod.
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
		if _, isPermanent := final.Misses(t.Final()); isPermanent {
			continue
		}
		if outage, found := OutageIn(old, append(slices.Clone(t.WhilePodsPending), t.After)...); found {
			outages = append(outages, outage)
		}
	}
	return outages
}

// OutageIn finds the first state in which a selector no longer matches its pods. It skips nil states.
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
	// Fixed says that the API server rejects changes to the field.
	Fixed bool
}

// Pins lists the selectors and volumeClaimTemplates that copy the trial's labels.
func Pins(t *evidence.Trial) []Pin {
	var pins []Pin
	for _, mark := range t.Marks {
		if mark.Kind != evidence.Labels {
			continue
		}
		destinations := mark.Destinations(t.Installed())
		// A map that propagates only to volumeClaimTemplates is meant for those templates.
		goesElsewhere := slices.ContainsFunc(destinations, func(d evidence.Destination) bool {
			return !evidence.Within(d.Field, VolumeClaimTemplates)
		})
		for _, destination := range destinations {
			holder := t.Installed().Child(destination.Child)
			if field, fixed := Pinning(holder, destination.Field); field != "" && goesElsewhere {
				pins = append(pins, Pin{Holder: holder, Field: field, Mark: mark, Fixed: fixed})
			}
		}
	}
	return pins
}

// Pinning returns the selector or volumeClaimTemplates field that contains a field, or "".
// fixed says that the API server rejects changes there.
func Pinning(o *evidence.Object, field string) (outer string, fixed bool) {
	if use, ok := Of(o); ok && evidence.Within(field, use.Field) {
		return use.Field, use.IsFixed()
	}
	if o.Ref.GroupKind() == "StatefulSet.apps" && evidence.Within(field, VolumeClaimTemplates) {
		return VolumeClaimTemplates, true
	}
	return "", false
}
