// Package gitops turns the objects of Flux and Argo CD into recipes for what they deploy.
package gitops

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

const (
	kustomizationKind  = "Kustomization.kustomize.toolkit.fluxcd.io"
	releaseKind        = "HelmRelease.helm.toolkit.fluxcd.io"
	applicationKind    = "Application.argoproj.io"
	applicationSetKind = "ApplicationSet.argoproj.io"
	generatorKind      = "ArtifactGenerator.source.extensions.fluxcd.io"
	sourceGroup        = ".source.toolkit.fluxcd.io"
)

// Object is a deployer, or an object that a deployer may refer to. A deployer is a Flux Kustomization, a HelmRelease,
// an Application or an ApplicationSet.
type Object struct {
	// Kind has its group.
	Kind, Namespace, Name string
	At                    evidence.Location
	Origin

	content map[string]any
}

// Origin says where an object was found.
type Origin struct {
	Repository *Repository
	// Cluster is "" for the objects that belong to no cluster in particular. Group is the folder in which the tree of
	// deployers starts, and Unit the unit that has the object.
	Cluster, Group, Unit string
	// IsLoose says that no deployer applies the object.
	IsLoose bool
}

// Declared returns nil for an object that has no bearing on what is deployed, and for an object from a dump.
// namespace is for an object that has none.
func Declared(m source.Manifest, namespace string) *Object {
	o := &Object{Kind: m.GroupVersionKind().GroupKind().String(), Name: m.GetName(), content: m.Object}
	isReferent := o.Kind == "ConfigMap" || o.Kind == "Secret" || o.Kind == generatorKind || strings.HasSuffix(o.Kind, sourceGroup)
	if !isReferent && !o.IsDeployer() || m.GetUID() != "" {
		return nil
	}
	o.Namespace = cmp.Or(m.GetNamespace(), namespace)
	if o.IsDeployer() {
		o.At = m.Locate()
	}
	return o
}

// IsDeployer reports whether the object deploys others.
func (o *Object) IsDeployer() bool {
	return slices.Contains([]string{kustomizationKind, releaseKind, applicationKind, applicationSetKind}, o.Kind)
}

// IsRelease is true of a HelmRelease.
func (o *Object) IsRelease() bool { return o.Kind == releaseKind }

// String is the object's kind, namespace and name.
func (o *Object) String() string {
	kind, _, _ := strings.Cut(o.Kind, ".")
	return evidence.Ref{Kind: kind, Namespace: o.Namespace, Name: o.Name}.Qualified()
}

// Destination returns the cluster and the namespace that an Application names, in JSON.
func (o *Object) Destination() string {
	spec, _ := o.content["spec"].(map[string]any)
	return string(encode(spec["destination"]))
}

// Spec returns the object's spec in JSON.
func (o *Object) Spec() []byte { return encode(o.content["spec"]) }

func encode(value any) []byte {
	text, _ := json.Marshal(value) // it came from JSON
	return text
}

// decode reads the spec. It allows a text in the place of a boolean, which is what an unset variable leaves.
func (o *Object) decode(spec any) error {
	err := json.Unmarshal(o.Spec(), spec)
	wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	if !isWrongType || wrong.Type.Kind() == reflect.Bool {
		return nil
	}
	return fmt.Errorf("spec.%s of %s has the wrong type", wrong.Field, o)
}

// data returns the entries of a ConfigMap or a Secret, apart from those that are encrypted.
func (o *Object) data() (entries map[string]string, isWhole bool) {
	entries, isWhole = map[string]string{}, true
	for _, field := range []string{"data", "stringData"} {
		values, _ := o.content[field].(map[string]any)
		for key, value := range values {
			text := fmt.Sprint(value)
			if source.IsEncrypted(text) {
				isWhole = false
				continue
			}
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && o.Kind == "Secret" && field == "data" {
				text = string(decoded)
			}
			entries[key] = text
		}
	}
	return entries, isWhole
}

// MentionsDeployer is true of every text from which a deployer or its source can be rendered, and of some others.
func MentionsDeployer(text []byte) bool {
	return mentionsAny(text, ".toolkit.fluxcd.io/v", "repoURL")
}

// MentionsPathDeployer is like MentionsDeployer, but leaves out the texts that have only HelmReleases and their charts.
func MentionsPathDeployer(text []byte) bool {
	return mentionsAny(text, "kustomize.toolkit.fluxcd.io/v", "repoURL") ||
		mentionsAny(text, "source.toolkit.fluxcd.io/v") && mentionsAny(text, "GitRepository")
}

// MentionsReferent is true of every text that may define what a deployer refers to, or that may name a chart in the repository.
func MentionsReferent(text []byte) bool {
	return mentionsAny(text, "source.toolkit.fluxcd.io/v", "GitRepository", "Generator") ||
		mentionsAny(text, "ConfigMap", "Secret") && referentKind.Match(text)
}

var referentKind = regexp.MustCompile(`kind["']?:\s*["']?(ConfigMap|Secret)\b`)

func mentionsAny(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// Catalog finds the objects that deployers refer to. The zero value is empty.
type Catalog struct{ byName map[[2]string][]*Object }

// Add adds a copy of an object, and returns the copy.
func (c *Catalog) Add(declared *Object, origin Origin) *Object {
	if c.byName == nil {
		c.byName = map[[2]string][]*Object{}
	}
	o := *declared
	o.Origin = origin
	key := [2]string{o.Kind, o.Name}
	if o.Kind == generatorKind { // it is looked for by its artifacts
		key[1] = ""
	}
	c.byName[key] = append(c.byName[key], &o)
	return &o
}

// find returns the definition that is nearest to a deployer, or nil. Of equally near definitions the last wins.
func (c *Catalog) find(kind, namespace, name string, from *Object) (nearest *Object) {
	namespace, best := cmp.Or(namespace, from.Namespace), 1
	for _, o := range c.byName[[2]string{kind, name}] {
		if nearness := o.nearnessTo(from); nearness >= best && (o.Namespace == namespace || o.Namespace == "" || namespace == "") {
			nearest, best = o, nearness
		}
	}
	return nearest
}

// nearnessTo is 0 for an object that the deployer cannot see.
func (o *Object) nearnessTo(from *Object) int {
	switch {
	case o.Unit == from.Unit:
		return 5
	case !o.IsLoose && o.Cluster == from.Cluster && o.Group == from.Group:
		return 4
	case o.Group == from.Group:
		return 3
	case !o.IsLoose && o.Cluster == from.Cluster:
		return 2
	case o.IsLoose && from.Cluster == "":
		return 1
	default:
		return 0
	}
}
