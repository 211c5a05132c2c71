package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"
)

// document is a value in the types that unstructured objects use.
type document struct {
	value any
	// first is the line on which the document begins. line returns the line of a field, or of its nearest ancestor.
	first int
	line  func(path []string) int
	// canDefer says that the line function retains little memory, so it may be kept until a finding needs it.
	canDefer bool
	// repeatedKey is set if a map below the top has a key twice. The value then has the last entry, as with kubectl.
	repeatedKey error
}

// below returns the part of the document at path. It does not set canDefer: finding the part's first line parses the
// text, and the parsed text is too large to keep.
func (d document) below(value any, path ...string) document {
	return document{value: value, first: d.line(path), line: func(rest []string) int { return d.line(slices.Concat(path, rest)) }}
}

func (p parser) decode(in piece) (document, error) {
	if err := checkText(p.file, in.text, in.line); err != nil {
		return document{}, err
	}
	decode := p.decodeYAML
	if in.form == jsonDocument || in.form == jsonItem {
		decode = decodeJSON
	}
	doc, err := decode(in)
	if err == nil && isDeeper(doc.value, maxDepth) {
		err = fmt.Errorf("line %d: %w", doc.first, errTooDeep)
	}
	if err != nil {
		return doc, fmt.Errorf("%s: %w", p.file, err)
	}
	doc.line, doc.canDefer = in.kept.lineOf, true
	return doc, nil
}

var duplicateField = regexp.MustCompile(`^duplicate field "(.*)"$`)

func decodeJSON(in piece) (document, error) {
	doc := document{first: in.line, line: func(path []string) int { return in.line + lineInJSON(in.text, path) }}
	duplicates, err := kjson.UnmarshalStrict(in.text, &doc.value, kjson.DisallowDuplicateFields)
	switch {
	case err != nil:
		return doc, fmt.Errorf("line %d: a number is too large, or it is %w", in.line, errTooDeep)
	case len(duplicates) > 0:
		field := duplicateField.ReplaceAllString(duplicates[0].Error(), "$1")
		path := strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune(".[]", r) })
		return doc, fmt.Errorf("line %d: %w", doc.line(path), duplicates[0])
	}
	return doc, nil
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
