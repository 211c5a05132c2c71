package source

import (
	"bytes"
	"encoding/json"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// lineInYAML follows a path as far as it leads, and returns the line reached.
func lineInYAML(node *yaml.Node, path []string) int {
	line := node.Line
	for _, step := range path {
		key, value := child(resolve(node), step)
		if key == nil {
			break
		}
		line, node = key.Line, value
	}
	return line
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

// child finds an entry of a map or an item of a list. checkTree has already rejected cyclic merge keys.
func child(node *yaml.Node, step string) (key, value *yaml.Node) {
	if node.Kind == yaml.SequenceNode {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i], node.Content[i]
		}
		return nil, nil
	}
	var merged []*yaml.Node
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].Tag == "!!merge" {
			merged = append(merged, mergeSources(node.Content[i+1])...)
		} else if node.Content[i].Value == step {
			return node.Content[i], node.Content[i+1]
		}
	}
	for _, source := range merged {
		if key, value := child(resolve(source), step); key != nil {
			return key, value
		}
	}
	return nil, nil
}

// lineInJSON is lineInYAML for valid JSON, counting from 0.
func lineInJSON(text []byte, path []string) int {
	if len(path) == 0 || bytes.IndexByte(text, '\n') < 0 {
		return 0
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	reached := 0
	for _, step := range path {
		if !seek(decoder, step) {
			break
		}
		reached = int(decoder.InputOffset())
		// Before a list item, the decoder is at the comma that follows the previous item.
		if _, err := strconv.Atoi(step); err == nil {
			reached = len(text) - len(bytes.TrimLeft(text[reached:], ", \t\r\n"))
		}
	}
	return bytes.Count(text[:reached], []byte("\n"))
}

// seek enters a map or a list, and stops before the value that step names.
func seek(decoder *json.Decoder, step string) bool {
	open, _ := decoder.Token() // the text is valid
	if open != json.Delim('{') && open != json.Delim('[') {
		return false
	}
	for i := 0; decoder.More(); i++ {
		var name json.Token = strconv.Itoa(i)
		if open == json.Delim('{') {
			name, _ = decoder.Token()
		}
		if name == step {
			return true
		}
		if decoder.Decode(new(json.RawMessage)) != nil {
			break
		}
	}
	return false
}
