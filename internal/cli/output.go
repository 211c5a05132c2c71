package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
)

// output is where a report goes and what it means for the exit status. It is
// checked before the run, so that a typing error does not cost one.
type output struct {
	stdout  report.Format
	files   []reportFile
	failOn  string
	require []string
}

type reportFile struct {
	path   string
	format report.Format
}

const failNever = "never"

func newOutput(s *settings, reportFlags []string) (*output, error) {
	o := &output{failOn: s.FailOn, require: s.Require}
	var err error
	if o.stdout, err = report.FormatNamed(s.Output); err != nil {
		return nil, s.blame("output", "output", err)
	}
	if s.FailOn != failNever && !slices.Contains(finding.Severities, finding.Severity(s.FailOn)) {
		return nil, s.blame("fail-on", "failOn", fmt.Errorf("must be error, warning, note or never, not %q", s.FailOn))
	}
	for _, id := range s.Require {
		if !slices.Contains(rule.IDs(), id) {
			return nil, s.blame("require", "require", fmt.Errorf("there is no rule %q; the rules are %s", id, strings.Join(rule.IDs(), ", ")))
		}
	}
	for _, format := range slices.Sorted(maps.Keys(s.Reports)) {
		reportFlags = append(reportFlags, format+"="+s.Reports[format])
	}
	for _, request := range reportFlags {
		if err := o.addFile(request); err != nil {
			return nil, s.blame("report", "reports", err)
		}
	}
	return o, nil
}

func (o *output) addFile(request string) error {
	name, path, _ := strings.Cut(request, "=")
	if path == "" {
		return fmt.Errorf("%q is not of the form FORMAT=FILE", request)
	}
	format, err := report.FormatNamed(name)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(o.files, func(f reportFile) bool { return filepath.Clean(f.path) == filepath.Clean(path) }) {
		return fmt.Errorf("%s is named for two reports", path)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("%s: there is no folder %s", path, filepath.Dir(path))
	}
	o.files = append(o.files, reportFile{path: path, format: format})
	return nil
}

// deliver writes every report that it can, and returns the run's result.
func (o *output) deliver(stdout io.Writer, r *report.Report) error {
	errs := []error{o.stdout(stdout, r)}
	for _, file := range o.files {
		var content bytes.Buffer
		errs = append(errs, file.format(&content, r), os.WriteFile(file.path, content.Bytes(), 0o666))
	}
	fails := o.failOn != failNever && slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Severity.Compare(finding.Severity(o.failOn)) <= 0 })
	if r.Summary.Updates == 0 && !fails {
		errs = append(errs, errors.New("no update could be tried, so this is not a pass; the report says why"))
	}
	for _, id := range o.require {
		if !slices.Contains(r.Summary.Checked, id) {
			errs = append(errs, fmt.Errorf("%s is required and was not checked; the report says why", id))
		}
	}
	if err := errors.Join(errs...); err != nil || !fails {
		return err
	}
	return errFindings
}
