package source

import (
	"errors"
	"fmt"
	"math"

	"go.yaml.in/yaml/v3"
)

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)

// converter reads a YAML tree as kubectl does, by the rules of YAML 1.1 and JSON:
// keys and dates are strings, and a bare yes or off is a boolean.
type converter struct {
	// offset is the number of lines in the file before the tree's text.
	offset      int
	lastKeyWins bool
	// inAlias counts the aliases that are open, and expanded the values that all have given.
	inAlias, expanded int
}

var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func (c *converter) fail(node *yaml.Node, cause error) error {
	return fmt.Errorf("line %d: %w", c.offset+node.Line, cause)
}

func (c *converter) value(node *yaml.Node, depth int) (any, error) {
	if depth > maxDepth {
		return nil, c.fail(node, errTooDeep)
	}
	if c.expanded += min(c.inAlias, 1); c.expanded > maxExpansion {
		return nil, c.fail(node, fmt.Errorf("aliases expand to more than the limit of %d values", maxExpansion))
	}
	switch node.Kind {
	case yaml.AliasNode:
		c.inAlias++
		defer func() { c.inAlias-- }()
		return c.value(node.Alias, depth+1)
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, child := range node.Content {
			var err error
			if items[i], err = c.value(child, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		return c.scalar(node)
	}
}

func (c *converter) scalar(node *yaml.Node) (any, error) {
	if len(node.Value) <= len("yes") && node.Style == 0 {
		if boolean, ok := oldBooleans[node.Value]; ok {
			return boolean, nil
		}
	}
	if node.Tag == "!!str" || node.Tag == "!!timestamp" {
		return node.Value, nil
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, c.fail(node, YAMLError(err))
	}
	switch value := value.(type) {
	case int:
		return int64(value), nil
	case uint64:
		return float64(value), nil
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, c.fail(node, errors.New("JSON has no such number; put it in quotes"))
		}
		if whole := int64(value); float64(whole) == value {
			return whole, nil
		}
		return value, nil
	case nil, bool, int64, string:
		return value, nil
	default:
		return node.Value, nil
	}
}

func (c *converter) mapping(node *yaml.Node, depth int) (any, error) {
	entries := make(map[string]any, len(node.Content)/2)
	var merged []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		key, child := resolve(node.Content[i]), node.Content[i+1]
		if key.Kind != yaml.ScalarNode {
			return nil, c.fail(key, errors.New("a key must be text; "+templateHint))
		}
		if key.Tag == "!!merge" {
			merged = append(merged, mergeSources(child)...)
			continue
		}
		if _, seen := entries[key.Value]; seen && !c.lastKeyWins {
			return nil, c.fail(key, fmt.Errorf("mapping key %q already defined at line %d", key.Value, c.offset+firstKey(node, key.Value).Line))
		}
		var err error
		if entries[key.Value], err = c.value(child, depth+1); err != nil {
			return nil, err
		}
	}
	for _, source := range merged {
		value, err := c.value(source, depth+1)
		if err != nil {
			return nil, err
		}
		inherited, isMap := value.(map[string]any)
		if !isMap {
			return nil, c.fail(source, errors.New("only maps can be merged with <<"))
		}
		for key, item := range inherited {
			if _, own := entries[key]; !own {
				entries[key] = item
			}
		}
	}
	return entries, nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func mergeSources(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

func firstKey(mapping *yaml.Node, name string) *yaml.Node {
	for i := 0; i < len(mapping.Content); i += 2 {
		if resolve(mapping.Content[i]).Value == name {
			return mapping.Content[i]
		}
	}
	return mapping
}
