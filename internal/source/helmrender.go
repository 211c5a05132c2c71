package source

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"helm.sh/helm/v4/pkg/ignore"
	"k8s.io/component-base/version"
)

// This file holds the code that renders a chart in the renderer process.

// loadedChart is the chart of the last job, with the user's values.
type loadedChart struct {
	*chart.Chart
	number int
	values map[string]any
}

func (w *worker) renderChart(j job) (o outcome) {
	if w.chart.number != j.Chart {
		if o = w.loadChart(j); o.Failure != "" || o.Outside != "" || o.Limit != "" {
			return o
		}
	}
	if j.Release == nil || w.chart.Metadata.Type == "library" {
		return o
	}
	rendered, err := w.renderRelease(*j.Release)
	if err != nil {
		return outcome{Failure: "helm: " + err.Error()}
	}
	templates, size := map[string]template{}, 0
	collectTemplates(w.chart.Chart, j.Path, templates)
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		size += len(rendered[name])
		if size > maxOutput {
			return outcome{Limit: errOutput.Error()}
		}
		if !strings.HasSuffix(name, "NOTES.txt") {
			o.Rendered = append(o.Rendered, renderedFile{templates[name].file, templates[name].text, rendered[name]})
		}
	}
	return o
}

func (w *worker) loadChart(j job) (o outcome) {
	if o.Outside = w.linkOutOfChart(j.Path, j.Bounds); o.Outside != "" {
		return o
	}
	values, err := j.Values.merge()
	if err != nil {
		return outcome{Failure: err.Error()}
	}
	loaded, err := loader.Load(j.Path)
	if err != nil && strings.Contains(err.Error(), "excessive aliasing") {
		return outcome{Limit: errAliases.Error()}
	} else if err != nil {
		return outcome{Failure: "helm: " + err.Error()}
	}
	for _, needed := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(d *chart.Chart) bool { return d.Name() == needed.Name }) {
			return outcome{Failure: fmt.Sprintf("the dependency %s is not in charts/; run helm dependency build", needed.Name)}
		}
	}
	withoutGit(loaded)
	o.Chart.Name, o.Chart.KubeVersion = loaded.Name(), loaded.Metadata.KubeVersion
	o.Chart.Values, _ = json.Marshal(ownValues(loaded)) // they came from JSON
	if err := chartutil.ProcessDependencies(loaded, values); err != nil {
		o.Failure = "helm: " + err.Error()
		return o
	}
	for _, crd := range loaded.CRDObjects() {
		o.Chart.CRDs = append(o.Chart.CRDs, renderedFile{Path: filepath.Join(j.Path, crd.Name), Text: crd.File.Data})
	}
	w.chart = loadedChart{loaded, j.Chart, values}
	return o
}

// withoutGit stops a chart at the top of a repository from reading .git, which may hold the token used to clone it.
func withoutGit(c *chart.Chart) {
	c.Files = slices.DeleteFunc(c.Files, func(f *common.File) bool { return slices.Contains(strings.Split(f.Name, "/"), ".git") })
	for _, dependency := range c.Dependencies() {
		withoutGit(dependency)
	}
}

func ownValues(c *chart.Chart) []any {
	all := []any{c.Values}
	for _, dependency := range c.Dependencies() {
		all = append(all, ownValues(dependency)...)
	}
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

func (w *worker) renderRelease(release Release) (map[string]string, error) {
	capabilities := common.DefaultCapabilities.Copy()
	if len(release.ClusterAPIs) > 0 {
		capabilities.APIVersions = release.ClusterAPIs
	}
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, release.APIVersions)
	kube, err := common.ParseKubeVersion(cmp.Or(release.KubeVersion, version.DefaultKubeBinaryVersion+".0"))
	if err != nil {
		return nil, err
	}
	capabilities.KubeVersion = *kube
	options := common.ReleaseOptions{Name: release.Name, Namespace: release.Namespace, Revision: 1, IsInstall: true}
	toRender := w.chart.Chart
	if release.Next {
		// IsUpgrade stays false: with it, charts demand the passwords of the first install.
		toRender = bumped(toRender)
		options.Revision = 2
	}
	// A values schema may refer to other schemas on the network, so it is not applied.
	values, err := commonutil.ToRenderValuesWithSchemaValidation(toRender, w.chart.values, options, capabilities, true)
	if err != nil {
		return nil, err
	}
	return engine.Engine{CustomTemplateFuncs: w.limitedFuncs(release)}.RenderWithContext(context.Background(), toRender, values)
}

// bumped copies a chart and its subcharts, each one patch release later.
func bumped(original *chart.Chart) *chart.Chart {
	next, metadata := *original, *original.Metadata
	metadata.Version, metadata.AppVersion = nextVersion(metadata.Version), nextVersion(metadata.AppVersion)
	next.Metadata = &metadata
	var dependencies []*chart.Chart
	for _, dependency := range original.Dependencies() {
		dependencies = append(dependencies, bumped(dependency))
	}
	next.SetDependencies(dependencies...)
	return &next
}

func nextVersion(text string) string {
	parsed, err := semver.NewVersion(text)
	switch {
	case text == "":
		return ""
	case err != nil:
		return text + "1"
	default:
		next := parsed.IncPatch()
		return next.Original()
	}
}

// collectTemplates lists the templates under the names that the engine gives them.
func collectTemplates(c *chart.Chart, dir string, into map[string]template) {
	for _, file := range c.Templates {
		into[path.Join(c.ChartFullPath(), file.Name)] = template{file: filepath.Join(dir, file.Name), text: file.Data}
	}
	for _, dependency := range c.Dependencies() {
		collectTemplates(dependency, filepath.Join(dir, "charts", unaliased(dependency)), into)
	}
}

// unaliased is the name in a subchart's own Chart.yaml, which an alias replaces in memory.
func unaliased(c *chart.Chart) string {
	var metadata struct{ Name string }
	for _, file := range c.Raw {
		if file.Name == chartFile && yaml.Unmarshal(file.Data, &metadata) == nil {
			return metadata.Name
		}
	}
	return c.Name()
}
