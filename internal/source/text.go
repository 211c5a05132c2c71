package source

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText reads a small file as UTF-8, from UTF-16 if it has that byte order mark.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, pathError(path, err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(asUTF8(file), maxDocument+1))
	if err != nil {
		return nil, pathError(path, err)
	}
	if len(text) > maxDocument {
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return text, checkText(path, text, 1)
}

func asUTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func checkText(file string, text []byte, number int) error {
	isText := func(b []byte) bool { return utf8.Valid(b) && bytes.IndexByte(b, 0) < 0 }
	if isText(text) {
		return nil
	}
	for line := range bytes.Lines(text) {
		if !isText(line) {
			break
		}
		number++
	}
	return fmt.Errorf("%s:%d: not UTF-8 text; save the file as UTF-8", file, number)
}
