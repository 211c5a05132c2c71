package cmdline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Output says where a report goes and how it decides the exit status. It is validated before the run, so that a typo
// does not waste a run.
type Output struct {
	FailOn      string
	Require     []string
	Acceptances []finding.Acceptance
	Baseline    *report.Report
	Artifacts   report.Artifacts
	Logs        report.Logs
	// CutOff is why the run did not reach its end, and Failure is what could not be saved or removed.
	CutOff, Failure error

	stdout  report.Format
	files   []reportFile
	rules   []report.Rule
	verbose bool
}

type reportFile struct {
	path   string
	format report.Format
}

const failNever = "never"

// NewOutput validates the output settings. applies selects the rules that the command checks.
func NewOutput(s *Settings, applies func(rule.Rule) bool) (*Output, error) {
	o := &Output{FailOn: s.FailOn, verbose: s.verbose}
	var err error
	if o.stdout, err = report.FormatNamed(s.Output); err != nil {
		return nil, s.BadValue("output", "output", err)
	}
	if s.Output == "text" && wantsColour(os.Stdout) {
		o.stdout = report.ColouredText
	}
	for _, id := range rule.IDsOf(applies) {
		r, _ := rule.Named(id)
		o.rules = append(o.rules, report.Rule{ID: id, Meaning: r.Meaning, Remedy: r.Remedy, Severity: r.Severity})
	}
	if err := errors.Join(
		s.CheckInProject("baseline", "baseline", s.Roots, s.Baseline),
		s.CheckInProject("report", "reports", nil, slices.Collect(maps.Values(s.Reports))...),
	); err != nil {
		return nil, err
	}
	if s.Baseline != "" {
		if o.Baseline, err = ReadReport(s.Baseline); err != nil {
			return nil, s.BadValue("baseline", "baseline", err)
		}
	}
	if s.FailOn != failNever && !slices.Contains(finding.Severities, finding.Severity(s.FailOn)) {
		return nil, s.BadValue("fail-on", "failOn", fmt.Errorf("must be error, warning, note or never, not %q", s.FailOn))
	}
	for _, id := range s.Require {
		// Both check and test read daytwo.yaml, so the file may name rules of the other command.
		switch ids := rule.IDsOf(applies); {
		case !slices.Contains(rule.IDs(), id):
			return nil, s.BadValue("require", "require", UnknownRule(id))
		case slices.Contains(ids, id):
			o.Require = append(o.Require, id)
		case s.Flags.Changed("require"):
			return nil, fmt.Errorf("--require: this command does not check %s; its rules are %s", id, strings.Join(ids, ", "))
		}
	}
	if o.Acceptances, err = AcceptancesIn(s.Config); err != nil {
		return nil, err
	}
	reportFlags := slices.Clone(s.reports)
	for _, format := range slices.Sorted(maps.Keys(s.Reports)) {
		reportFlags = append(reportFlags, format+"="+s.Reports[format])
	}
	for _, request := range reportFlags {
		if err := o.addFile(request); err != nil {
			return nil, s.BadValue("report", "reports", err)
		}
	}
	// Do not overwrite the baseline, or a new finding would fail only one run and then count as known.
	return o, o.CheckNotAnInput([]string{s.Baseline})
}

// AcceptancesIn returns the entries of the key accept.
func AcceptancesIn(c config.Config) (acceptances []finding.Acceptance, err error) {
	for _, a := range c.Accept {
		if a.Rule != "" && !slices.Contains(rule.IDs(), a.Rule) {
			return nil, fmt.Errorf("%s: line %d: %w", c.File, a.Line, UnknownRule(a.Rule))
		}
		acceptances = append(acceptances, finding.Acceptance{
			ID: a.ID, Rule: a.Rule, Kind: a.Kind, Namespace: a.Namespace, Name: a.Name, Field: a.Field, Unit: a.Unit,
			Reason: a.Reason, Where: fmt.Sprintf("%s:%d", c.File, a.Line),
		})
	}
	return acceptances, nil
}

