package config

import (
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Controller is another controller that runs together with the controller under test.
type Controller struct {
	Workload string   `yaml:"workload" need:"yes" doc:"The controller's workload, as NAME or NAME/CONTAINER."`
	Command  []string `yaml:"command" doc:"The program and its arguments. By default, the workload's image runs."`
}

// UnmarshalYAML rejects an entry without a workload.
func (c *Controller) UnmarshalYAML(node *yaml.Node) error {
	return decodeSection(node, c, func() string {
		if c.Workload == "" {
			return "an entry of controllers needs a workload"
		}
		return ""
	})
}

// Previous is the release to upgrade from.
type Previous struct {
	Install  []string `yaml:"install" need:"yes" doc:"The previous release's manifests."`
	Command  []string `yaml:"command" doc:"The command that runs the previous release's controller. By default, its image runs."`
	Image    string   `yaml:"image" doc:"The previous release's image, if it is not the image that its workload names."`
	Workload string   `yaml:"workload" doc:"The previous release's workload, if its name differs."`
}

// UnmarshalYAML rejects a release that could not be run.
func (p *Previous) UnmarshalYAML(node *yaml.Node) error {
	return decodeSection(node, p, func() string {
		if len(p.Install) == 0 || len(p.Command) > 0 && p.Image != "" {
			return "previous needs install, and takes either command or image"
		}
		return ""
	})
}

// Helm is how the charts among an operator's manifests are rendered.
type Helm struct {
	Release   string   `yaml:"release" doc:"The name of the release, by default the chart's."`
	Namespace string   `yaml:"namespace" doc:"The namespace of the release."`
	Values    []string `yaml:"values" doc:"Files of values."`
	Set       []string `yaml:"set" doc:"Values, as KEY=VALUE."`
}

// UnmarshalYAML rejects unknown keys.
func (h *Helm) UnmarshalYAML(node *yaml.Node) error {
	return decodeSection(node, h, func() string { return "" })
}

// Check holds the settings that only `daytwo check` reads.
type Check struct {
	Paths     []string `yaml:"paths" doc:"The files, folders, kustomizations or charts to check."`
	From      []string `yaml:"from" doc:"The previous version of paths."`
	Base      string   `yaml:"base" doc:"The git revision whose merge base has the previous version."`
	Exclude   []string `yaml:"exclude" doc:"Patterns for the paths or names of the units to leave out."`
	ChartDirs []string `yaml:"chartDirs" doc:"Folders with the charts that releases and dependencies name."`
	Namespace string   `yaml:"namespace" doc:"The namespace for a release, for objects that have none, and for reading a cluster."`

	Release     string   `yaml:"release" doc:"The name of a chart's release."`
	Values      []string `yaml:"values" doc:"Files of values for a chart."`
	Set         []string `yaml:"set" doc:"Values for a chart, as KEY=VALUE."`
	SetString   []string `yaml:"setString" doc:"Values for a chart that must stay strings, as KEY=VALUE."`
	KubeVersion string   `yaml:"kubeVersion" doc:"The Kubernetes version that a chart sees."`
	APIVersions []string `yaml:"apiVersions" doc:"Further APIs that a chart sees."`

	Selectors []Selector `yaml:"selectors" doc:"Selector fields of kinds that daytwo does not know."`
	Workloads []Workload `yaml:"workloads" doc:"Kinds that create pods from a template."`
}

// UnmarshalYAML rejects unknown keys.
func (c *Check) UnmarshalYAML(node *yaml.Node) error {
	return decodeSection(node, c, func() string { return "" })
}

// Selector declares a selector field of a kind that daytwo does not know.
type Selector struct {
	Kind         string `yaml:"kind" need:"yes" doc:"The kind, a dot, and its API group."`
	Field        string `yaml:"field" need:"yes" doc:"The path to the selector."`
	Selects      string `yaml:"selects" enum:"pods services" doc:"What the selector selects."`
	AnyNamespace bool   `yaml:"anyNamespace" doc:"Whether the selector also matches objects in other namespaces."`
}

var (
	groupKind = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*(\.[a-z0-9-]+)+$`)
	fieldPath = regexp.MustCompile(`^[\w-]+(\[\*\])?(\.[\w-]+(\[\*\])?)*$`)
)

const (
	needsKind = "kind must be a kind with its API group, such as Backup.example.com"
	needsPath = " must be a path, such as spec.target or spec.rules[*].target"
)

// UnmarshalYAML rejects a declaration that could never apply.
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

// Workload declares a kind that creates pods from a template.
type Workload struct {
	Kind          string   `yaml:"kind" need:"yes" doc:"The kind, a dot, and its API group."`
	Template      string   `yaml:"template" doc:"The path to the pod template."`
	Selector      string   `yaml:"selector" doc:"The path to the workload's own selector."`
	RuntimeLabels []string `yaml:"runtimeLabels" doc:"Label keys that the workload's controller adds to the pods."`
}

// UnmarshalYAML rejects a declaration that could never apply.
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

// Accept names findings that do not fail the run.
type Accept struct {
	ID        string `yaml:"id" doc:"The finding's id."`
	Rule      string `yaml:"rule" doc:"The finding's rule."`
	Kind      string `yaml:"kind" doc:"The kind of the finding's object."`
	Namespace string `yaml:"namespace" doc:"The namespace of the finding's object. It may contain *."`
	Name      string `yaml:"name" doc:"The name of the finding's object. It may contain *."`
	Field     string `yaml:"field" doc:"The finding's field, or a parent of that field."`
	Unit      string `yaml:"unit" doc:"The finding's unit, which may contain *."`
	Reason    string `yaml:"reason" need:"yes" doc:"Why the finding is accepted."`

	// Line is where the entry begins.
	Line int `yaml:"-"`
}

// UnmarshalYAML rejects an entry that would accept everything, or gives no reason.
func (a *Accept) UnmarshalYAML(node *yaml.Node) error {
	a.Line = node.Line
	return decodeSection(node, a, func() string {
		_, badName := path.Match(a.Name, "")
		_, badNamespace := path.Match(a.Namespace, "")
		a.Reason = strings.TrimSpace(a.Reason)
		switch {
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
