package source

import (
	"fmt"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// After these words kustomize quotes its input, which may be a Secret's values.
var quotedInput = regexp.MustCompile(`(?s)(literal sources|with config:|\[patch:|env source files|missing (?:metadata.name|kind) in object).*`)

func isKustomizationFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// kustomize builds a kustomization with the defaults of `kubectl kustomize`.
func kustomize(dir string) ([]Manifest, error) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, fmt.Errorf("%s: kustomize: %s", dir, quotedInput.ReplaceAllString(YAMLError(err).Error(), "$1 ..."))
	}
	var all []Manifest
	for _, resource := range resources.Resources() {
		text, err := resource.MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("%s: kustomize: %s %s: %w", dir, resource.GetKind(), resource.GetName(), YAMLError(err))
		}
		manifests, err := parse(dir, text, false)
		if err != nil {
			return nil, err
		}
		for _, manifest := range manifests {
			manifest.Line = 0
			all = append(all, manifest)
		}
	}
	return all, nil
}
