package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"
)

// document is a value in the types that unstructured objects use.
type document struct {
	value any
	// line finds a field, or else the nearest one above it.
	line func(path []string) int
}

func (d document) below(value any, path ...string) document {
	return document{value, func(rest []string) int { return d.line(slices.Concat(path, rest)) }}
}

func (p parser) decode(in piece) ([]document, error) {
	if err := checkText(p.file, in.text, in.line); err != nil {
		return nil, err
	}
	decode := p.decodeYAML
	if in.form == jsonDocument || in.form == jsonItem {
		decode = decodeJSON
	}
	documents, err := decode(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.file, err)
	}
	return documents, nil
}

func (p parser) decodeYAML(in piece) ([]document, error) {
	doc, isPlain := parsePlain(string(in.text), in.line)
	if !isPlain {
		return p.decodeByLibrary(in)
	}
	items, isList := doc.value.([]any)
	if in.form != yamlItems || !isList {
		return []document{doc}, nil
	}
	documents := make([]document, len(items))
	for i, item := range items {
		documents[i] = doc.below(item, strconv.Itoa(i))
	}
	return documents, nil
}

func (p parser) decodeByLibrary(in piece) ([]document, error) {
	var documents []document
	offset := in.line - 1
	for decoder := yaml.NewDecoder(bytes.NewReader(in.text)); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(err, in)
		}
		nodes := root.Content
		if in.form == yamlItems {
			nodes = nodes[0].Content
		}
		for _, node := range nodes {
			value, err := (&converter{offset: offset, lastKeyWins: p.lastKeyWins}).value(node, 0)
			if err != nil {
				return nil, err
			}
			documents = append(documents, document{value, func(path []string) int { return offset + lineInYAML(node, path) }})
		}
	}
}

var (
	linePrefix    = regexp.MustCompile(`^line (\d+): `)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

const templateHint = "is this a template that has not been rendered?"

// syntaxError gives a parser's error its line in the file.
func syntaxError(err error, in piece) error {
	message, line := YAMLError(err).Error(), 1
	lineOf := func(text string) int {
		return 1 + bytes.Count(in.text[:max(0, bytes.Index(in.text, []byte(text)))], []byte("\n"))
	}
	if match := linePrefix.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
		line = firstFailingLine(in.text, line, err)
	} else if match := unknownAnchor.FindStringSubmatch(err.Error()); match != nil {
		line = lineOf("*" + match[1])
	}
	near := slices.Collect(bytes.Lines(in.text))
	near = near[min(len(near), max(0, line-2)):min(len(near), line+1)]
	if slices.ContainsFunc(near, func(text []byte) bool {
		return bytes.Contains(text, []byte("{{")) || bytes.Contains(text, []byte("{%"))
	}) {
		message += "; " + templateHint
	}
	return fmt.Errorf("line %d: %s", in.line-1+line, message)
}

// firstFailingLine finds the fault itself, where the parser names the start of the block that has it.
func firstFailingLine(text []byte, from int, failure error) int {
	const affordable = 1 << 20
	lines := slices.Collect(bytes.Lines(text))
	if len(text) > affordable || from >= len(lines) {
		return from
	}
	return from + sort.Search(len(lines)-from, func(i int) bool {
		err := yaml.Unmarshal(bytes.Join(lines[:from+i], nil), new(yaml.Node))
		return err != nil && err.Error() == failure.Error()
	})
}

// The parser quotes a value in these ways, and the value may be a Secret's:
// an unquoted password that begins with * reads as an alias.
var quotedValue = regexp.MustCompile("(unknown anchor) '.*'( referenced)|(!!\\w+) `.*`|(invalid map key|unsupported map key)(?s:.*)")

// YAMLError restates a parser's error on one line, without any value.
func YAMLError(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if typeError, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = strings.Join(typeError.Errors, "; ")
	}
	return errors.New(quotedValue.ReplaceAllString(message, "$1$2$3$4"))
}

var duplicateField = regexp.MustCompile(`^duplicate field "(.*)"$`)

func decodeJSON(in piece) ([]document, error) {
	doc := document{line: func(path []string) int { return in.line + lineInJSON(in.text, path) }}
	duplicates, err := kjson.UnmarshalStrict(in.text, &doc.value, kjson.DisallowDuplicateFields)
	switch {
	case err != nil:
		return nil, fmt.Errorf("line %d: a number or the nesting is beyond what JSON may hold", in.line)
	case len(duplicates) > 0:
		path := strings.FieldsFunc(duplicateField.ReplaceAllString(duplicates[0].Error(), "$1"), func(r rune) bool { return strings.ContainsRune(".[]", r) })
		return nil, fmt.Errorf("line %d: %w", doc.line(path), duplicates[0])
	case isDeeper(doc.value, maxDepth):
		return nil, fmt.Errorf("line %d: %w", in.line, errTooDeep)
	}
	return []document{doc}, nil
}

func isDeeper(value any, limit int) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			if limit == 0 || isDeeper(item, limit-1) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return limit == 0 || isDeeper(item, limit-1) })
	}
	return false
}
