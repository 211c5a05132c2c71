// Package config reads daytwo.yaml, which says what the flags of `daytwo test` say.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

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

	Isolation    string        `yaml:"isolation"`
	Timeout      time.Duration `yaml:"timeout"`
	StartTimeout time.Duration `yaml:"startTimeout"`
	RetryPeriod  time.Duration `yaml:"retryPeriod"`

	Output  string            `yaml:"output"`
	Reports map[string]string `yaml:"reports"`
	FailOn  string            `yaml:"failOn"`
	Require []string          `yaml:"require"`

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
	for _, paths := range [][]string{config.Install, config.Samples} {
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

// parse goes key by key, so that an error can name the key and what it takes.
func (c *Config) parse(text []byte) error {
	entries, err := topLevel(text)
	if err != nil {
		return err
	}
	// The version comes first: a newer file's new keys are not typing errors.
	if version, ok := entries["version"]; ok && version.Value != fmt.Sprint(Version) {
		return fmt.Errorf("line %d: this daytwo reads version %d, not %q", version.Line, Version, version.Value)
	}
	fields := c.fields()
	for _, key := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int { return entries[a].Line - entries[b].Line }) {
		node := entries[key]
		field, known := fields[key]
		if !known {
			return fmt.Errorf("line %d: unknown key %q; the keys are %s", node.Line, key, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		if err := node.Decode(field); err != nil {
			return fmt.Errorf("line %d: %s must be %s", node.Line, key, describe(field))
		}
	}
	return nil
}

func topLevel(text []byte) (map[string]yaml.Node, error) {
	var entries map[string]yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, source.YAMLError(err)
		}
		switch root := document.Content[0]; {
		case root.Tag == "!!null":
		case entries != nil:
			return nil, errors.New("holds more than one YAML document")
		case root.Kind != yaml.MappingNode:
			return nil, fmt.Errorf("line %d: must be a map of keys, such as install and samples", root.Line)
		default:
			if err := root.Decode(&entries); err != nil {
				return nil, source.YAMLError(err)
			}
		}
	}
}

// fields maps each key to a pointer to its field.
func (c *Config) fields() map[string]any {
	fields := map[string]any{}
	for field, value := range reflect.ValueOf(c).Elem().Fields() {
		if key := field.Tag.Get("yaml"); key != "-" {
			fields[key] = value.Addr().Interface()
		}
	}
	return fields
}

func describe(field any) string {
	switch field.(type) {
	case *[]string:
		return "a list of strings, such as [one, two]"
	case *map[string]string:
		return "a map of strings, such as {json: report.json}"
	case *time.Duration:
		return "a duration with its unit, such as 30s"
	case *int:
		return "a number"
	default:
		return "a string"
	}
}
