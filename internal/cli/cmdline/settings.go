package cmdline

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/report"
)

// Settings is daytwo.yaml with the command line's overrides applied.
type Settings struct {
	config.Config
	UserOnly
	Flags *pflag.FlagSet
}

// UserOnly are the flags that have no key in daytwo.yaml. They depend on the machine, or they widen what a run may
// access or save while daytwo.yaml may be untrusted.
type UserOnly struct {
	Download   bool
	Roots      []string
	RenderTime time.Duration
	Shown      []string
	Logs       string
	Jobs       int
	Timings    bool
	// ScenarioNames picks among the user's scenarios.
	ScenarioNames []string
	reports       []string
	verbose       bool
}

// FlagValues holds the flags until it is known which file they override.
type FlagValues struct {
	config.Config
	UserOnly
}

// AddRenderFlags adds the flags that limit the rendering of charts and kustomizations.
func (v *FlagValues) AddRenderFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&v.Roots, "root", nil, "also let links and kustomizations lead into this `DIR` (repeatable)")
	flags.DurationVar(&v.RenderTime, "render-timeout", 0,
		"the processor time that one rendering may take (default 10s for a chart, 20s for a kustomization)")
}

// AddFormatFlags adds the flags that say where reports go.
func (v *FlagValues) AddFormatFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&v.Output, "output", "o", config.Defaults().Output,
		"`FORMAT` of the report on standard output: "+strings.Join(report.FormatNames(), ", "))
	flags.StringArrayVar(&v.reports, "report", nil, "also write a report, as `FORMAT=FILE` (repeatable)")
	flags.BoolVar(&v.verbose, "verbose", false, "list every finding of each cause, and not only the first few")
}

// AddReportFlags adds the format flags, and the flags that decide the exit status.
func (v *FlagValues) AddReportFlags(flags *pflag.FlagSet) {
	v.AddFormatFlags(flags)
	flags.StringVar(&v.FailOn, "fail-on", config.Defaults().FailOn,
		"exit 1 on a finding of this `LEVEL` or above: error, warning, note or never")
	flags.StringSliceVar(&v.Require, "require", nil, "exit 2 if this `RULE` could not be checked (repeatable)")
	flags.StringVar(&v.Baseline, "baseline", "", "fail only on findings that this JSON `REPORT` does not have")
}

// ApplyTo overrides each key of the file whose flag was given.
func (v *FlagValues) ApplyTo(file config.Config, flags *pflag.FlagSet) *Settings {
	s := &Settings{Config: file, Flags: flags, UserOnly: v.UserOnly}
	overrides := map[string]func(){
		"install":       func() { s.Install = v.Install },
		"sample":        func() { s.Samples = v.Samples },
		"scenario-file": func() { s.Scenarios, s.ScenarioFiles = nil, v.ScenarioFiles },
		"workload":      func() { s.Workload = v.Workload },
		"isolation":     func() { s.Isolation = v.Isolation },
		"writable":      func() { s.Writable = v.Writable },
		"ready":         func() { s.Ready = v.Ready },
		"fields":        func() { s.Fields = v.Fields },
		"only":          func() { s.Only = v.Only },
		"seed":          func() { s.Seed = v.Seed },
		"budget":        func() { s.Budget = v.Budget },
		"output":        func() { s.Output = v.Output },
		"report":        func() { s.Reports = nil },
		"fail-on":       func() { s.FailOn = v.FailOn },
		"require":       func() { s.Require = v.Require },
		"baseline":      func() { s.Baseline = v.Baseline },
		"artifacts":     func() { s.Artifacts = v.Artifacts },
		"timeout":       func() { s.Timeout = v.Timeout },
		"start-timeout": func() { s.StartTimeout = v.StartTimeout },
		"retry-period":  func() { s.RetryPeriod = v.RetryPeriod },
		"from":          func() { s.Check.From = v.Check.From },
		"base":          func() { s.Check.Base = v.Check.Base },
		"exclude":       func() { s.Check.Exclude = v.Check.Exclude },
		"chart-dir":     func() { s.Check.ChartDirs = v.Check.ChartDirs },
		"namespace":     func() { s.Check.Namespace = v.Check.Namespace },
		"release":       func() { s.Check.Release = v.Check.Release },
		"values":        func() { s.Check.Values, s.Helm.Values = v.Check.Values, v.Helm.Values },
		"set":           func() { s.Check.Set, s.Helm.Set = v.Check.Set, v.Helm.Set },
		"set-string":    func() { s.Check.SetString = v.Check.SetString },
		"kube-version":  func() { s.Check.KubeVersion, s.KubeVersion = v.Check.KubeVersion, v.KubeVersion },
		"image":         func() { s.Image, s.Command, s.Build = v.Image, nil, nil },
		"ignore-rbac":   func() { s.IgnoreRBAC = v.IgnoreRBAC },
		"previous":      func() { s.Previous = v.Previous },
		"api-versions":  func() { s.Check.APIVersions = v.Check.APIVersions },
	}
	for name, override := range overrides {
		if flags.Changed(name) {
			override()
		}
	}
	s.LearnArguments()
	return s
}

// BadValue prefixes an error with the flag or the config key that the value came from.
func (s *Settings) BadValue(flag, key string, err error) error {
	if s.File == "" || s.Flags.Changed(flag) {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	return fmt.Errorf("%s: %s: %w", s.File, key, err)
}