// wantsColour follows no-color.org.
func wantsColour(out *os.File) bool {
	return term.IsTerminal(int(out.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// ReadReport reads a stored JSON report.
func ReadReport(path string) (*report.Report, error) {
	text, err := source.ReadText(path)
	if err != nil {
		return nil, err
	}
	stored, err := report.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return stored, nil
}

// UnknownRule returns an error that lists the rules.
func UnknownRule(id string) error {
	return fmt.Errorf("there is no rule %q; the rules are %s", id, strings.Join(rule.IDs(), ", "))
}

// ReportOf starts a report from a verdict.
func ReportOf(v rule.Verdict) *report.Report {
	r := report.New(v.Findings, v.NotChecked, v.Checked)
	r.Accepted, r.Stale, r.Scenarios = v.Accepted, v.Stale, v.Scenarios
	return r
}

func (o *Output) addFile(request string) error {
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

// CheckNotAnInput rejects a report file that would overwrite one of the inputs.
func (o *Output) CheckNotAnInput(inputs []string) error {
	files := o.files
	if o.Artifacts != "" {
		files = append(slices.Clip(files), reportFile{path: filepath.Join(string(o.Artifacts), "report.json")})
	}
	for _, file := range files {
		target, err := os.Stat(file.path)
		if err == nil && slices.ContainsFunc(inputs, func(path string) bool {
			input, err := os.Stat(path)
			if err != nil {
				return false
			}
			// An earlier report in a folder of manifests does not count as an input.
			return os.SameFile(input, target) ||
				input.IsDir() && source.IsManifestFile(file.path) && source.BoundsOf(path).Contain(file.path) &&
					report.CheckReplaceable(file.path) != nil
		}) {
			return fmt.Errorf("%s is an input, so no report can go there", file.path)
		}
	}
	return nil
}

// CheckFiles rejects a report file that would replace anything but a report. It checks the inputs first, for the clearer error.
func (o *Output) CheckFiles(inputs []string) error {
	if err := o.CheckNotAnInput(inputs); err != nil {
		return err
	}
	for _, file := range o.files {
		if err := report.CheckReplaceable(file.path); err != nil {
			return err
		}
	}
	return nil
}

// Deliver writes every report that it can, and returns the run's result.
// noPass, if not "", says why a run with no failing finding is still not a pass.
func (o *Output) Deliver(ctx context.Context, stdout io.Writer, r *report.Report, noPass string) error {
	if errors.Is(o.CutOff, evidence.ErrInterrupted) { // the first signal stopped the run; only a second signal stops the report
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGINT, syscall.SIGTERM)
		defer stop()
	}
	fails, problems := o.complete(r, noPass)
	r.Redact(Redactor)
	// Format every report before saving any, so that Ctrl-C leaves the earlier files intact.
	contents, err := Interruptibly(ctx, func() ([][]byte, error) { return o.format(r) })
	if err != nil {
		return err
	}
	_, err = Interruptibly(ctx, func() (int, error) { return stdout.Write(contents[0]) })
	if ctx.Err() != nil && err != nil {
		return err
	}
	errs := []error{o.CutOff, err, o.Failure}
	for i, file := range o.files {
		// A run that was cut off before it checked anything does not overwrite an earlier report.
		if info, err := os.Stat(file.path); err != nil || !info.Mode().IsRegular() || !r.CutOff || len(r.Summary.Checked) > 0 {
			errs = append(errs, report.Save(file.path, contents[i+1]))
		}
	}
	if o.Artifacts != "" {
		hasLogs := o.Logs != "" && slices.Equal(source.BoundsOf(string(o.Artifacts)), source.BoundsOf(string(o.Logs)))
		errs = append(errs, o.Artifacts.Save(r, hasLogs))
	}
	for _, problem := range problems {
		errs = append(errs, errors.New(problem))
	}
	if err := errors.Join(errs...); err != nil || !fails {
		return err
	}
	return ErrFindings
}

// complete adds to a report what the command line has asked for. It says whether a
// finding fails the run, and returns the reasons for exit status 2 other than CutOff.
func (o *Output) complete(r *report.Report, noPass string) (fails bool, problems []string) {
	r.Version, r.Rules, r.Verbose = Release(), o.rules, o.verbose
	if o.FailOn != failNever {
		r.FailOn = finding.Severity(o.FailOn)
	}
	if o.Baseline != nil {
		r.Compare(o.Baseline)
	}
	fails, problems = slices.ContainsFunc(r.Findings, r.Fails), r.Incomplete
	if noPass = cmp.Or(r.UnfinishedScenario(), noPass); !fails && noPass != "" && o.CutOff == nil && !r.CutOff {
		problems = append(problems, noPass)
	}
	for _, id := range o.Require {
		if !slices.Contains(r.Summary.Checked, id) {
			problems = append(problems, id+" is required and was not checked; the report says why")
		}
	}
	r.Incomplete = slices.Clone(problems)
	if o.CutOff != nil {
		// Keep only the first line. The other lines hold the controller's log, which must stay out of reports.
		reason, _, _ := strings.Cut(o.CutOff.Error(), "\n")
		r.CutOff, r.Incomplete = true, slices.Insert(r.Incomplete, 0, "the run was cut off: "+reason)
	}
	return fails, problems
}

// format gives the report for standard output, and then for each file.
func (o *Output) format(r *report.Report) (contents [][]byte, err error) {
	for _, file := range append([]reportFile{{format: o.stdout}}, o.files...) {
		var content bytes.Buffer
		if err := file.format(&content, r); err != nil {
			return nil, err
		}
		contents = append(contents, content.Bytes())
	}
	return contents, nil
}
