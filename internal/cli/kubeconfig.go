package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// kubeconfigHeader marks a file that may be replaced: one left by a killed sandbox.
const kubeconfigHeader = "# Written by daytwo sandbox, and of no use once that has stopped.\n"

// kubeconfigFile appears whole and only when the sandbox is ready, so that a
// script can wait for it.
type kubeconfigFile struct {
	path    string
	draft   string
	written []byte
}

// reserveKubeconfig finds out now whether the file can be written later.
func reserveKubeconfig(path string) (*kubeconfigFile, error) {
	dir := os.TempDir()
	if path != "" {
		if err := checkReplaceable(path); err != nil {
			return nil, err
		}
		_ = os.Remove(path) // or a script that waits for it would take the old one
		dir = filepath.Dir(path)
	}
	draft, err := os.CreateTemp(dir, ".daytwo-kubeconfig-")
	if err != nil {
		return nil, fmt.Errorf("cannot write a kubeconfig in %s: %w", dir, errors.Unwrap(err))
	}
	if path == "" {
		path = filepath.Join(dir, strings.TrimPrefix(filepath.Base(draft.Name()), "."))
	}
	file := &kubeconfigFile{draft: draft.Name()}
	file.path, err = filepath.Abs(path)
	return file, errors.Join(err, draft.Close())
}

func checkReplaceable(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		head, err := io.ReadAll(io.LimitReader(file, int64(len(kubeconfigHeader))))
		if err == nil && (len(head) == 0 || string(head) == kubeconfigHeader) {
			return nil
		}
	}
	return fmt.Errorf("%s exists and is not a sandbox's kubeconfig; name a new file", path)
}

func (k *kubeconfigFile) write(content []byte) error {
	k.written = append([]byte(kubeconfigHeader), content...)
	if err := os.WriteFile(k.draft, k.written, 0o600); err != nil {
		return err
	}
	return os.Rename(k.draft, k.path)
}

// remove leaves the file alone if a user or another sandbox has written to it since.
func (k *kubeconfigFile) remove() {
	_ = os.Remove(k.draft)
	if content, err := os.ReadFile(k.path); err == nil && k.written != nil && bytes.Equal(content, k.written) {
		_ = os.Remove(k.path)
	}
}
