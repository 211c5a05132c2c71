package gitops

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

type chartSpec struct {
	Chart, Version           string
	SourceRef                sourceRef
	ValuesFiles              []string
	ValuesFile               string
	IgnoreMissingValuesFiles bool
}

type valuesRef struct {
	Kind, Name, ValuesKey, TargetPath string
	Optional                          bool
}

type releaseSpec struct {
	Chart                        struct{ Spec chartSpec }
	ChartRef                     *sourceRef
	ReleaseName, TargetNamespace string
	Values                       json.RawMessage
	ValuesFrom                   []valuesRef
	CommonMetadata               commonMetadata
	PostRenderers                []struct{ Kustomize map[string]any }
}

func (p *Planner) planRelease(u *Unit) error {
	var spec releaseSpec
	if err := u.Deployer.decode(&spec); err != nil {
		return err
	}
	u.Namespace, u.Upgrades = cmp.Or(spec.TargetNamespace, u.Deployer.Namespace), true
	u.labels, u.annotations = map[string]string{"app.kubernetes.io/managed-by": "Helm"}, spec.CommonMetadata.Annotations
	maps.Copy(u.labels, spec.CommonMetadata.Labels)
	r := source.Recipe{
		Input: source.Input{Kind: source.Chart}, At: u.Deployer.At,
		Release: p.release(releaseName(spec, u.Deployer.Name), cmp.Or(u.Namespace, "default")),
	}
	if err := p.findChart(&r, u, spec); err != nil {
		return err
	}
	for _, ref := range spec.ValuesFrom {
		if err := p.addValues(&r.Values, u, ref); err != nil {
			return err
		}
	}
	r.Values.Layers = append(r.Values.Layers, source.Layer{Name: "spec.values", Text: spec.Values})
	for _, renderer := range spec.PostRenderers {
		if len(renderer.Kustomize) > 0 {
			r.PostRenderers = append(r.PostRenderers, asKustomization(renderer.Kustomize))
		}
	}
	u.Recipes = []source.Recipe{r}
	return nil
}

// releaseName shortens a long name as Flux does.
func releaseName(spec releaseSpec, name string) string {
	const longest, kept = 53, 40
	if spec.TargetNamespace != "" {
		name = spec.TargetNamespace + "-" + name
	}
	if name = cmp.Or(spec.ReleaseName, name); len(name) > longest {
		return fmt.Sprintf("%s-%x", name[:kept], sha256.Sum256([]byte(name)))[:longest]
	}
	return name
}

// asKustomization turns the patches that older versions of HelmRelease have as objects into text.
func asKustomization(renderer map[string]any) []byte {
	patches, _ := renderer["patches"].([]any)
	merges, _ := renderer["patchesStrategicMerge"].([]any)
	operations, _ := renderer["patchesJson6902"].([]any)
	for _, patch := range merges {
		patches = append(patches, map[string]any{"patch": string(encode(patch))})
	}
	for _, entry := range operations {
		fields, _ := entry.(map[string]any)
		patches = append(patches, map[string]any{"target": fields["target"], "patch": string(encode(fields["patch"]))})
	}
	return encode(map[string]any{"patches": patches, "images": renderer["images"]})
}

func (p *Planner) findChart(r *source.Recipe, u *Unit, spec releaseSpec) error {
	chart, deployer := spec.Chart.Spec, u.Deployer
	if ref := spec.ChartRef; ref != nil {
		o := p.find(ref.Kind+sourceGroup, ref.Namespace, ref.Name, deployer)
		if o == nil {
			return fmt.Errorf("its chart is in the %s %s, which is not in the input", ref.Kind, ref.Name)
		}
		if ref.Kind != "HelmChart" {
			var from sourceSpec
			err := o.decode(&from)
			r.Remote = ociChart(from.URL, cmp.Or(from.Ref.SemVer, strings.TrimSuffix(from.Ref.Tag, "latest")))
			r.Remote.Digest = cmp.Or(from.Ref.Digest, r.Remote.Digest)
			return err
		}
		if err := o.decode(&chart); err != nil {
			return err
		}
		chart.SourceRef.Namespace = o.Namespace
	}
	files := slices.DeleteFunc(append([]string{chart.ValuesFile}, chart.ValuesFiles...), func(name string) bool { return name == "" })
	if chart.SourceRef.Kind != "HelmRepository" {
		return p.findLocalChart(r, u, chart, files)
	}
	from, _, err := p.sourceOf(deployer, chart.SourceRef) // without its repository, a chart can still be supplied by name
	r.Remote = source.ChartRef{Name: chart.Chart, Version: chart.Version, Repository: from.URL}
	for _, name := range files {
		r.Values.Layers = append(r.Values.Layers, source.Layer{Name: name, InChart: true, Optional: chart.IgnoreMissingValuesFiles})
	}
	return err
}

// ociChart splits the address of a chart in a registry. The version may end in @DIGEST.
func ociChart(address, version string) source.ChartRef {
	repository, name := path.Split(strings.TrimSuffix(address, "/"))
	version, digest, _ := strings.Cut(version, "@")
	return source.ChartRef{Name: name, Version: version, Repository: repository, Digest: digest}
}

func (p *Planner) findLocalChart(r *source.Recipe, u *Unit, chart chartSpec, files []string) error {
	found, err := p.locateIn(u, chart.SourceRef, chart.Chart)
	if err != nil {
		return err
	}
	r.Path = found.path
	for _, name := range files {
		if err := p.addFile(&r.Values, path.Join(found.root, name), chart.IgnoreMissingValuesFiles); err != nil {
			return err
		}
	}
	return nil
}

func (p *Planner) addFile(values *source.Values, file string, isOptional bool) error {
	layer, err := p.Loader.ReadLayer(file)
	if err == nil {
		values.Layers = append(values.Layers, layer)
	} else if isOptional && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (p *Planner) addValues(values *source.Values, u *Unit, ref valuesRef) error {
	var entries map[string]string
	o := p.find(ref.Kind, "", ref.Name, u.Deployer)
	if o != nil {
		entries, _ = o.data()
	}
	key := cmp.Or(ref.ValuesKey, "values.yaml")
	text, isKnown := entries[key]
	switch {
	case ref.TargetPath != "" && !isKnown && ref.Optional:
	case ref.TargetPath != "" && !isKnown:
		values.SetString = append(values.SetString, ref.TargetPath+"="+evidence.UnsetVariable(key))
	case ref.TargetPath != "" && len(text) > 1 && strings.ContainsRune(`"'`, rune(text[0])) && text[0] == text[len(text)-1]:
		values.SetString = append(values.SetString, ref.TargetPath+"="+escapeCommas(text[1:len(text)-1]))
	case ref.TargetPath != "":
		values.Set = append(values.Set, ref.TargetPath+"="+escapeCommas(text))
	case isKnown:
		values.Layers = append(values.Layers, source.Layer{Name: ref.Kind + " " + ref.Name, Text: []byte(text)})
	case ref.Kind == "Secret" || ref.Optional: // a Secret mostly holds credentials, on which no rule depends
		u.Notes = append(u.Notes, fmt.Sprintf("%s was rendered without the values in %s %s, which daytwo cannot read",
			u.Deployer, ref.Kind, ref.Name))
	default:
		return fmt.Errorf("its values are in the key %s of %s %s, which is not in the input", key, ref.Kind, ref.Name)
	}
	return nil
}

// escapeCommas keeps Helm's --set from splitting a value that is not a list.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.ReplaceAll(strings.ReplaceAll(value, `\,`, ","), ",", `\,`)
}
