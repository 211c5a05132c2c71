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

	yamltree "go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

var firstContent = regexp.MustCompile(`\A(?:[ \t]*(?:#.*)?\r?\n|%.*\n|---[ \t]*(?:#.*)?\r?\n)*`)

// decodeYAML reads a document as kubectl does.
func (p parser) decodeYAML(in piece) (document, error) {
	start := len(firstContent.Find(in.text))
	doc := document{first: in.line + bytes.Count(in.text[:start], []byte("\n"))}
	// A map that begins in column 1 runs to the end of the text. After any other value, the library would silently
	// drop the rest.
	mayEndEarly := in.form == yamlDocument && start < len(in.text) && (in.text[start]|0x20 < 'a' || in.text[start]|0x20 > 'z')
	parse := func(text []byte) error {
		mayMerge := bytes.Contains(text, []byte("<<"))
		if mayEndEarly || mayMerge || mayHaveAliases(text) {
			if err := checkTree(text, true, !p.lastKeyWins); err != nil {
				return err
			}
		}
		convert := yaml.YAMLToJSONStrict
		// The strict form would also reject a key that overrides a merged one.
		if p.lastKeyWins || mayMerge {
			convert = yaml.YAMLToJSON
		}
		converted, err := convert(text)
		if err != nil {
			return err
		}
		return kjson.UnmarshalCaseSensitivePreserveInts(converted, &doc.value)
	}
	err := parse(in.text)
	// At the top, a repeated key means that the --- between two objects is missing, and an object would be lost.
	if err != nil && strings.Contains(err.Error(), "already set in map") && !repeatsTopKey(in) {
		doc.repeatedKey, p.lastKeyWins = syntaxError(err, in, parse), true
		err = parse(in.text)
	}
	if IsLimit(err) {
		return doc, fmt.Errorf("line %d: %w", doc.first, err)
	} else if err != nil {
		return doc, syntaxError(err, in, parse)
	}
	if items, _ := doc.value.([]any); in.form == yamlItem && len(items) == 1 {
		doc.value = items[0]
	}
	return doc, nil
}

var anchorMark, aliasMark = regexp.MustCompile(`&[\w-]`), regexp.MustCompile(`\*[\w-]`)

func mayHaveAliases(text []byte) bool { return anchorMark.Match(text) && aliasMark.Match(text) }

// CheckAliases limits alias expansion in text that another library will parse. That library reports any other error.
func CheckAliases(text []byte) error {
	if !mayHaveAliases(text) {
		return nil
	}
	if err := checkTree(text, false, false); IsLimit(err) {
		return err
	}
	return nil
}

// checkTree measures how large the aliases would expand, without expanding them. The library's own limit counts only
// values, so it would copy a long string any number of times.
func checkTree(text []byte, isOneDocument, hasUniqueKeys bool) error {
	allowed := min(maxExpansion*len(text), maxDocument+len(text))
	sizes := map[*yamltree.Node]int{}
	var size func(*yamltree.Node) int
	size = func(node *yamltree.Node) int {
		if node.Kind == yamltree.AliasNode {
			return sizes[node.Alias]
		}
		if node.Anchor != "" {
			sizes[node] = allowed + 1 // for an alias inside its own anchor
		}
		sum := 1 + len(node.Value)
		for _, child := range node.Content {
			sum = min(sum+size(child), allowed+1)
		}
		if node.Anchor != "" {
			sizes[node] = sum
		}
		return sum
	}
	decoder := yamltree.NewDecoder(bytes.NewReader(text))
	for total := 0; ; {
		var root yamltree.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if isOneDocument && total > 0 {
			return fmt.Errorf("line %d: a second document needs a line with --- before it", root.Line)
		}
		if total += size(&root); total > allowed {
			return errAliases
		} else if key := repeatedKey(&root); hasUniqueKeys && key != nil {
			return fmt.Errorf("line %d: key %q already set in map", key.Line, key.Value)
		}
	}
}

func repeatsTopKey(in piece) bool {
	var root yamltree.Node
	if yamltree.Unmarshal(in.text, &root) != nil || len(root.Content) == 0 {
		return true
	}
	top := root.Content[0]
	if top.Kind == yamltree.SequenceNode && len(top.Content) > 0 {
		top = top.Content[0]
	}
	for i := 1; i < len(top.Content); i += 2 {
		top.Content[i] = &yamltree.Node{}
	}
	return repeatedKey(top) != nil
}

func repeatedKey(node *yamltree.Node) *yamltree.Node {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yamltree.MappingNode && i%2 == 0 && child.Kind == yamltree.ScalarNode && child.Tag != "!!merge" {
			if seen[child.Value] {
				return child
			}
			seen[child.Value] = true
		} else if key := repeatedKey(child); key != nil {
			return key
		}
	}
	return nil
}

var linePrefix = regexp.MustCompile(`^line (\d+): `)

const templateHint = "is this a template that has not been rendered?"

// syntaxError gives a parser's error its line in the file.
func syntaxError(err error, in piece, parse func([]byte) error) error {
	message, line := YAMLError(err).Error(), 1
	if match := linePrefix.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	lines := slices.Collect(bytes.Lines(in.text))
	// The parser reports the start of the block that has the error, or no line at all. Search for the exact line.
	if affordable := 1 << 20; len(in.text) <= affordable && line < len(lines) {
		line += sort.Search(len(lines)-line, func(i int) bool {
			again := parse(bytes.Join(lines[:line+i], nil))
			return again != nil && again.Error() == err.Error()
		})
	}
	if slices.ContainsFunc(lines[min(len(lines), max(0, line-2)):min(len(lines), line+1)], func(text []byte) bool {
		return bytes.Contains(text, []byte("{{")) || bytes.Contains(text, []byte("{%"))
	}) {
		message += "; " + templateHint
	}
	return fmt.Errorf("line %d: %s", in.line-1+line, message)
}

var (
	// The parser quotes a value in these ways, and the value may be a Secret's:
	// an unquoted password that begins with * reads as an alias.
	quotedValue = regexp.MustCompile("(unknown anchor) '.*'( referenced)|(!!\\w+) `(?s:.*)`|(invalid map key|unsupported map key)(?s:.*)")
	errorList   = strings.NewReplacer("unmarshal errors:\n  ", "", "\n  line ", "; line ")
)

// YAMLError restates a parser's error on one line, without any value.
func YAMLError(err error) error {
	return errors.New(quotedValue.ReplaceAllString(errorList.Replace(strings.TrimPrefix(err.Error(), "yaml: ")), "$1$2$3$4"))
}
