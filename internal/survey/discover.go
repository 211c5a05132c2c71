package survey

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/gitops"
	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Flux and Argo CD start from a few objects that someone has applied by hand. Nothing marks those objects, so daytwo
// starts from the deployers that no other deployer applies.

// deployer is an object that deploys others, and the unit that has it.
type deployer struct {
	*gitops.Object
	in *unit
}

// seed is a loose unit that has deployers.
type seed struct {
	*unit
	deployers []deployer
	// bootstrap is the Flux Kustomization that applies the seed itself, and folder is what that Kustomization applies.
	bootstrap *deployer
	folder    string
	rank      int
}

// discover finds every unit. It renders only the units that may have deployers, and the plain files.
// The Kustomizations and Applications come first, because they take most of the other inputs.
func (v *version) discover(ctx context.Context) {
	v.markTaken()
	isFirst, isFirstGroup := map[*unit]bool{}, map[string]bool{}
	for _, u := range v.units {
		if u.isJudged() && v.mentions(u, gitops.MentionsPathDeployer) {
			isFirst[u], isFirstGroup[u.origin.Group] = true, true
		}
	}
	v.startFrom(ctx, func(u *unit) bool { return isFirst[u] || u.isPlainFile() && isFirstGroup[u.origin.Group] })
	v.startFrom(ctx, func(u *unit) bool { return u.isPlainFile() || v.mayDeploy(u) })
	v.expandReleases(ctx)
}

// startFrom reads some loose units, and expands their deployers.
func (v *version) startFrom(ctx context.Context, isWanted func(*unit) bool) {
	v.markTaken()
	loose := slices.DeleteFunc(slices.Clone(v.units), func(u *unit) bool {
		isTaken := u.takenBy != nil && u.takenBy.failure == nil
		return !u.isLoose() || u.isRead || isTaken || !isWanted(u) || u.isExcluded && !v.mayDeploy(u)
	})
	inParallel(loose, func(u *unit) { v.read(ctx, u) })
	var seeds []*seed
	for _, u := range loose {
		if deployers := v.declare(u); deployers != nil {
			seeds = append(seeds, &seed{unit: u, deployers: deployers})
		}
	}
	v.rank(ctx, seeds)
	for _, rank := range runsOf(seeds, func(s *seed) int { return s.rank }) {
		v.separateClusters(rank)
		for _, group := range runsOf(rank, func(s *seed) string { return s.origin.Group }) {
			v.expand(ctx, v.rootsOf(group))
		}
	}
}

// runsOf splits a sorted list where the key changes.
func runsOf[T any, K comparable](items []T, key func(T) K) (runs [][]T) {
	for i, item := range items {
		if i == 0 || key(item) != key(items[i-1]) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], item)
	}
	return runs
}

// markTaken finds the loose units that another unit deploys or includes.
func (v *version) markTaken() {
	for _, u := range v.units {
		if u.isLoose() && u.Recipes[0].Found {
			u.takenBy = v.takerOf(u)
		}
	}
}

func (v *version) takerOf(u *unit) *unit {
	reader := v.readers[absolute(source.MainFile(u.Recipes[0].Input))]
	// A chart that another loose chart depends on is still a chart of its own.
	if reader == u || reader != nil && reader.isLoose() && !u.isPlainFile() {
		return nil
	}
	return reader
}

func (v *version) mayDeploy(u *unit) bool { return v.mentions(u, gitops.MentionsDeployer) }

// mentions applies a test to a unit's values and files.
func (v *version) mentions(u *unit, test func([]byte) bool) bool {
	const head = 1 << 20
	for _, r := range u.Recipes {
		if slices.ContainsFunc(r.Values.Layers, func(l source.Layer) bool { return test(l.Text) }) {
			return true
		}
	}
	return slices.ContainsFunc(u.files, func(file string) bool {
		return (source.IsManifestFile(file) || filepath.Ext(file) == ".tpl") && test(v.Loader.Head(file, head))
	})
}

