package source

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// kustomize compares every object of a build with every other, so its time grows with the square of their number. daytwo builds
// a long list of resources in parts, unless that could give another result.

const resourcesPerPart = 50

var (
	// objectWise are the fields of a kustomization that treat each object by itself.
	objectWise = []string{
		"apiVersion", "kind", "metadata", "resources", "namespace", "patches", "images", "labels", "commonLabels", "commonAnnotations",
		"buildMetadata",
	}
	// kustomize changes the references to an object that it renames, or that it moves to another namespace.
	renames         = regexp.MustCompile(`Generator|generators|transformers|namePrefix|nameSuffix|allowNameChange|/metadata/name|vars`)
	movesNamespace  = regexp.MustCompile(`namespace`)
	namesANamespace = regexp.MustCompile(`subjects|clientConfig|APIService`)
)

// entanglement notes the signs that one object of a build can change another.
type entanglement struct{ renames, moves, namesNamespace bool }

func (e *entanglement) note(text []byte, isKustomization bool) {
	if isKustomization {
		e.renames, e.moves = e.renames || renames.Match(text), e.moves || movesNamespace.Match(text)
	} else {
		e.namesNamespace = e.namesNamespace || namesANamespace.Match(text)
	}
}

func (e *entanglement) isPossible() bool { return e.renames || e.moves && e.namesNamespace }

// partsOfKustomization returns nil for a kustomization that must be built whole.
func partsOfKustomization(text []byte) (parts [][]byte) {
	var k types.Kustomization
	var settings map[string]any
	if len(text) < resourcesPerPart*len("- a\n") || k.Unmarshal(text) != nil || len(k.Resources) <= 2*resourcesPerPart ||
		yaml.Unmarshal(text, &settings) != nil || slices.ContainsFunc(k.Patches, func(p types.Patch) bool { return p.Target == nil }) {
		return nil
	}
	for key := range maps.Keys(settings) {
		if !slices.Contains(objectWise, key) {
			return nil
		}
	}
	for resources := range slices.Chunk(k.Resources, resourcesPerPart) {
		settings["resources"] = resources
		part, _ := yaml.Marshal(settings) // they came from YAML
		parts = append(parts, part)
	}
	return parts
}

// build runs kustomize on a folder.
func (d *tracingDisk) build(dir string) ([]*resource.Resource, error) {
	if file := d.top; file != "" {
		whole, isInMemory := d.inMemory[file]
		if !isInMemory {
			whole, _ = d.readChecked(file) // kustomize reports the error
		}
		if parts := partsOfKustomization(whole); parts != nil {
			d.entanglement = &entanglement{}
			if all, err := d.buildInParts(dir, parts); err != nil || !d.entanglement.isPossible() {
				return all, err
			}
			d.inMemory[file], d.entanglement = whole, nil
		}
	}
	return d.run(dir)
}

func (d *tracingDisk) buildInParts(dir string, parts [][]byte) (all []*resource.Resource, err error) {
	isSeen := map[string]bool{}
	for _, part := range parts {
		d.inMemory[d.top] = part
		built, err := d.run(dir)
		if err != nil || d.entanglement.isPossible() {
			return nil, err
		}
		for _, r := range built {
			if isSeen[r.CurId().String()] {
				return nil, fmt.Errorf("it has %s %s twice", r.GetKind(), r.GetName())
			}
			isSeen[r.CurId().String()], all = true, append(all, r)
		}
	}
	return all, nil
}

func (d *tracingDisk) run(dir string) ([]*resource.Resource, error) {
	// Flux lets a kustomization name a file outside its folder. The bounds limit where such a path may lead.
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	d.seen = false
	built, err := krusty.MakeKustomizer(options).Run(d, dir)
	if err != nil {
		return nil, err
	}
	return built.Resources(), nil
}
