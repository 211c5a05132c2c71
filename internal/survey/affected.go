package survey

import (
	"context"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/gitops"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// renderAffected renders the units that have changed, and then the units that may select or name what has changed.
func (g *gathering) renderAffected(ctx context.Context) {
	isChanged := func(u *unit) bool { return !u.isUnchanged() }
	for g.renderBoth(ctx, isChanged) {
		continue // a changed release may deploy further releases
	}
	if g.mayChangeReleases() {
		for g.renderBoth(ctx, func(u *unit) bool { return u.IsKustomization() || isChanged(u) }) {
			continue
		}
	}
	reach := reach{namespaces: map[[2]string]bool{}, everywhere: map[string]bool{}}
	for _, v := range g.versions() {
		for _, u := range v.units {
			if u.isJudged() && !u.isExcluded && isChanged(u) {
				reach.add(u)
			}
		}
	}
	for g.renderBoth(ctx, func(u *unit) bool { return reach.covers(u) || isChanged(u) }) {
		continue
	}
	// A run that judges nothing does not pass, so a change to nothing that the rules know is judged with the first unit
	// that has something.
	for !slices.ContainsFunc(g.current.units, hasSomethingToJudge) {
		next := slices.IndexFunc(g.current.units, (*unit).isPending)
		if next < 0 || !g.renderBoth(ctx, func(u *unit) bool { return u == g.current.units[next] || u.twin == g.current.units[next] }) {
			break
		}
	}
}

// mayChangeReleases reports whether a release may have changed although its own Kustomization has not.
func (g *gathering) mayChangeReleases() bool {
	hasReferent := func(u *unit) bool {
		return !u.isUnchanged() && (u.isLoneChart() || slices.ContainsFunc(u.declared, func(o *gitops.Object) bool {
			return !o.IsDeployer()
		}))
	}
	return slices.ContainsFunc(judged(g.current), hasReferent) || slices.ContainsFunc(judged(g.earlier), hasReferent) ||
		slices.ContainsFunc(g.ChartDirs, func(dir string) bool { return isWithin(dir, g.earlier.tree.workTree) })
}

// renderBoth renders the work tree first, so that the base can share what is unchanged.
func (g *gathering) renderBoth(ctx context.Context, isWanted func(*unit) bool) bool {
	hasRendered := g.current.renderPending(ctx, isWanted)
	return g.earlier.renderPending(ctx, func(u *unit) bool { return isWanted(u) || u.twin != nil && u.twin.isRead }) || hasRendered
}

func hasSomethingToJudge(u *unit) bool {
	return u.isJudged() && !u.isExcluded && slices.ContainsFunc(u.entries, func(e *selector.Entry) bool {
		return e.Stored != nil && u.twin != nil || e.Uses != nil
	})
}

// reach is where a change can have an effect, by cluster.
type reach struct {
	namespaces map[[2]string]bool
	everywhere map[string]bool
}

// add notes the objects of a changed unit that other units can tell from their other version, and the selectors that the
// unit does not satisfy by itself.
func (r reach) add(u *unit) {
	same := map[string]bool{}
	if u.twin != nil && u.twin.isJudged() {
		for _, e := range u.twin.entries {
			same[e.Outline()] = true
		}
	}
	own, cluster := selector.NewInventory(u.entries), u.origin.Cluster
	for _, e := range u.entries {
		isUnsatisfied := slices.ContainsFunc(e.Uses, func(use *selector.Use) bool {
			return use.Role < selector.Owns && !own.IsSatisfied(use)
		})
		if e.Test || same[e.Outline()] && !isUnsatisfied {
			continue
		}
		namespaces, isEverywhere := e.Reach()
		r.everywhere[cluster] = r.everywhere[cluster] || isEverywhere ||
			e.NamespaceGuessed && (e.Uses != nil || e.Offers != nil || e.Links != nil)
		for _, namespace := range append(namespaces, "") { // a unit whose namespace is not known may be anywhere
			r.namespaces[[2]string{cluster, namespace}] = true
		}
	}
}

func (r reach) covers(u *unit) bool {
	return r.everywhere[u.origin.Cluster] || r.namespaces[[2]string{u.origin.Cluster, u.reach}]
}
