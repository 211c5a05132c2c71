package guard

import (
	"cmp"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// loss is a need that pods meet now, and that no pod would meet after a change.
type loss struct {
	holder        *holder
	before, after need
	had           int
	// nearest is the pod that would come closest to meeting the need.
	nearest examplePod
	// isOwnRollout says that nearest belongs to a workload whose pods meet the need now.
	isOwnRollout bool
	// hasUnreadyMatch says that some pod would meet the need as soon as it is ready.
	hasUnreadyMatch bool
}

// examplePod is a copy, so that it can be read without the store's lock.
type examplePod struct {
	name                       string
	labels                     labels.Set
	ports                      []port
	workloadKind, workloadName string
}

func exampleOf(g *group, s labels.Selector) examplePod {
	pod := examplePod{name: g.first(), ports: g.declared}
	if tellsReplicasApart(s) {
		for _, name := range slices.Sorted(maps.Keys(g.members)) {
			if s.Matches(g.labelsOf(name)) {
				pod.name = name
				break
			}
		}
	}
	pod.labels = g.labelsOf(pod.name)
	pod.workloadKind, pod.workloadName = g.workload()
	return pod
}

// losses leaves out the other needs of a holder whose own selector loses its pods.
func (s *store) losses(c *change) []loss {
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch pods := s.pods[c.namespace]; {
	case pods == nil:
		return nil
	case c.workloadBefore != nil:
		return s.lossesByWorkload(pods, c)
	case c.holderBefore == nil || c.holderAfter == nil:
		return nil
	default:
		return pods.lossesByHolder(c.holderBefore, c.holderAfter)
	}
}

func (x *podIndex) lossesByHolder(before, after *holder) (losses []loss) {
	for _, to := range after.needs {
		i := slices.IndexFunc(before.needs, func(n need) bool { return n.id == to.id })
		if i < 0 {
			continue
		}
		from := before.needs[i]
		if from.port.isNumber() && !to.port.isNumber() {
			from.port = "" // a number reaches a pod that does not declare it
		}
		if l := (loss{holder: after, before: from, after: to, had: x.count(from)}); l.had > 0 && !x.mayMeet(to) {
			l.nearest, l.hasUnreadyMatch = x.nearest(from, to), x.hasUnready(to, nil)
			for g := range x.candidates(from.selector) {
				kind, name := g.workload()
				if kind != "" && kind == l.nearest.workloadKind && name == l.nearest.workloadName && from.pods(g) > 0 {
					l.isOwnRollout = true
				}
			}
			if losses = append(losses, l); to.id == "" {
				break
			}
		}
	}
	return losses
}

func (x *podIndex) count(n need) (pods int) {
	for g := range x.candidates(n.selector) {
		pods += n.pods(g)
	}
	return pods
}

func (x *podIndex) hasUnready(n need, except []*group) bool {
	for g := range x.candidates(n.selector) {
		once := *g
		once.ready = true
		if !g.ready && n.pods(&once) > 0 && !slices.Contains(except, g) {
			return true
		}
	}
	return false
}

// mayMeet assumes that a pod that declares no port listens on any number.
func (x *podIndex) mayMeet(n need) bool {
	anyPort := n
	anyPort.port = ""
	for g := range x.candidates(n.selector) {
		if n.pods(g) > 0 || n.port.isNumber() && len(g.declared) == 0 && anyPort.pods(g) > 0 {
			return true
		}
	}
	return false
}

// nearest prefers a pod that the new selector matches, and otherwise takes one of the pods that meet the old need.
func (x *podIndex) nearest(from, to need) examplePod {
	var groups []*group
	for g := range x.candidates(to.selector) {
		if g.matching(to.selector) > 0 && (to.port == "" || !slices.Contains(g.declared, to.port)) {
			groups = append(groups, g)
		}
	}
	if groups == nil {
		groups = slices.DeleteFunc(slices.Collect(x.candidates(from.selector)), func(g *group) bool { return from.pods(g) == 0 })
	}
	return exampleOf(slices.MinFunc(groups, func(a, b *group) int {
		return cmp.Or(len(unmet(to.selector, a.shared))-len(unmet(to.selector, b.shared)), cmp.Compare(a.labels, b.labels))
	}), to.selector)
}

func unmet(s labels.Selector, set labels.Set) []labels.Requirement {
	return slices.DeleteFunc(slices.Clone(selector.TermsOf(s)), func(term labels.Requirement) bool { return term.Matches(set) })
}

func (s *store) lossesByWorkload(pods *podIndex, c *change) (losses []loss) {
	if c.workloadAfter != nil && c.workloadAfter.isScaledToZero {
		return nil
	}
	own := slices.DeleteFunc(slices.Collect(pods.candidates(c.workloadBefore.selector)), func(g *group) bool {
		return !c.workloadBefore.owns(g)
	})
	slices.SortFunc(own, func(a, b *group) int { return cmp.Compare(a.labels, b.labels) })
	for _, h := range s.holdersNear(c.namespace, own) {
		if c.operation == admissionv1.Delete && h.kind != serviceKind {
			continue
		}
		for _, n := range h.needs {
			if l, isLost := pods.lossByWorkload(n, own, c.workloadBefore, c.workloadAfter); isLost {
				l.holder, l.hasUnreadyMatch = h, pods.hasUnready(n, own)
				if losses = append(losses, l); n.id == "" {
					break
				}
			}
		}
	}
	return losses
}

// lossByWorkload takes the workload's own pods. after is nil if the workload is deleted.
func (x *podIndex) lossByWorkload(n need, own []*group, before, after *workload) (l loss, isLost bool) {
	// A container that no longer declares a number may still listen on it. Only a new number shows that the port has moved.
	if n.port.isNumber() && (after == nil || !before.gainsPort(after, true)) {
		return l, false
	}
	l = loss{before: n, after: n}
	for _, g := range own {
		pods := n.pods(g)
		l.had += pods
		next := g
		if after != nil {
			if next = before.replacement(g, after); n.pods(next) > 0 {
				return l, false
			}
		}
		// If the present template fails the need too, an earlier change is the cause.
		if !isLost && pods > 0 && n.pods(before.replacement(g, before)) > 0 {
			l.nearest, isLost = exampleOf(next, n.selector), true
		}
	}
	return l, isLost && x.count(n) == l.had
}
