package report

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// locationOf returns the line of a finding's field. A child is in no file, so for a child it returns the line in the sample.
func locationOf(f finding.Finding) evidence.Location {
	return inRepository(cmp.Or(f.Location, f.Replay.Location))
}

// inRepository makes a location relative to the repository's root, as code hosts need. It is empty if the file does not exist.
func inRepository(at evidence.Location) evidence.Location {
	if info, err := os.Stat(at.File); err != nil {
		return evidence.Location{}
	} else if info.IsDir() { // a kustomization that generated the object
		files, _ := filepath.Glob(filepath.Join(at.File, "[kK]ustomization*")) // an error only means no match
		at = evidence.Location{File: append(files, at.File)[0]}
	}
	path := at.File
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		resolved, _ := filepath.EvalSymlinks(here) // the working directory exists
		path = filepath.Join(resolved, path)
	}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if isRoot(dir) {
			at.File, _ = filepath.Rel(dir, path) // both are absolute
			break
		}
	}
	at.File = filepath.ToSlash(filepath.Clean(at.File))
	return at
}

// isRoot reports whether dir is the root of a repository. A submodule does not count.
func isRoot(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	link, _ := os.ReadFile(filepath.Join(dir, ".git")) // empty if .git is a folder
	return err == nil && !bytes.Contains(link, []byte("/modules/")) || dir == os.Getenv("GITHUB_WORKSPACE")
}
