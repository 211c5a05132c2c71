package gitops

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/yaml"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

type postBuild struct {
	Substitute     map[string]any
	SubstituteFrom []struct{ Kind, Name string }
}

// Variables are what a Flux Kustomization fills in after its build.
type Variables struct {
	Values map[string]string
	// IsPartial says that some values are encrypted, or in an object that is not in the input.
	IsPartial bool
}

// VariablesOf also reports whether every object that the unit takes variables from has been found.
func (p *Planner) VariablesOf(u *Unit) (v Variables, areAllFound bool) {
	areAllFound = true
	if u.postBuild == nil {
		return v, true
	}
	v.Values = map[string]string{}
	for _, from := range u.postBuild.SubstituteFrom {
		o := p.find(from.Kind, "", from.Name, u.Deployer)
		if o == nil {
			v.IsPartial, areAllFound = true, false
			continue
		}
		entries, isWhole := o.data()
		maps.Copy(v.Values, entries)
		v.IsPartial = v.IsPartial || !isWhole
	}
	for name, value := range u.postBuild.Substitute {
		v.Values[name] = fmt.Sprint(value)
	}
	// A parent that daytwo has not seen may add variables with a patch.
	v.IsPartial = v.IsPartial || u.Deployer.IsLoose && u.Deployer.Cluster == ""
	return v, areAllFound
}

var hasDefault = regexp.MustCompile(`\$\{(\w+):?[-=]`)

// Substitute fills the variables in as Flux does. A variable that may be set elsewhere gets its default, or else a stand-in.
func (v Variables) Substitute(m source.Manifest) (source.Manifest, error) {
	const disabled, longest = "disabled", 64 << 20
	if len(v.Values) == 0 && !v.IsPartial || !bytes.Contains(encode(m.Object), []byte("$")) ||
		m.GetLabels()[fluxPrefix+"substitute"] == disabled || m.GetAnnotations()[fluxPrefix+"substitute"] == disabled {
		return m, nil
	}
	text, err := yaml.Marshal(m.Object)
	if err != nil {
		return m, err
	}
	defaulted, length := map[string]bool{}, 0
	for _, match := range hasDefault.FindAllSubmatch(text, -1) {
		defaulted[string(match[1])] = true
	}
	filled, err := envsubst.Eval(string(text), func(name string) (string, bool) {
		value, isSet := v.Values[name]
		if !isSet && v.IsPartial && !defaulted[name] {
			value = evidence.UnsetVariable(name)
		}
		length += len(value)
		return strings.ReplaceAll(value, "\n", ""), length <= longest
	})
	if length > longest {
		return m, errors.New("its variables expand to more than the limit of 64 MB")
	} else if err != nil {
		return m, fmt.Errorf("%s: Flux cannot fill in its variables; is there a ${ that should be written $${?", m.Where())
	}
	return m.WithText([]byte(filled))
}
