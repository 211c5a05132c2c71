package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/exhibit"
)

// Artifacts is a folder for a run's report and for what reproduces its findings. It is made to be shared.
type Artifacts string

const findingsDir = "findings"

var artifactName = regexp.MustCompile(`^(controller\.log|requests\.jsonl|report\.(json|html)|findings(/[0-9a-f]{12}(/README\.md|/\d{2,}-(create|update|patch)\.yaml)?)?)$`)

func (a Artifacts) path(names ...string) string {
	return filepath.Join(append([]string{string(a)}, names...)...)
}

// Check makes sure that the folder can be written, and has nothing but an earlier run's artifacts.
func (a Artifacts) Check() error {
	if err := errors.Join(checkWritable(string(a), 0o777), CheckReplaceable(a.path("report.json")), CheckReplaceable(a.path("report.html")), Logs(a).checkOwn()); err != nil {
		return err
	}
	_, noReport := os.Stat(a.path("report.json"))
	return fs.WalkDir(os.DirFS(string(a)), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case strings.HasPrefix(name, draftPrefix) && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(name, draftPrefix):
		case !artifactName.MatchString(name) || name == findingsDir && noReport != nil:
			return fmt.Errorf("%s is not from an earlier run; name a new or empty folder", a.path(name))
		}
		return nil
	})
}

func checkWritable(dir string, mode fs.FileMode) error {
	if err := os.MkdirAll(dir, mode); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, draftPrefix)
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Save writes all the files aside, and only then moves them into the place of an earlier run's.
// That run's logs go too, unless this run has just saved its own there.
func (a Artifacts) Save(r *Report, hasLogs bool) error {
	if err := a.Check(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(string(a), draftPrefix)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	draft := Artifacts(dir)
	if err := draft.writeAll(r); err != nil {
		return err
	}
	moves := [][2]string{
		{draft.path("report.json"), a.path("report.json")}, {draft.path("report.html"), a.path("report.html")},
		{a.path(findingsDir), draft.path("earlier")}, {draft.path(findingsDir), a.path(findingsDir)},
	}
	if !hasLogs {
		moves = append(moves, [2]string{a.path(logFile), draft.path(logFile)}, [2]string{a.path(requestsFile), draft.path(requestsFile)})
	}
	for _, move := range moves {
		if err := os.Rename(move[0], move[1]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (a Artifacts) writeAll(r *Report) error {
	var errs []error
	for _, name := range []string{"json", "html"} {
		var text strings.Builder
		errs = append(errs, formats[name](&text, r), a.write(text.String(), "report."+name))
	}
	for _, f := range r.Findings {
		recipe := exhibit.RecipeOf(f)
		errs = append(errs, a.write(bugReport(r, f, recipe), findingsDir, f.ID, "README.md"))
		for _, in := range recipe {
			if in.File != "" {
				errs = append(errs, a.write(in.Content, findingsDir, f.ID, in.File))
			}
		}
	}
	return errors.Join(errs...)
}

func (a Artifacts) write(content string, names ...string) error {
	path := a.path(names...)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o666)
}
