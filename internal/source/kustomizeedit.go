package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/kustomize"
	"github.com/fluxcd/pkg/sourceignore"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// Flux, Argo CD and kustomize's helmCharts write files before or during a build. In the renderer process those files
// exist only in memory.

const sourceIgnore = ".sourceignore"

// prepareTop replaces the top kustomization with what Flux or Argo CD would build.
func (d *tracingDisk) prepareTop(r Recipe) error {
	dir := d.worker.paths.real(r.Path)
	d.top = kustomizationFile(dir)
	switch {
	case !d.bounds.containResolved(dir):
		d.worker.outcome.Outside = r.Path
		return errInOutcome
	case r.Flux != nil:
		var object unstructured.Unstructured
		if err := json.Unmarshal(r.Flux, &object.Object); err != nil {
			return err
		}
		root := d.worker.paths.real(r.Root)
		text, file, _, err := kustomize.NewGeneratorWithIgnore(root, d.ignored(root, dir), object).GenerateManifest(dir)
		d.top, d.inMemory[file] = file, text
		return err
	case r.Edits != nil:
		text, err := d.readChecked(d.top)
		if err == nil {
			d.inMemory[d.top], err = edited(text, r.Edits)
		}
		return err
	default:
		return nil
	}
}

// ignored lists the patterns of the files that Flux leaves out of a repository, relative to a folder.
func (d *tracingDisk) ignored(root, dir string) string {
	patterns := strings.Split(strings.Join([]string{sourceignore.ExcludeVCS, sourceignore.ExcludeCI, sourceignore.ExcludeExtra}, ","), ",")
	below, _ := filepath.Rel(root, dir) // both are absolute
	text, _ := d.readChecked(filepath.Join(root, sourceIgnore))
	for pattern := range strings.FieldsSeq(string(text)) {
		rest, isBelow := strings.CutPrefix(strings.TrimPrefix(pattern, "/"), below+"/")
		switch isAnchored := strings.Contains(strings.TrimSuffix(strings.TrimPrefix(pattern, "**/"), "/"), "/"); {
		case isBelow && rest != "":
			patterns = append(patterns, "/"+rest)
		case below == "." || !isAnchored && strings.Trim(pattern, "*") != "":
			patterns = append(patterns, pattern)
		}
	}
	return strings.Join(patterns, "\n")
}

// edited adds to a kustomization's lists and maps, and replaces its other fields.
func edited(text, edits []byte) ([]byte, error) {
	var settings, added map[string]any
	if err := errors.Join(yaml.Unmarshal(text, &settings), json.Unmarshal(edits, &added)); err != nil {
		return nil, err
	}
	for key, value := range settings {
		switch more := added[key].(type) {
		case []any:
			own, _ := value.([]any)
			added[key] = slices.Concat(own, more)
		case map[string]any:
			if own, isMap := value.(map[string]any); isMap {
				maps.Copy(own, more)
				added[key] = own
			}
		case nil:
			added[key] = value
		}
	}
	return yaml.Marshal(added)
}

func chartHome(given string) string { return cmp.Or(given, types.HelmDefaultHome) }

// withCharts renders a kustomization's helmCharts, and turns each into a resource.
func (d *tracingDisk) withCharts(file string, text []byte) ([]byte, error) {
	var k types.Kustomization
	var settings map[string]any
	if k.Unmarshal(text) != nil || len(k.HelmCharts) == 0 || yaml.Unmarshal(text, &settings) != nil {
		return text, nil // kustomize reports the error
	}
	resources, _ := settings["resources"].([]any)
	for i, c := range k.HelmCharts {
		output, err := d.inflate(filepath.Dir(file), &k, c)
		if err != nil {
			d.chartError = fmt.Errorf("the chart %s: %w", c.Name, err)
			return nil, err
		}
		name := fmt.Sprint(".helm-chart-", i)
		d.inMemory[filepath.Join(filepath.Dir(file), name)], resources = []byte(output), append(resources, name)
	}
	settings["resources"] = resources
	delete(settings, "helmCharts")
	delete(settings, "helmGlobals")
	return yaml.Marshal(settings)
}

func (d *tracingDisk) inflate(dir string, k *types.Kustomization, c types.HelmChart) (string, error) {
	home := filepath.Join(dir, chartHome(cmp.Or(k.HelmGlobals, &types.HelmGlobals{}).ChartHome))
	if c.Repo != "" && c.Version != "" {
		home = filepath.Join(home, c.Name+"-"+c.Version)
	}
	r := Recipe{Input: Input{Path: filepath.Join(home, c.Name)}, Release: d.worker.job.Release}
	if ref := (ChartRef{Name: c.Name, Version: c.Version, Repository: c.Repo}); !d.Exists(r.Path) {
		if r.Path = d.worker.job.Supplied[ref]; r.Path == "" {
			d.worker.outcome.Needs = append(d.worker.outcome.Needs, ref)
			return "", errInOutcome
		}
	}
	r.Release.Name, r.Release.Namespace = cmp.Or(c.ReleaseName, DefaultRelease), cmp.Or(c.Namespace, k.Namespace, "default")
	r.Release.KubeVersion = cmp.Or(c.KubeVersion, r.Release.KubeVersion)
	r.Release.APIVersions = slices.Concat(r.Release.APIVersions, c.ApiVersions)
	var err error
	if r.Values, err = d.valuesOf(dir, c); err != nil {
		return "", err
	}
	d.worker.outcome.Values = append(d.worker.outcome.Values, r.Values)
	files, err := d.worker.renderChart(r)
	var documents []string
	for _, file := range files {
		documents = append(documents, helmSeparator.Split(file.Output, -1)...)
	}
	documents = slices.DeleteFunc(documents, func(text string) bool { return c.SkipHooks && isHook.MatchString(text) })
	return strings.Join(documents, "\n---\n"), err
}

func (d *tracingDisk) valuesOf(dir string, c types.HelmChart) (v Values, err error) {
	for _, name := range append([]string{c.ValuesFile}, c.AdditionalValuesFiles...) {
		layer := Layer{Name: name}
		if name != "" {
			if layer.Text, err = d.readChecked(filepath.Join(dir, name)); err != nil {
				return v, err
			}
		}
		v.Layers = append(v.Layers, layer)
	}
	if len(c.ValuesInline) == 0 {
		return v, nil
	}
	inline := Layer{Name: "valuesInline"}
	inline.Text, err = json.Marshal(c.ValuesInline)
	switch c.ValuesMerge {
	case "replace":
		v.Layers[0] = inline
	case "merge": // the file wins
		v.Layers = slices.Insert(v.Layers, 0, inline)
	default:
		v.Layers = slices.Insert(v.Layers, 1, inline)
	}
	return v, err
}
