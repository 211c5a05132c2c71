// Package project lists what an operator's repository offers for running it: manifests, samples and main packages, each
// with the most likely first. It runs nothing. Every path that it returns is relative to the project's folder.
package project

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

// The limits of a scan. docs/setup.md states them.
const (
	deepestFolder = 6
	mostFiles     = 20_000
)

// Project is what a scan of a folder has found.
type Project struct {
	Dir string

	files                           []file
	charts, kustomizations, modules []string
}

// file is a file of manifests. A search of its text gives its kinds, so the list may have too many.
type file struct {
	path  string
	size  int
	kinds []string
}

func (f file) has(kinds ...string) bool {
	return slices.ContainsFunc(kinds, func(kind string) bool { return slices.Contains(f.kinds, kind) })
}

var kindLine = regexp.MustCompile(`(?m)(?:^|^- |[{,] ?|^\s*")kind"?: *["']?(\w+)`)

// Scan skips what it cannot read, and follows no symbolic link.
func Scan(dir string) *Project {
	p, read := &Project{Dir: dir}, 0
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && p.skips(name):
			return fs.SkipDir
		case !entry.Type().IsRegular():
		case entry.Name() == "go.mod":
			p.modules = append(p.modules, path.Dir(name))
		case entry.Name() == "Chart.yaml":
			p.charts = append(p.charts, path.Dir(name))
		case strings.HasPrefix(strings.ToLower(entry.Name()), "kustomization"):
			p.kustomizations = append(p.kustomizations, path.Dir(name))
		case source.IsManifestFile(name):
			if read++; read > mostFiles {
				return fs.SkipAll
			}
			p.add(name)
		}
		return nil
	})
	return p
}

func (p *Project) skips(folder string) bool {
	name := path.Base(folder)
	isPartOfChart := (name == "templates" || name == "charts") && p.has(path.Dir(folder), "Chart.yaml")
	isArtifacts := p.has(folder, "report.json") && p.has(folder, "report.html")
	return folder != "." && (strings.HasPrefix(name, ".") || strings.Count(folder, "/") >= deepestFolder || isPartOfChart || isArtifacts ||
		slices.Contains([]string{"vendor", "node_modules", "third_party", "testdata", "target", "venv"}, name))
}

func (p *Project) has(parts ...string) bool {
	_, err := os.Stat(filepath.Join(p.Dir, path.Join(parts...)))
	return err == nil
}

func (p *Project) add(name string) {
	text, err := source.ReadText(filepath.Join(p.Dir, name))
	if isReport := bytes.Contains(text, []byte(`"schemaVersion"`)); err != nil || isReport {
		return
	}
	f := file{path: name, size: len(text)}
	for _, match := range kindLine.FindAllSubmatch(text, -1) {
		if kind := string(match[1]); !f.has(kind) {
			f.kinds = append(f.kinds, kind)
		}
	}
	if f.kinds != nil {
		p.files = append(p.files, f)
	}
}

var (
	forTests    = regexp.MustCompile(`(?i)(^|[/_-])(tests?|testing|e2e|hack|ci|fixtures|benchmarks?|tools)($|[/_-])`)
	forExamples = regexp.MustCompile(`(?i)(^|/)(examples?|samples?|docs?|demos?|site|website|contrib)($|/)`)
	ofOperator  = regexp.MustCompile(`(?i)operator|controller|manager`)
)

// isAside reports whether a path lies where projects keep something other than the operator itself.
func isAside(name string) bool { return forTests.MatchString(name) || forExamples.MatchString(name) }

// falseFirst orders two booleans.
func falseFirst(a, b bool) int {
	rank := map[bool]int{true: 1}
	return rank[a] - rank[b]
}

func nearestFirst(a, b string) int {
	depth := func(name string) int { return strings.Count(strings.TrimSuffix(name+"/", "./"), "/") }
	return cmp.Or(falseFirst(isAside(a), isAside(b)), depth(a)-depth(b))
}