// declare adds a unit's objects to the catalog, and returns its deployers.
func (v *version) declare(u *unit) (deployers []deployer) {
	for _, declared := range u.declared {
		if v.isBase() && u.twin != nil && u.info == u.twin.info { // the object was read from the work tree
			declared = new(*declared)
			declared.At.File = v.tree.pathOf(declared.At.File)
		}
		if o := v.planner.Add(declared, u.origin); o.IsDeployer() {
			deployers = append(deployers, deployer{o, u})
		}
	}
	return deployers
}

// rank sorts the seeds: first those that apply themselves, and last those that lie in a folder that another seed applies.
func (v *version) rank(ctx context.Context, seeds []*seed) {
	const applyingItself, outside, releasesOnly, inside = 0, 1, 2, 3
	targetOf := map[string][]*seed{}
	for _, s := range seeds {
		s.rank = releasesOnly
		for _, d := range slices.DeleteFunc(slices.Clone(s.deployers), func(d deployer) bool { return d.IsRelease() }) {
			s.rank = min(s.rank, outside)
			for _, planned := range v.planner.Plan(ctx, d.Object) {
				for _, r := range slices.DeleteFunc(planned.Recipes, func(r source.Recipe) bool { return r.Path == "" }) {
					targetOf[absolute(r.Path)] = append(targetOf[absolute(r.Path)], s)
					if planned.IsKustomization() && s.bootstrap == nil &&
						isWithin(s.Recipes[0].Path, r.Path) && slices.Contains(v.Loader.FootprintOf(r).Files, absolute(d.At.File)) {
						s.bootstrap, s.folder, s.rank = &d, r.Path, applyingItself
					}
				}
			}
		}
	}
	for _, s := range seeds {
		for dir := absolute(s.Recipes[0].Path); s.bootstrap == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if slices.ContainsFunc(targetOf[dir], func(other *seed) bool { return other != s }) {
				s.rank = inside
			}
		}
	}
	slices.SortStableFunc(seeds, func(a, b *seed) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.origin.Group, b.origin.Group)) })
}

// rootsOf lists the deployers of those seeds that no deployer has taken. If that deployer has failed, the seed stands in.
func (v *version) rootsOf(seeds []*seed) (roots []deployer) {
	for _, s := range seeds {
		taker := v.takerOf(s.unit)
		if taker != nil && (taker.failure == nil || !taker.isRead) {
			continue
		} else if taker != nil {
			s.origin.Cluster, s.origin.Group = taker.origin.Cluster, taker.origin.Group
		}
		if s.bootstrap != nil && taker == nil {
			s.deployers = []deployer{*s.bootstrap}
		}
		for _, d := range s.deployers {
			d.Origin = s.origin
			roots = append(roots, d)
		}
	}
	return roots
}

// expand plans deployers, and the deployers that they deploy. It puts a step off while another step may find an object
// that the step needs.
func (v *version) expand(ctx context.Context, waiting []deployer) {
	var built []*unit
	for isStuck := false; len(waiting)+len(built) > 0 && ctx.Err() == nil; {
		var planned, ready []*unit
		waiting = slices.DeleteFunc(waiting, func(d deployer) bool {
			switch {
			case d.IsRelease():
				v.releases = append(v.releases, d)
			case v.planner.IsReady(d.Object) || isStuck && len(built) == 0:
				planned = append(planned, v.plan(ctx, d)...)
			default:
				return false
			}
			return true
		})
		built = append(built, v.buildAll(ctx, planned)...)
		built = slices.DeleteFunc(built, func(u *unit) bool {
			var areAllFound bool
			if u.variables, areAllFound = v.planner.VariablesOf(&u.Unit); (areAllFound || isStuck) && !u.canWait {
				ready = append(ready, u)
			}
			return areAllFound || isStuck
		})
		waiting = append(waiting, v.readAll(ctx, ready)...)
		isStuck = len(planned)+len(ready) == 0
	}
}

