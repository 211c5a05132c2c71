package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/env/local"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/image"
	"github.com/daytwo-k8s/daytwo/internal/source"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
)

// settings are the settings of a command that runs a controller.
type settings struct {
	cmdline.Settings
	// commandDir is where Command runs: the folder of the file that names the command, or else the working directory.
	commandDir string
	// foundSamples is true if daytwo found the samples itself, because the user named none.
	foundSamples bool
	// madeSamples have no file of their own, and untested lists the kinds for which a search found no sample.
	madeSamples []source.Manifest
	untested    []evidence.NotChecked
	// needsController says that with no command, the workload's image runs.
	needsController bool

	progress *progress
	images   *image.Cache
	spare    local.Spare
	lastRead struct {
		inputs    []string
		manifests []source.Manifest
	}
}

type flagValues struct{ cmdline.FlagValues }

// applyTo lets the flags and the command after -- override the file.
func (v *flagValues) applyTo(file config.Config, flags *pflag.FlagSet, command []string) *settings {
	s := &settings{Settings: *v.ApplyTo(file, flags), commandDir: file.Dir}
	switch {
	case flags.Changed("jobs"):
	case len(s.Writable) > 0: // several copies of the controller would write to the same files
		s.Jobs = 1
	default:
		s.Jobs = testrun.DefaultJobs()
	}
	if len(command) > 0 {
		s.Command, s.commandDir = command, "."
		if !flags.Changed("image") {
			s.Image = ""
		}
		s.LearnArguments()
	}
	return s
}

func (v *flagValues) addOperatorFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&v.Install, "install", nil,
		"the `PATH` or address of a file, folder, kustomization or Helm chart with the operator's CRDs, RBAC and workload (repeatable)")
	flags.StringVar(&v.Image, "image", "", "run this `IMAGE` instead of a command: a name, or the path of an OCI layout or an archive")
	flags.StringVar(&v.KubeVersion, "kube-version", "", "emulate this older Kubernetes `VERSION`, such as 1.35")
	flags.BoolVar(&v.IgnoreRBAC, "ignore-rbac", false, "run the controller as an administrator, and leave its RBAC unchecked")
	flags.StringSliceVar(&v.Helm.Values, "values", nil, "a `FILE` of values for a chart (repeatable)")
	flags.StringArrayVar(&v.Helm.Set, "set", nil, "values for a chart, as `KEY=VALUE` (repeatable)")
	flags.StringVar(&v.Workload, "workload", "", "the controller's workload, as `NAME[/CONTAINER]`, if the manifests have several")
	flags.StringVar(&v.Isolation, "isolation", "", "the `MODE`: namespaces or none (default namespaces on Linux, none elsewhere)")
	flags.StringArrayVar(&v.Shown, "show", nil, "let the controller read this `PATH` in a home folder (repeatable)")
	flags.StringArrayVar(&v.Writable, "writable", nil, "keep what the controller writes under this `PATH` (repeatable)")
	v.AddRenderFlags(flags)
}

func (v *flagValues) addRunFlags(flags *pflag.FlagSet) {
	defaults := config.Defaults()
	flags.StringVar(&v.File, "config", "", "read this `FILE` instead of DIR/"+config.FileName)
	flags.StringArrayVar(&v.Samples, "sample", nil, "a `FILE` with a custom resource to test, and the objects that it needs (repeatable)")
	flags.StringArrayVar(&v.Previous.Install, "previous", nil,
		"the `PATH` or address of the release to upgrade from, which runs from its image (repeatable)")
	flags.StringArrayVar(&v.ScenarioFiles, "scenario-file", nil, "a `FILE` with your own scenarios (repeatable)")
	flags.StringVar(&v.Ready, "ready", "", "the `CONDITION` that a sample has when the controller is done with it")
	flags.Uint64Var(&v.Seed, "seed", 0, "vary the order and the values of the fields; the same `NUMBER` repeats a run")
	flags.DurationVar(&v.Timeout, "timeout", defaults.Timeout,
		"stop and report after this long, not counting the build; 2h with --cluster, or if the fields have no default time limit")
	flags.DurationVar(&v.StartTimeout, "start-timeout", defaults.StartTimeout,
		"how long the controller may take to watch the sample, and then to create its first child")
	flags.DurationVar(&v.RetryPeriod, "retry-period", defaults.RetryPeriod, "the longest time that the controller waits before a retry")
	flags.IntVarP(&v.Jobs, "jobs", "j", 0,
		"run cases in up to `N` sandboxes at once; 1 runs them in turn (default 3 for each processor, if the memory allows)")
	flags.BoolVar(&v.Timings, "timings", false, "show on standard error where the run's time went")
	flags.StringVar(&v.Artifacts, "artifacts", "", "save the report, and the files that reproduce each finding, in this `DIR`")
	flags.StringVar(&v.Logs, "logs", "", "save the controller's log and requests in this `DIR`, readable only by you")
}

func (v *flagValues) addScopeFlags(flags *pflag.FlagSet) {
	flags.StringVar(&v.Fields, "fields", "", "`WHICH` fields to try: metadata or all (default as many as fit in 2m)")
	flags.StringSliceVar(&v.Only, "only", nil, "try only this `SCENARIO` ("+scenarioNames+") or field (repeatable)")
	flags.StringArrayVar(&v.ScenarioNames, "scenario", nil, "run only your own scenario with this `NAME` (repeatable)")
	flags.DurationVar(&v.Budget, "budget", 0, "time limit: after this long, try no further sample or field, and list what is left")
}

// splitArgs separates the arguments before -- from the command after it.
func splitArgs(cmd *cobra.Command, args []string, most int) (before, command []string, err error) {
	before = args
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		before, command = args[:dash:dash], args[dash:]
		if len(command) == 0 {
			return nil, nil, errors.New("the controller's command is missing after --")
		}
	}
	if len(before) > most {
		return nil, nil, fmt.Errorf("unexpected argument %q; the controller's command goes after --", before[most])
	}
	return before, command, nil
}

// nothingToTest says what to give when the project has no manifests.
func (s *settings) nothingToTest() error {
	missing := []string{"the operator's manifests or chart (--install, or install)"}
	if len(s.Samples) == 0 {
		missing = append(missing, "a sample (--sample, or samples), if the controller has a CRD")
	}
	if len(s.Command) == 0 && s.Image == "" {
		missing = append(missing, "the controller's command (after --, or command), unless it is to run from its image")
	}
	return fmt.Errorf("nothing to test: daytwo found no manifests with a workload in %s. Give these on the command line or in %s:\n  %s",
		s.Dir, cmp.Or(s.File, filepath.Join(s.Dir, config.FileName)), strings.Join(missing, "\n  "))
}
