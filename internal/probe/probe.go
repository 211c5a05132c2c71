// Package probe turns a schema and a sample into changes to try. It does no I/O.
package probe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Probe is what one update writes: an entry in one map, or in a few maps that belong together.
type Probe struct {
	Slots []*Slot
}

// Slot is a map of the custom resource, and the key to write there.
type Slot struct {
	path path
	Kind evidence.MapKind
	// Key is "" for a key that daytwo makes up.
	Key string
	// Block is the outermost field on the path that the sample does not set, or
	// "" if only the map itself is missing. Setting it may switch a feature on.
	Block string
	// Destinations are where the entry goes on a fresh install, once that is known.
	Destinations []evidence.Destination
}

// Source is the map's path.
func (s *Slot) Source() string { return s.path.String() }

// InMetadata reports whether the probe writes the resource's own labels or annotations.
func (p *Probe) InMetadata() bool { return p.Slots[0].path[0].name == "metadata" }

// HasToolKeys reports whether the probe writes the keys of other tools, such as Helm.
func (p *Probe) HasToolKeys() bool { return p.Slots[0].Key != "" }

// Name is the same from run to run.
func (p *Probe) Name() string {
	return strings.TrimSpace(fmt.Sprintf("%s+%d %s", p.Slots[0].Source(), len(p.Slots), p.Slots[0].Key))
}

// Metadata is the slot for the resource's own "labels" or "annotations".
func Metadata(field string) *Slot {
	kind, _ := mapKind(field)
	return &Slot{path: path{{name: "metadata"}, {name: field}}, Kind: kind}
}

// toolKeys are what Flux, Helm and Argo CD put on the objects that they deploy.
// Unlike a made-up key, these can collide with the controller's own.
var toolKeys = map[string][]string{
	"labels":      {"app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "helm.sh/chart", "kustomize.toolkit.fluxcd.io/name"},
	"annotations": {"argocd.argoproj.io/tracking-id", "meta.helm.sh/release-name"},
}

// MapOptions vary what Maps plans.
type MapOptions struct {
	// CacheKeys are the labels by which the controller finds its children.
	CacheKeys []string
	// SwitchesOn makes a probe enable the features that its map lies in.
	SwitchesOn bool
}

// Maps plans probes for the resource's annotations and labels, and then for the maps of its schema, which may be nil.
// schemaless are the objects whose fields the schema does not list.
func Maps(sample map[string]any, schema *apiextensionsv1.JSONSchemaProps, options MapOptions) (probes []*Probe, schemaless []string) {
	probes = slices.Concat(metadataProbes(sample, "annotations", nil), metadataProbes(sample, "labels", options.CacheKeys))
	if schema == nil {
		return append(probes, templateProbes(sample)...), nil
	}
	survey := mapSurvey{sample: sample, switchesOn: options.SwitchesOn}
	survey.walk(schema, nil)
	// Lists that daytwo has to make up, as in an affinity, hold dozens of maps, and controllers copy such a block as a
	// whole. So the maps of one block share an update.
	shared := map[string]*Probe{}
	for _, slot := range survey.slots {
		block, inMadeUpList := slot.path.missingFrom(sample)
		slot.Block = block
		if p := shared[block]; inMadeUpList && p != nil {
			p.Slots = append(p.Slots, slot)
			continue
		}
		probes = append(probes, &Probe{Slots: []*Slot{slot}})
		if inMadeUpList {
			shared[block] = probes[len(probes)-1]
		}
	}
	for _, at := range survey.schemaless {
		schemaless = append(schemaless, cmp.Or(at.String(), "spec"))
	}
	return probes, schemaless
}

func metadataProbes(sample map[string]any, field string, moreKeys []string) []*Probe {
	own := Metadata(field)
	taken, _ := own.path.find(sample).(map[string]any)
	tools := &Probe{}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(toolKeys[field], moreKeys)))) {
		if _, isTaken := taken[key]; !isTaken {
			tools.Slots = append(tools.Slots, &Slot{path: own.path, Kind: own.Kind, Key: key})
		}
	}
	if len(tools.Slots) == 0 {
		return []*Probe{{Slots: []*Slot{own}}}
	}
	return []*Probe{{Slots: []*Slot{own}}, tools}
}

// templateProbes are for a built-in workload, which has no schema to read.
func templateProbes(sample map[string]any) (probes []*Probe) {
	if !evidence.NewObject(sample).IsWorkload() {
		return nil
	}
	for _, field := range []string{"annotations", "labels"} {
		slot := Metadata(field)
		slot.path = slices.Concat(path{{name: "spec"}, {name: "template"}}, slot.path)
		probes = append(probes, &Probe{Slots: []*Slot{slot}})
	}
	return probes
}
