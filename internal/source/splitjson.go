package source

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// isJSON tells a stream of JSON objects from YAML. The YAML parser cannot be used for JSON, because it rejects
// escaped surrogate pairs and documents with no separator.
func isJSON(head []byte, whole bool) bool {
	if !bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) {
		return false
	}
	for decoder := json.NewDecoder(bytes.NewReader(head)); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return errors.Is(err, io.EOF) || !whole && errors.Is(err, io.ErrUnexpectedEOF)
		}
	}
}

// jsonSplitter cuts a stream into its objects, and a long List into its items.
type jsonSplitter struct {
	*json.Decoder
	emit   func(piece) error
	source *bufio.Reader
	isLong bool
	// kept is the text that the decoder has read since offset. line is the line on which that text begins.
	kept   bytes.Buffer
	offset int64
	line   int
}

func splitJSON(r *bufio.Reader, emit func(piece) error, isLong bool) error {
	s := &jsonSplitter{isLong: isLong, emit: emit, source: r, line: 1}
	s.Decoder = json.NewDecoder(s)
	for {
		token, err := s.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && token != json.Delim('{') {
			err = errors.New("not a JSON object")
		}
		if err == nil {
			err = s.object()
		}
		if _, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
			err = errors.New("not valid JSON from here on") // the decoder would quote a character
		} else if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			s.take(s.InputOffset())
			return fmt.Errorf("line %d: %w", s.line, err)
		}
	}
}

func (s *jsonSplitter) Read(p []byte) (int, error) {
	if s.kept.Len() > maxDocument {
		return 0, errTooLarge
	}
	n, err := s.source.Read(p)
	s.kept.Write(p[:n])
	return n, err
}

// take returns the text up to an offset. The text is valid until the next read.
func (s *jsonSplitter) take(end int64) []byte {
	text := s.kept.Next(int(end - s.offset))
	s.offset = end
	s.line += bytes.Count(text, []byte("\n"))
	return text
}

// object reads from an opening brace to the closing one.
func (s *jsonSplitter) object() error {
	s.take(s.InputOffset() - 1)
	wrapper := piece{line: s.line, form: jsonDocument}
	var list listType
	for s.More() {
		key, err := s.Token()
		if err != nil {
			return err
		}
		if key == "items" && s.isLong && (list.Kind == "" || strings.HasSuffix(list.Kind, "List")) && s.listFollows() {
			if err := s.items(&wrapper, list); err != nil {
				return err
			}
			continue
		}
		var raw json.RawMessage
		if err := s.Decode(&raw); err != nil {
			return err
		}
		if target := map[any]*string{"apiVersion": &list.APIVersion, "kind": &list.Kind}[key]; target != nil {
			_ = json.Unmarshal(raw, target) // parsing the wrapper reports any error
		}
	}
	if _, err := s.Token(); err != nil {
		return err
	}
	wrapper.text = append(wrapper.text, s.take(s.InputOffset())...)
	return s.emit(wrapper)
}

var firstItem = regexp.MustCompile(`^\s*:\s*\[\s*\{\s*"(apiVersion|kind|metadata)"`)

// listFollows looks ahead to see whether "items" holds Kubernetes objects. The kind cannot decide this, because
// kubectl prints a List's kind after its items.
func (s *jsonSplitter) listFollows() bool {
	const lookahead = 256
	read := s.kept.Bytes()[s.InputOffset()-s.offset:]
	read = read[:min(len(read), lookahead)]
	unread, _ := s.source.Peek(lookahead - len(read)) // fewer bytes are fine
	return firstItem.Match(slices.Concat(read, unread))
}

// items emits each item, and leaves an empty list in the wrapper, which is the List without its items.
func (s *jsonSplitter) items(wrapper *piece, list listType) error {
	if _, err := s.Token(); err != nil {
		return err
	}
	wrapper.text = append(wrapper.text, s.take(s.InputOffset())...)
	for s.More() {
		var raw json.RawMessage
		if err := s.Decode(&raw); err != nil {
			return err
		}
		s.take(s.InputOffset() - int64(len(raw)))
		if err := s.emit(piece{text: raw, line: s.line, form: jsonItem, list: list}); err != nil {
			return err
		}
		s.take(s.InputOffset())
	}
	_, err := s.Token()
	return err
}
