package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/gitops"
	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
	"github.com/daytwo-k8s/daytwo/internal/update"
)

// unit is one version of one thing that is deployed. A unit with no deployer is loose: an input that was found or named.
type unit struct {
	gitops.Unit
	info   *selector.Unit
	origin gitops.Origin
	parent *unit
	// given is the user's path in which a loose unit was found.
	given string
	// files are all the files that the rendering may read, and reach is the namespace that it deploys to, if that is known.
	files []string
	reach string

	// An excluded unit is read only to find out what it deploys. isSwitchedOff says that only the earlier version is deployed.
	isExcluded, isRead, isSwitchedOff bool
	// takenBy is the unit that deploys this loose unit's files. A unit that is taken is not judged by itself.
	takenBy *unit
	// twin is the unit's other version, if it has one.
	twin *unit
	// recipeDigest stands for the recipes and their files. Two units render the same if their variables are equal too.
	recipeDigest string
	variables    gitops.Variables

	// built is a Flux Kustomization's output until its variables are known, and settings the part that may hold variables.
	built   []source.Manifest
	isBuilt bool
	// canWait says that a Kustomization has nothing that other deployers need, so that it is built only if it is affected.
	canWait  bool
	settings []*gitops.Object
	contents
}

// contents is what the rendering of a unit gives.
type contents struct {
	entries  []*selector.Entry
	objects  int
	declared []*gitops.Object
	remarks  source.Remarks
	// failure says why objects may be missing. invalid names the objects that were left out.
	failure error
	invalid []error
	chart   *selector.Chart
}

func (u *unit) isLoose() bool { return u.Deployer == nil }

func (u *unit) isLoneChart() bool { return u.isLoose() && u.Recipes[0].Kind == source.Chart }

func (u *unit) isPlainFile() bool { return u.isLoose() && u.Recipes[0].Kind == source.File }

func (u *unit) isJudged() bool { return u.takenBy == nil && !u.isSwitchedOff }

func (u *unit) isPending() bool { return !u.isRead && !u.isExcluded && u.isJudged() }

func (u *unit) hasFailed() bool { return u.failure != nil || u.invalid != nil }

// workers is limited because each renderer may take a gigabyte.
func workers() int { return min(runtime.GOMAXPROCS(0), 4) }

// inParallel does some work for each unit.
func inParallel(units []*unit, work func(*unit)) {
	var group errgroup.Group
	group.SetLimit(workers())
	for _, u := range units {
		group.Go(func() error {
			work(u)
			return nil
		})
	}
	_ = group.Wait() // the work returns no error
}

const mostPastLimit = 3

// renderRecipes calls visit for each object of some recipes.
func (v *version) renderRecipes(ctx context.Context, recipes []source.Recipe, into *contents, visit func(source.Manifest) error) {
	for _, r := range recipes {
		var remarks source.Remarks
		var err error
		switch {
		case v.pastLimit.Load() >= mostPastLimit:
			err = fmt.Errorf("%s: it was not read, because %d other inputs have passed a limit", cmp.Or(r.Path, r.Remote.Name),
				mostPastLimit)
		case r.Path == StdinPath:
			remarks, err = v.Loader.ReadStream(ctx, stdinName, v.Stdin, visit)
		default:
			remarks, err = v.Loader.Render(ctx, r, v.supply, visit)
		}
		if source.IsLimit(err) {
			v.pastLimit.Add(1)
		}
		into.failure = cmp.Or(into.failure, err)
		into.remarks.Notes = append(into.remarks.Notes, remarks.Notes...)
		into.remarks.AbsentAPIs = append(into.remarks.AbsentAPIs, remarks.AbsentAPIs...)
		into.remarks.KnowsUpgrades = into.remarks.KnowsUpgrades || remarks.KnowsUpgrades
	}
}

// contentsOf renders some recipes on behalf of a unit.
func (v *version) contentsOf(ctx context.Context, u *unit, recipes ...source.Recipe) (c contents) {
	c.failure = u.Err
	if u.Err == nil {
		v.renderRecipes(ctx, recipes, &c, v.collector(u, &c))
	}
	if len(recipes) == 1 && recipes[0].Kind == source.Chart {
		for _, e := range c.entries {
			e.Release = recipes[0].Release.Name
		}
	}
	c.settle(u.Namespace)
	return c
}

