package survey

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/revision"
	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// baseTree is the files of the merge base, in a private folder.
type baseTree struct {
	dir, hash string
	// workTree is absolute. isShownAbsolute says that the user has given absolute paths.
	workTree        string
	isShownAbsolute bool
}

// pathOf maps a path in the work tree to the base. It returns any other path as it is.
func (t *baseTree) pathOf(path string) string {
	below, err := filepath.Rel(t.workTree, absolute(path))
	if err != nil || !filepath.IsLocal(below) {
		return path
	}
	return filepath.Join(t.dir, below)
}

func (g *gathering) extractBase(ctx context.Context) (t *baseTree, err error) {
	t = &baseTree{}
	for _, path := range g.Paths {
		top := source.Repository(path)
		if path == StdinPath || top == "" || t.workTree != "" && top != t.workTree {
			return nil, fmt.Errorf("--base: all paths must be in one git repository, and %s is not", path)
		}
		t.workTree, t.isShownAbsolute = top, filepath.IsAbs(path)
	}
	if t.dir, err = g.Loader.TempDir("daytwo-base-"); err == nil {
		err = t.extract(ctx, g.Base)
	}
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	g.earlier = &version{gathering: g, tree: t, values: g.Values}
	for _, path := range g.Paths {
		if exists(t.pathOf(path)) {
			g.earlier.paths = append(g.earlier.paths, t.pathOf(path))
		}
	}
	g.earlier.values.Layers = slices.Clone(g.Values.Layers)
	for i, layer := range g.Values.Layers {
		// A file that is new, or outside the repository, serves both versions.
		if old, err := g.Loader.ReadLayer(t.pathOf(layer.Name)); err == nil {
			g.earlier.values.Layers[i] = old
		}
	}
	return t, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (t *baseTree) extract(ctx context.Context, name string) error {
	repository, err := revision.Open(t.workTree)
	if err != nil {
		return err
	}
	defer repository.Close()
	commit, err := repository.MergeBase(name)
	if err != nil {
		return err
	}
	t.hash = commit.Hash.String()
	return repository.Extract(ctx, commit, t.dir)
}

// shown returns the path that a file of this version has in the work tree.
func (v *version) shown(path string) string {
	if !v.isBase() {
		return path
	}
	switch below, isInBase := strings.CutPrefix(path, v.tree.dir); {
	case !isInBase:
		return path
	case v.tree.isShownAbsolute:
		return filepath.Join(v.tree.workTree, below)
	default:
		return fromHere(filepath.Join(v.tree.workTree, below))
	}
}

// described names the base's files in a message as git does.
func (v *version) described(message string) string {
	if !v.isBase() {
		return message
	}
	return strings.NewReplacer(v.tree.dir+string(filepath.Separator), v.Base+":", v.tree.dir, v.Base+":.").Replace(message)
}

func (v *version) locator(m source.Manifest) selector.Locator {
	locate := m.Locator()
	if !v.isBase() {
		return locate
	}
	return func(path ...string) evidence.Finder {
		find := locate(path...)
		return func() evidence.Location {
			at := find()
			at.File = v.shown(at.File)
			return at
		}
	}
}

// chartDirs lets the base see its own charts first, and then the charts in the work tree.
func (v *version) chartDirs() (dirs []string) {
	for _, dir := range v.ChartDirs {
		if v.isBase() && source.BoundsOf(v.tree.dir).Contain(v.tree.pathOf(dir)) {
			dirs = append(dirs, v.tree.pathOf(dir))
		}
	}
	return append(dirs, v.ChartDirs...)
}

func (v *version) digestOf(u *unit) string {
	hash := sha256.New()
	add := json.NewEncoder(hash).Encode
	inWorkTree := func(path string) string { return absolute(v.shown(path)) }
	_ = add([]any{u.Namespace, u.Err != nil}) // a hash cannot fail, and these are plain values
	if !u.isLoose() {
		_ = add([][]byte{u.Deployer.Spec(), u.Source})
	}
	for _, r := range u.Recipes {
		r.Path, r.Root, r.At, r.Values.Layers = inWorkTree(r.Path), "", evidence.Location{}, slices.Clone(r.Values.Layers)
		for i := range r.Values.Layers {
			r.Values.Layers[i].Name = filepath.Base(r.Values.Layers[i].Name)
		}
		_ = add(r)
	}
	var files []string
	for _, file := range u.files {
		files = append(files, fmt.Sprintf("%s %x", inWorkTree(file), v.Loader.Digest(file)))
	}
	slices.Sort(files)
	_ = add(files)
	return string(hash.Sum(nil))
}

// isUnchanged reports whether the unit renders the same in the base revision and in the work tree.
func (u *unit) isUnchanged() bool {
	return u.twin != nil && u.recipeDigest != "" && u.recipeDigest == u.twin.recipeDigest && u.isJudged() == u.twin.isJudged() &&
		reflect.DeepEqual(u.variables, u.twin.variables)
}

func (g *gathering) isAsInBase(file string) bool {
	old := g.earlier.tree.pathOf(file)
	return exists(old) && g.Loader.Digest(old) == g.Loader.Digest(absolute(file))
}

// isFolderAsInBase compares all files in the folder of a chart's or a kustomization's main file.
func (g *gathering) isFolderAsInBase(file string) bool {
	all := g.Loader.FootprintOf(source.Recipe{Input: source.Input{Path: filepath.Dir(file), Kind: source.Chart}})
	return !slices.ContainsFunc(all.Files, func(path string) bool { return !g.isAsInBase(path) })
}
