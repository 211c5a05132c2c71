package source

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"sync"
)

// pieceSize is the length above which a List is parsed item by item. Parsed YAML takes about thirty times the memory
// of its text, so a dump cannot be parsed whole.
const pieceSize = 256 << 10

// piece is text that can be parsed on its own: a document, or an item of a List.
type piece struct {
	text []byte
	line int
	form form
	list listType
	kept *keptText
}

type form int

const (
	yamlDocument form = iota
	yamlItem
	jsonDocument
	jsonItem
)

// listType is the apiVersion and kind of a List, if they come before its items.
type listType struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
}

// parser turns the text of one file into manifests.
type parser struct {
	file string
	// skipUnrelated skips documents that are not meant to be manifests.
	skipUnrelated bool
	// lastKeyWins allows duplicate keys, as Helm does.
	lastKeyWins bool
}

type parsed struct {
	manifests []Manifest
	err       error
}

// stream parses pieces in parallel, and visits their objects in order.
func (p parser) stream(ctx context.Context, r io.Reader, visit func(Manifest) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue := make(chan chan parsed, min(runtime.GOMAXPROCS(0), 8))
	go p.feed(ctx, r, queue)
	for {
		select {
		case <-ctx.Done(): // the reader may be a terminal that stays silent
			return context.Cause(ctx)
		case next, more := <-queue:
			if !more {
				return context.Cause(ctx)
			}
			result := <-next
			for _, m := range result.manifests {
				if err := visit(m); err != nil {
					return err
				}
			}
			if result.err != nil {
				return result.err
			}
		}
	}
}

func (p parser) feed(ctx context.Context, r io.Reader, queue chan<- chan parsed) {
	defer close(queue)
	var batch []piece
	size := 0
	flush := func(last error) error {
		result, pieces := make(chan parsed, 1), batch
		batch, size = nil, 0
		select {
		case queue <- result:
			go func() { result <- p.parseAll(pieces, last) }()
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := split(r, func(next piece) error {
		batch = append(batch, next)
		size += len(next.text)
		if size < pieceSize/4 {
			return nil
		}
		return flush(nil)
	})
	if err != nil {
		err = pathError(p.file, err)
	}
	_ = flush(err) // it fails only if stream has already returned
}

// buffers spare a repository of many small files one large allocation for each.
var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, pieceSize) }}

func split(r io.Reader, emit func(piece) error) error {
	limited := &io.LimitedReader{R: asUTF8(r), N: maxFile + 1}
	buffered := buffers.Get().(*bufio.Reader)
	buffered.Reset(limited)
	defer buffers.Put(buffered)
	head, err := buffered.Peek(pieceSize)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
	case isJSON(head, err != nil):
		err = splitJSON(buffered, emit, err == nil)
	default:
		err = splitYAML(buffered, emit)
	}
	if limited.N == 0 {
		return limitError("larger than the limit of %d GB", maxFile>>30)
	}
	return err
}

func (p parser) parseAll(pieces []piece, last error) parsed {
	var all []Manifest
	keep(pieces)
	for _, next := range pieces {
		manifests, err := p.parse(next)
		if err != nil {
			return parsed{all, err}
		}
		all = append(all, manifests...)
	}
	return parsed{all, last}
}

var (
	// typeKey matches the keys that even a broken manifest has. A NUL may mean UTF-16 without a byte order mark.
	typeKey = regexp.MustCompile(`(?m)^["']?(apiVersion|kind)["']?\s*:|[{,]\s*["']?apiVersion["']?\s*:|\A\s*\{\s*"kind"|\x00`)
	// indentedType finds a manifest that is indented as a whole, as when it is pasted from a page.
	indentedType = regexp.MustCompile(`\A[ \t-]+["']?(apiVersion|kind|metadata)["']?\s*:`)
)

func (p parser) parse(in piece) ([]Manifest, error) {
	isItem := in.form == yamlItem || in.form == jsonItem
	doc, err := p.decode(in)
	switch {
	case err != nil && p.skipUnrelated && !isItem &&
		!typeKey.Match(in.text) && !indentedType.Match(in.text[len(firstContent.Find(in.text)):]):
		return nil, nil
	case err != nil:
		return nil, err
	case doc.value == nil || p.skipUnrelated && in.list == (listType{}) && !resemblesManifest(doc.value):
		return nil, nil
	}
	manifests, err := manifestsOf(p.file, doc, in.list)
	if doc.repeatedKey != nil && len(manifests) > 0 {
		manifests[0].assumption = fmt.Sprintf("%s: %v; the last value was used, as kubectl would use it", p.file, doc.repeatedKey)
	}
	return manifests, err
}
