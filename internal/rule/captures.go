package rule

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// overlaps sorts out whose pods a selector captures.
type overlaps struct {
	*selector.Inventory
	// alike holds the holders that have the same kind, namespace and selector.
	alike  func() map[selector.Key][]*selector.Entry
	crowds map[selector.Question]*crowd
}

func newOverlaps(inv *selector.Inventory) *overlaps {
	return &overlaps{inv, sync.OnceValue(func() map[selector.Key][]*selector.Entry {
		holders := map[selector.Key][]*selector.Entry{}
		for _, use := range inv.Uses {
			holders[likeness(use)] = append(holders[likeness(use)], use.Holder)
		}
		return holders
	}), map[selector.Question]*crowd{}}
}

func likeness(use *selector.Use) selector.Key {
	return selector.Key{Kind: use.Holder.Kind, Namespace: use.Holder.Namespace, Name: use.Selector.String()}
}

// workloadKey names what a candidate stands for. A pod whose workload was not read stands for that workload.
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
	if known := o.crowds[question]; known != nil {
		return known.sample(use.Holder)
	}
	type definition struct {
		selector.Key
		unit *selector.Unit
	}
	var members []*selector.Candidate
	seen, matched := map[definition]bool{}, 0
	for c := range o.CapturesInAnyInput(use) {
		if matched++; matched == crowdSize+1 && len(o.crowds) >= mostCrowds && !use.Selector.Empty() {
			all := slices.Clone(o.workloadsOf(use.Only(nil)))
			if some := slices.DeleteFunc(all, func(c *selector.Candidate) bool { return !c.Fits(use.Selector) }); len(some) > manyCaptured {
				return some
			}
		}
		workload := c.Object.Workload()
		key, _ := workloadKey(c)
		if d := (definition{key, c.Object.Unit}); !seen[d] && c.Object.Namespace == use.Holder.Namespace && !workload.Idle && !workload.Operated && !workload.Test {
			seen[d], members = true, append(members, c)
		}
	}
	if matched <= crowdSize {
		return members
	}
	o.crowds[question] = newCrowd(members)
	return o.crowds[question].sample(use.Holder)
}

// captured lists one candidate for each workload that the selector matches in its holder's namespace. Of a crowd it lists some.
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
		case c.Object != holder && (!selector.AreTogether(holder, workload) || use.Role == selector.Owns && (isOrphan || selector.SharePods(holder, workload))):
		default:
			seen[key], captured = true, append(captured, c)
		}
	}
	return captured
}

// byInstance parts what belongs to the holder's instance from what belongs to
// another. A selector that lists instances, or a holder that has none, spans them on purpose.
func (o *overlaps) byInstance(use *selector.Use, captured []*selector.Candidate) (own, foreign []*selector.Candidate) {
	if len(captured) < 2 || slices.ContainsFunc(selector.TermsOf(use.Selector), func(t labels.Requirement) bool {
		return selector.IsInstanceKey(t.Key()) && len(selector.Wanted(&t)) != 1
	}) {
		return nil, nil
	}
	var unknown []*selector.Candidate
	for _, c := range captured {
		switch kin := selector.Kin(use.Holder, c.Object.Workload()); {
		case c.Object == use.Holder || kin == selector.SameInstance:
			own = append(own, c)
		case kin == selector.OtherInstance:
			foreign = append(foreign, c)
		case !isBatch(c):
			unknown = append(unknown, c)
		}
	}
	if len(own)+len(foreign) == 0 {
		if own, foreign = byNamesake(use, unknown); len(foreign) == 0 {
			own, foreign = o.byName(use, unknown)
		}
	}
	// A policy or a monitor that covers several applications is meant to.
	if len(own) > 0 && (use.Role == selector.Governs || use.Role == selector.Scrapes) {
		foreign = slices.DeleteFunc(foreign, func(c *selector.Candidate) bool {
			return selector.AreOtherApplications(own[0].Object.Workload(), c.Object.Workload())
		})
	}
	return own, foreign
}

// byNamesake gives a holder with no instance that of the workload which it is named after.
func byNamesake(use *selector.Use, captured []*selector.Candidate) (own, foreign []*selector.Candidate) {
	own = slices.DeleteFunc(slices.Clone(captured), func(c *selector.Candidate) bool {
		return !selector.Holds(use.Holder.Ref.Name, c.Object.Workload().Ref.Name)
	})
	if len(own) != 1 {
		return nil, nil
	}
	return own, slices.DeleteFunc(slices.Clone(captured), func(c *selector.Candidate) bool {
		return selector.Kin(own[0].Object.Workload(), c.Object.Workload()) != selector.OtherInstance
	})
}

// byName knows instances with no labels to show it: the holder is named after one
// workload, and a holder with the very same selector after another.
func (o *overlaps) byName(use *selector.Use, captured []*selector.Candidate) (own, foreign []*selector.Candidate) {
	twins := o.alike()[likeness(use)]
	if len(twins) < 2 || len(captured) < 2 {
		return nil, nil
	}
	names := newNamesakes(captured)
	if known := o.crowds[use.Question()]; known != nil && len(captured) > manyCaptured {
		if known.names == nil {
			known.names = newNamesakes(slices.DeleteFunc(slices.Clone(known.members), isBatch))
		}
		names = known.names
	}
	mine := names.of(use.Holder)
	if mine == nil || !slices.Contains(captured, mine) && o.IsShadowed(mine.Object, use.Holder) {
		return nil, nil
	}
	for _, twin := range names.named(likeness(use), twins) {
		if other := names.of(twin); other != mine && selector.AreTogether(use.Holder, twin) {
			return []*selector.Candidate{mine}, []*selector.Candidate{other}
		}
	}
	return nil, nil
}

// namesakes finds the workload that a holder is named after. A word that only one of the workloads has in its name stands for that workload.
type namesakes struct {
	standsFor map[string]*selector.Candidate
	twins     map[selector.Key][]*selector.Entry
}

func newNamesakes(captured []*selector.Candidate) *namesakes {
	n := &namesakes{map[string]*selector.Candidate{}, map[selector.Key][]*selector.Entry{}}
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

func (n *namesakes) of(holder *selector.Entry) *selector.Candidate {
	for _, word := range selector.Words(holder.Ref.Name) {
		if c := n.standsFor[word]; c != nil {
			return c
		}
	}
	return nil
}

// named keeps the twins that are named after a workload.
func (n *namesakes) named(key selector.Key, twins []*selector.Entry) []*selector.Entry {
	if _, known := n.twins[key]; !known {
		n.twins[key] = slices.DeleteFunc(slices.Clone(twins), func(twin *selector.Entry) bool { return n.of(twin) == nil })
	}
	return n.twins[key]
}

// tellsApart finds a lasting label that the meant pods have and none of the others.
func tellsApart(meant *selector.Candidate, others []*selector.Candidate) string {
	keys := append([]string{"app.kubernetes.io/instance", componentKey}, slices.Sorted(maps.Keys(meant.Labels))...)
	for _, key := range keys {
		value, has := meant.Labels[key]
		if has && !isReleaseLabel(key, value) && !meant.Object.Workload().Offers[0].Gains(key) && !slices.ContainsFunc(others, func(c *selector.Candidate) bool { return c.Labels[key] == value }) {
			return key
		}
	}
	return ""
}
