package survey

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/gitops"
	"github.com/daytwo-k8s/daytwo/internal/revision"
	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// version is the current or the earlier version of the input.
type version struct {
	*gathering
	paths  []string
	values source.Values
	// tree is set for the base revision.
	tree *baseTree

	// units has the loose units first. byName has each unit under its name and under its title.
	units  []*unit
	byName map[string]*unit
	// kustomizations are the folders of all kustomizations that were found, and notes what the search has passed over.
	kustomizations, notes []string
	// readers has, for each file, a unit that reads it on behalf of another file.
	readers map[string]*unit

	planner gitops.Planner
	// deployers are those that are planned, by cluster, and releases those that wait until all else is known.
	deployers    map[string]bool
	releases     []deployer
	bootstrapped map[string]bool
	// folders has the folder of each cluster that is named after a folder.
	folders map[string]string
	// renamed maps each such cluster to its name in the work tree.
	renamed map[string]string
	// addedUnits, of the base, are the loose units that only the work tree has.
	addedUnits func() []*unit
	charts     func() source.ChartIndex
}

func (v *version) isBase() bool { return v.tree != nil }

// find makes a loose unit of each input.
func (v *version) find() (err error) {
	v.byName, v.readers, v.deployers, v.bootstrapped = map[string]*unit{}, map[string]*unit{}, map[string]bool{}, map[string]bool{}
	v.folders, v.renamed, v.addedUnits = map[string]string{}, map[string]string{}, sync.OnceValue(v.findAddedUnits)
	v.planner = gitops.Planner{Loader: v.Loader, Release: v.Release}
	v.charts = sync.OnceValue(func() source.ChartIndex { return source.IndexCharts(v.chartDirs()...) })
	seen, repositories := map[string]bool{}, map[string][]string{}
	for _, path := range v.paths {
		found := source.Found{Inputs: []source.Input{{Path: StdinPath}}}
		if path != StdinPath {
			var problem error
			found, problem = v.Loader.Find(path)
			err = errors.Join(err, problem)
		}
		v.kustomizations, v.notes = append(v.kustomizations, found.Kustomizations...), append(v.notes, found.Notes...)
		repository := v.repositoryOf(path, repositories)
		for _, in := range found.Inputs {
			isSupply := in.Kind == source.Chart && slices.ContainsFunc(v.ChartDirs, func(dir string) bool {
				return isWithin(v.shown(in.Path), dir) && !isWithin(v.shown(path), dir)
			})
			if !seen[filepath.Clean(in.Path)] && !isSupply {
				seen[filepath.Clean(in.Path)] = true
				v.addLoose(in, path, repository)
			}
		}
	}
	return err
}

// repositoryOf says where the deployers that are found under a path look for their own paths. remotes is a cache.
func (v *version) repositoryOf(path string, remotes map[string][]string) *gitops.Repository {
	dir := path
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		dir = filepath.Dir(path)
	}
	r := &gitops.Repository{Roots: append([]string{dir}, v.Loader.Roots...)}
	top := source.Repository(dir)
	if v.isBase() {
		r.Roots, top = []string{v.tree.dir, dir}, v.tree.workTree
	} else if top != "" {
		r.Roots = slices.Insert(r.Roots, 0, fromHere(top))
	}
	if _, isKnown := remotes[top]; !isKnown && top != "" {
		remotes[top] = revision.Remotes(top)
	}
	r.Remotes = remotes[top]
	return r
}

// fromHere makes an absolute path relative to the working directory.
func fromHere(path string) string {
	here, _ := os.Getwd() // without it, the path stays as it is
	if relative, err := filepath.Rel(here, path); err == nil {
		return relative
	}
	return path
}

func absolute(path string) string {
	path, _ = filepath.Abs(path) // without a working directory nothing can be read
	return path
}

func (v *version) addLoose(in source.Input, given string, repository *gitops.Repository) {
	r := source.Recipe{Input: in, Release: v.Release}
	u := &unit{given: given, origin: gitops.Origin{Repository: repository, IsLoose: true}}
	if in.Kind == source.Chart {
		u.Namespace, u.Upgrades = cmp.Or(v.Namespace, metav1.NamespaceDefault), true
		r.Values, r.Release.Name, r.Release.Namespace = v.values, cmp.Or(v.Release.Name, source.DefaultRelease), u.Namespace
	}
	u.Recipes = []source.Recipe{r}
	name := v.nameOf(in.Path, given)
	if u.origin.Group = name; in.Kind == source.File {
		u.origin.Group = v.nameOf(filepath.Dir(in.Path), given)
	}
	title := filepath.ToSlash(filepath.Clean(v.shown(in.Path)))
	if in.Path == StdinPath {
		title = stdinName
	}
	v.add(u, selector.Unit{Name: name, Title: title, Alone: in.Found && in.Kind != source.File, IsLoneChart: in.Kind == source.Chart})
}

