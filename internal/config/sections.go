package config

import (
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Controller is one that runs beside the controller under test.
type Controller struct {
	Workload string   `yaml:"workload"`
	Command  []string `yaml:"command"`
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
	Install  []string `yaml:"install"`
	Command  []string `yaml:"command"`
	Workload string   `yaml:"workload"`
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

// Check is what only `daytwo check` reads.
type Check struct {
	Paths     []string `yaml:"paths"`
	From      []string `yaml:"from"`
	Namespace string   `yaml:"namespace"`

	Release     string   `yaml:"release"`
	Values      []string `yaml:"values"`
	Set         []string `yaml:"set"`
	SetString   []string `yaml:"setString"`
	KubeVersion string   `yaml:"kubeVersion"`
	APIVersions []string `yaml:"apiVersions"`

	Selectors []Selector `yaml:"selectors"`
	Workloads []Workload `yaml:"workloads"`
}

// UnmarshalYAML refuses unknown keys.
func (c *Check) UnmarshalYAML(node *yaml.Node) error {
	return decodeSection(node, c, func() string { return "" })
}

// Selector declares a selector field of a kind that daytwo does not know.
type Selector struct {
	Kind         string `yaml:"kind"`
	Field        string `yaml:"field"`
	Selects      string `yaml:"selects"`
	AnyNamespace bool   `yaml:"anyNamespace"`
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
	Kind          string   `yaml:"kind"`
	Template      string   `yaml:"template"`
	Selector      string   `yaml:"selector"`
	RuntimeLabels []string `yaml:"runtimeLabels"`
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
	ID        string `yaml:"id"`
	Rule      string `yaml:"rule"`
	Kind      string `yaml:"kind"`
	Namespace string `yaml:"namespace"`
	Name      string `yaml:"name"`
	Field     string `yaml:"field"`
	Reason    string `yaml:"reason"`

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
