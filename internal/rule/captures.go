package rule

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// overlaps works out which workloads' pods a selector matches.
type overlaps struct {
	*selector.Inventory
	// alike holds the holders that have the same kind, namespace and selector.
	alike     func() map[selector.Key][]*selector.Entry
	matchSets map[selector.Question]*matchSet
}

func newOverlaps(inv *selector.Inventory) *overlaps {
	return &overlaps{inv, sync.OnceValue(func() map[selector.Key][]*selector.Entry {
		holders := map[selector.Key][]*selector.Entry{}
		for _, use := range inv.Uses {
			holders[selectorKey(use)] = append(holders[selectorKey(use)], use.Holder)
		}
		return holders
	}), map[selector.Question]*matchSet{}}
}

func selectorKey(use *selector.Use) selector.Key {
	return selector.Key{Kind: use.Holder.Kind, Namespace: use.Holder.Namespace, Name: use.Selector.String()}
}

// workloadKey identifies a candidate's workload. For a pod whose
// workload was not read, the key comes from the pod's owner reference.
func workloadKey(c *selector.Candidate) (key selector.Key, isOrphan bool) {
	workload := c.Object.Workload()
	if controller, isOwned := workload.Controller(); isOwned && workload.IsPod() {
		return controller, true
	}
	return workload.Key(), false
}

// workloadsOf lists a candidate for each definition of a workload that the selector matches in its holder's namespace.
func (o *overlaps) workloadsOf(use *selector.Use) []*selector.Candidate {
	question := use.Question()
	if known := o.matchSets[question]; known != nil {
		return known.sample(use.Holder)
	}
	type definition struct {
		selector.Key
		unit *selector.Unit
	}
	var members []*selector.Candidate
	seen, matched := map[definition]bool{}, 0
	for c := range o.CapturesInAnyInput(use) {
		matched++
		if matched == mostUnsampled+1 && len(o.matchSets) >= mostMatchSets && !use.Selector.Empty() {
			all := slices.Clone(o.workloadsOf(use.Only(nil)))
			if some := slices.DeleteFunc(all, func(c *selector.Candidate) bool { return !c.Fits(use.Selector) }); len(some) > manyCaptured {
				return some
			}
		}
		workload := c.Object.Workload()
		key, _ := workloadKey(c)
		d := definition{key, c.Object.Unit}
		if !seen[d] && c.Object.Namespace == use.Holder.Namespace && !workload.Idle && !workload.Operated && !workload.Test {
			seen[d] = true
			members = append(members, c)
		}
	}
	if matched <= mostUnsampled {
		return members
	}
	o.matchSets[question] = newMatchSet(members)
	return o.matchSets[question].sample(use.Holder)
}

// captured lists one candidate for each workload that the selector matches in its holder's
// namespace. If the selector matches very many workloads, captured lists only a sample.
func (o *overlaps) captured(use *selector.Use) []*selector.Candidate {
	holder := use.Holder
	if use.Role > selector.Owns || use.Selector.Empty() || holder.Hook || holder.Idle {
		return nil
	}
	var captured []*selector.Candidate
	seen := map[selector.Key]bool{}
	for _, c := range o.workloadsOf(use) {
		workload := c.Object.Workload()
		switch key, isOrphan := workloadKey(c); {
		case seen[key] || o.IsShadowed(c.Object, holder):
		case c.Object != holder && !selector.AreTogether(holder, workload):
		case c.Object != holder && use.Role == selector.Owns && (isOrphan || selector.SharePods(holder, workload)):
		default:
			seen[key], captured = true, append(captured, c)
		}
	}
	return captured
}

// byInstance separates the candidates of the holder's instance from the candidates of other instances. It returns
// nothing if the selector lists several instances or the holder has no instance, since the overlap is then intended.
func (o *overlaps) byInstance(use *selector.Use, captured []*selector.Candidate) (own, foreign []*selector.Candidate) {
	if len(captured) < 2 || slices.ContainsFunc(selector.TermsOf(use.Selector), func(t labels.Requirement) bool {
		return selector.IsInstanceKey(t.Key()) && len(selector.Wanted(&t)) != 1
	}) {
		return nil, nil
	}
	var unknown []*selector.Candidate
	for _, c := range captured {
		switch relation := selector.CompareInstances(use.Holder, c.Object.Workload()); {
		case c.Object == use.Holder || relation == selector.SameInstance:
			own = append(own, c)
		case relation == selector.OtherInstance:
			foreign = append(foreign, c)
		case !isBatch(c):
			unknown = append(unknown, c)
		}
	}
	if len(own)+len(foreign) == 0 {
		if own, foreign = byHolderName(use, unknown); len(foreign) == 0 {
			own, foreign = o.byName(use, unknown)
		}
	}
	// A policy or a monitor that covers several applications does so on purpose.
	if len(own) > 0 && (use.Role == selector.Governs || use.Role == selector.Scrapes) {
		foreign = slices.DeleteFunc(foreign, func(c *selector.Candidate) bool {
			return selector.AreOtherApplications(own[0].Object.Workload(), c.Object.Workload())
		})
	}
	return own, foreign
}

