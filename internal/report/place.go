package report

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// placeOf is the line to show a finding at: that of its field, or for a child, which is in no file, that of the sample's.
func placeOf(f finding.Finding) evidence.Location {
	return inRepository(cmp.Or(f.Location, f.Replay.Location))
}

// inRepository names a file from the root of its repository, as code hosts need. What is no file has no place.
func inRepository(at evidence.Location) evidence.Location {
	path, err := filepath.Abs(at.File)
	if at.File == "" || err != nil {
		return evidence.Location{}
	}
	if _, err := os.Stat(path); err != nil {
		return evidence.Location{}
	}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || dir == os.Getenv("GITHUB_WORKSPACE") {
			at.File, _ = filepath.Rel(dir, path) // both are absolute
			break
		}
	}
	at.File = filepath.ToSlash(filepath.Clean(at.File))
	return at
}
