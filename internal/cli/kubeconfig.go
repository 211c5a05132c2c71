package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// kubeconfigHeader marks a file as written by a sandbox, so that the file may be replaced if that sandbox was killed.
const kubeconfigHeader = "# Written by daytwo sandbox, and of no use once that has stopped.\n"

// kubeconfigFile is written in one step and only when the sandbox is ready, so that a script can wait for it. A running
// sandbox locks the file, which distinguishes it from a file that a killed sandbox left behind.
type kubeconfigFile struct {
	path    string
	draft   *os.File
	written []byte
	// aside is the temporary name of the file that was at path before. That file is restored if the sandbox never becomes ready.
	aside string
}

// reserveKubeconfig checks early that the file can be written later.
func reserveKubeconfig(path string) (*kubeconfigFile, error) {
	dir := os.TempDir()
	if path != "" {
		if err := checkReplaceable(path); err != nil {
			return nil, err
		}
		dir = filepath.Dir(path)
	}
	draft, err := os.CreateTemp(dir, ".daytwo-kubeconfig-")
	if err != nil {
		return nil, fmt.Errorf("cannot write a kubeconfig in %s: %w", dir, errors.Unwrap(err))
	}
	if path == "" {
		path = filepath.Join(dir, strings.TrimPrefix(filepath.Base(draft.Name()), "."))
	}
	file := &kubeconfigFile{draft: draft}
	// Move an old file away, or a script that waits for the kubeconfig would use the old file.
	if os.Rename(path, draft.Name()+"-old") == nil {
		file.aside = draft.Name() + "-old"
	}
	file.path, err = filepath.Abs(path)
	return file, err
}

func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
			return fmt.Errorf("%s is the kubeconfig of a sandbox that is running; name a new file", path)
		}
		head, err := io.ReadAll(io.LimitReader(file, int64(len(kubeconfigHeader))))
		if err == nil && (len(head) == 0 || string(head) == kubeconfigHeader) {
			return nil
		}
	}
	return fmt.Errorf("%s exists and is not a sandbox's kubeconfig; name a new file", path)
}

func (k *kubeconfigFile) write(content []byte) error {
	// Another sandbox may have become ready first.
	if err := checkReplaceable(k.path); err != nil {
		return err
	}
	content = append([]byte(kubeconfigHeader), content...)
	_ = syscall.Flock(int(k.draft.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) // some network file systems have no locks
	if _, err := k.draft.Write(content); err != nil {
		return err
	}
	if err := os.Rename(k.draft.Name(), k.path); err != nil {
		return err
	}
	k.written = content
	if k.aside != "" {
		_ = os.Remove(k.aside)
	}
	return nil
}

// remove deletes the kubeconfig, unless the user has changed it.
func (k *kubeconfigFile) remove() {
	defer func() { _ = k.draft.Close() }()
	_ = os.Remove(k.draft.Name())
	content, err := os.ReadFile(k.path)
	switch {
	case k.written != nil && bytes.Equal(content, k.written):
		_ = os.Remove(k.path)
	case k.written == nil && k.aside != "" && err != nil:
		_ = os.Rename(k.aside, k.path)
	case k.aside != "":
		_ = os.Remove(k.aside)
	}
}
