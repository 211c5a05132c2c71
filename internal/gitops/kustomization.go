package gitops

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

const fluxPrefix = "kustomize.toolkit.fluxcd.io/"

type sourceRef struct{ Kind, Namespace, Name string }

type commonMetadata struct{ Labels, Annotations map[string]string }

type kustomizationSpec struct {
	Path, TargetNamespace string
	SourceRef             sourceRef
	Force, Prune          bool
	CommonMetadata        commonMetadata
	PostBuild             *postBuild
}

// sourceSpec has the fields of all kinds of source.
type sourceSpec struct {
	URL, Type string
	Ref       struct{ Tag, SemVer, Commit, Name, Digest string }
}

// sourceOf returns an empty spec if the source is not in the input.
func (p *Planner) sourceOf(deployer *Object, ref sourceRef) (spec sourceSpec, isKnown bool, err error) {
	o := p.find(ref.Kind+sourceGroup, ref.Namespace, ref.Name, deployer)
	if o == nil {
		return spec, false, nil
	}
	return spec, true, o.decode(&spec)
}

// IsReady is false of a Flux Kustomization whose source may yet be found.
func (p *Planner) IsReady(deployer *Object) bool {
	var spec kustomizationSpec
	if deployer.Kind != kustomizationKind || deployer.decode(&spec) != nil {
		return true
	}
	_, isKnown, _ := p.sourceOf(deployer, spec.SourceRef) // Plan reports the error
	return isKnown
}

// locateIn finds a path in one of Flux's sources.
func (p *Planner) locateIn(u *Unit, ref sourceRef, below string) (place, error) {
	deployer := u.Deployer
	if ref.Kind == "ExternalArtifact" {
		ref, below = p.beforeGenerator(deployer, ref, below)
	}
	from, isKnown, err := p.sourceOf(deployer, ref)
	if err != nil {
		return place{}, err
	}
	repository := deployer.Repository
	u.Source = encode(from)
	// Flux's bootstrap and its operator give this name to the cluster's own repository.
	if ref.Name == "flux-system" && len(repository.Remotes) > 0 && !isKnown {
		from.URL = repository.Remotes[0]
	}
	revision := cmp.Or(from.Ref.Commit, from.Ref.Name)
	if ref.Kind == "GitRepository" && cmp.Or(from.Ref.Tag, from.Ref.SemVer) != "" {
		revision = "refs/tags/" + cmp.Or(from.Ref.Tag, from.Ref.SemVer)
	}
	// A Kustomization that applies its own file can only be reading this repository.
	if found, exists := repository.find(below); exists && ref.Name == "flux-system" && deployer.IsLoose &&
		source.BoundsOf(found.path).Contain(deployer.At.File) {
		return found, nil
	}
	return repository.locate(from.URL, revision, below)
}

// beforeGenerator maps a path in an artifact back to the source from which an ArtifactGenerator copies whole folders.
func (p *Planner) beforeGenerator(deployer *Object, artifact sourceRef, below string) (sourceRef, string) {
	for _, generator := range p.byName[[2]string{generatorKind, ""}] {
		var spec struct {
			Sources []struct {
				sourceRef
				Alias string
			}
			Artifacts []struct {
				Name string
				Copy []struct{ From, To string }
			}
		}
		if generator.nearnessTo(deployer) < 2 || generator.decode(&spec) != nil {
			continue
		}
		for _, made := range spec.Artifacts {
			for _, step := range made.Copy {
				alias, from, _ := strings.Cut(strings.TrimPrefix(step.From, "@"), "/")
				to := strings.TrimSuffix(path.Clean("/"+strings.TrimPrefix(step.To, "@artifact")), "/")
				rest, isBelow := strings.CutPrefix(path.Clean("/"+below)+"/", to+"/")
				for _, s := range spec.Sources {
					if made.Name == artifact.Name && isBelow && s.Alias == alias && strings.HasSuffix(from, "**") {
						return s.sourceRef, path.Join(strings.TrimSuffix(from, "**"), rest)
					}
				}
			}
		}
	}
	return artifact, below
}

func (p *Planner) planKustomization(u *Unit) error {
	var spec kustomizationSpec
	if err := u.Deployer.decode(&spec); err != nil {
		return err
	}
	u.Namespace, u.postBuild = spec.TargetNamespace, spec.PostBuild
	u.labels = map[string]string{fluxPrefix + "name": u.Deployer.Name}
	u.annotations = map[string]string{}
	maps.Copy(u.labels, spec.CommonMetadata.Labels)
	maps.Copy(u.annotations, spec.CommonMetadata.Annotations)
	if spec.Force {
		u.annotations[fluxPrefix+"force"] = "enabled"
	}
	if !spec.Prune {
		u.annotations[fluxPrefix+"prune"] = "disabled"
	}
	found, err := p.locateIn(u, spec.SourceRef, cmp.Or(spec.Path, "./"))
	if err != nil {
		return err
	}
	u.Recipes = []source.Recipe{{
		Input: source.Input{Path: found.path, Kind: source.Kustomization}, Root: found.root,
		Flux: fmt.Appendf(nil, `{"spec":%s}`, u.Deployer.Spec()), Release: p.release("", ""),
	}}
	return nil
}
