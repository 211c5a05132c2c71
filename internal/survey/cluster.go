package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// addCluster reads the cluster, and works out what it would hold once the entries are applied.
func (g *gathering) addCluster(ctx context.Context, cluster *source.Cluster, applied []*selector.Entry) error {
	seen := &selector.Cluster{Namespaces: g.namespaces(applied), Unlisted: map[string]string{}, Incomplete: map[selector.Target]string{}}
	var live contents
	collect := live.collector(g.reader, &selector.Unit{Cluster: true})
	read := func(kinds []string) error {
		for _, kind := range kinds {
			err := cluster.List(ctx, kind, seen.Namespaces, func(m source.Manifest) error {
				before := len(live.entries)
				// The user may not be able to fix a live object, so one invalid object must not end the run.
				if err := collect(m); err != nil {
					g.survey.NotChecked = append(g.survey.NotChecked, fmt.Sprintf("in the namespace %s, %v", m.GetNamespace(), err))
					for _, e := range live.entries[before:] {
						e.Uses = nil
					}
				}
				return nil
			})
			if errors.Is(err, source.ErrUnlisted) {
				g.noteUnlisted(seen, kind, err.Error())
			} else if err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
		}
		return nil
	}
	kinds := g.Table.Kinds()
	for _, kind := range g.Table.Declared() {
		if !cluster.Serves(kind) {
			g.survey.NotChecked = append(g.survey.NotChecked, fmt.Sprintf("the cluster does not have the declared kind %s", kind))
		}
	}
	if err := read(kinds); err != nil {
		return err
	}
	if err := read(ownerKinds(live.entries, kinds)); err != nil {
		return err
	}

	g.survey.Cluster = seen
	g.survey.Now = selector.NewInventory(live.entries)
	if len(g.Paths) == 0 {
		g.survey.Objects = live.objects
		return nil
	}
	g.survey.Before = g.survey.Now
	g.survey.Now = selector.NewInventory(selector.Applied(g.survey.Before, applied))
	return nil
}

// namespaces lists the namespaces to read, or returns nil for all.
func (g *gathering) namespaces(applied []*selector.Entry) []string {
	if g.AllNamespaces {
		return nil
	}
	names := map[string]bool{}
	for _, e := range applied {
		names[e.Namespace] = true
		for _, use := range e.Uses {
			elsewhere, _ := use.Namespaces()
			for _, name := range elsewhere {
				names[name] = true
			}
		}
	}
	delete(names, "")
	if len(names) == 0 {
		return []string{g.Namespace}
	}
	return slices.Sorted(maps.Keys(names))
}

func (g *gathering) noteUnlisted(seen *selector.Cluster, kind, reason string) {
	for _, target := range []selector.Target{selector.Pods, selector.Services} {
		if g.Table.Supplies(kind, target) {
			seen.Incomplete[target] = cmp.Or(seen.Incomplete[target], reason)
		}
	}
	seen.Unlisted[kind] = reason
	g.survey.NotChecked = append(g.survey.NotChecked, reason)
}

// ownerKinds lists the custom kinds that own something and have not been read.
func ownerKinds(entries []*selector.Entry, read []string) []string {
	kinds := map[string]bool{}
	for _, e := range entries {
		if owner, owned := e.Controller(); owned && strings.Count(owner.Kind, ".") > 1 {
			kinds[owner.Kind] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(kinds)), func(kind string) bool { return slices.Contains(read, kind) })
}
