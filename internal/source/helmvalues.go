package source

import (
	"bytes"
	"fmt"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
)

// Values are the user's overrides of a chart's default values.
type Values struct {
	sources valueSources
	tree    map[string]any
}

// valueSources go to the renderer as text, so that every value keeps the type that Helm gives it.
type valueSources struct {
	Files          []renderedFile
	Set, SetString []string
}

// ReadValues merges Helm's --values, --set and --set-string, in that order.
func ReadValues(files, set, setString []string) (_ *Values, err error) {
	v := &Values{sources: valueSources{Set: set, SetString: setString}}
	for _, file := range files {
		text, err := ReadText(file)
		if err != nil {
			return nil, err
		}
		if err := checkAliases(text); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		v.sources.Files = append(v.sources.Files, renderedFile{Path: file, Text: text})
	}
	v.tree, err = v.sources.merge()
	return v, err
}

func (s valueSources) merge() (map[string]any, error) {
	merged := map[string]any{}
	for _, file := range s.Files {
		tree, err := loader.LoadValues(bytes.NewReader(file.Text))
		if err != nil {
			return nil, fmt.Errorf("%s: not a map of values: %w", file.Path, YAMLError(err))
		}
		merged = loader.MergeMaps(merged, tree)
	}
	for _, flag := range []struct {
		name    string
		entries []string
		parse   func(string, map[string]any) error
	}{{"--set", s.Set, strvals.ParseInto}, {"--set-string", s.SetString, strvals.ParseIntoString}} {
		for i, entry := range flag.entries {
			// Any part of a malformed entry may be a password, so none is quoted.
			if flag.parse(entry, merged) != nil {
				return nil, fmt.Errorf(`%s, number %d: must be KEY=VALUE, with a comma in a value written as \,`, flag.name, i+1)
			}
		}
	}
	return merged, nil
}
