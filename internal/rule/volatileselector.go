package rule

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var volatileSelector = Rule{
	ID:       "volatile-selector",
	Severity: finding.Warning,
	Meaning: "A label that changes (a version, a chart, a label copied from the custom resource) " +
		"is used in a selector or volume claim template.",
	Remedy:    "Keep two sets of labels: a few that never change, for selectors and volume claim templates, and the full set for metadata.",
	isInstant: true,
	whyNotChecked: func(e *facts) string {
		hasSelector := func(t *evidence.Trial) bool { return len(selector.Uses(t.Installed())) > 0 }
		if len(selector.Uses(e.last())) == 0 && !slices.ContainsFunc(e.trials, hasSelector) {
			return "the controller created nothing with a selector"
		}
		return ""
	},
	check:   checkVolatileSelector,
	inspect: inspectVolatileSelector,
}

func checkVolatileSelector(e *facts) []finding.Finding {
	findings := pinnedByUser(e)
	for _, t := range confirmed(e) {
		for _, pin := range selector.Pins(t) {
			mark := pin.Mark
			if t.Op == evidence.Remove {
				mark.New = mark.Old
			}
			findings = append(findings, finding.Finding{
				Object: pin.Holder.Ref, Field: pin.Field, Cause: selectorCause(e, mark.Source), Sources: []string{mark.Source},
				Message:   fmt.Sprintf("%s of %s copies %s, which anyone may change", pin.Field, pin.Holder.Ref, mark.Source),
				Action:    action(e, evidence.Create, []evidence.Mark{mark}),
				Snapshots: evidence.SnapshotsOf(t.Installed()),
				Fresh:     fmt.Sprintf("%s has %s=%s.", pin.Field, mark.Key, mark.New),
				Impact:    pinImpact(pin.Fixed),
			})
		}
	}
	for _, child := range e.first().Children {
		for _, leaf := range child.Leaves() {
			if field, fixed := selector.Pinning(child, leaf.Field); field != "" && slices.Contains(selector.ReleaseKeys, leaf.Key) {
				findings = append(findings, finding.Finding{
					Object: child.Ref, Field: field, Cause: cause(e, "release label", leaf.Key),
					Message: fmt.Sprintf("%s of %s holds %s, which changes with every release", field, child.Ref, leaf.Key),
					Action:  fmt.Sprintf("Created %s from the unchanged sample.", e.Resource),
					Fresh:   fmt.Sprintf("%s has %s.", field, leaf.Key),
					Impact:  pinImpact(fixed),
				})
			}
		}
	}
	return findings
}

func pinImpact(fixed bool) string {
	if fixed {
		return "Kubernetes does not let this field change. When the label changes, the update is rejected or has to be skipped."
	}
	return "When the label changes, the selector either stops matching the running pods or does not match the new pods."
}

func inspectVolatileSelector(s *selector.Survey) inspection {
	in := inspection{whyNotChecked: "no selector was read"}
	next := map[*selector.Unit]*selector.Inventory{}
	for _, chart := range s.Charts {
		next[chart.Unit] = chart.Next
	}
	for _, use := range s.Now.Uses {
		// A subset is meant to name a version, and a pod's placement rules last only as long as the pod.
		if use.Void != "" || use.Role == selector.Subsets || use.Holder.IsPod() {
			continue
		}
		in.judged++
		if later, stays := successor(use.Holder, next); stays {
			in.volatileTerms(s.Now, use, later)
		}
	}
	for _, e := range s.Now.Entries {
		later, stays := successor(e, next)
		switch {
		case !stays || len(e.Offers) == 0:
		case e.Kind == "StatefulSet.apps":
			in.volatileField(s, e, later, selector.VolumeClaimTemplates, e.ClaimTemplates, "a volume claim template")
		// A Job with a number at the end of its name is most likely a new Job in each release.
		case e.Kind == "Job.batch" && !e.Live && !e.Expires && (later != nil || !endsInNumber.MatchString(e.Ref.Name)):
			in.volatileField(s, e, later, "spec.template", e.Offers, "its pod template, which is immutable")
		}
	}
	return in
}

var endsInNumber = regexp.MustCompile(`(\d[a-z0-9]*|\*)$`)

// successor finds the object in its chart's next version, if it has a chart. An
// object that is recreated for each version does not stay, so it may have any label.
func successor(e *selector.Entry, next map[*selector.Unit]*selector.Inventory) (later *selector.Entry, stays bool) {
	if next[e.Unit] == nil {
		return nil, !e.Hook && !e.Replaced && !e.Skipped
	}
	later = next[e.Unit].Find(e.Key())
	return later, later != nil && !e.Hook && !e.Replaced && !e.Skipped
}

