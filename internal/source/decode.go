package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"
)

type document struct {
	value any
	line  int
}

// decode reads a stream of YAML or JSON documents into the types that
// unstructured objects use.
func decode(text []byte) ([]document, error) {
	if values, isJSON := splitJSON(text); isJSON {
		return decodeJSON(text, values)
	}
	var documents []document
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, YAMLError(err)
		}
		doc, err := decodeNode(node.Content[0])
		if err != nil {
			return nil, err
		}
		documents = append(documents, doc)
	}
}

func decodeNode(node *yaml.Node) (document, error) {
	doc := document{line: node.Line}
	if err := readAsKubectlDoes(node); err != nil {
		return doc, err
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return doc, YAMLError(err)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return doc, fmt.Errorf("line %d: %w", node.Line, err)
	}
	return doc, kjson.UnmarshalCaseSensitivePreserveInts(encoded, &doc.value)
}

var oldBooleans = map[string]string{
	"y": "true", "Y": "true", "yes": "true", "Yes": "true", "YES": "true", "on": "true", "On": "true", "ON": "true",
	"n": "false", "N": "false", "no": "false", "No": "false", "NO": "false", "off": "false", "Off": "false", "OFF": "false",
}

// readAsKubectlDoes retags scalars for YAML 1.1 and JSON: keys and dates are
// strings, and a bare yes or off is a boolean.
func readAsKubectlDoes(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		if boolean, ok := oldBooleans[node.Value]; ok && node.Style == 0 {
			node.Tag, node.Value = "!!bool", boolean
		} else if node.Tag == "!!timestamp" {
			node.Tag = "!!str"
		}
	}
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		switch {
		case isKey && (child.Kind == yaml.MappingNode || child.Kind == yaml.SequenceNode):
			return fmt.Errorf("line %d: a key must be text; is this a template that has not been rendered?", child.Line)
		case isKey && child.Tag != "!!merge":
			child.Tag = "!!str"
		default:
			if err := readAsKubectlDoes(child); err != nil {
				return err
			}
		}
	}
	return nil
}

// The parser quotes a value in these two ways, and the value may be a Secret's:
// an unquoted password that begins with * reads as an alias.
var quotedValue = regexp.MustCompile("(unknown anchor) '.*'( referenced)| `.*`")

// YAMLError restates a parser's error on one line, without any value.
func YAMLError(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if typeError, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = strings.Join(typeError.Errors, "; ")
	}
	return errors.New(quotedValue.ReplaceAllString(message, "$1$2"))
}

type span struct{ start, end int }

// splitJSON finds the documents of a JSON stream. YAML's parser will not do for
// these: it refuses escaped surrogate pairs and documents with no separator.
func splitJSON(text []byte) ([]span, bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, false
	}
	var spans []span
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return spans, errors.Is(err, io.EOF)
		}
		end := int(decoder.InputOffset())
		spans = append(spans, span{end - len(raw), end})
	}
}

func decodeJSON(text []byte, spans []span) ([]document, error) {
	var documents []document
	line, counted := 1, 0
	for _, s := range spans {
		line, counted = line+bytes.Count(text[counted:s.start], []byte("\n")), s.start
		doc := document{line: line}
		duplicates, err := kjson.UnmarshalStrict(text[s.start:s.end], &doc.value, kjson.DisallowDuplicateFields)
		if err := errors.Join(append(duplicates, err)...); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		documents = append(documents, doc)
	}
	return documents, nil
}