// buildAll builds the Flux Kustomizations, and returns the units that must be read to find all deployers.
func (v *version) buildAll(ctx context.Context, units []*unit) []*unit {
	units = slices.DeleteFunc(units, func(u *unit) bool { return !u.IsKustomization() && u.Err == nil && !v.mayDeploy(u) })
	inParallel(units, func(u *unit) {
		u.canWait = v.Base != "" && u.IsKustomization() && u.Err == nil &&
			!v.mentions(u, gitops.MentionsPathDeployer) && !v.mentions(u, gitops.MentionsReferent)
		switch {
		case u.canWait:
			u.reach = "" // its objects may refer to any namespace
		case v.isBase() && u.twin != nil && u.twin.recipeDigest == u.recipeDigest:
			u.settings = u.twin.settings
		case u.IsKustomization() && u.Err == nil:
			v.build(ctx, u)
		}
	})
	for _, u := range units {
		for _, o := range u.settings {
			v.planner.Add(o, u.origin)
		}
	}
	return units
}

// readAll returns the deployers that the units have.
func (v *version) readAll(ctx context.Context, units []*unit) (deployers []deployer) {
	inParallel(units, func(u *unit) { v.read(ctx, u) })
	for _, u := range units {
		deployers = append(deployers, v.declare(u)...)
	}
	return deployers
}

// expandReleases plans the HelmReleases, whose values may be anywhere in their cluster.
func (v *version) expandReleases(ctx context.Context) {
	for len(v.releases) > 0 {
		var planned []*unit
		for _, d := range v.releases {
			if taker := v.takerOf(d.in); !d.in.isLoose() || taker == nil || taker.failure != nil {
				planned = append(planned, v.plan(ctx, d)...)
			}
		}
		v.releases = nil
		v.expand(ctx, v.readAll(ctx, v.buildAll(ctx, planned)))
	}
	v.markTaken()
}

// renderPending renders the wanted units that are still pending, and reports whether there were any.
func (v *version) renderPending(ctx context.Context, isWanted func(*unit) bool) bool {
	units := slices.DeleteFunc(slices.Clone(v.units), func(u *unit) bool { return !u.isPending() || !isWanted(u) })
	v.expand(ctx, v.readAll(ctx, units))
	v.expandReleases(ctx)
	return len(units) > 0 && ctx.Err() == nil
}

// The limits on deployers that deploy each other. docs/configuration.md states them.
const (
	deepest   = 20
	mostUnits = 50_000
)

func (v *version) plan(ctx context.Context, d deployer) (units []*unit) {
	depth := 0
	for above := d.in; above != nil; above, depth = above.parent, depth+1 {
		if !above.isLoose() && above.Deployer.String() == d.String() && above.Deployer.Kind == d.Kind {
			return nil // it applies itself
		}
	}
	for _, planned := range v.planner.Plan(ctx, d.Object) {
		u := &unit{Unit: planned, parent: d.in, origin: d.Origin}
		u.origin.IsLoose, u.origin.Cluster = false, cmp.Or(planned.Destination, d.Cluster)
		title := planned.Deployer.String()
		key := fmt.Sprintf("%s %s %s", u.origin.Cluster, title, planned.Deployer.Spec())
		if v.deployers[key] {
			continue
		}
		v.deployers[key] = true
		if depth > deepest || len(v.units) > mostUnits {
			u.Recipes, u.Err = nil, fmt.Errorf("it is past the limit of %d units, or of %d levels of deployers", mostUnits, deepest)
		}
		name := fmt.Sprintf("%s|%s|%s", u.origin.Group, planned.Destination, title)
		if u.origin.Cluster != "" {
			title = u.origin.Cluster + ": " + title
		}
		v.add(u, selector.Unit{Name: name, Title: title})
		units = append(units, u)
	}
	return units
}
