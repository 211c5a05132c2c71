package gitops

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

// mostApplications is the limit for one ApplicationSet. docs/configuration.md states it.
const mostApplications = 10_000

var errTooMany = fmt.Errorf("it generates more than the limit of %d Applications", mostApplications)

type applicationSetSpec struct {
	Generators        []map[string]any
	Template          map[string]any
	TemplatePatch     string
	GoTemplate        bool
	GoTemplateOptions []string
}

// generation is the state of expanding one ApplicationSet.
type generation struct {
	*Planner
	applicationSetSpec
	set *Object
}

func (p *Planner) generateApplications(ctx context.Context, set *Object) (applications []*Object, err error) {
	g := &generation{Planner: p, set: set}
	if err := set.decode(&g.applicationSetSpec); err != nil {
		return nil, err
	}
	for _, generator := range g.Generators {
		parameters, err := g.parametersOf(ctx, generator, 0)
		if err != nil {
			return nil, err
		}
		trees, err := g.expand(ctx, map[string]any{"template": g.templateOf(generator), "patch": g.TemplatePatch}, parameters)
		if err != nil {
			return nil, fmt.Errorf("its template: %w", err)
		}
		for _, tree := range trees {
			application, err := g.applicationOf(tree)
			if err != nil {
				return nil, err
			}
			applications = append(applications, application)
		}
		if len(applications) > mostApplications {
			return nil, errTooMany
		}
	}
	return applications, nil
}

// templateOf lets a generator's own template override the fields that it sets.
func (g *generation) templateOf(generator map[string]any) any {
	template := encode(g.Template)
	for _, settings := range generator {
		if fields, _ := settings.(map[string]any); fields["template"] != nil {
			if merged, err := jsonpatch.MergePatch(template, encode(withoutEmpty(fields["template"]))); err == nil {
				template = merged
			}
		}
	}
	var tree any
	_ = json.Unmarshal(template, &tree) // it was just encoded
	return tree
}

func withoutEmpty(tree any) any {
	fields, isMap := tree.(map[string]any)
	if !isMap {
		return tree
	}
	kept := map[string]any{}
	for key, value := range fields {
		if text, isText := value.(string); value != nil && (!isText || text != "") {
			kept[key] = withoutEmpty(value)
		}
	}
	return kept
}

var flatParameter = regexp.MustCompile(`\{\{\s*([^{}]*?)\s*\}\}`)

// expand fills a tree in, once for each set of parameters.
func (g *generation) expand(ctx context.Context, tree any, parameters []map[string]any) (trees []any, err error) {
	if g.GoTemplate {
		return g.Loader.Expand(ctx, g.set.At.File, tree, parameters, g.GoTemplateOptions)
	}
	const longest = 64 << 20
	size, length := len(encode(tree)), 0
	for _, set := range parameters {
		length += size
		flat := flatten(set)
		trees = append(trees, source.MapTexts(tree, func(text string) string {
			return flatParameter.ReplaceAllStringFunc(text, func(use string) string {
				value, isSet := flat[flatParameter.FindStringSubmatch(use)[1]]
				if length += len(value); !isSet || length > longest {
					return use
				}
				return value
			})
		}))
		if length > longest {
			return nil, errors.New("it expands to more than the limit of 64 MB")
		}
	}
	return trees, nil
}

// flatten names each value by its dotted path.
func flatten(parameters map[string]any) map[string]string {
	flat := map[string]string{}
	var add func(path string, value any)
	add = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, child := range value {
				add(strings.TrimPrefix(path+"."+key, "."), child)
			}
		case []any:
			for i, item := range value {
				add(fmt.Sprint(path, ".", i), item)
			}
		default:
			flat[path] = fmt.Sprint(value)
		}
	}
	add("", parameters)
	return flat
}

func (g *generation) applicationOf(tree any) (*Object, error) {
	parts, _ := tree.(map[string]any)
	text := encode(parts["template"])
	if patch, _ := parts["patch"].(string); strings.TrimSpace(patch) != "" {
		converted, err := yaml.YAMLToJSON([]byte(patch))
		if err == nil && string(converted) != "null" {
			text, err = jsonpatch.MergePatch(text, converted)
		}
		if err != nil {
			return nil, errors.New("its templatePatch does not give a valid patch")
		}
	}
	application := *g.set
	application.Kind, application.content = applicationKind, nil
	_ = json.Unmarshal(text, &application.content) // a template that is no map has no name
	if application.Name = (&unstructured.Unstructured{Object: application.content}).GetName(); application.Name == "" {
		return nil, errors.New("its template gives an Application no name")
	}
	return &application, nil
}
