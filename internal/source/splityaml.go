package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
)

var (
	itemsKey = regexp.MustCompile(`^items:\s*(#.*)?\s*$`)
	anchor   = regexp.MustCompile(`^[ -]*([\w./-]+: +)?&[\w-]+(\s|$)`)
)

const usualDocument = 512

// splitYAML cuts a stream at document markers, as kubectl does, and a long List
// between its items. It goes by lines, and leaves all else to the parser.
func splitYAML(r *bufio.Reader, emit func(piece) error) error {
	doc := &draft{emit: emit, first: 1}
	var line []byte
	for number := 1; ; number++ {
		var err error
		if line, err = readLine(r, line[:0]); errors.Is(err, io.EOF) {
			return doc.finish()
		} else if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		// Files that were joined with cat bring their byte order marks along.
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
	// begun says that there is more than comments and directives, and ended that "..." has come.
	begun, ended bool
	// anchored says that items may refer to each other, and so must stay together.
	anchored bool

	inItems bool
	// items is where the items that have not been sent begin in text, on line itemsLine.
	items, itemsLine, indent int
	sent                     bool
	list                     listType
}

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
	if d.text = append(d.text, line...); len(d.text) > maxDocument {
		return fmt.Errorf("line %d: %w", d.first, errTooLarge)
	}
	return nil
}

// follow keeps track of a top-level "items", and sends them on as they pile up.
func (d *draft) follow(content []byte, indent, number int) error {
	switch isItem := isMarker(content, "-"); {
	case !d.inItems:
		d.inItems, d.itemsLine = indent == 0 && content[0] == 'i' && itemsKey.Match(content), 0
	case d.itemsLine == 0:
		d.inItems, d.items, d.itemsLine, d.indent = isItem, len(d.text), number, indent
	case isItem && indent == d.indent && len(d.text)-d.items > pieceSize && !d.anchored:
		return d.sendItems(number)
	case indent == 0 && !isItem:
		d.inItems = false
		if d.sent {
			return d.sendItems(number)
		}
	}
	return nil
}

func (d *draft) sendItems(nextLine int) error {
	if !d.sent {
		_ = yaml.Unmarshal(d.text[:d.items], &d.list) // a fault shows when the rest is parsed
	}
	items := piece{text: bytes.Clone(d.text[d.items:]), line: d.itemsLine, form: yamlItems, list: d.list}
	d.text, d.itemsLine, d.sent = d.text[:d.items], nextLine, true
	return d.emit(items)
}

// finish sends what is left. Of a long List that is its shell, without the items.
func (d *draft) finish() error {
	if d.sent && d.inItems {
		if err := d.sendItems(0); err != nil {
			return err
		}
	}
	return d.emit(piece{text: d.text, line: d.first})
}
