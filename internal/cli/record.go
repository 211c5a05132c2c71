package cli

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// What a report keeps of a test, so that a finding can be replayed.

// recordedFlags leaves out --isolation, which is for each machine to decide and not for a report.
var recordedFlags = []string{"config", "install", "values", "set", "workload", "sample", "ready", "seed", "timeout", "start-timeout", "retry-period"}

// mayBeSecret finds an argument that is named like a credential, which no Secret need hold.
// It may have the value in it, or in the next one.
var mayBeSecret = regexp.MustCompile(`(?i)((?:^|,)[^=,]*(passw|secret|token|credential|api-?key)[^=,]*)(=.+|$)`)

func recordRun(dir string, command []string, flags *pflag.FlagSet, secrets *evidence.Secrets) report.Run {
	hidden := func(words []string) []string {
		shown := make([]string, len(words))
		for i, word := range words {
			if shown[i] = secrets.Redact(word); strings.Contains(word, "=") {
				shown[i] = mayBeSecret.ReplaceAllString(shown[i], "${1}="+evidence.Redacted)
			}
			if i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.Contains(words[i-1], "=") && mayBeSecret.MatchString(words[i-1]) && !strings.HasPrefix(word, "-") {
				shown[i] = evidence.Redacted
			}
		}
		return shown
	}
	run := report.Run{Dir: dir, Flags: map[string][]string{}}
	if len(command) > 0 {
		run.Command = slices.Concat(command[:1], hidden(command[1:]))
	}
	for _, name := range recordedFlags {
		flag := flags.Lookup(name)
		if !flag.Changed {
			continue
		}
		run.Flags[name] = []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			run.Flags[name] = list.GetSlice()
		}
		if name == "set" {
			run.Flags[name] = hidden(run.Flags[name])
		}
	}
	return run
}

// restoreRun sets the flags that the test was given, and the replay was not.
func restoreRun(run report.Run, flags *pflag.FlagSet) error {
	for _, name := range slices.Sorted(maps.Keys(run.Flags)) {
		if !slices.Contains(recordedFlags, name) {
			return fmt.Errorf("run.flags has %q, which no test records", name)
		}
		if flags.Changed(name) {
			continue
		}
		if isRedacted(run.Flags[name]) {
			return fmt.Errorf("--%s had a secret value, which the report does not keep; give it again", name)
		}
		for _, value := range run.Flags[name] {
			if err := flags.Set(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func isRedacted(words []string) bool {
	return strings.Contains(strings.Join(words, " "), evidence.Redacted)
}

// locateWorkload points the findings of a controller with no sample at its own manifest.
func locateWorkload(e *evidence.Experiment, manifests []source.Manifest) {
	if i := slices.IndexFunc(manifests, func(m source.Manifest) bool { return m.GetKind() == e.Owner.Kind && m.GetName() == e.Owner.Name }); e.Locate == nil && i >= 0 {
		e.Locate = manifests[i].Locate
	}
}
