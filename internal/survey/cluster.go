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

// readLive reads what a live cluster holds before the units are applied.
func (c *cluster) readLive(ctx context.Context, cluster *source.Cluster) error {
	g, applied := c.gathering, entriesOf(c.now)
	if err := g.fetchAuditTargets(ctx, cluster); err != nil {
		return err
	}
	seen := &selector.Cluster{
		Namespaces: g.namespaces(applied), Unlisted: map[string]string{}, Incomplete: map[selector.Target]string{},
		Listed: map[string]bool{},
	}
	var entries []*selector.Entry
	reader, whole := &selector.Reader{Table: g.Table}, &selector.Unit{Cluster: true}
	read := func(kinds []string) error {
		for _, kind := range kinds {
			err := cluster.List(ctx, kind, seen.Namespaces, func(m source.Manifest) error {
				e, err := readEntry(reader, m, m.Locator())
				// The user may not be able to fix a live object, so one invalid object must not keep the run from passing.
				if err != nil {
					g.shared.NotChecked = append(g.shared.NotChecked, fmt.Sprintf("in the namespace %s, %v", m.GetNamespace(), err))
					e.Uses = nil
				}
				e.Unit, entries = whole, append(entries, e)
				return nil
			})
			seen.Listed[kind] = err == nil && cluster.Serves(kind)
			if errors.Is(err, source.ErrUnlisted) {
				g.noteUnlisted(seen, kind, err.Error())
			} else if err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
		}
		return nil
	}
	kinds := g.Table.Kinds()
	for _, e := range applied {
		if e.Stored != nil && e.Kind != "Secret" && !slices.Contains(kinds, e.Kind) {
			kinds = append(kinds, e.Kind)
		}
	}
	if slices.ContainsFunc(applied, func(e *selector.Entry) bool { return e.Kind == "Secret" }) {
		seen.Unlisted["Secret"] = "daytwo reads no Secret from a cluster"
	}
	for _, kind := range g.Table.Declared() {
		if !cluster.Serves(kind) {
			g.shared.NotChecked = append(g.shared.NotChecked, fmt.Sprintf("the cluster does not have the declared kind %s", kind))
		}
	}
	if err := read(kinds); err != nil {
		return err
	}
	if err := read(ownerKinds(entries, kinds)); err != nil {
		return err
	}
	c.live, c.before = seen, selector.NewInventory(entries)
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
	g.shared.NotChecked = append(g.shared.NotChecked, reason)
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
