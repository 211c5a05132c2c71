package report

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// locationOf returns the line of a finding's field. A child is in no file, so for a child it returns the line in the sample.
func locationOf(f finding.Finding) evidence.Location {
	return inRepository(cmp.Or(f.Location, f.Replay.Location))
}

// placeholder is for a finding from standard input or a cluster, since GitHub refuses a whole SARIF file in which one
// result has no file.
func placeholder() evidence.Location {
	return cmp.Or(inRepository(evidence.Location{File: "daytwo.yaml"}), evidence.Location{File: "daytwo.yaml"})
}

// outsideArchive returns a file that exists for a template in a chart's archive: the archive, or else the nearest Chart.yaml.
func outsideArchive(at evidence.Location) evidence.Location {
	if _, err := os.Stat(at.File); err == nil || !strings.Contains(filepath.ToSlash(at.File), "templates/") {
		return at
	}
	for dir := filepath.Dir(at.File); ; dir = filepath.Dir(dir) {
		for _, file := range []string{dir, filepath.Join(dir, "Chart.yaml")} {
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				return evidence.Location{File: file}
			}
		}
		if dir == filepath.Dir(dir) {
			return at
		}
	}
}

// inRepository makes a location relative to the repository's root, as code hosts need. It is empty if the file does not exist.
func inRepository(at evidence.Location) evidence.Location {
	at = outsideArchive(at)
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
	if resolved, err := filepath.EvalSymlinks(path); err == nil { // a code host shows no lines of a link
		path = resolved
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
