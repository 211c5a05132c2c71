package source

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

var (
	itemsKey = regexp.MustCompile(`^items:\s*(#.*)?\s*$`)
	anchor   = regexp.MustCompile(`(^[ -]*|: +|[\[{,] *)&[\w-]+(\s|$)`)
)

const usualDocument = 512

// splitYAML splits a stream at document markers, as kubectl does, and splits a long List between its items. It looks
// only at lines, and leaves everything else to the parser.
func splitYAML(r *bufio.Reader, emit func(piece) error) error {
	doc := &draft{emit: emit, first: 1}
	var line, rest []byte
	for number := 1; ; number++ {
		var err error
		if len(rest) > 0 {
			line = rest
		} else if line, err = readLine(r, line[:0]); errors.Is(err, io.EOF) {
			return doc.finish()
		} else if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		// A carriage return alone ends a line too.
		rest = nil
		if i := bytes.IndexByte(line, '\r'); i >= 0 && i+1 < len(line) && line[i+1] != '\n' {
			line[i] = '\n'
			line, rest = line[:i+1], line[i+1:]
		}
		// Files that were joined with cat may each start with a byte order mark.
		text := bytes.TrimPrefix(line, []byte("\ufeff"))
		if doc.begun && (isMarker(text, "---") || doc.ended) {
			if err := doc.finish(); err != nil {
				return err
			}
			doc = &draft{emit: emit, first: number, text: make([]byte, 0, usualDocument)}
		}
		if err := doc.add(text, number); err != nil {
			return err
		}
	}
}

func readLine(r *bufio.Reader, line []byte) ([]byte, error) {
	for {
		part, err := r.ReadSlice('\n')
		switch line = append(line, part...); {
		case len(line) > maxDocument:
			return nil, errTooLarge
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF) && len(line) > 0:
			return line, nil
		default:
			return line, err
		}
	}
}

func isMarker(line []byte, marker string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(marker))
	return ok && (len(rest) == 0 || rest[0] <= ' ')
}

// draft is the document that is being read.
type draft struct {
	emit  func(piece) error
	text  []byte
	first int
	// begun says that the document has more than comments and directives. ended says that the "..." marker was read.
	begun, ended bool
	// anchored says that items may refer to each other, and so must stay together.
	anchored bool

	inItems bool
	// items are the List items that have not been emitted. indent is the indentation of their dashes.
	items  []itemStart
	indent int
	sent   bool
	list   listType
}

// itemStart is where an item begins, in the draft's text and in the file.
type itemStart struct{ offset, line int }

func (d *draft) add(line []byte, number int) error {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	if trimmed := bytes.TrimSpace(content); len(trimmed) > 0 && trimmed[0] != '#' && line[0] != '%' {
		d.begun, d.ended = true, isMarker(line, "...")
		d.anchored = d.anchored || bytes.IndexByte(line, '&') >= 0 && anchor.Match(line)
		if err := d.follow(content, indent, number); err != nil {
			return err
		}
	}
	d.text = append(d.text, line...)
	if len(d.text) > maxDocument {
		return fmt.Errorf("line %d: %w", d.first, errTooLarge)
	}
	return nil
}

// follow tracks a top-level "items" list, and emits the pending items whenever they exceed pieceSize.
func (d *draft) follow(content []byte, indent, number int) (err error) {
	switch isItem := isMarker(content, "-"); {
	case !d.inItems:
		d.inItems, d.items = indent == 0 && content[0] == 'i' && itemsKey.Match(content), nil
	case d.items == nil:
		d.inItems, d.items, d.indent = isItem, []itemStart{{len(d.text), number}}, indent
	case isItem && indent == d.indent:
		if len(d.text)-d.items[0].offset > pieceSize && !d.anchored {
			err = d.sendItems()
		}
		d.items = append(d.items, itemStart{len(d.text), number})
	case indent == 0 && !isItem:
		d.inItems = false
		if d.sent {
			err = d.sendItems()
		}
	}
	return err
}

// sendItems sends the items one by one, or together if one may refer to another.
func (d *draft) sendItems() error {
	head := d.text[:d.items[0].offset]
	if !d.sent {
		_ = yaml.Unmarshal(head, &d.list) // parsing the rest of the document reports any error
	}
	if d.anchored {
		first := d.items[0]
		listKeys := fmt.Appendf(nil, "\napiVersion: %q\nkind: %q\n", cmp.Or(d.list.APIVersion, "v1"), cmp.Or(d.list.Kind, "List"))
		text := slices.Concat([]byte("items:\n"), d.text[first.offset:], listKeys)
		d.text, d.items = head, nil
		return d.emit(piece{text: text, line: first.line - 1})
	}
	for i, item := range d.items {
		end := len(d.text)
		if i+1 < len(d.items) {
			end = d.items[i+1].offset
		}
		if err := d.emit(piece{text: bytes.Clone(d.text[item.offset:end]), line: item.line, form: yamlItem, list: d.list}); err != nil {
			return err
		}
	}
	d.text, d.items, d.sent = head, nil, true
	return nil
}

// finish emits the rest of the document. For a long List, the rest is the List without its items.
func (d *draft) finish() error {
	if d.sent && d.inItems && d.items != nil {
		if err := d.sendItems(); err != nil {
			return err
		}
	}
	return d.emit(piece{text: d.text, line: d.first})
}
