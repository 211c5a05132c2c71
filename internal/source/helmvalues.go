package source

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
)

// Values override a chart's default values. They go to the renderer as text, so that every value keeps the type that
// Helm gives it.
type Values struct {
	Layers         []Layer
	Set, SetString []string
}

// Layer is one map of values. A later layer overrides an earlier layer.
type Layer struct {
	// Name is the file, or else says where the values come from.
	Name string
	Text []byte
	// InChart says that Name is a file of the chart itself. Optional says that the chart need not have the file.
	InChart, Optional bool
}

// ReadValues reads Helm's --values, --set and --set-string, and checks them.
func ReadValues(files, set, setString []string) (Values, error) {
	v := Values{Set: set, SetString: setString}
	for _, file := range files {
		layer, err := ReadLayer(file)
		if err != nil {
			return v, err
		}
		v.Layers = append(v.Layers, layer)
	}
	_, err := v.merge(nil)
	return v, err
}

// ReadLayer reads a file of values that the user has named.
func ReadLayer(file string) (Layer, error) {
	text, err := ReadText(file)
	return Layer{Name: file, Text: bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))}, err
}

// ReadLayer reads a file of values that an input names.
func (l *Loader) ReadLayer(file string) (Layer, error) {
	if err := l.CheckInBounds(file); err != nil {
		return Layer{}, err
	}
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() { // a pipe would block for ever
		return Layer{}, fmt.Errorf("%s is not a file", file)
	}
	return ReadLayer(file)
}

// merge leaves out the layers that are in the chart if chartFiles is nil.
func (v Values) merge(chartFiles []*common.File) (map[string]any, error) {
	merged := map[string]any{}
	for _, layer := range v.Layers {
		if layer.InChart {
			i := slices.IndexFunc(chartFiles, func(f *common.File) bool { return f.Name == path.Clean(layer.Name) })
			if i >= 0 {
				layer.Text = chartFiles[i].Data
			} else if !layer.Optional && chartFiles != nil {
				return nil, fmt.Errorf("the chart has no file %s", layer.Name)
			}
		}
		if err := CheckAliases(layer.Text); err != nil {
			return nil, fmt.Errorf("%s: %w", layer.Name, err)
		}
		tree, err := loader.LoadValues(bytes.NewReader(layer.Text))
		if err != nil {
			return nil, fmt.Errorf("%s: not a map of values: %w", layer.Name, YAMLError(err))
		}
		merged = loader.MergeMaps(merged, tree)
	}
	for _, flag := range []struct {
		name    string
		entries []string
		parse   func(string, map[string]any) error
	}{{"--set", v.Set, strvals.ParseInto}, {"--set-string", v.SetString, strvals.ParseIntoString}} {
		for i, entry := range flag.entries {
			// Any part of a malformed entry may be a password, so none is quoted.
			if flag.parse(entry, merged) != nil {
				return nil, fmt.Errorf(`%s, number %d: must be KEY=VALUE, with a comma in a value written as \,`, flag.name, i+1)
			}
		}
	}
	return merged, nil
}
