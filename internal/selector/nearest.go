package selector

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Miss is a selector that matches nothing.
type Miss struct {
	*Use
	// Nearest is the candidate that was most likely meant, or nil if there is none in scope.
	Nearest *Candidate
	Unmet   []labels.Requirement
}

// nearestLimit bounds the search in each shortlist, which keeps the time linear
// in the input. A candidate that shares a rare label is always reached.
const nearestLimit = 100

// Miss finds the candidate that the selector comes nearest to matching.
func (inv *Inventory) Miss(u *Use) Miss {
	best, least := Miss{Use: u}, math.MaxInt
	consider := func(c *Candidate) {
		// For a running workload, skip the template: only the pods show the actual hash.
		unmet := c.Unmet(u.Selector)
		if len(unmet) == 0 && !c.Object.Workload().Hook && !c.Object.Batch ||
			inv.covers(u, c.Object.Namespace) == fails || inv.IsShadowed(c.Object, u.Holder) {
			return
		}
		if next := (Miss{u, c, unmet}); len(unmet)*typoDistance <= least {
			if distance := next.distance(); distance < least || distance == least && next.compare(best) < 0 {
				best, least = next, distance
			}
		}
	}
	for _, x := range inv.indexesOf(u, mayFit) {
		var parts [][]*Candidate
		for name := u.Holder.Ref.Name; name != ""; name = name[:max(0, strings.LastIndexByte(name, '-'))] {
			parts = append(parts, x.byName[name])
		}
		for _, part := range append(parts, slices.Concat(x.shortlists(TermsOf(u.Selector))...)...) {
			part = inv.nearestOf(part, u.Holder)
			for _, c := range part[:min(len(part), nearestLimit)] {
				consider(c)
			}
		}
	}
	return best
}

// Elsewhere returns something outside the selector's scope that it would match, or nil.
func (inv *Inventory) Elsewhere(u *Use) *Candidate {
	if u.Selector.Empty() {
		return nil
	}
	for c := range inv.Captures(u.with(func(u *Use) { u.Scope = Scope{All: true} })) {
		if !c.Object.Workload().Hook {
			return c
		}
	}
	return nil
}

// AmongPods returns a pod that a selector of Services would match, or nil. Such selectors are often given pod labels
// by mistake.
func (inv *Inventory) AmongPods(u *Use) *Candidate {
	return inv.Match(u.with(func(u *Use) { u.Target = Pods }), func(*Candidate) bool { return true })
}

// compare breaks the tie between two misses with the same distance.
func (m Miss) compare(other Miss) int {
	flag := func(set bool) int { return int(fitIf(set)) }
	return cmp.Or(
		flag(m.Nearest.Object.IsPod())-flag(other.Nearest.Object.IsPod()),
		flag(m.Role == Attracts && m.Nearest == m.Template)-flag(m.Role == Attracts && other.Nearest == m.Template),
		other.sharedName()-m.sharedName(),
		flag(m.Nearest.Object.Batch)-flag(other.Nearest.Object.Batch),
	)
}

const typoDistance = 2

// distance adds up the unmet terms. A typo counts half as much as an unrelated value, and a similar value three quarters.
func (m Miss) distance() int {
	distance := 0
	for i := range m.Unmet {
		switch {
		case m.Nearest.isTypo(&m.Unmet[i]):
			distance += typoDistance
		case m.Nearest.hasSimilarValue(&m.Unmet[i]):
			distance += 3
		default:
			distance += 4
		}
	}
	return distance
}

// sharedName counts the leading words that the holder's and the candidate's names share, plus one if the names are equal.
func (m Miss) sharedName() int {
	a, b := append(Words(m.Holder.Ref.Name), ""), append(Words(m.Nearest.Object.Ref.Name), "")
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