// byHolderName assigns a holder that has no instance to the instance of the workload that the holder is named after.
func byHolderName(use *selector.Use, captured []*selector.Candidate) (own, foreign []*selector.Candidate) {
	own = slices.DeleteFunc(slices.Clone(captured), func(c *selector.Candidate) bool {
		return !selector.ContainsWords(use.Holder.Ref.Name, c.Object.Workload().Ref.Name)
	})
	if len(own) != 1 {
		return nil, nil
	}
	return own, slices.DeleteFunc(slices.Clone(captured), func(c *selector.Candidate) bool {
		return selector.CompareInstances(own[0].Object.Workload(), c.Object.Workload()) != selector.OtherInstance
	})
}

// byName recognizes instances that have no instance labels: the holder is named after one
// workload, and a second holder with the same selector is named after another workload.
func (o *overlaps) byName(use *selector.Use, captured []*selector.Candidate) (own, foreign []*selector.Candidate) {
	sameSelector := o.alike()[selectorKey(use)]
	if len(sameSelector) < 2 || len(captured) < 2 {
		return nil, nil
	}
	names := newNameIndex(captured)
	if known := o.matchSets[use.Question()]; known != nil && len(captured) > manyCaptured {
		if known.names == nil {
			known.names = newNameIndex(slices.DeleteFunc(slices.Clone(known.members), isBatch))
		}
		names = known.names
	}
	mine := names.of(use.Holder)
	if mine == nil || !slices.Contains(captured, mine) && o.IsShadowed(mine.Object, use.Holder) {
		return nil, nil
	}
	for _, peer := range names.named(selectorKey(use), sameSelector) {
		if other := names.of(peer); other != mine && selector.AreTogether(use.Holder, peer) {
			return []*selector.Candidate{mine}, []*selector.Candidate{other}
		}
	}
	return nil, nil
}

// nameIndex finds the workload that a holder is named after. A word
// identifies a workload if no other workload has the word in its name.
type nameIndex struct {
	standsFor    map[string]*selector.Candidate
	sameSelector map[selector.Key][]*selector.Entry
}

func newNameIndex(captured []*selector.Candidate) *nameIndex {
	n := &nameIndex{map[string]*selector.Candidate{}, map[selector.Key][]*selector.Entry{}}
	for _, c := range captured {
		for _, word := range selector.Words(c.Object.Workload().Ref.Name) {
			if first, taken := n.standsFor[word]; taken && first != c {
				n.standsFor[word] = nil
			} else {
				n.standsFor[word] = c
			}
		}
	}
	return n
}

func (n *nameIndex) of(holder *selector.Entry) *selector.Candidate {
	for _, word := range selector.Words(holder.Ref.Name) {
		if c := n.standsFor[word]; c != nil {
			return c
		}
	}
	return nil
}

// named returns the holders that are named after a workload.
func (n *nameIndex) named(key selector.Key, sameSelector []*selector.Entry) []*selector.Entry {
	if _, known := n.sameSelector[key]; !known {
		n.sameSelector[key] = slices.DeleteFunc(slices.Clone(sameSelector), func(peer *selector.Entry) bool { return n.of(peer) == nil })
	}
	return n.sameSelector[key]
}

// tellsApart finds a stable label that the intended pods have and the other pods do not have.
func tellsApart(intended *selector.Candidate, others []*selector.Candidate) string {
	keys := append([]string{"app.kubernetes.io/instance", componentKey}, slices.Sorted(maps.Keys(intended.Labels))...)
	for _, key := range keys {
		value, has := intended.Labels[key]
		if has && !selector.IsReleaseLabel(key, value) && !intended.Object.Workload().Offers[0].GetsAtRuntime(key) &&
			!slices.ContainsFunc(others, func(c *selector.Candidate) bool { return c.Labels[key] == value }) {
			return key
		}
	}
	return ""
}