const bumpedChart = "Rendered the chart again, with its version and its appVersion one patch later."

func (in *inspection) volatileTerms(inv *selector.Inventory, use *selector.Use, later *selector.Entry) {
	var moved []labels.Requirement
	if later != nil && later.Use(use.Field) != nil {
		moved = termsOnlyIn(use.Selector, later.Use(use.Field).Selector)
	}
	var keys []finding.Key
	for _, term := range selector.TermsOf(use.Selector) {
		values := selector.Wanted(&term)
		named := len(values) == 1 && selector.IsReleaseLabel(term.Key(), values[0]) &&
			!selector.ContainsWords(use.Holder.Ref.Name, values[0]) && !inv.SplitsVersions(use, term.Key())
		if named || isPinnedHash(use, term.Key()) || slices.ContainsFunc(moved, term.Equal) {
			keys = append(keys, finding.Key{Key: term.Key(), Wants: term.String()})
		}
	}
	if keys == nil {
		return
	}
	f := volatile(findingOn(use, " selects on a label that changes with every release"), use.Holder, keys, moved != nil)
	f.Impact = pinImpact(use.IsFixed())
	switch {
	case use.Role.Places():
		f.Severity = finding.Note
		f.Impact = "During an upgrade the new pods are placed without regard to the old pods, which may be intended."
	case use.Target == selector.Services:
		f.Impact = "The selector matches only if the monitor and the Service are upgraded together."
	}
	in.report(f)
}

// isPinnedHash reports whether a manifest hard-codes a revision hash. In a cluster, a controller keeps the hash current.
func isPinnedHash(use *selector.Use, key string) bool {
	return !use.Holder.Live && use.Role != selector.Owns && (key == "pod-template-hash" || key == "controller-revision-hash")
}

// volatileField judges an immutable field, and the labels that are in it.
func (in *inspection) volatileField(s *selector.Survey, e, later *selector.Entry, field string, labelled []*selector.Candidate,
	place string) {
	var keys []finding.Key
	var at evidence.Location
	note := func(key, wants string, where evidence.Finder) {
		if !slices.ContainsFunc(keys, func(k finding.Key) bool { return k.Key == key }) {
			keys, at = append(keys, finding.Key{Key: key, Wants: wants}), cmp.Or(at, where())
		}
	}
	for _, template := range labelled {
		for _, key := range slices.Sorted(maps.Keys(template.Labels)) {
			if value := template.Labels[key]; selector.IsReleaseLabel(key, value) && !selector.ContainsWords(e.Ref.Name, value) {
				note(key, key+"="+value, template.At)
			}
		}
	}
	var rejected []evidence.RejectedField
	if later != nil && later.Stored != nil && e.Stored != nil {
		rejected, _ = s.Rejections(e, later) // without an answer, the labels alone decide
		rejected = slices.DeleteFunc(rejected, func(r evidence.RejectedField) bool { return r.Field != field })
	}
	moved := len(rejected) > 0
	for _, r := range rejected {
		for _, change := range r.Changes {
			if where := evidence.Found(locateField(e, field)); change.Label != "" {
				note(change.Label, change.Label+"="+change.Old, where)
			} else {
				note(change.Path, change.Path, where)
			}
		}
	}
	if keys != nil {
		f := finding.Finding{
			Object: e.Ref, Field: field, Location: at, Input: e.Unit.Number, Impact: pinImpact(true),
			Message: e.Ref.Qualified() + " has a value that changes with every release in " + place,
		}
		in.report(volatile(f, e, keys, moved))
	}
}

func volatile(f finding.Finding, holder *selector.Entry, keys []finding.Key, seenToMove bool) finding.Finding {
	var terms []string
	for _, key := range keys {
		terms = append(terms, key.Wants)
	}
	f.Keys, f.Cause, f.Reason = keys, releaseCause(holder), fmt.Sprintf("It holds %s.", and(terms))
	if seenToMove {
		f.Action, f.Reason = bumpedChart, f.Reason+" In that version the field is different."
	}
	return f
}

func termsOnlyIn(a, b labels.Selector) []labels.Requirement {
	return slices.DeleteFunc(slices.Clone(selector.TermsOf(a)), func(term labels.Requirement) bool {
		return slices.ContainsFunc(selector.TermsOf(b), term.Equal)
	})
}
