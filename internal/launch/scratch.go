package launch

import (
	"io/fs"
	"os"
	"path/filepath"
)

// makeScratch creates a temporary folder, and returns its path with symlinks resolved so that the supervisor can mount
// over it.
func makeScratch() (string, error) {
	dir, err := os.MkdirTemp("", "daytwo-pod-")
	if err != nil {
		return "", err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// removeScratch also removes read-only folders, such as a Go module cache.
func removeScratch(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir) // nothing more can be done about a failure
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}
