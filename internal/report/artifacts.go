package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/exhibit"
)

// Artifacts is a folder for a run's report and for the files that reproduce its findings. It is meant to be shared.
type Artifacts string

const findingsDir = "findings"

var findingsName = regexp.MustCompile(`^findings(/[0-9a-f]{12}(/README\.md|/\d{2,}-(create|update|patch)\.yaml)?)?$`)

func (a Artifacts) path(names ...string) string {
	return filepath.Join(append([]string{string(a)}, names...)...)
}

// Check makes sure that the folder can be written, and holds only files that daytwo saved.
func (a Artifacts) Check() error {
	if err := checkWritable(string(a), 0o777); err != nil {
		return err
	}
	return a.check(true)
}

// check looks at every file if all is set, and otherwise only at the files that Save replaces.
func (a Artifacts) check(all bool) error {
	_, noReport := os.Stat(a.path("report.json"))
	return fs.WalkDir(os.DirFS(string(a)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isOwn, isReplaced := true, slices.Contains([]string{"report.json", "report.html", logFile, requestsFile}, name)
		switch top, _, _ := strings.Cut(name, "/"); {
		case strings.HasPrefix(entry.Name(), draftPrefix) && entry.IsDir():
			return fs.SkipDir
		case top == findingsDir:
			isOwn = noReport == nil && findingsName.MatchString(name)
		case !all && !isReplaced || entry.IsDir() && !isReplaced || strings.HasPrefix(entry.Name(), draftPrefix):
		case entry.Name() == logFile || entry.Name() == requestsFile:
			isOwn = Logs(filepath.Dir(a.path(name))).checkOwn() == nil
		default:
			isOwn = entry.Type().IsRegular() && CheckReplaceable(a.path(name)) == nil
		}
		if !isOwn {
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

// Save writes all files to a temporary folder, and only then replaces the files of an earlier run. It also removes the
// earlier run's logs, unless this run has just saved its logs in the folder. A run that was cut off does not replace the
// results of a complete run.
func (a Artifacts) Save(r *Report, hasLogs bool) error {
	if r.CutOff && a.isComplete() {
		return fmt.Errorf("%s keeps the results of an earlier run, since this run was cut off", a)
	}
	if err := a.check(false); err != nil {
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

func (a Artifacts) isComplete() bool {
	text, _ := os.ReadFile(a.path("report.json")) // a missing file fails to parse below
	earlier, err := Parse(text)
	return err == nil && !earlier.CutOff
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
