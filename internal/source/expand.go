package source

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"strings"
	texttemplate "text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// expansion asks for the Go templates in a tree's keys and values to be executed, once for each set of parameters.
type expansion struct {
	Tree, Parameters []byte
	Options          []string
}

// Expand executes the Go templates in a tree of JSON values as an ApplicationSet does, and returns a tree for each set
// of parameters. Like a chart, the templates run in the renderer process.
func (l *Loader) Expand(ctx context.Context, name string, tree any, parameters []map[string]any, options []string) ([]any, error) {
	x := &expansion{Options: options}
	x.Tree, _ = json.Marshal(tree)             // it came from JSON
	x.Parameters, _ = json.Marshal(parameters) // so did these
	o, err := l.render(ctx, job{Recipe: Recipe{Input: Input{Path: name}}, Expansion: x, Time: chartTime})
	if err != nil {
		return nil, err
	}
	if o.Failure != "" {
		secrets := &evidence.Secrets{}
		for _, set := range parameters {
			secrets.AddCredentials(set)
		}
		return nil, errors.New(secrets.Redact(o.Failure))
	}
	var trees []any
	return trees, json.Unmarshal(o.Expanded, &trees)
}

var notInName = regexp.MustCompile(`[^a-z0-9.-]`)

// Normalized turns a text into a name, as an ApplicationSet does.
func Normalized(text string) string {
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-.")
}

func (w *worker) expand(x *expansion) (err error) {
	var tree any
	var parameters []map[string]any
	if err := errors.Join(json.Unmarshal(x.Tree, &tree), json.Unmarshal(x.Parameters, &parameters)); err != nil {
		return err
	}
	funcs := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(funcs, name)
	}
	maps.Copy(funcs, w.limitedFuncs(Release{}))
	funcs["normalize"] = Normalized
	funcs["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	funcs["fromYaml"] = func(text string) (value map[string]any, err error) {
		return value, yaml.Unmarshal([]byte(text), &value)
	}
	funcs["fromYamlArray"] = func(text string) (value []any, err error) { return value, yaml.Unmarshal([]byte(text), &value) }
	empty := texttemplate.New("template").Funcs(funcs).Option(x.Options...)
	trees := []any{}
	for _, set := range parameters {
		trees = append(trees, MapTexts(tree, func(text string) string {
			if err != nil || !strings.Contains(text, "{{") {
				return text
			}
			var out strings.Builder
			var parsed *texttemplate.Template
			if parsed, err = texttemplate.Must(empty.Clone()).Parse(text); err == nil {
				err = parsed.Execute(&out, set)
			}
			return out.String()
		}))
	}
	if w.outcome.Expanded, _ = json.Marshal(trees); len(w.outcome.Expanded) > maxOutput { // they are JSON values
		w.giveUp(errOutput)
	}
	return err
}

// MapTexts copies a tree of JSON values, with every key and every text changed.
func MapTexts(tree any, change func(string) string) any {
	switch tree := tree.(type) {
	case map[string]any:
		changed := make(map[string]any, len(tree))
		for key, value := range tree {
			changed[change(key)] = MapTexts(value, change)
		}
		return changed
	case []any:
		changed := make([]any, len(tree))
		for i, item := range tree {
			changed[i] = MapTexts(item, change)
		}
		return changed
	case string:
		return change(tree)
	default:
		return tree
	}
}
