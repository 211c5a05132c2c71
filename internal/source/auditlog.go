package source

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// ReadAuditLog calls visit for each request in a log or a cloud's export, once and in the order of time. The log may be
// gzipped. If stdin is not nil, path only names the log. notChecked says what could not be read.
func ReadAuditLog(ctx context.Context, path string, stdin io.Reader, visit func(evidence.Request)) (notChecked []string, err error) {
	if stdin == nil {
		file, err := os.Open(path)
		if err != nil {
			return nil, pathError(path, err)
		}
		defer func() { _ = file.Close() }()
		stdin = file
	}
	text := bufio.NewReader(stdin)
	if magic, _ := text.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		inflated, err := gzip.NewReader(text)
		if err != nil {
			return nil, pathError(path, err)
		}
		text = bufio.NewReader(inflated)
	}
	text = bufio.NewReaderSize(asUTF8(text), pieceSize)

	log := &auditLog{}
	if log.requests, err = newTimeOrder(); err != nil {
		return nil, fmt.Errorf("%s: sorting the log needs a temporary file: %w", path, err)
	}
	defer log.requests.close()
	start, _ := text.Peek(512)
	if start = bytes.TrimSpace(start); isIndented(start) {
		err = log.readDocuments(ctx, text)
	} else {
		err = log.readLines(ctx, text)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case log.events == 0 && log.unread > 0:
		return nil, fmt.Errorf("%s: not an audit log: it has no audit.k8s.io/v1 event, and no event as GKE, EKS or AKS export them", path)
	case log.unread > 0:
		const format = "%s: %d of its entries are cut short or are no audit events, so changes may be missing; the first is entry %d"
		notChecked = append(notChecked, fmt.Sprintf(format, path, log.unread, log.firstUnread))
	}
	if log.isFromGKE {
		notChecked = append(notChecked, path+": GKE does not record the selectors of watches, so the watches were left out")
	}
	return notChecked, log.requests.each(ctx, visit)
}

// isIndented tells a JSON array or an indented object, whose entries are not lines, from a log with an entry on each line.
func isIndented(start []byte) bool {
	first, _, _ := bytes.Cut(start, []byte("\n"))
	return bytes.HasPrefix(first, []byte("[")) || string(bytes.TrimSpace(first)) == "{"
}

// auditLog is the state of one reading.
type auditLog struct {
	requests *timeOrder
	// entry is the number of the line, or of the item in an array, that is being read.
	entry                       int
	events, unread, firstUnread int
	isFromGKE                   bool
}

func (l *auditLog) skip() {
	if l.unread == 0 {
		l.firstUnread = l.entry
	}
	l.unread++
}

func (l *auditLog) readLines(ctx context.Context, lines *bufio.Reader) (err error) {
	var line []byte
	for ctx.Err() == nil {
		l.entry++
		if line, err = readLine(lines, line[:0]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: %w", l.entry, err)
		}
		if len(bytes.TrimSpace(line)) > 0 {
			start := max(0, bytes.IndexByte(line, '{'))
			at, _ := time.Parse(time.RFC3339, string(bytes.TrimSpace(line[:start]))) // CloudWatch puts the time in front
			l.add(line[start:], at)
		}
	}
	return context.Cause(ctx)
}

// readDocuments reads arrays item by item, because an export can be one array of many gigabytes.
func (l *auditLog) readDocuments(ctx context.Context, text io.Reader) (err error) {
	limited := &io.LimitedReader{R: text, N: maxDocument}
	documents := json.NewDecoder(limited)
	readItems := func() error {
		for documents.More() && ctx.Err() == nil {
			var item json.RawMessage
			if err := documents.Decode(&item); err != nil {
				return err
			}
			l.entry, limited.N = l.entry+1, maxDocument
			l.add(item, time.Time{})
		}
		_, err := documents.Token()
		return err
	}
	for err == nil && ctx.Err() == nil {
		var opening json.Token
		if opening, err = documents.Token(); errors.Is(err, io.EOF) && limited.N > 0 {
			return nil
		} else if opening == json.Delim('[') {
			err = readItems()
		} else if err == nil {
			err = l.readObject(documents, readItems)
			limited.N = maxDocument
		}
	}
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case limited.N <= 0:
		return fmt.Errorf("entry %d: %w", l.entry+1, errTooLarge)
	case isSyntax: // the decoder's own error could quote a request's body
		return fmt.Errorf("entry %d: not valid JSON", l.entry+1)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		l.entry++
		l.skip()
		return nil
	}
	return err
}

// readObject reads the rest of an object that is either one entry or has a list of entries.
func (l *auditLog) readObject(documents *json.Decoder, readItems func() error) error {
	fields, hasList := map[string]json.RawMessage{}, false
	for documents.More() {
		key, err := documents.Token()
		var value json.RawMessage
		if name := fmt.Sprint(key); err == nil && !slices.Contains([]string{"items", "events", "records"}, name) {
			err = documents.Decode(&value)
			fields[name] = value
		} else if err == nil {
			hasList = true
			if key, err = documents.Token(); key == json.Delim('[') {
				err = readItems()
			}
		}
		if err != nil {
			return err
		}
	}
	if !hasList {
		whole, _ := json.Marshal(fields) // the values came from JSON
		l.entry++
		l.add(whole, time.Time{})
	}
	_, err := documents.Token()
	return err
}
