package exhibit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// Target is the pods of one workload, and the selectors that point at them or were meant to.
type Target struct {
	Object evidence.Ref
	// Ready counts the workload's ready pods. It is -1 if daytwo did not look at pods.
	Ready  int
	Labels []string
	Links  []Link
}

// Link is a selector.
type Link struct {
	Object evidence.Ref
	Field  string
	Terms  []Term
	// Fault says how the link is broken, or is "" if the link works.
	Fault string
}

// Term is one requirement of a selector.
type Term struct {
	Text  string
	Unmet bool
}

const noMatch = "no match"

// LinksOf lists which selector points at which pods, from the finding's snapshot and from the finding's related objects.
func LinksOf(f finding.Finding) []*Target {
	f = unredacted(f)
	var targets []*Target
	if f.Snapshots.At != nil {
		targets = linksIn(f)
	}
	for _, end := range f.Related {
		fault := map[string]string{"nearest": noMatch, "captured": "captures"}[end.Relation]
		if fault == "" {
			continue
		}
		link, stated := Link{Object: f.Object, Field: f.Field, Fault: fault}, &Target{Object: end.Object, Ready: -1}
		for _, key := range f.Keys {
			link.Terms = append(link.Terms, Term{Text: cmp.Or(key.Wants, key.Key), Unmet: true})
			if key.Has != nil {
				stated.Labels = append(stated.Labels, key.Key+"="+*key.Has)
			}
		}
		i := slices.IndexFunc(targets, func(t *Target) bool { return t.Object == end.Object })
		if i < 0 {
			i, targets = len(targets), append(targets, stated)
		}
		if same := slices.IndexFunc(targets[i].Links, func(l Link) bool { return l.Object == f.Object && l.Field == f.Field }); same >= 0 {
			targets[i].Links[same].Fault = fault
		} else {
			targets[i].Links = append(targets[i].Links, link)
		}
	}
	return slices.DeleteFunc(targets, func(t *Target) bool { return len(t.Links) == 0 })
}

// group has the labels that a selector can match: the ready pods' labels, or else the pod template's labels.
type group struct {
	*Target
	template *selector.Candidate
	pods     []*selector.Candidate
}

func (g *group) unmet(s labels.Selector) (fewest []labels.Requirement) {
	if len(g.pods) == 0 {
		return g.template.Unmet(s)
	}
	for i, pod := range g.pods {
		if unmet := pod.Unmet(s); i == 0 || len(unmet) < len(fewest) {
			fewest = unmet
		}
	}
	return fewest
}

func linksIn(f finding.Finding) (targets []*Target) {
	groups := groupsIn(f.Snapshots)
	for _, use := range selector.Uses(f.Snapshots.At) {
		isFindingSelector := use.Holder.Ref == f.Object && evidence.Within(f.Field, use.Field)
		if use.Target != selector.Pods || len(groups) == 0 || use.Role == selector.Owns && !isFindingSelector {
			continue
		}
		nearest := slices.MinFunc(groups, func(a, b *group) int { return len(a.unmet(use.Selector)) - len(b.unmet(use.Selector)) })
		for _, g := range groups {
			unmet := g.unmet(use.Selector)
			// Skip a selector that never matched, because it may select pods that do not exist in a sandbox.
			if len(unmet) == 0 || g == nearest && (isFindingSelector || hasMatched(use, f.Snapshots.Before)) {
				g.Links = append(g.Links, linkOf(use, unmet, f.Snapshots.Secrets))
			}
		}
	}
	for _, g := range groups {
		targets = append(targets, g.Target)
	}
	return targets
}

func hasMatched(use *selector.Use, before *evidence.State) bool {
	old, existed := selector.Of(find(before, use.Holder.Ref))
	return existed && old.Matching(before) > 0
}

func linkOf(use *selector.Use, unmet []labels.Requirement, secrets *evidence.Secrets) Link {
	link := Link{Object: use.Holder.Ref, Field: use.Field}
	if len(unmet) > 0 {
		link.Fault = noMatch
	}
	for _, term := range selector.TermsOf(use.Selector) {
		link.Terms = append(link.Terms, Term{Text: secrets.Redact(term.String()), Unmet: slices.ContainsFunc(unmet, term.Equal)})
	}
	return link
}

func groupsIn(snapshots evidence.Snapshots) (groups []*group) {
	candidates := selector.Candidates(snapshots.At, selector.Pods)
	for _, c := range candidates {
		if !c.Object.IsPod() {
			groups = append(groups, &group{Target: &Target{Object: c.Object.Ref}, template: c})
		}
	}
	for _, pod := range candidates {
		if !pod.Object.IsPod() || !find(snapshots.At, pod.Object.Ref).IsReadyPod() {
			continue
		}
		var home *group
		for _, g := range groups {
			if g.template != nil && strings.HasPrefix(pod.Object.Ref.Name, strings.TrimSuffix(g.Object.Name, "*")) &&
				(home == nil || len(g.Object.Name) > len(home.Object.Name)) {
				home = g
			}
		}
		if home == nil {
			home = &group{Target: &Target{Object: pod.Object.Ref}}
			groups = append(groups, home)
		}
		home.pods = append(home.pods, pod)
	}
	for _, g := range groups {
		g.Ready = len(g.pods)
		shared := append(slices.Clip(g.pods), g.template)[0].Labels
		for _, key := range slices.Sorted(maps.Keys(shared)) {
			if !slices.ContainsFunc(g.pods, func(pod *selector.Candidate) bool { return pod.Labels[key] != shared[key] }) {
				g.Labels = append(g.Labels, snapshots.Secrets.Redact(key+"="+shared[key]))
			}
		}
	}
	return groups
}