// nameOf names a path so that both versions give it the same name.
func (v *version) nameOf(path, given string) string {
	if len(v.From) == 0 {
		if below, err := filepath.Rel(v.top(), absolute(v.shown(path))); err == nil && filepath.IsLocal(below) {
			return below
		}
		return filepath.Clean(v.shown(path))
	}
	name, _ := filepath.Rel(given, path) // both are absolute, or both are relative
	if name == ".." {                    // the user has named a file in the folder
		name = "."
	}
	if len(v.Paths) > 1 && len(v.From) == len(v.Paths) {
		return filepath.Join(strings.Repeat("_", slices.Index(v.paths, given)+1), name)
	}
	return name
}

func (v *version) add(u *unit, info selector.Unit) {
	v.gathering.units++
	for info.Number = v.gathering.units; v.byName[info.Name] != nil; {
		info.Name += "'"
	}
	u.info, u.origin.Unit, u.reach = &info, info.Name, u.Namespace
	v.units, v.byName[info.Name] = append(v.units, u), u
	if !u.isLoose() {
		v.byName[info.Title] = cmp.Or(v.byName[info.Title], u)
	}
	for _, r := range u.Recipes {
		footprint := v.footprintOf(r)
		u.files, u.reach = append(u.files, footprint.Files...), cmp.Or(footprint.Namespace, u.reach)
	}
	for _, file := range u.files {
		// A deployer takes precedence over a loose kustomization that only includes the file.
		if reader := v.readers[file]; !u.isPlainFile() && (reader == nil || reader.isLoose() && !u.isLoose()) {
			v.readers[file] = u
		}
	}
	u.isExcluded = v.excludes(u) || u.parent != nil && u.parent.isExcluded
	if v.Base != "" {
		u.recipeDigest = v.digestOf(u)
	}
	v.pair(u)
}

// footprintOf includes a chart that comes from a folder in the repository.
func (v *version) footprintOf(r source.Recipe) source.Footprint {
	if r.Kind == source.Chart && r.Path == "" && len(v.ChartDirs) > 0 {
		path := v.charts().Find(r.Remote)
		if path != "" && slices.ContainsFunc(v.paths, func(given string) bool { return isWithin(path, given) }) {
			r.Path = path
		}
	}
	return v.Loader.FootprintOf(r)
}

func isWithin(path, dir string) bool {
	below, err := filepath.Rel(absolute(dir), absolute(path))
	return err == nil && filepath.IsLocal(below)
}

func (v *version) excludes(u *unit) bool {
	if len(v.Exclude) == 0 {
		return false
	}
	names := []string{u.info.Title}
	if !u.isLoose() {
		names = append(names, u.Deployer.String(), u.Deployer.Name, v.shown(u.Deployer.At.File))
	}
	for _, r := range u.Recipes {
		if r.Path != "" && (u.isLoose() || r.Kind != source.File) {
			names = append(names, v.shown(r.Path))
		}
	}
	return slices.ContainsFunc(names, v.isExcluded)
}

// isExcluded matches a name as it is, and a path from any folder.
func (g *gathering) isExcluded(nameOrPath string) bool {
	isMatched := false
	for _, pattern := range g.Exclude {
		if doublestar.MatchUnvalidated(pattern, nameOrPath) ||
			doublestar.MatchUnvalidated(fromHere(absolute(pattern))+"/**", fromHere(absolute(nameOrPath))) {
			g.matched[pattern], isMatched = true, true
		}
	}
	return isMatched
}

// supply finds a chart that is not in the input.
func (v *version) supply(ctx context.Context, ref source.ChartRef) (string, error) {
	path := v.charts().Find(ref)
	if path == "" && ref.Parent != "" && v.isBase() { // git mostly ignores the dependencies that helm has built
		if built := filepath.Join(v.shown(ref.Parent), "charts"); source.BoundsOf(v.tree.workTree).Contain(built) {
			path = source.IndexCharts(built).Find(ref)
		}
	}
	switch {
	case path != "":
		return path, nil
	case v.Downloads != nil:
		return v.Downloads.Get(ctx, ref.Repository, ref.Name, ref.Version, ref.Digest)
	case len(v.ChartDirs) > 0:
		return "", errors.New("no --chart-dir has it; add it there, or use --download")
	default:
		return "", errors.New("use --download or --chart-dir")
	}
}
