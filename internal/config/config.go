// Package config reads daytwo.yaml, which says what the flags say, and which findings are accepted.
package config

import (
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
	Version int `yaml:"version"`

	Install  []string `yaml:"install"`
	Samples  []string `yaml:"samples"`
	Build    []string `yaml:"build"`
	Command  []string `yaml:"command"`
	Workload string   `yaml:"workload"`
	Ready    string   `yaml:"ready"`

	Controllers []Controller `yaml:"controllers"`
	Previous    Previous     `yaml:"previous"`

	Isolation    string        `yaml:"isolation"`
	Timeout      time.Duration `yaml:"timeout"`
	StartTimeout time.Duration `yaml:"startTimeout"`
	RetryPeriod  time.Duration `yaml:"retryPeriod"`

	Output  string            `yaml:"output"`
	Reports map[string]string `yaml:"reports"`
	FailOn  string            `yaml:"failOn"`
	Require []string          `yaml:"require"`

	Check  Check    `yaml:"check"`
	Accept []Accept `yaml:"accept"`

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
	for _, paths := range [][]string{config.Install, config.Samples, config.Previous.Install, config.Check.Paths, config.Check.From, config.Check.Values} {
		for i, path := range paths {
			paths[i] = config.resolve(path)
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
