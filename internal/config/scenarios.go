package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Scenario is a test that a user has written. docs/scenarios.md describes the format.
type Scenario struct {
	Name   string `yaml:"name" need:"yes" doc:"What reports and --scenario call the scenario."`
	Sample string `yaml:"sample" doc:"The sample to install, as KIND/NAME. By default, the first sample."`
	Steps  []Step `yaml:"steps" need:"yes" doc:"The steps, in order. The sample is installed first, unless the steps do that."`

	File string `yaml:"-"`
	Line int    `yaml:"-"`
}

// UnmarshalYAML rejects a scenario with no name or no step.
func (s *Scenario) UnmarshalYAML(node *yaml.Node) error {
	s.Line = node.Line
	return decodeSection(node, s, func() string {
		switch s.Name = strings.TrimSpace(s.Name); {
		case s.Name == "":
			return "a scenario needs a name"
		case len(s.Steps) == 0:
			return "a scenario needs steps"
		case len(s.Steps) > mostSteps:
			return fmt.Sprintf("a scenario may have at most %d steps", mostSteps)
		default:
			return ""
		}
	})
}

const mostSteps = 200

// Step has exactly one key with the tag act. The tag with lists the acts that another key may go with.
type Step struct {
	Install      *Content      `yaml:"install" act:"map" doc:"Creates the sample, with this merge patch applied. {} changes nothing."`
	Apply        *Content      `yaml:"apply" act:"map string" doc:"Creates or updates an object, or the objects of a file."`
	Patch        *Content      `yaml:"patch" act:"map" doc:"A JSON merge patch for the sample, or for the object with its kind and name."`
	Delete       *Content      `yaml:"delete" act:"map string" doc:"Deletes an object: KIND/NAME, or a map with its kind and name."`
	Operator     string        `yaml:"operator" act:"string" enum:"stop start restart upgrade" doc:"What happens to the operator."`
	FailWrite    *FailWrite    `yaml:"failWrite" act:"map" doc:"Makes the operator's next write to an object fail."`
	Pods         string        `yaml:"pods" act:"string" enum:"unready crashing pending unpullable evicted ready" doc:"What the pods do."`
	Wait         time.Duration `yaml:"wait" act:"string" doc:"Lets this much time pass."`
	Expect       *Content      `yaml:"expect" act:"map string" doc:"Part of an object, which must exist, or a CEL expression."`
	ExpectAbsent *Content      `yaml:"expectAbsent" act:"map string" doc:"KIND/NAME, or part of an object, which must not exist."`

	Without       []string      `yaml:"without" with:"install" doc:"The sample's other objects to leave out, as KIND/NAME."`
	ExpectRefusal string        `yaml:"expectRefusal" with:"install apply patch delete" doc:"A phrase of the API server's refusal."`
	AfterWrite    string        `yaml:"afterWrite" with:"apply patch delete operator" doc:"Waits for the operator's write to KIND/NAME."`
	Named         string        `yaml:"named" with:"pods" doc:"Only the pods whose names begin with this text."`
	Within        time.Duration `yaml:"within" with:"expect expectAbsent" doc:"How long the expectation may take to hold."`
	For           time.Duration `yaml:"for" with:"expect expectAbsent" doc:"How long the expectation must then keep holding."`

	Line int `yaml:"-"`
}

// UnmarshalYAML rejects a step that does not do exactly one thing.
func (s *Step) UnmarshalYAML(node *yaml.Node) error {
	s.Line = node.Line
	err := decodeSection(node, s, func() string { return s.problem(node) })
	if _, hasLine := errors.AsType[sectionError](err); err != nil && !hasLine {
		return sectionError{fmt.Errorf("line %d: a step must be a map, such as {operator: restart}", node.Line)}
	}
	return err
}

func (s *Step) problem(node *yaml.Node) string {
	var keys map[string]yaml.Node
	_ = node.Decode(&keys) // decodeSection has done the same
	var acts, given []string
	for field, value := range reflect.ValueOf(*s).Fields() {
		key := field.Tag.Get("yaml")
		if field.Tag.Get("act") != "" {
			acts = append(acts, key)
		}
		if _, isGiven := keys[key]; !isGiven {
			continue
		}
		if problem := problemOf(field, value.Interface()); problem != "" {
			return key + " " + problem
		} else if with := strings.Fields(field.Tag.Get("with")); len(with) == 0 {
			given = append(given, key)
		} else if len(given) == 1 && !slices.Contains(with, given[0]) {
			return fmt.Sprintf("%s goes only with %s", key, strings.Join(with, ", "))
		}
	}
	switch {
	case len(given) == 0:
		return "a step needs one of the keys " + strings.Join(acts, ", ")
	case len(given) > 1:
		return fmt.Sprintf("a step does one thing; put a - before %s or %s", given[0], given[1])
	default:
		return ""
	}
}

// problemOf checks a value that was given against the tags of its field.
func problemOf(field reflect.StructField, value any) string {
	allowed := strings.Fields(field.Tag.Get("enum"))
	switch content, isContent := value.(*Content); {
	case reflect.ValueOf(value).IsZero():
		return "needs a value"
	case len(allowed) > 0 && !slices.Contains(allowed, fmt.Sprint(value)):
		return "must be one of " + strings.Join(allowed, ", ")
	case isContent && content.Object == nil && (content.Text == "" || field.Tag.Get("act") == "map"):
		return "must be a " + strings.ReplaceAll(field.Tag.Get("act"), " ", " or a ")
	case field.Type == reflect.TypeFor[time.Duration]() && value.(time.Duration) < 0:
		return "must not be negative"
	default:
		return ""
	}
}

// FailWrite names a write of the operator, and says how the write fails.
type FailWrite struct {
	Object string `yaml:"object" need:"yes" doc:"What the operator writes to, as KIND/NAME, or KIND for any name."`
	Verb   string `yaml:"verb" enum:"create update delete" doc:"The kind of write. A patch is an update. By default, any write."`
	Status bool   `yaml:"status" doc:"Whether the write is to the object's status."`
	How    string `yaml:"how" enum:"error lost-response conflict" doc:"How the write fails. By default, with an error."`
}

// UnmarshalYAML rejects a write that could never happen.
func (w *FailWrite) UnmarshalYAML(node *yaml.Node) error {
	return decodeSection(node, w, func() string {
		for field, value := range reflect.ValueOf(*w).Fields() {
			if problem := problemOf(field, value.Interface()); problem != "" && (!value.IsZero() || field.Tag.Get("need") != "") {
				return field.Tag.Get("yaml") + " " + problem
			}
		}
		if (w.How == "conflict" || w.Status) && w.Verb != "" && w.Verb != "update" {
			return "only an update can conflict, or write a status"
		}
		return ""
	})
}

// scenarioFile is the content of a file that scenarioFiles names.
type scenarioFile struct {
	Version   int        `yaml:"version"`
	Scenarios []Scenario `yaml:"scenarios"`
}

// LoadScenarios reads a file that has only scenarios.
func LoadScenarios(file string) ([]Scenario, error) {
	text, err := source.ReadText(file)
	if err != nil {
		return nil, err
	}
	var content scenarioFile
	if err := parse(text, &content); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	} else if len(content.Scenarios) == 0 {
		return nil, fmt.Errorf("%s: there is no scenario; list some under the key scenarios", file)
	}
	return inFile(content.Scenarios, file), nil
}

func inFile(scenarios []Scenario, file string) []Scenario {
	for i := range scenarios {
		scenarios[i].File = file
	}
	return scenarios
}
