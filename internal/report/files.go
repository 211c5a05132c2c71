package report

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// These patterns match how each format begins. A text report must also end like one, because people write text files too.
var (
	reportStart = regexp.MustCompile(`\A\x{feff}?\s*(?:\{\s*"schemaVersion":\s*\d+,\s*"findings"|` +
		`<\?xml[^>]*>\s*<testsuites name="daytwo"|` +
		`<!doctype html>(?s:.{0,1000})<title>daytwo report</title>|::(?:error|warning|notice) [^\n]*title=daytwo|` +
		markdownHeading + `(?:passed|failed|could not check)\r?\n)`)
	sarifDriver = regexp.MustCompile(`"driver":\s*\{\s*"name":\s*"daytwo"`)
	textStart   = regexp.MustCompile(`\A(?:(?:error|warning|note) \[[a-z-]+\] |In the base(?:line| revision)|Propagation from |` +
		`Read the cluster of |Compared with |Rendered \d|` +
		`Fields of |Masked, |Accept(?:ed|ances without effect)\r?\n|Not checked\r?\n|Incomplete: |` +
		`Tried \d|No findings[.,;])`)
	textEnd = regexp.MustCompile(`(?:with\s+fresh\s+installs|\sobjects?)(?:,\s+as\s+shard\s+\d+\s+of\s+\d+)?\.` +
		`(?:\s+Checked(?:\s+in\s+part)?:[\sa-z,-]+\.)+\s*\z`)
)

// CheckReplaceable returns an error if the file holds anything but a daytwo report.
func CheckReplaceable(path string) error {
	if isStream(path) {
		return nil
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	// SARIF names its tool after the results, and before the rules' texts.
	const enough = 64 << 10
	head, err := io.ReadAll(io.LimitReader(file, enough))
	tail := head
	if _, seekErr := file.Seek(-enough, io.SeekEnd); err == nil && seekErr == nil {
		tail, err = io.ReadAll(file)
	}
	isSARIF := bytes.HasPrefix(head, []byte("{")) && bytes.Contains(head, []byte("sarif-schema")) && sarifDriver.Match(tail)
	if err != nil || len(head) == 0 || isSARIF || reportStart.Match(head) || textStart.Match(head) && textEnd.Match(tail) {
		return err
	}
	return fmt.Errorf("%s exists and is not a report of daytwo's, so it is left as it is; name another file", path)
}

// IsStandardStream reports whether path is standard output, standard error or the null device.
func IsStandardStream(path string) bool {
	return path == "/dev/stdout" || path == "/dev/stderr" || path == os.DevNull
}

// descriptorPath must match the whole path, because a path that only starts with /dev/fd/ can lead to any file.
var descriptorPath = regexp.MustCompile(`^/dev/fd/\d+$`)

func isStream(path string) bool {
	info, err := os.Stat(path)
	return IsStandardStream(path) || descriptorPath.MatchString(path) || err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

// Save replaces an earlier report in one step, so that a failure or Ctrl-C leaves the earlier report intact.
func Save(path string, content []byte) error {
	if isStream(path) {
		stream, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		_, err = stream.Write(content)
		return errors.Join(err, stream.Close())
	}
	// Check again, because the file may have been created or changed during the run.
	if err := CheckReplaceable(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return replaceFile(path, content, 0o666)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return replaceFile(path, content, info.Mode().Perm())
}

// draftPrefix starts the name of a file or folder that is still being written. Only a killed run leaves a draft behind.
const draftPrefix = ".daytwo-draft-"

func replaceFile(path string, content []byte, mode fs.FileMode) error {
	draft := filepath.Join(filepath.Dir(path), draftPrefix+rand.Text())
	err := os.WriteFile(draft, content, mode)
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return nil
}
