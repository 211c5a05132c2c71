package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/report"
)

// This file records in a report how a test was run, so that a finding can be replayed.

// recordedFlags leaves out --isolation, --show, --writable and --root, because a report must not decide what a run may access.
var recordedFlags = []string{
	"config", "install", "values", "set", "workload", "sample", "ready", "seed", "timeout", "start-timeout", "retry-period",
	"image", "kube-version", "ignore-rbac", "previous", "scenario-file",
}

// The values of Run.Withheld.
const withheldSet, withheldArguments = "set", "arguments"

func recordRun(dir string, command []string, flags *pflag.FlagSet) report.Run {
	run := report.Run{Dir: dir, Flags: map[string][]string{}}
	for _, name := range recordedFlags {
		flag := flags.Lookup(name)
		if !flag.Changed {
			continue
		}
		run.Flags[name] = []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			run.Flags[name] = list.GetSlice()
		}
	}
	private := withheld{Set: run.Flags["set"]}
	delete(run.Flags, "set")
	if private.Set != nil {
		run.Withheld = append(run.Withheld, withheldSet)
	}
	run.Command = command
	if len(command) > 1 {
		run.Command, private.Arguments = command[:1:1], command[1:]
		run.Withheld = append(run.Withheld, withheldArguments)
	}
	if run.Withheld != nil {
		// If saving fails, replay asks the user for the withheld values.
		if key, err := private.save(); err == nil {
			run.LocalCopy = key
		}
	}
	return run
}

// restoreCommand returns the command that the test ran.
func restoreCommand(run report.Run) ([]string, error) {
	private, isFound := openWithheld(run.LocalCopy)
	if isRedacted(run.Command) || run.Command != nil && slices.Contains(run.Withheld, withheldArguments) && !isFound {
		return nil, errors.New("the report does not keep the command's arguments; give the command again after --")
	} else if run.Command == nil {
		return nil, nil
	}
	return slices.Concat(run.Command, private.Arguments), nil
}

// restoreFlags sets the flags that the test was given, unless the replay's command line sets them.
func restoreFlags(run report.Run, flags *pflag.FlagSet) error {
	recorded := map[string][]string{}
	maps.Copy(recorded, run.Flags)
	if slices.Contains(run.Withheld, withheldSet) {
		private, _ := openWithheld(run.LocalCopy)
		recorded["set"] = private.Set
	}
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		switch {
		case !slices.Contains(recordedFlags, name):
			return fmt.Errorf("run.flags has %q, which no test records", name)
		case flags.Changed(name):
			continue
		case isRedacted(recorded[name]) || name == "set" && recorded[name] == nil:
			return fmt.Errorf("the report does not keep the values of --%s; give them again", name)
		}
		for _, value := range recorded[name] {
			if err := flags.Set(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// isRedacted reports whether a report of the first release has redacted a secret in these words.
func isRedacted(words []string) bool {
	return strings.Contains(strings.Join(words, " "), evidence.Redacted)
}
