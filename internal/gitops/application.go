package gitops

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"sigs.k8s.io/yaml"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

const syncOptions = "argocd.argoproj.io/sync-options"

type applicationSpec struct {
	Destination struct{ Name, Server, Namespace string }
	Source      *applicationSource
	Sources     []applicationSource
	SyncPolicy  struct {
		Automated   struct{ Prune bool }
		SyncOptions []string
	}
	IgnoreDifferences []ignoredFields
}

type applicationSource struct {
	RepoURL, TargetRevision, Path, Chart, Ref string

	Helm      *helmOptions
	Kustomize *kustomizeOptions
	Directory *directoryOptions
	Plugin    *struct{ Name string }
}

type directoryOptions struct {
	Recurse          bool
	Include, Exclude string
}

type kustomizeOptions struct {
	NamePrefix, NameSuffix, Namespace           string
	CommonLabels, CommonAnnotations             map[string]string
	LabelWithoutSelector, LabelIncludeTemplates bool
	Images                                      []string
	Replicas                                    []struct {
		Name  string      `json:"name"`
		Count json.Number `json:"count"`
	}
	Patches, Components []any
}

func (p *Planner) planApplication(u *Unit) error {
	var spec applicationSpec
	if err := u.Deployer.decode(&spec); err != nil {
		return err
	}
	u.Namespace, u.Destination = spec.Destination.Namespace, cmp.Or(spec.Destination.Name, spec.Destination.Server)
	if u.Destination == "in-cluster" || strings.HasPrefix(u.Destination, "https://kubernetes.default.svc") {
		u.Destination = ""
	}
	options := slices.Clone(spec.SyncPolicy.SyncOptions)
	if !slices.Contains(options, "ServerSideApply=true") {
		options = append(options, "ServerSideApply=false")
	}
	if !spec.SyncPolicy.Automated.Prune {
		options = append(options, "Prune=false")
	}
	u.annotations = map[string]string{syncOptions: strings.Join(options, ",")}
	for _, ignored := range spec.IgnoreDifferences {
		ignored.isRespected = slices.Contains(options, "RespectIgnoreDifferences=true")
		u.ignored = append(u.ignored, ignored)
	}
	if len(spec.Sources) == 0 && spec.Source != nil {
		spec.Sources = []applicationSource{*spec.Source}
	}
	if len(spec.Sources) == 0 {
		return errors.New("it has no source")
	}
	for _, s := range spec.Sources {
		if s.Ref == "" || s.Path != "" || s.Chart != "" {
			if err := p.addSource(u, s, spec.Sources); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Planner) addSource(u *Unit, s applicationSource, all []applicationSource) error {
	r := source.Recipe{Input: source.Input{Kind: source.Chart}, At: u.Deployer.At}
	r.Release = p.release(u.Deployer.Name, cmp.Or(u.Namespace, "default"))
	switch {
	case s.Chart != "" && strings.Contains(s.RepoURL, "://"):
		r.Remote = source.ChartRef{Name: s.Chart, Version: s.TargetRevision, Repository: s.RepoURL}
	case s.Chart != "":
		r.Remote = source.ChartRef{Name: s.Chart, Version: s.TargetRevision, Repository: "oci://" + s.RepoURL}
	case strings.HasPrefix(s.RepoURL, "oci://"):
		r.Remote = ociChart(s.RepoURL, s.TargetRevision)
	default:
		found, err := u.Deployer.Repository.locate(s.RepoURL, s.TargetRevision, cmp.Or(s.Path, "."))
		if err := cmp.Or(err, p.Loader.CheckInBounds(found.path)); err != nil {
			return err
		}
		r.Path, r.Root, r.Kind = found.path, found.root, p.Loader.KindOfFolder(found.path)
		for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + u.Deployer.Name + ".yaml"} {
			if yaml.Unmarshal(p.Loader.Head(filepath.Join(r.Path, name), 1<<16), &s) != nil {
				return fmt.Errorf("%s does not have the fields of a source", filepath.Join(r.Path, name))
			}
		}
	}
	switch {
	case s.Plugin != nil && r.Kind == source.File:
		return errors.New("it needs a plugin, and daytwo runs none")
	case s.Plugin != nil:
		u.Notes = append(u.Notes, "Applications with a plugin were rendered with kustomize or Helm alone, since daytwo runs no plugin")
	case r.Kind == source.File:
		return p.addDirectory(u, r.Path, cmp.Or(s.Directory, &directoryOptions{}))
	}
	if r.Kind == source.Kustomization && s.Kustomize != nil {
		r.Edits = s.Kustomize.edits()
	} else if r.Kind == source.Chart && s.Helm != nil {
		if err := p.applyHelmOptions(&r, u, s.Helm, all); err != nil {
			return err
		}
	}
	u.Recipes = append(u.Recipes, r)
	return nil
}

func (k *kustomizeOptions) edits() []byte {
	edits := map[string]any{}
	for key, value := range map[string]string{"namePrefix": k.NamePrefix, "nameSuffix": k.NameSuffix, "namespace": k.Namespace} {
		if value != "" {
			edits[key] = value
		}
	}
	var images, labels []any
	for _, image := range k.Images {
		name, replacement, isRenamed := strings.Cut(image, "=")
		if !isRenamed {
			name, replacement = imageName(image), image
		}
		entry := map[string]any{"name": name, "newName": imageName(replacement)}
		tag, digest, _ := strings.Cut(strings.TrimPrefix(replacement, imageName(replacement)), "@")
		entry["newTag"], entry["digest"] = strings.TrimPrefix(tag, ":"), digest
		images = append(images, entry)
	}
	if len(k.CommonLabels) > 0 {
		labels = []any{map[string]any{
			"pairs": k.CommonLabels, "includeSelectors": !k.LabelWithoutSelector, "includeTemplates": k.LabelIncludeTemplates,
		}}
	}
	edits["images"], edits["labels"], edits["commonAnnotations"] = images, labels, k.CommonAnnotations
	edits["replicas"], edits["patches"], edits["components"] = k.Replicas, k.Patches, k.Components
	return encode(edits)
}

// imageName leaves out the tag and the digest.
func imageName(image string) string {
	name, _, _ := strings.Cut(image, "@")
	if i := strings.LastIndex(name, ":"); i > strings.LastIndex(name, "/") {
		return name[:i]
	}
	return name
}

func (p *Planner) addDirectory(u *Unit, dir string, options *directoryOptions) error {
	include, includeErr := glob.Compile(cmp.Or(options.Include, "*"))
	exclude, excludeErr := glob.Compile(options.Exclude)
	if err := errors.Join(includeErr, excludeErr); err != nil {
		return fmt.Errorf("a pattern of its directory is not valid: %w", err)
	}
	return filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		below, _ := filepath.Rel(dir, path) // the walk starts at dir
		switch {
		case err != nil:
			return err
		case entry.IsDir() && below != "." && (!options.Recurse || entry.Name() == ".git"):
			return fs.SkipDir
		case entry.IsDir() || !include.Match(below) || exclude.Match(below):
		case filepath.Ext(path) == ".jsonnet":
			return errors.New("it has Jsonnet files, which daytwo does not evaluate")
		case source.IsManifestFile(path):
			u.Recipes = append(u.Recipes, source.Recipe{Input: source.Input{Path: filepath.Clean(path), Found: true}})
		}
		return nil
	})
}
