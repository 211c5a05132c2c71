package report

import (
	"bytes"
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
	if info, err := os.Stat(at.File); err != nil {
		return evidence.Location{}
	} else if info.IsDir() { // a kustomization that has made the object itself
		files, _ := filepath.Glob(filepath.Join(at.File, "[kK]ustomization*")) // at worst there is none
		at = evidence.Location{File: append(files, at.File)[0]}
	}
	path := at.File
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		resolved, _ := filepath.EvalSymlinks(here) // it has just been used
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

// isRoot is false of a submodule.
func isRoot(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	link, _ := os.ReadFile(filepath.Join(dir, ".git")) // a folder has no text
	return err == nil && !bytes.Contains(link, []byte("/modules/")) || dir == os.Getenv("GITHUB_WORKSPACE")
}
