// Package config reads daytwo.yaml, which holds the same settings as the flags, and the accepted findings.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/download"
	"github.com/daytwo-k8s/daytwo/internal/image"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// FileName is the file that is looked for in the project's folder.
const FileName = "daytwo.yaml"

// Version is the newest format that this release reads.
const Version = 1

// Config is the content of daytwo.yaml. docs/configuration.md describes each key.
type Config struct {
	Version int `yaml:"version" doc:"The format of this file."`

	Install  []string `yaml:"install" doc:"The operator's CRDs, RBAC and workload: files, folders, kustomizations, charts or addresses."`
	Helm     Helm     `yaml:"helm" doc:"How the charts under install are rendered."`
	Samples  []string `yaml:"samples" doc:"The custom resources to test, each with the objects that it needs."`
	Build    []string `yaml:"build" doc:"A command that runs once before anything else, outside the sandbox."`
	Command  []string `yaml:"command" doc:"The command that runs the controller. With no arguments, it gets its workload's arguments."`
	Image    string   `yaml:"image" doc:"The image to run instead of a command: a name, or the path of an OCI layout or an archive."`
	Workload string   `yaml:"workload" doc:"The controller's workload, as NAME or NAME/CONTAINER, if the manifests have several."`
	Ready    string   `yaml:"ready" doc:"The type of the condition that the controller sets when it has finished with a sample."`

	KubeVersion string `yaml:"kubeVersion" doc:"The Kubernetes version that the sandbox emulates."`
	IgnoreRBAC  bool   `yaml:"ignoreRBAC" doc:"Whether the controller runs as an administrator, instead of with its own RBAC."`

	Controllers []Controller `yaml:"controllers" doc:"Other controllers to run together with the controller under test."`
	Previous    Previous     `yaml:"previous" doc:"The release to upgrade from."`

	Scenarios     []Scenario `yaml:"scenarios" doc:"Your own tests, as steps."`
	ScenarioFiles []string   `yaml:"scenarioFiles" doc:"Files that have more scenarios. A name may contain *."`

	Fields string `yaml:"fields" enum:"metadata all" doc:"Which fields to test: metadata or all. By default, all until a time limit."`

	Only []string `yaml:"only" doc:"Run only these scenarios, such as updates, and these fields."`

	Seed   uint64        `yaml:"seed" doc:"The seed for the order of the fields, and for their values."`
	Budget time.Duration `yaml:"budget" doc:"The time after which daytwo starts no new work."`

	Isolation string   `yaml:"isolation" enum:"namespaces none" doc:"How the controller is isolated from the host: namespaces or none."`
	Writable  []string `yaml:"writable" doc:"Paths in the project where the controller's writes are kept."`

	Timeout      time.Duration `yaml:"timeout" doc:"The time limit for the run, not counting the build."`
	StartTimeout time.Duration `yaml:"startTimeout" doc:"How long the controller may take to watch the sample, and then to create a child."`
	RetryPeriod  time.Duration `yaml:"retryPeriod" doc:"The longest time that the controller waits before it retries."`

	Output    string            `yaml:"output" doc:"The format of the report on standard output."`
	Reports   map[string]string `yaml:"reports" doc:"The files to write reports to, by format."`
	FailOn    string            `yaml:"failOn" enum:"error warning note never" doc:"The lowest severity that gives exit status 1."`
	Require   []string          `yaml:"require" doc:"Rules that give exit status 2 if they could not be checked."`
	Baseline  string            `yaml:"baseline" doc:"A JSON report whose findings do not fail the run."`
	Artifacts string            `yaml:"artifacts" doc:"A folder for the report, and for the files that reproduce each finding."`

	Check  Check    `yaml:"check" doc:"The settings of daytwo check."`
	Accept []Accept `yaml:"accept" doc:"Accepted findings, which do not fail the run."`

	// File is the file that the configuration was read from, or "" if there was no file.
	File string `yaml:"-"`
	// Dir is the folder that Build and Command run in.
	Dir string `yaml:"-"`
}

// examples holds the YAML value that Commented shows for each key of Config that is not set.
var examples = map[string]string{
	"install":       "[config/default]",
	"helm":          "{namespace: operators, values: [values.yaml], set: [webhook.enabled=true]}",
	"samples":       "[config/samples/sample.yaml]",
	"build":         "[go, build, -o, bin/manager, ./cmd]",
	"command":       "[./bin/manager]",
	"image":         "registry.example/operator:1.2.0",
	"kubeVersion":   `"1.35"`,
	"ignoreRBAC":    "true",
	"workload":      "controller-manager/manager",
	"ready":         "Ready",
	"controllers":   "[{workload: injector, command: [./bin/injector]}]",
	"previous":      "{install: [releases/v1.yaml], command: [./releases/manager-v1]}",
	"scenarios":     "[{name: scale, steps: [{operator: stop}, {patch: {spec: {replicas: 1}}}, {operator: start}]}]",
	"scenarioFiles": "[scenarios/*.yaml]",
	"fields":        "all",
	"only":          "[updates, spec.service]",
	"seed":          "1",
	"budget":        "5m",
	"isolation":     "namespaces",
	"writable":      "[coverage]",
	"timeout":       "30m",
	"startTimeout":  "15s",
	"retryPeriod":   "10s",
	"output":        "text",
	"reports":       "{json: report.json}",
	"failOn":        "error",
	"require":       "[stale-field]",
	"baseline":      "baseline.json",
	"artifacts":     "daytwo-artifacts",
	"check":         "{paths: [deploy]}",
	"accept":        "[{rule: sticky-field, kind: Service, reason: Fixed in the next release.}]",
}

// Defaults returns the configuration that applies when no key is set.
func Defaults() Config {
	return Config{
		Version: Version, Dir: ".", Output: "text", FailOn: "error",
		Timeout: 30 * time.Minute, StartTimeout: 15 * time.Second, RetryPeriod: 10 * time.Second,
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
	// The user did not name this file, and a pull request can turn it into a symlink to any other file.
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
	if err := parse(text, &config); err != nil {
		return Config{}, fmt.Errorf("%s: %w", file, err)
	}
	config.File, config.Dir, config.Scenarios = file, filepath.Dir(file), inFile(config.Scenarios, file)
	for _, paths := range [][]string{
		config.Install, config.Samples, config.ScenarioFiles, config.Writable, config.Previous.Install,
		config.Helm.Values, config.Check.Paths, config.Check.From, config.Check.Values, config.Check.ChartDirs,
	} {
		for i, path := range paths {
			paths[i] = config.resolve(path)
		}
	}
	for _, path := range []*string{&config.Baseline, &config.Artifacts} {
		if *path != "" {
			*path = config.resolve(*path)
		}
	}
	for _, name := range []*string{&config.Image, &config.Previous.Image} {
		if image.IsPath(*name) {
			if *name, err = filepath.Abs(config.resolve(*name)); err != nil {
				return Config{}, err
			}
		}
	}
	for format, path := range config.Reports {
		config.Reports[format] = config.resolve(path)
	}
	return config, nil
}

func (c *Config) resolve(path string) string {
	if filepath.IsAbs(path) || download.IsAddress(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}
