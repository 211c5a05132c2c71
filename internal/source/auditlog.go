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

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// ReadAuditLog calls visit for each request in a log that has one audit.k8s.io/v1 event per line. The log may be
// gzipped. cut says that the last line was only partly written.
func ReadAuditLog(ctx context.Context, path string, visit func(evidence.Request)) (cut bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return false, pathError(path, err)
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewReader(file)
	if magic, _ := lines.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		inflated, err := gzip.NewReader(lines)
		if err != nil {
			return false, pathError(path, err)
		}
		lines = bufio.NewReader(inflated)
	}
	lines = bufio.NewReaderSize(asUTF8(lines), pieceSize)

	var line []byte
	for number := 1; ctx.Err() == nil; number++ {
		if line, err = readLine(lines, line[:0]); errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("%s:%d: %w", path, number, err)
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var event auditv1.Event
		// The decoder's error could quote a request's body.
		if json.Unmarshal(line, &event) != nil || event.Verb == "" || event.Stage == "" {
			if number > 1 && line[len(line)-1] != '\n' {
				return true, nil
			}
			return false, fmt.Errorf("%s:%d: not an audit.k8s.io/v1 event; each line of the log must be one JSON event", path, number)
		}
		// A watch may start before the log starts, or end after the log ends, so either of its stages counts.
		if event.Stage == auditv1.StageResponseComplete || event.Stage == auditv1.StageResponseStarted && event.Verb == "watch" {
			visit(evidence.RequestOf(&event))
		}
	}
	return false, context.Cause(ctx)
}
