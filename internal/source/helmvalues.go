package source

import (
	"bytes"
	"fmt"
	"regexp"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Values are what the user lays over a chart's own values.
type Values struct {
	tree map[string]any
	// secrets are taken out of a template's errors, which can quote any value.
	secrets evidence.Secrets
}

// ReadValues merges Helm's --values, --set and --set-string, in that order.
func ReadValues(files, set, setString []string) (*Values, error) {
	v := &Values{tree: map[string]any{}}
	for _, file := range files {
		text, err := ReadText(file)
		if err != nil {
			return nil, err
		}
		tree, err := loader.LoadValues(bytes.NewReader(text))
		if err != nil {
			return nil, fmt.Errorf("%s: not a map of values: %w", file, YAMLError(err))
		}
		v.tree = loader.MergeMaps(v.tree, tree)
	}
	for _, flag := range []struct {
		name    string
		entries []string
		parse   func(string, map[string]any) error
	}{{"--set", set, strvals.ParseInto}, {"--set-string", setString, strvals.ParseIntoString}} {
		for i, entry := range flag.entries {
			// Any part of a malformed entry may be a password, so none is quoted.
			if flag.parse(entry, v.tree) != nil {
				return nil, fmt.Errorf(`%s, number %d: must be KEY=VALUE, with a comma in a value written as \,`, flag.name, i+1)
			}
		}
	}
	v.noteSecrets(v.tree, false)
	return v, nil
}

var secretKey = regexp.MustCompile(`(?i)pass|secret|token|key$|credential|auth`)

func (v *Values) noteSecrets(value any, secret bool) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			v.noteSecrets(item, secret || secretKey.MatchString(key))
		}
	case []any:
		for _, item := range value {
			v.noteSecrets(item, secret)
		}
	case bool, nil:
	default:
		if secret {
			v.secrets.Add(fmt.Sprint(value))
		}
	}
}
