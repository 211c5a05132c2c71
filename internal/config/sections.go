package config

import (
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Controller is one that runs beside the controller under test.
type Controller struct {
	Workload string   `yaml:"workload" need:"yes" doc:"Its workload, as NAME or NAME/CONTAINER."`
	Command  []string `yaml:"command" need:"yes" doc:"The program and its arguments."`
}

// UnmarshalYAML refuses an entry that lacks either key.
func (c *Controller) UnmarshalYAML(node *yaml.Node) error {
	return decodeSection(node, c, func() string {
		if c.Workload == "" || len(c.Command) == 0 {
			return "an entry of controllers needs a workload and a command"
		}
		return ""
	})
}

// Previous is the release to upgrade from.
type Previous struct {
	Install  []string `yaml:"install" need:"yes" doc:"Its manifests."`
	Command  []string `yaml:"command" need:"yes" doc:"Its controller."`
	Workload string   `yaml:"workload" doc:"Its workload, if that has another name."`
}

// UnmarshalYAML refuses a release that could not be run.
func (p *Previous) UnmarshalYAML(node *yaml.Node) error {
	return decodeSection(node, p, func() string {
		if len(p.Install) == 0 || len(p.Command) == 0 {
			return "previous needs install and command"
		}
		return ""
	})
}

// Helm is how the charts among an operator's manifests are rendered.
type Helm struct {
	Release   string   `yaml:"release" doc:"The name of the release, by default the chart's."`
	Namespace string   `yaml:"namespace" doc:"Its namespace."`
	Values    []string `yaml:"values" doc:"Files of values."`
	Set       []string `yaml:"set" doc:"Values, as KEY=VALUE."`
}

// UnmarshalYAML refuses unknown keys.
func (h *Helm) UnmarshalYAML(node *yaml.Node) error {
	return decodeSection(node, h, func() string { return "" })
}

// Check is what only `daytwo check` reads.
type Check struct {
	Paths     []string `yaml:"paths" doc:"What to check."`
	From      []string `yaml:"from" doc:"The earlier version."`
	Namespace string   `yaml:"namespace" doc:"The namespace of a release, of objects that name none, and to read from a cluster."`

	Release     string   `yaml:"release" doc:"The name of a chart's release."`
	Values      []string `yaml:"values" doc:"Files of values for a chart."`
	Set         []string `yaml:"set" doc:"Values for a chart, as KEY=VALUE."`
	SetString   []string `yaml:"setString" doc:"The same for values that must stay strings."`
	KubeVersion string   `yaml:"kubeVersion" doc:"The Kubernetes version that a chart sees."`
	APIVersions []string `yaml:"apiVersions" doc:"Further APIs that a chart sees."`

	Selectors []Selector `yaml:"selectors" doc:"Selector fields of kinds that daytwo does not know."`
	Workloads []Workload `yaml:"workloads" doc:"Kinds that make pods from a template."`
}

// UnmarshalYAML refuses unknown keys.
func (c *Check) UnmarshalYAML(node *yaml.Node) error {
	return decodeSection(node, c, func() string { return "" })
}

// Selector declares a selector field of a kind that daytwo does not know.
type Selector struct {
	Kind         string `yaml:"kind" need:"yes" doc:"The kind, a dot, and its API group."`
	Field        string `yaml:"field" need:"yes" doc:"The path to the selector."`
	Selects      string `yaml:"selects" enum:"pods services" doc:"What it selects."`
	AnyNamespace bool   `yaml:"anyNamespace" doc:"Whether it looks beyond its own namespace."`
}

var (
	groupKind = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*(\.[a-z0-9-]+)+$`)
	fieldPath = regexp.MustCompile(`^[\w-]+(\[\*\])?(\.[\w-]+(\[\*\])?)*$`)
)

const (
	needsKind = "kind must be a kind with its API group, such as Backup.example.com"
	needsPath = " must be a path, such as spec.target or spec.rules[*].target"
)

// UnmarshalYAML refuses a declaration that could never apply.
func (s *Selector) UnmarshalYAML(node *yaml.Node) error {
	s.Selects = "pods"
	return decodeSection(node, s, func() string {
		switch {
		case !groupKind.MatchString(s.Kind):
			return needsKind
		case !fieldPath.MatchString(s.Field):
			return "field" + needsPath
		case s.Selects != "pods" && s.Selects != "services":
			return "selects must be pods or services"
		default:
			return ""
		}
	})
}

// Workload declares a kind that makes pods from a template.
type Workload struct {
	Kind          string   `yaml:"kind" need:"yes" doc:"The kind, a dot, and its API group."`
	Template      string   `yaml:"template" doc:"The path to the pod template."`
	Selector      string   `yaml:"selector" doc:"The path to its own selector."`
	RuntimeLabels []string `yaml:"runtimeLabels" doc:"Keys that its controller adds to the pods."`
}

// UnmarshalYAML refuses a declaration that could never apply.
func (w *Workload) UnmarshalYAML(node *yaml.Node) error {
	w.Template = "spec.template"
	return decodeSection(node, w, func() string {
		switch {
		case !groupKind.MatchString(w.Kind):
			return needsKind
		case !fieldPath.MatchString(w.Template):
			return "template" + needsPath
		case w.Selector != "" && (!fieldPath.MatchString(w.Selector) || strings.Contains(w.Selector, "*")):
			return "selector must be a path with no list in it, such as spec.selector"
		default:
			return ""
		}
	})
}

// Accept names findings that do not count.
type Accept struct {
	ID        string `yaml:"id" doc:"The finding's id."`
	Rule      string `yaml:"rule" doc:"Its rule."`
	Kind      string `yaml:"kind" doc:"Its object's kind."`
	Namespace string `yaml:"namespace" doc:"Its object's namespace, which may hold *."`
	Name      string `yaml:"name" doc:"Its object's name, which may hold *."`
	Field     string `yaml:"field" doc:"Its field, or one above that."`
	Reason    string `yaml:"reason" need:"yes" doc:"Why it does not count."`

	// Line is where the entry begins.
	Line int `yaml:"-"`
}

// UnmarshalYAML refuses an entry that would accept everything, or gives no reason.
func (a *Accept) UnmarshalYAML(node *yaml.Node) error {
	a.Line = node.Line
	return decodeSection(node, a, func() string {
		_, badName := path.Match(a.Name, "")
		_, badNamespace := path.Match(a.Namespace, "")
		switch a.Reason = strings.TrimSpace(a.Reason); {
		case a.ID == "" && a.Rule == "":
			return "an entry of accept needs an id or a rule"
		case a.Reason == "":
			return "an entry of accept needs a reason"
		case badName != nil || badNamespace != nil:
			return "name and namespace must be names, or patterns such as web-*"
		default:
			return ""
		}
	})
}
