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
	alike func() map[selector.Key][]*selector.Entry
}

func newOverlaps(inv *selector.Inventory) *overlaps {
	return &overlaps{inv, sync.OnceValue(func() map[selector.Key][]*selector.Entry {
		holders := map[selector.Key][]*selector.Entry{}
		for _, use := range inv.Uses {
			holders[likeness(use)] = append(holders[likeness(use)], use.Holder)
		}
		return holders
	})}
}

func likeness(use *selector.Use) selector.Key {
	return selector.Key{Kind: use.Holder.Kind, Namespace: use.Holder.Namespace, Name: use.Selector.String()}
}

// captured lists one candidate for each workload that the selector matches in its holder's namespace.
func (o *overlaps) captured(use *selector.Use) []*selector.Candidate {
	holder := use.Holder
	if use.Role > selector.Owns || use.Selector.Empty() || holder.Hook || holder.Idle {
		return nil
	}
	var captured []*selector.Candidate
	seen := map[selector.Key]bool{}
	for c := range o.Captures(use) {
		workload := c.Object.Workload()
		key := workload.Key()
		// A pod whose workload was not read stands for that workload.
		controller, isOrphan := workload.Controller()
		if isOrphan = isOrphan && workload.IsPod(); isOrphan {
			key = controller
		}
		switch {
		case seen[key] || c.Object.Namespace != holder.Namespace || workload.Idle || workload.Operated || workload.Test:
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
	// A word that only one of the workloads has in its name stands for that workload.
	standsFor := map[string]*selector.Candidate{}
	for _, c := range captured {
		for _, word := range selector.Words(c.Object.Workload().Ref.Name) {
			if first, taken := standsFor[word]; taken && first != c {
				standsFor[word] = nil
			} else {
				standsFor[word] = c
			}
		}
	}
	namesake := func(holder *selector.Entry) *selector.Candidate {
		for _, word := range selector.Words(holder.Ref.Name) {
			if c := standsFor[word]; c != nil {
				return c
			}
		}
		return nil
	}
	mine := namesake(use.Holder)
	for _, twin := range twins {
		if other := namesake(twin); mine != nil && other != nil && other != mine && selector.AreTogether(use.Holder, twin) {
			return []*selector.Candidate{mine}, []*selector.Candidate{other}
		}
	}
	return nil, nil
}

// tellsApart finds a lasting label that the meant pods have and none of the others.
func tellsApart(meant *selector.Candidate, others []*selector.Candidate) string {
	keys := append([]string{"app.kubernetes.io/instance", "app.kubernetes.io/component"}, slices.Sorted(maps.Keys(meant.Labels))...)
	for _, key := range keys {
		value, has := meant.Labels[key]
		if has && !isReleaseLabel(key, value) && !meant.Object.Workload().Offers[0].Gains(key) && !slices.ContainsFunc(others, func(c *selector.Candidate) bool { return c.Labels[key] == value }) {
			return key
		}
	}
	return ""
}
