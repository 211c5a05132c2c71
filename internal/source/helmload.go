package source

import (
	"cmp"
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

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/ignore"
)

// This file holds the code that loads a chart and its dependencies in the renderer process.

// errInOutcome stops a job for a cause that the outcome already has.
var errInOutcome = errors.New("see the outcome")

// preparedChart is a chart of which only the enabled dependencies are left, with the user's values.
type preparedChart struct {
	*chart.Chart
	values map[string]any
}

func (w *worker) prepareChart(path string, given Values) (preparedChart, error) {
	missing := map[string]ChartRef{}
	c, err := w.loadWithDependencies(path, missing, 0)
	if err != nil {
		return preparedChart{}, err
	}
	values, err := given.merge(c.Raw)
	if IsLimit(err) {
		w.giveUp(err)
	} else if err != nil {
		return preparedChart{}, err
	}
	whole := copyChart(c)
	w.facts = func() chartFacts {
		own, _ := json.Marshal(ownValues(whole)) // they came from JSON
		return chartFacts{Name: c.Name(), KubeVersion: c.Metadata.KubeVersion, Values: own}
	}
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return preparedChart{}, fmt.Errorf("helm: %w", err)
	}
	eachChart(c, func(enabled *chart.Chart) {
		if ref, isMissing := missing[enabled.Metadata.Description]; isMissing {
			w.outcome.Needs = append(w.outcome.Needs, ref)
		}
	})
	if w.outcome.Needs != nil {
		return preparedChart{}, errInOutcome
	}
	return preparedChart{c, values}, nil
}

// loadWithDependencies stands an empty chart in for each dependency that is missing, since the values may disable it.
// The keys of missing are the descriptions of those charts.
func (w *worker) loadWithDependencies(dir string, missing map[string]ChartRef, depth int) (*chart.Chart, error) {
	const deepest = 10
	if depth > deepest {
		return nil, fmt.Errorf("its dependencies nest deeper than %d levels; does a chart depend on itself?", deepest)
	}
	c, err := w.load(dir)
	if err != nil {
		return nil, err
	}
	present := c.Dependencies()
	for _, needed := range c.Metadata.Dependencies {
		if slices.ContainsFunc(present, func(d *chart.Chart) bool { return d.Name() == needed.Name }) {
			continue
		}
		ref := ChartRef{Name: needed.Name, Version: lockedVersion(c, needed), Repository: needed.Repository, Parent: dir}
		found := w.job.Supplied[ref]
		if below, isLocal := strings.CutPrefix(needed.Repository, "file://"); isLocal && chartMetadata(filepath.Join(dir, below)) != nil {
			found = filepath.Join(dir, below)
		}
		standIn := fmt.Sprint("missing dependency ", len(missing))
		dependency := &chart.Chart{Metadata: &chart.Metadata{Name: needed.Name, Description: standIn}}
		if found == "" {
			missing[standIn] = ref
		} else if dependency, err = w.loadWithDependencies(found, missing, depth+1); err != nil {
			return nil, err
		}
		// Helm pairs a dependency with its entry by version, and the entry has the condition and the alias.
		dependency.Metadata.Version = cmp.Or(dependency.Metadata.Version, fmt.Sprint("0.0.", len(missing)))
		needed.Version = dependency.Metadata.Version
		c.AddDependency(dependency)
	}
	return c, nil
}

func lockedVersion(c *chart.Chart, needed *chart.Dependency) string {
	if c.Lock != nil {
		for _, locked := range c.Lock.Dependencies {
			if locked != nil && locked.Name == needed.Name && chartutil.IsCompatibleRange(needed.Version, locked.Version) {
				return locked.Version
			}
		}
	}
	return needed.Version
}

// load returns a copy, because many releases share a chart and Helm changes a chart when it processes the dependencies.
func (w *worker) load(path string) (*chart.Chart, error) {
	const mostKept = 16
	if w.charts[path] == nil {
		if w.outcome.Outside = w.linkOutOfChart(path, w.job.Bounds); w.outcome.Outside != "" {
			return nil, errInOutcome
		}
		loaded, err := loader.Load(path)
		if err != nil && strings.Contains(err.Error(), "excessive aliasing") {
			w.giveUp(errAliases)
		} else if err != nil {
			return nil, fmt.Errorf("helm: %w", err)
		}
		// A chart at the top of a repository must not read .git, which may hold the token used to clone it.
		eachChart(loaded, func(c *chart.Chart) {
			c.Files = slices.DeleteFunc(c.Files, func(f *common.File) bool { return slices.Contains(strings.Split(f.Name, "/"), ".git") })
		})
		if w.charts == nil || len(w.charts) >= mostKept {
			w.charts = map[string]*chart.Chart{}
		}
		w.charts[path] = loaded
	}
	return copyChart(w.charts[path]), nil
}

func copyChart(original *chart.Chart) *chart.Chart {
	c, metadata := *original, *original.Metadata
	c.Metadata, c.Values, metadata.Dependencies = &metadata, maps.Clone(original.Values), nil
	for _, needed := range original.Metadata.Dependencies {
		metadata.Dependencies = append(metadata.Dependencies, new(*needed))
	}
	c.SetDependencies()
	for _, dependency := range original.Dependencies() {
		c.AddDependency(copyChart(dependency))
	}
	return &c
}

func eachChart(c *chart.Chart, visit func(*chart.Chart)) {
	visit(c)
	for _, dependency := range c.Dependencies() {
		eachChart(dependency, visit)
	}
}

func ownValues(top *chart.Chart) (all []any) {
	eachChart(top, func(c *chart.Chart) { all = append(all, c.Values) })
	return all
}

// linkOutOfChart returns a symlink that Helm would follow out of the bounds, or "". Helm has no option to reject
// such a symlink.
func (w *worker) linkOutOfChart(root string, bounds Bounds) string {
	if !bounds.Contain(root) {
		return root
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return "" // an archive has no links
	}
	ignoreFile := filepath.Join(root, ignore.HelmIgnore)
	if !bounds.Contain(ignoreFile) {
		return ignoreFile
	}
	rules, err := ignore.ParseFile(ignoreFile)
	if err != nil {
		rules = ignore.Empty()
	}
	rules.AddDefaults()
	visits := map[string]int{}
	// A folder is walked under each of its names, since .helmignore may leave a link out under one name only.
	var walk func(below string) string
	walk = func(below string) string {
		resolved := realPath(filepath.Join(root, below))
		visits[resolved]++
		if visits[resolved] > maxVisits {
			w.giveUp(errVisits)
		}
		entries, _ := os.ReadDir(filepath.Join(root, below)) // Helm reports what cannot be read
		for _, entry := range entries {
			name := path.Join(below, entry.Name())
			info, err := os.Stat(filepath.Join(root, name))
			switch {
			case err != nil || rules.Ignore(name, info):
			case entry.Type() == fs.ModeSymlink && !bounds.Contain(filepath.Join(root, name)):
				return filepath.Join(root, name)
			case info.IsDir():
				if link := walk(name); link != "" {
					return link
				}
			}
		}
		return ""
	}
	return walk("")
}
