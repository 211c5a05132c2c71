package config

import (
	"fmt"
	"strconv"

	"go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"
	kyaml "sigs.k8s.io/yaml"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Content is the value of a step: a text, or an object or a part of an object.
type Content struct {
	Text   string
	Object map[string]any

	node *yaml.Node
}

// UnmarshalYAML reads a map as kubectl does, which differs from the rest of the file on words such as yes.
func (c *Content) UnmarshalYAML(node *yaml.Node) error {
	if c.node = withoutAliases(node); c.node.Kind != yaml.MappingNode {
		if c.node.Tag == "!!str" {
			c.Text = c.node.Value
		}
		return nil
	}
	err := node.Decode(new(any)) // this finds a repeated key, with its line
	if err != nil {
		return sectionError{source.YAMLError(err)}
	}
	text, err := yaml.Marshal(c.node)
	if err == nil {
		text, err = kyaml.YAMLToJSON(text)
	}
	if err != nil {
		return sectionError{fmt.Errorf("line %d: %w", node.Line, source.YAMLError(err))}
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(text, &c.Object)
}

// withoutAliases copies a node, so that it needs no anchor of another part of the file.
func withoutAliases(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return withoutAliases(node.Alias)
	}
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line}
	if node.Tag == "!!null" { // an empty value in a flow map would be written as an empty string
		copied.Value = "null"
	}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, withoutAliases(child))
	}
	return copied
}

// LineOf returns the line of a field, or of its nearest parent. A list item is named by its number.
func (c *Content) LineOf(path ...string) int {
	node, line := c.node, c.node.Line
	for _, name := range path {
		for i, child := range node.Content {
			if node.Kind == yaml.MappingNode && i%2 == 0 && child.Value == name {
				node, line = node.Content[i+1], child.Line
				break
			} else if node.Kind == yaml.SequenceNode && strconv.Itoa(i) == name {
				node, line = child, child.Line
				break
			}
		}
	}
	return line
}
