package survey

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// cluster is the units that are judged together.
type cluster struct {
	*gathering
	name      string
	now, olds []*unit
	before    *selector.Inventory
	live      *selector.Cluster
}

// assemble sorts the units into clusters, and works out what each cluster holds before the change.
func (g *gathering) assemble(ctx context.Context, live *source.Cluster) ([]*cluster, error) {
	byName := map[string]*cluster{}
	named := func(name string) *cluster {
		if live != nil {
			name = ""
		}
		if byName[name] == nil {
			byName[name] = &cluster{gathering: g, name: name}
		}
		return byName[name]
	}
	named("")
	clusterOf, names := map[string]string{}, map[string]bool{}
	for _, u := range judged(g.current) {
		c := named(u.origin.Cluster)
		c.now = append(c.now, u)
		if !u.isExcluded {
			names[u.origin.Cluster] = true
		}
		if u.Destination == "" && !u.info.IsUndeployed {
			clusterOf[u.origin.Group] = u.origin.Cluster
		}
	}
	if delete(names, ""); live != nil && len(names) > 1 {
		return nil, fmt.Errorf("--cluster: the paths deploy to %d clusters (%s); "+
			"name the paths of one, or leave the others out with --exclude",
			len(names), strings.Join(slices.Sorted(maps.Keys(names)), ", "))
	}
	for _, u := range judged(g.earlier) {
		// A folder becomes a cluster of its own when a second cluster is added.
		name, isKnown := clusterOf[u.origin.Group]
		if u.twin != nil {
			name = u.twin.origin.Cluster
		} else if !isKnown || u.Destination != "" || u.info.IsUndeployed || u.origin.Cluster != "" && byName[u.origin.Cluster] != nil {
			name = u.origin.Cluster
		}
		c := named(name)
		c.olds = append(c.olds, u)
	}
	var clusters []*cluster
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		c := byName[name]
		olds := c.earlierEntries()
		assignNamespaces(slices.Concat(entriesOf(c.now), olds), g.Namespace)
		if g.earlier != nil {
			c.before = selector.NewInventory(olds)
		}
		clusters = append(clusters, c)
	}
	if live != nil {
		return clusters, clusters[0].readLive(ctx, live)
	}
	return clusters, nil
}

func judged(v *version) []*unit {
	if v == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.units), func(u *unit) bool { return !u.isJudged() })
}

func entriesOf(units []*unit) (entries []*selector.Entry) {
	for _, u := range units {
		if !u.isExcluded {
			entries = append(entries, u.entries...)
		}
	}
	return entries
}

// earlierEntries leaves out the objects that would look deleted only because a unit has failed.
func (c *cluster) earlierEntries() (entries []*selector.Entry) {
	isMissing := func(u *unit) bool { return u != nil && (u.hasFailed() || u.isExcluded) }
	for _, old := range c.olds {
		isHidden := isMissing(old.twin)
		for above := old.parent; above != nil && old.twin == nil; above = above.parent {
			isHidden = isHidden || isMissing(above.twin)
		}
		present := map[selector.Key]bool{}
		for i := 0; isHidden && old.twin != nil && i < len(old.twin.entries); i++ {
			present[old.twin.entries[i].Key()] = true
		}
		for _, e := range entriesOf([]*unit{old}) {
			if !isHidden || present[e.Key()] && !old.twin.isExcluded {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

func (c *cluster) survey() *selector.Survey {
	s := &selector.Survey{
		Before: c.before, Cluster: c.live, Base: c.Base, IsBootstrapped: c.current.bootstrapped[c.name], Rejections: rejections,
	}
	for _, u := range c.now {
		if !u.isExcluded {
			s.Objects += u.objects
		}
		if u.chart != nil {
			s.Charts = append(s.Charts, *u.chart)
		}
		if !u.isRead || u.isExcluded || u.hasFailed() {
			s.Unbuilt = append(s.Unbuilt, selector.Unbuilt{
				Unit: u.info, Namespace: u.reach, Changed: !u.isUnchanged(), Unaffected: u.isPending(),
			})
		}
	}
	for _, old := range c.olds {
		if old.chart != nil {
			s.BaseCharts = append(s.BaseCharts, *old.chart)
		}
	}
	switch {
	case c.live == nil:
		s.Now = selector.NewInventory(entriesOf(c.now))
	case len(c.Paths) == 0:
		s.Now, s.Before, s.Objects = c.before, nil, len(c.before.Entries)
	default:
		s.Now = selector.NewInventory(selector.Applied(c.before, entriesOf(c.now)))
	}
	return s
}

// assignNamespaces gives a namespace to the objects that have none. `helm template -n` prints the namespace for only
// some objects, so the best guess is the most common namespace.
func assignNamespaces(entries []*selector.Entry, given string) {
	named := map[string]int{}
	for _, e := range entries {
		if !e.NamespaceGuessed && e.Namespace != "" && e.Namespace != metav1.NamespaceSystem {
			named[e.Namespace]++
		}
	}
	guess := metav1.NamespaceDefault
	if len(named) > 0 && named[guess] == 0 {
		guess = slices.MaxFunc(slices.Sorted(maps.Keys(named)), func(a, b string) int { return named[a] - named[b] })
	}
	for _, e := range entries {
		if e.NamespaceGuessed && given != "" {
			e.Namespace, e.Ref.Namespace, e.NamespaceGuessed = given, given, false
		} else if e.NamespaceGuessed {
			e.Namespace = guess
		}
	}
}
