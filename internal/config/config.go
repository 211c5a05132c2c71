// Package config reads daytwo.yaml, which says what the flags say, and which findings are accepted.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

// FileName is the file that is looked for in the project's folder.
const FileName = "daytwo.yaml"

// Version is the newest format that this release reads.
const Version = 1

// Config is the content of daytwo.yaml. docs/configuration.md describes each key.
type Config struct {
	Version int `yaml:"version" doc:"The format of this file."`

	Install  []string `yaml:"install" example:"[config/default]" doc:"The operator's CRDs, RBAC and workload: files, folders, kustomizations or Helm charts."`
	Helm     Helm     `yaml:"helm" example:"{namespace: operators, values: [values.yaml], set: [webhook.enabled=true]}" doc:"How the charts under install are rendered."`
	Samples  []string `yaml:"samples" example:"[config/samples/sample.yaml]" doc:"The resources to probe, each with the objects that it needs."`
	Build    []string `yaml:"build" example:"[go, build, -o, bin/manager, ./cmd]" doc:"A command that runs once before all else, outside the sandbox."`
	Command  []string `yaml:"command" example:"[./bin/manager]" doc:"The controller. With no arguments, it gets those of its workload."`
	Workload string   `yaml:"workload" example:"controller-manager/manager" doc:"The controller's workload, as NAME or NAME/CONTAINER, if the manifests have several."`
	Ready    string   `yaml:"ready" example:"Ready" doc:"A condition that a sample has when the controller is done with it."`

	Controllers []Controller `yaml:"controllers" example:"[{workload: injector, command: [./bin/injector]}]" doc:"Other controllers that run beside it."`
	Previous    Previous     `yaml:"previous" example:"{install: [releases/v1.yaml], command: [./releases/manager-v1]}" doc:"The release to upgrade from."`

	Fields string        `yaml:"fields" example:"all" enum:"metadata all" doc:"What to probe: metadata, which is labels, annotations and selectors, or all."`
	Only   []string      `yaml:"only" example:"[updates, spec.service]" doc:"Only these scenarios (install, updates, restarts, neighbours, upgrade) and fields."`
	Seed   uint64        `yaml:"seed" example:"1" doc:"Varies the order and the values with which all fields are probed."`
	Budget time.Duration `yaml:"budget" example:"5m" doc:"The time after which nothing new is begun."`

	Isolation    string        `yaml:"isolation" example:"namespaces" enum:"namespaces none" doc:"How the controller is kept from the real world: namespaces or none."`
	Writable     []string      `yaml:"writable" example:"[coverage]" doc:"Paths in the project where the controller's writes are kept."`
	Timeout      time.Duration `yaml:"timeout" example:"10m" doc:"The limit for the run, not counting the build."`
	StartTimeout time.Duration `yaml:"startTimeout" example:"15s" doc:"How long the controller may take to watch the sample, and then to make its first child."`
	RetryPeriod  time.Duration `yaml:"retryPeriod" example:"10s" doc:"The longest that the controller waits before it tries again."`

	Output    string            `yaml:"output" example:"text" doc:"The format of the report on standard output."`
	Reports   map[string]string `yaml:"reports" example:"{json: report.json}" doc:"Reports in files, by their format."`
	FailOn    string            `yaml:"failOn" example:"error" enum:"error warning note never" doc:"The lowest severity that gives exit status 1."`
	Require   []string          `yaml:"require" example:"[stale-field]" doc:"Rules that give exit status 2 if they could not be checked."`
	Baseline  string            `yaml:"baseline" example:"baseline.json" doc:"A JSON report whose findings do not fail the run."`
	Artifacts string            `yaml:"artifacts" example:"daytwo-artifacts" doc:"A folder for the report, and for what reproduces each finding."`

	Check  Check    `yaml:"check" example:"{paths: [deploy]}" doc:"What daytwo check reads."`
	Accept []Accept `yaml:"accept" example:"[{rule: sticky-field, kind: Service, reason: Fixed in the next release.}]" doc:"Findings that do not count."`

	// File is where this was read from, or "" for the defaults alone.
	File string `yaml:"-"`
	// Dir is the folder that Build and Command run in.
	Dir string `yaml:"-"`
}

// Defaults is the configuration when nothing is said.
func Defaults() Config {
	return Config{
		Version: Version, Dir: ".", Output: "text", FailOn: "error",
		Timeout: 10 * time.Minute, StartTimeout: 15 * time.Second, RetryPeriod: 10 * time.Second,
	}
}

// Find reads the named file, or else the folder's daytwo.yaml if it has one.
func Find(dir, file string) (Config, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Config{}, fmt.Errorf("%s: no such folder", dir)
	}
	if file != "" {
		return Load(file)
	}
	file = filepath.Join(dir, FileName)
	if _, err := os.Lstat(file); errors.Is(err, os.ErrNotExist) {
		config := Defaults()
		config.Dir = dir
		return config, nil
	}
	// Nobody has named this file, and a pull request can make it a link to any other.
	if !source.BoundsOf(dir, cmp.Or(source.Repository(dir), dir)).Contain(file) {
		return Config{}, fmt.Errorf("%s is a link that leads out of the project; name the file with --config", file)
	}
	return Load(file)
}

// Load reads a file. Its paths are relative to its own folder.
func Load(file string) (Config, error) {
	text, err := source.ReadText(file)
	if err != nil {
		return Config{}, err
	}
	config := Defaults()
	if err := config.parse(text); err != nil {
		return Config{}, fmt.Errorf("%s: %w", file, err)
	}
	config.File, config.Dir = file, filepath.Dir(file)
	for _, paths := range [][]string{config.Install, config.Samples, config.Writable, config.Previous.Install, config.Helm.Values, config.Check.Paths, config.Check.From, config.Check.Values} {
		for i, path := range paths {
			paths[i] = config.resolve(path)
		}
	}
	for _, path := range []*string{&config.Baseline, &config.Artifacts} {
		if *path != "" {
			*path = config.resolve(*path)
		}
	}
	for format, path := range config.Reports {
		config.Reports[format] = config.resolve(path)
	}
	return config, nil
}

func (c *Config) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}
