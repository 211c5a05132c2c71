package finding

import (
	"path"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Acceptance is someone's decision to live with the findings that it matches.
// An empty field matches anything, and Namespace and Name may hold wildcards.
type Acceptance struct {
	ID        string `json:"id,omitempty"`
	Rule      string `json:"rule,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Field     string `json:"field,omitempty"`
	// Unit may hold wildcards too.
	Unit   string `json:"unit,omitempty"`
	Reason string `json:"reason"`
	// Where is the file and line of the entry, or the annotation.
	Where string `json:"where"`
	// Input, if set, limits an annotation to the input that has the annotation, since several inputs may define the object.
	Input int `json:"-"`
}

// Accepted is a finding that does not count.
type Accepted struct {
	Finding
	By Acceptance `json:"acceptedBy"`
}

// Stale is an acceptance that has no effect.
type Stale struct {
	Acceptance
	Problem string `json:"problem"`
}

// Covers reports whether the acceptance is about a rule's verdict on an object.
func (a Acceptance) Covers(rule string, object evidence.Ref) bool {
	like := func(pattern, text string) bool {
		matched, _ := path.Match(pattern, text) // a bad pattern was rejected when it was read
		return pattern == "" || pattern == text || matched
	}
	return (a.Rule == "" || a.Rule == rule) &&
		(a.Kind == "" || strings.EqualFold(a.Kind, object.Kind) || strings.EqualFold(a.Kind, object.GroupKind())) &&
		like(a.Namespace, object.Namespace) && like(a.Name, object.Name)
}

// isLike lets a wildcard stand for slashes too, since a unit's name has paths in it.
func isLike(pattern, unit string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", " "), strings.ReplaceAll(unit, "/", " ")) // a bad pattern matches nothing
	return matched || pattern == unit
}

// Matches reports whether the acceptance is for the finding.
func (a Acceptance) Matches(f Finding) bool {
	return (a.Input == 0 || a.Input == f.Input) && (a.ID == "" || a.ID == f.ID) && (a.Unit == "" || isLike(a.Unit, f.Unit)) &&
		(a.Field == "" || evidence.Within(f.Field, a.Field)) && a.Covers(f.Rule, f.Object)
}

// Accept splits findings into open and accepted, and lists the acceptances that matched no finding.
func Accept(findings []Finding, acceptances []Acceptance) (open []Finding, accepted []Accepted, unused []Acceptance) {
	byName := map[string][]int{}
	for i, a := range acceptances {
		name := a.Name
		if strings.ContainsAny(name, `*?[\`) {
			name = ""
		}
		byName[name] = append(byName[name], i)
	}
	used := make([]bool, len(acceptances))
	for _, f := range findings {
		candidates := slices.Concat(byName[f.Object.Name], byName[""])
		matching := slices.DeleteFunc(candidates, func(i int) bool { return !acceptances[i].Matches(f) })
		for _, i := range matching {
			used[i] = true
		}
		if len(matching) == 0 {
			open = append(open, f)
		} else {
			accepted = append(accepted, Accepted{f, acceptances[matching[0]]})
		}
	}
	for i, a := range acceptances {
		if !used[i] {
			unused = append(unused, a)
		}
	}
	return open, accepted, unused
}
