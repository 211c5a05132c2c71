package gitops

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

type parameters = map[string]any

type pathPattern struct {
	Path    string
	Exclude bool
}

type gitGenerator struct {
	RepoURL, Revision, PathParamPrefix string
	Directories, Files                 []pathPattern
	Values                             map[string]any
}

type generatorSpec struct {
	List *struct {
		Elements     []parameters
		ElementsYAML string
	}
	Git      *gitGenerator
	Matrix   *struct{ Generators []map[string]any }
	Selector *metav1.LabelSelector
}

func (g *generation) parametersOf(ctx context.Context, generator map[string]any, depth int) (all []parameters, err error) {
	var spec generatorSpec
	switch {
	case json.Unmarshal(encode(generator), &spec) != nil:
		return nil, errors.New("a field of its generator has the wrong type")
	case spec.List != nil:
		if yaml.Unmarshal([]byte(spec.List.ElementsYAML), &all) != nil {
			return nil, errors.New("its elementsYaml is not a list of maps")
		}
		all = append(spec.List.Elements, all...)
	case spec.Git != nil:
		all, err = g.fromGit(ctx, spec.Git)
	case spec.Matrix != nil && len(spec.Matrix.Generators) == 2 && depth < 2:
		all, err = g.product(ctx, spec.Matrix.Generators, depth+1)
	default:
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(generator)), func(key string) bool { return key == "selector" })
		return nil, fmt.Errorf("it has a %s generator, and daytwo expands only list, git and matrix generators", strings.Join(names, " "))
	}
	if err != nil || spec.Selector == nil {
		return all, err
	}
	selector, err := metav1.LabelSelectorAsSelector(spec.Selector)
	if err != nil {
		return nil, fmt.Errorf("its generator's selector: %w", err)
	}
	return slices.DeleteFunc(all, func(set parameters) bool { return !selector.Matches(labels.Set(flatten(set))) }), nil
}

// product lets the second generator of a matrix use the parameters of the first.
func (g *generation) product(ctx context.Context, pair []map[string]any, depth int) (all []parameters, err error) {
	firsts, err := g.parametersOf(ctx, pair[0], depth)
	if err != nil {
		return nil, err
	}
	seconds, err := g.expand(ctx, pair[1], firsts)
	if err != nil {
		return nil, err
	}
	for i, second := range seconds {
		generator, _ := second.(map[string]any)
		sets, err := g.parametersOf(ctx, generator, depth)
		if err != nil {
			return nil, err
		}
		for _, set := range sets {
			all = append(all, merged(set, firsts[i]))
		}
		if len(all) > mostApplications {
			return nil, errTooMany
		}
	}
	return all, nil
}

// merged merges maps at every level, and lets the second map win.
func merged(a, b parameters) parameters {
	both := parameters{}
	maps.Copy(both, a)
	for key, value := range b {
		first, isMap := both[key].(parameters)
		if second, isAlsoMap := value.(parameters); isMap && isAlsoMap {
			value = merged(first, second)
		}
		both[key] = value
	}
	return both
}

func (g *generation) fromGit(ctx context.Context, git *gitGenerator) (all []parameters, err error) {
	patterns, isOfFiles := slices.Concat(git.Directories, git.Files), len(git.Directories) == 0
	if len(patterns) == 0 {
		return nil, nil
	}
	fixed, _ := doublestar.SplitPattern(path.Clean(patterns[0].Path))
	found, exists := g.set.Repository.find(fixed)
	if _, err := g.set.Repository.locate(git.RepoURL, git.Revision, fixed); err != nil &&
		(exists || !g.set.Repository.isOwn(git.RepoURL, fixed)) {
		return nil, err
	}
	for _, match := range matchingPaths(found.root, patterns, isOfFiles) {
		sets, where := []parameters{{}}, g.pathParameters(git.PathParamPrefix, match, "")
		if isOfFiles {
			where = g.pathParameters(git.PathParamPrefix, path.Dir(match), path.Base(match))
			if sets, err = g.readParameters(filepath.Join(found.root, match)); err != nil {
				return nil, err
			}
		}
		for _, set := range sets {
			all = append(all, merged(set, where))
		}
	}
	if len(git.Values) == 0 {
		return all, nil
	}
	values, err := g.expand(ctx, git.Values, all)
	for i := range values {
		all[i]["values"] = values[i]
	}
	return all, err
}

// matchingPaths lists the files or the folders that some pattern includes and none excludes.
func matchingPaths(root string, patterns []pathPattern, isOfFiles bool) (found []string) {
	matches := func(below string, exclude bool) bool {
		return slices.ContainsFunc(patterns, func(p pathPattern) bool {
			pattern := path.Clean(p.Path)
			if !isOfFiles { // for folders, ** is no more than *
				pattern = strings.ReplaceAll(pattern, "**", "*")
			}
			isMatch, _ := doublestar.Match(pattern, below) // a bad pattern matches nothing
			return p.Exclude == exclude && isMatch
		})
	}
	mayHoldMatch := func(dir string) bool {
		return slices.ContainsFunc(patterns, func(p pathPattern) bool {
			fixed, _ := doublestar.SplitPattern(path.Clean(p.Path))
			return fixed == "." || strings.HasPrefix(fixed+"/", dir+"/") || strings.HasPrefix(dir+"/", fixed+"/")
		})
	}
	_ = fs.WalkDir(os.DirFS(root), ".", func(below string, entry fs.DirEntry, err error) error { // the function returns no error
		switch {
		case err != nil || below == ".":
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || !mayHoldMatch(below)):
			return fs.SkipDir
		case entry.IsDir() != isOfFiles && matches(below, false) && !matches(below, true):
			found = append(found, below)
		}
		return nil
	})
	return found
}

func (g *generation) readParameters(file string) ([]parameters, error) {
	layer, err := g.Loader.ReadLayer(file)
	if err != nil {
		return nil, err
	}
	var one parameters
	var several []parameters
	if yaml.Unmarshal(layer.Text, &one) == nil {
		return []parameters{one}, nil
	} else if yaml.Unmarshal(layer.Text, &several) != nil {
		return nil, fmt.Errorf("%s is neither a map nor a list of maps", file)
	}
	return several, nil
}

func (g *generation) pathParameters(prefix, dir, file string) parameters {

	names := parameters{"basename": path.Base(dir), "basenameNormalized": source.Normalized(path.Base(dir))}
	if file != "" {
		names["filename"], names["filenameNormalized"] = file, source.Normalized(file)
	}
	set := parameters{"path": names}
	if g.GoTemplate {
		names["path"], names["segments"] = dir, strings.Split(dir, "/")
	} else {
		set = parameters{"path": dir}
		for key, value := range names {
			set["path."+key] = value
		}
		for i, segment := range strings.Split(dir, "/") {
			set[fmt.Sprintf("path[%d]", i)] = segment
		}
	}
	if prefix != "" {
		return parameters{prefix: set}
	}
	return set
}
