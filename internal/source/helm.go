package source

import (
	"cmp"
	"context"
	"fmt"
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
	"k8s.io/component-base/version"
)

const chartFile = "Chart.yaml"

// isChart tells a chart from a folder of manifests that has a stray Chart.yaml.
func isChart(dir string) bool {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	if !has(chartFile) {
		return false
	}
	metadata, err := chartutil.LoadChartfile(filepath.Join(dir, chartFile))
	return has("templates") || has("charts") || err == nil && len(metadata.Dependencies) > 0
}

func isChartArchive(path string) bool {
	_, err := loader.LoadFile(path)
	return err == nil
}

// Release is what Helm is told when it renders a chart.
type Release struct {
	Name, Namespace string
	// KubeVersion is by default that of the sandbox.
	KubeVersion string
	APIVersions []string
	// Next renders the upgrade to a later version of the chart and of its application.
	Next bool
}

// HelmChart is a chart with its values. It can be rendered from several goroutines.
type HelmChart struct {
	path   string
	chart  *chart.Chart
	values *Values
}

// LoadChart reads a chart's folder or archive. It downloads nothing.
func LoadChart(path string, values *Values) (*HelmChart, error) {
	if values == nil {
		values = &Values{tree: map[string]any{}}
	}
	c := &HelmChart{path: path, values: values}
	var err error
	if c.chart, err = loader.Load(path); err != nil {
		return nil, c.fail(err)
	}
	values.noteSecrets(c.chart.Values, false)
	for _, needed := range c.chart.Metadata.Dependencies {
		if !slices.ContainsFunc(c.chart.Dependencies(), func(d *chart.Chart) bool { return d.Name() == needed.Name }) {
			return nil, fmt.Errorf("%s: the dependency %s is not in charts/; run helm dependency build", path, needed.Name)
		}
	}
	if err := chartutil.ProcessDependencies(c.chart, values.tree); err != nil {
		return nil, c.fail(err)
	}
	return c, nil
}

func (c *HelmChart) fail(err error) error {
	return fmt.Errorf("%s: helm: %s", c.path, c.values.secrets.Redact(strings.Join(strings.Fields(YAMLError(err).Error()), " ")))
}

// Render hands over the objects that `helm template` would print, hooks and tests included.
func (c *HelmChart) Render(ctx context.Context, release Release, visit func(Manifest) error) error {
	if c.chart.Metadata.Type == "library" {
		return nil
	}
	rendered, err := c.render(ctx, release)
	if err != nil {
		return c.fail(err)
	}
	templates := map[string]template{}
	collectTemplates(c.chart, c.path, templates)
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		if err := templates[name].read(rendered[name], visit); err != nil {
			return err
		}
	}
	return nil
}

func (c *HelmChart) render(ctx context.Context, release Release) (map[string]string, error) {
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, release.APIVersions)
	kube, err := common.ParseKubeVersion(cmp.Or(release.KubeVersion, version.DefaultKubeBinaryVersion+".0"))
	if err != nil {
		return nil, err
	}
	capabilities.KubeVersion = *kube
	options := common.ReleaseOptions{Name: release.Name, Namespace: release.Namespace, Revision: 1, IsInstall: true}
	subject := c.chart
	if release.Next {
		// IsUpgrade stays false: with it, charts demand the passwords of the first install.
		subject, options.Revision = bumped(subject), 2
	}
	// A schema may refer to others on the network, so it is not applied.
	values, err := commonutil.ToRenderValuesWithSchemaValidation(subject, c.values.tree, options, capabilities, true)
	if err != nil {
		return nil, err
	}
	return engine.Engine{CustomTemplateFuncs: cheapFuncs()}.RenderWithContext(ctx, subject, values)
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
