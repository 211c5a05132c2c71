package survey

import (
	"context"
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// renderUpgrades renders the cluster's charts again: as the upgrade of what is there, and for a lone chart also as a second
// release and with a later version number.
func (g *gathering) renderUpgrades(ctx context.Context, c *cluster) {
	isWanted := func(u *unit) bool {
		return u.Upgrades && u.isRead && !u.isExcluded && u.failure == nil && !u.isUnchanged()
	}
	inParallel(slices.DeleteFunc(slices.Clone(c.now), func(u *unit) bool { return !isWanted(u) }), func(u *unit) {
		r := u.Recipes[0]
		if u.isLoneChart() {
			g.current.renderSecondRelease(ctx, u)
		}
		if existing := c.existing(u); existing != nil && u.remarks.KnowsUpgrades {
			r = g.current.renderUpgrade(ctx, u, existing)
		}
		if u.isLoneChart() {
			g.current.renderNextVersion(ctx, u, r)
		}
	})
	inParallel(slices.DeleteFunc(slices.Clone(c.olds), func(u *unit) bool { return !isWanted(u) }), func(old *unit) {
		if old.isLoneChart() && g.Base != "" {
			g.earlier.renderSecondRelease(ctx, old)
			g.earlier.renderNextVersion(ctx, old, old.Recipes[0])
		}
	})
}

// existing lists the objects that a release's upgrade can look up. It returns nil if the release is new.
func (c *cluster) existing(u *unit) (objects [][]byte) {
	if c.before == nil || u.twin == nil && c.Base != "" {
		return nil
	}
	olds := c.before.Entries
	if u.twin != nil && u.twin.Upgrades {
		olds = u.twin.entries
	} else if !slices.ContainsFunc(u.entries, func(e *selector.Entry) bool { return c.before.Find(e.Key()) != nil }) {
		return nil
	}
	for _, e := range olds {
		if e.Stored != nil && !e.Hook && (e.Namespace == "" || e.Namespace == u.Recipes[0].Release.Namespace || e.NamespaceGuessed) {
			objects = append(objects, e.Stored)
		}
	}
	return objects
}

// renderUpgrade returns the recipe that the unit's contents now come from.
func (v *version) renderUpgrade(ctx context.Context, u *unit, existing [][]byte) source.Recipe {
	r := u.Recipes[0]
	r.Release.IsUpgrade, r.Release.Existing = true, existing
	upgrade := v.contentsOf(ctx, u, r)
	if upgrade.failure != nil {
		u.Notes = append(u.Notes, fmt.Sprintf("the chart could not be rendered as an upgrade, so an install was checked: %v",
			upgrade.failure))
		return u.Recipes[0]
	}
	assignNamespaces(upgrade.entries, r.Release.Namespace)
	upgrade.chart = u.chart
	u.contents = upgrade
	return r
}

func (v *version) renderSecondRelease(ctx context.Context, u *unit) {
	r := u.Recipes[0]
	// Charts truncate long names at the end, so the release names must differ at the start.
	r.Release.Name = "second-" + r.Release.Name
	u.chart = &selector.Chart{Unit: u.info, Second: r.Release.Name}
	second := v.contentsOf(ctx, u, r)
	if second.failure != nil {
		u.noteFailure("as a second release", second.failure)
		return
	}
	isFirst := map[selector.Key]bool{}
	for _, e := range u.entries {
		isFirst[e.Key()] = true
	}
	// Hooks belong to no release, and users install a second release without the CRDs.
	if i := slices.IndexFunc(second.entries, func(e *selector.Entry) bool {
		return isFirst[e.Key()] && !e.Hook && e.Ref.Kind != "CustomResourceDefinition"
	}); i >= 0 {
		u.chart.Clash = second.entries[i].Ref.String()
	}
	others := slices.DeleteFunc(second.entries, func(e *selector.Entry) bool { return isFirst[e.Key()] })
	u.chart.Pair = selector.NewInventory(slices.Concat(u.entries, others))
}

func (v *version) renderNextVersion(ctx context.Context, u *unit, r source.Recipe) {
	r.Release.Next = true
	if next := v.contentsOf(ctx, u, r); next.failure != nil {
		u.noteFailure("with a later version", next.failure)
	} else {
		u.chart.Next = selector.NewInventory(next.entries)
	}
}

func (u *unit) noteFailure(how string, err error) {
	if source.IsLimit(err) {
		u.failure = err
	} else {
		u.Notes = append(u.Notes, fmt.Sprintf("the chart could not be rendered %s: %v", how, err))
	}
}
