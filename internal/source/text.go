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

// maxFileSize is some twenty times the largest operator bundles.
const maxFileSize = 256 << 20

// ReadText reads a file as UTF-8, from UTF-16 if it has that byte order mark.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, pathError(path, err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, pathError(path, err)
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MB", path, maxFileSize>>20)
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("%s:%d: not UTF-8 text; save the file as UTF-8", path, number)
		}
	}
	return text, nil
}
