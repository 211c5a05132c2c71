package observe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Normal is what the baseline has shown to be normal for the controller. Its parts are never changed in place.
type Normal struct {
	// Noise lists the values that differ between two installs, and Masked has their leaves by kind.
	Noise  []evidence.Noise
	Masked map[evidence.LeafKind]bool
	// Panics are the signatures of the panics that happen even with the unchanged sample.
	Panics []string

	isLearned bool
	errors    []string
	// steadyNames are the children that have the same name in both installs, and patterns stand for the other children.
	steadyNames map[evidence.Ref]bool
	patterns    []namePattern
	// endless has the sorts of children that the controller creates without end.
	endless map[evidence.Ref]bool
}

// namePattern stands for children whose names differ between two installs.
type namePattern struct{ kind, prefix, suffix string }

// Learn compares the two instances of the baseline. From then on, an error that names no instance is no longer normal.
func (o *Observer) Learn(first, second string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := &o.normal
	firstChildren, _ := o.contents(o.instances[first])
	secondChildren, _ := o.contents(o.instances[second])
	n.learnNames(firstChildren, secondChildren)
	n.isLearned, n.Noise, n.Masked = true, nil, map[evidence.LeafKind]bool{}
	n.endless = map[evidence.Ref]bool{}
	for sort := range o.instances[first].endless {
		n.endless[sort] = true
	}
	other := o.snapshot(second)
	for _, child := range o.snapshot(first).Children {
		counterpart := other.Child(child.Ref)
		if counterpart == nil {
			continue
		}
		if counterpart.GetName() != child.GetName() {
			n.Noise = append(n.Noise, evidence.Noise{Object: child.Ref, Field: "metadata.name"})
		}
		for _, leaf := range evidence.ChangedLeaves(child.Leaves(), counterpart.Leaves()) {
			n.Masked[kindOfLeaf(child, leaf)] = true
			if noise := noiseOf(child, leaf); !slices.Contains(n.Noise, noise) {
				n.Noise = append(n.Noise, noise)
			}
		}
	}
}

// Normal returns what has been learned so far.
func (o *Observer) Normal() Normal {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.normal
}

// Assume takes over what another observer has learned, or with a zero value says that there is no baseline to learn from.
func (o *Observer) Assume(normal Normal) {
	o.mu.Lock()
	defer o.mu.Unlock()
	normal.isLearned, normal.Panics = true, slices.Concat(normal.Panics, o.normal.Panics)
	slices.Sort(normal.Panics)
	normal.Panics = slices.Compact(normal.Panics)
	o.normal = normal
}

func (n *Normal) commonName(child *evidence.Object) string {
	name := child.GetName()
	if prefix := child.GetGenerateName(); prefix != "" {
		name = prefix + "*"
	} else if !n.steadyNames[child.Ref] {
		for _, p := range n.patterns {
			if p.kind == child.Ref.Kind && strings.HasPrefix(name, p.prefix) && strings.HasSuffix(name, p.suffix) {
				return p.prefix + "*" + p.suffix
			}
		}
	}
	for _, token := range evidence.FindTokens(name) {
		name = strings.ReplaceAll(name, token, "*")
	}
	return name
}

// learnNames finds a pattern for each child whose name differs between the two installs.
func (n *Normal) learnNames(first, second []*evidence.Object) {
	n.steadyNames, n.patterns = map[evidence.Ref]bool{}, nil
	for _, child := range first {
		n.steadyNames[child.Ref] = slices.ContainsFunc(second, func(o *evidence.Object) bool { return o.Ref == child.Ref })
	}
	for _, child := range first {
		var best *namePattern
		for _, other := range second {
			if n.steadyNames[child.Ref] || n.steadyNames[other.Ref] || other.Ref.Kind != child.Ref.Kind {
				continue
			}
			if p := patternOf(child.Ref, other.Ref); best == nil || p.length() > best.length() {
				best = &p
			}
		}
		if best != nil {
			n.patterns = append(n.patterns, *best)
		}
	}
	slices.SortFunc(n.patterns, func(a, b namePattern) int { return cmp.Or(b.length()-a.length(), cmp.Compare(a.prefix, b.prefix)) })
}

func (p namePattern) length() int { return len(p.prefix) + len(p.suffix) }

// patternOf keeps whole words only: two random suffixes may begin alike by chance.
func patternOf(a, b evidence.Ref) namePattern {
	x, y := strings.Split(a.Name, "-"), strings.Split(b.Name, "-")
	p := namePattern{kind: a.Kind}
	for len(x) > 1 && len(y) > 1 && x[0] == y[0] {
		p.prefix, x, y = p.prefix+x[0]+"-", x[1:], y[1:]
	}
	for len(x) > 1 && len(y) > 1 && x[len(x)-1] == y[len(y)-1] {
		p.suffix, x, y = "-"+x[len(x)-1]+p.suffix, x[:len(x)-1], y[:len(y)-1]
	}
	return p
}
