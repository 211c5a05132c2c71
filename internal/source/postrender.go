package source

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// postRender applies a kustomization to a chart's output, in the renderer process. Hooks stay as they are.
func postRender(files []renderedFile, kustomization []byte) error {
	var settings map[string]any
	if err := json.Unmarshal(kustomization, &settings); err != nil {
		return err
	}
	disk := filesys.MakeFsInMemory()
	var resources []string
	for i := range files {
		var hooks, others []string
		for _, text := range helmSeparator.Split(files[i].Output, -1) {
			if isHook.MatchString(text) {
				hooks = append(hooks, text)
			} else {
				others = append(others, text)
			}
		}
		files[i].Output, resources = strings.Join(hooks, "\n---\n"), append(resources, strconv.Itoa(i))
		if err := disk.WriteFile(resources[i], []byte(strings.Join(others, "\n---\n"))); err != nil {
			return err
		}
	}
	settings["resources"], settings["buildMetadata"] = resources, []string{types.OriginAnnotations}
	text, _ := json.Marshal(settings) // it came from JSON
	if err := disk.WriteFile(konfig.DefaultKustomizationFileName(), text); err != nil {
		return err
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, ".")
	if err != nil {
		return fmt.Errorf("a post-renderer: %s", quotedInput.ReplaceAllString(err.Error(), "$1 ..."))
	}
	for _, resource := range built.Resources() {
		i := 0
		if origin, _ := resource.GetOrigin(); origin != nil { // a patch may have removed the annotation
			i, _ = strconv.Atoi(origin.Path)
		}
		_ = resource.SetOrigin(nil) // it only removes an annotation
		text, err := resource.AsYAML()
		if err != nil {
			return fmt.Errorf("a post-renderer: %w", err)
		}
		files[min(max(i, 0), len(files)-1)].Output += "\n---\n" + string(text)
	}
	return nil
}
