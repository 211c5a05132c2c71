package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// snapshot is an instance's state now, with its children named as its twin's are.
func (r *runner) snapshot(in *instance) *evidence.State {
	children, others := r.watcher.contents(in.id)
	// Of several that share a pattern, the newest is the one that counts.
	seen := map[evidence.Ref]int{}
	for i, child := range children {
		child = child.Named(r.baseline.commonName(child))
		if seen[child.Ref]++; seen[child.Ref] > 1 {
			child = child.Named(fmt.Sprintf("%s (%d)", child.Ref.Name, seen[child.Ref]))
		}
		children[i] = child
	}
	byRef := func(a, b *evidence.Object) int { return a.Ref.Compare(b.Ref) }
	slices.SortFunc(children, byRef)
	slices.SortFunc(others, byRef)
	state := &evidence.State{Children: children, Others: others, Timeline: in.history}
	r.watcher.describe(in.id, state)
	return state
}

// namePattern stands for children whose names differ between two installs.
type namePattern struct{ kind, prefix, suffix string }

func (b *baseline) commonName(child *evidence.Object) string {
	name := child.GetName()
	if prefix := child.GetGenerateName(); prefix != "" {
		name = prefix + "*"
	} else if !b.steadyNames[child.Ref] {
		for _, p := range b.patterns {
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

// learnNames pairs the children that only one of the two installs has by name.
func (b *baseline) learnNames(first, second []*evidence.Object) {
	b.steadyNames, b.patterns = map[evidence.Ref]bool{}, nil
	for _, child := range first {
		b.steadyNames[child.Ref] = slices.ContainsFunc(second, func(o *evidence.Object) bool { return o.Ref == child.Ref })
	}
	for _, child := range first {
		var best *namePattern
		for _, other := range second {
			if b.steadyNames[child.Ref] || b.steadyNames[other.Ref] || other.Ref.Kind != child.Ref.Kind {
				continue
			}
			if p := patternOf(child.Ref, other.Ref); best == nil || p.length() > best.length() {
				best = &p
			}
		}
		if best != nil {
			b.patterns = append(b.patterns, *best)
		}
	}
	slices.SortFunc(b.patterns, func(a, b namePattern) int { return cmp.Or(b.length()-a.length(), cmp.Compare(a.prefix, b.prefix)) })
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