// read renders a unit, unless its other version has been rendered and is the same.
func (v *version) read(ctx context.Context, u *unit) {
	switch u.isRead = true; {
	case v.isBase() && u.isUnchanged() && u.twin.isRead:
		u.contents, u.info, u.built = u.twin.contents, u.twin.info, nil
	case u.IsKustomization() && u.Err == nil:
		if !u.isBuilt {
			v.build(ctx, u)
		}
		collect := v.collector(u, &u.contents)
		for _, m := range u.built {
			if filled, err := u.variables.Substitute(m); err != nil {
				u.invalid = append(u.invalid, err)
			} else {
				_ = collect(filled) // it notes its errors
			}
		}
		u.built = nil
		u.settle(u.Namespace)
	default:
		u.contents = v.contentsOf(ctx, u, u.Recipes...)
	}
}

// build runs a Flux Kustomization's build, which comes before its variables.
func (v *version) build(ctx context.Context, u *unit) {
	u.isBuilt, u.settings = true, nil
	v.renderRecipes(ctx, u.Recipes, &u.contents, func(m source.Manifest) error {
		u.built = append(u.built, m)
		if o := gitops.Declared(m, u.Namespace); o != nil && (o.Kind == "ConfigMap" || o.Kind == "Secret") {
			u.settings = append(u.settings, o)
		}
		return nil
	})
}

// collector returns a function that adds each object of a unit to some contents.
func (v *version) collector(u *unit, into *contents) func(source.Manifest) error {
	reader := &selector.Reader{Table: v.Table}
	return func(m source.Manifest) error {
		into.objects++
		if v == v.current {
			v.noteAuditTarget(m)
		}
		u.Mark(m)
		e, err := readEntry(reader, m, v.locator(m))
		if err != nil {
			into.invalid = append(into.invalid, err)
			return nil
		}
		e.Unit = u.info
		into.entries = append(into.entries, e)
		if ignored := u.Ignored(m); ignored != nil {
			e.Own().Ignored = ignored
		}
		// The paths in a stream refer to no repository.
		if o := gitops.Declared(m, u.Namespace); o != nil && u.given != StdinPath {
			into.declared = append(into.declared, o)
			if o.IsDeployer() { // what it deploys is rendered, or else is known to be missing
				e.Own().Operated, e.Offers = false, nil
			}
		}
		return nil
	}
}

// readEntry also keeps what an update is validated with.
func readEntry(reader *selector.Reader, m source.Manifest, locate selector.Locator) (*selector.Entry, error) {
	e, err := reader.Read(m.Object, locate)
	if err != nil || !reader.Compared {
		return e, err
	}
	if _, isOwned := e.Controller(); !isOwned || !e.IsPod() && e.Kind != "ReplicaSet.apps" {
		if stored := update.Keep(m.Object); stored != nil {
			e.Own().Stored, e.Own().Locate = stored, locate
		}
	}
	return e, nil
}

func rejections(old, next *selector.Entry) ([]evidence.RejectedField, error) {
	return update.Check(old.Stored, next.Stored, old.Live)
}

// settle gives the entries their namespace, if it is known. It keeps only the last definition of an object, as kubectl apply would.
func (c *contents) settle(namespace string) {
	if namespace != "" {
		assignNamespaces(c.entries, namespace)
	}
	last := make(map[selector.Key]*selector.Entry, len(c.entries))
	for _, e := range c.entries {
		last[e.Key()] = e
	}
	c.entries = slices.DeleteFunc(c.entries, func(e *selector.Entry) bool {
		return last[e.Key()] != e && !strings.HasSuffix(e.Ref.Name, "*")
	})
}

// problem says in one line why the unit has failed.
func (u *unit) problem() string {
	err := cmp.Or(u.failure, errors.Join(u.invalid[:min(len(u.invalid), 1)]...))
	text := err.Error()
	if u.failure == nil && len(u.invalid) > 1 {
		text += fmt.Sprintf(" (and %d more objects)", len(u.invalid)-1)
	}
	if !u.isLoose() {
		return fmt.Sprintf("%s (%s): %s", u.info.Title, filepath.Clean(u.Deployer.At.File), text)
	}
	return text
}
