package gitops

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

type helmOptions struct {
	ReleaseName, Namespace, KubeVersion string
	APIVersions                         []string

	ValueFiles              []string
	IgnoreMissingValueFiles bool
	Values                  string
	ValuesObject            json.RawMessage
	Parameters              []struct {
		Name, Value string
		ForceString bool
	}
	FileParameters []struct{ Name string }
}

func (p *Planner) applyHelmOptions(r *source.Recipe, u *Unit, h *helmOptions, sources []applicationSource) error {
	r.Release.Name, r.Release.Namespace = cmp.Or(h.ReleaseName, r.Release.Name), cmp.Or(h.Namespace, r.Release.Namespace)
	r.Release.KubeVersion = cmp.Or(h.KubeVersion, r.Release.KubeVersion)
	r.Release.APIVersions = slices.Concat(r.Release.APIVersions, h.APIVersions)
	environment := strings.NewReplacer(
		"$ARGOCD_APP_NAMESPACE", u.Namespace, "${ARGOCD_APP_NAMESPACE}", u.Namespace,
		"$ARGOCD_APP_NAME", u.Deployer.Name, "${ARGOCD_APP_NAME}", u.Deployer.Name,
	)
	for _, name := range h.ValueFiles {
		if err := p.addValueFile(r, u, environment.Replace(name), h.IgnoreMissingValueFiles, sources); err != nil {
			return err
		}
	}
	inline := source.Layer{Name: "helm.values", Text: []byte(h.Values)}
	if len(h.ValuesObject) > 0 && string(h.ValuesObject) != "null" {
		inline.Text = h.ValuesObject
	}
	r.Values.Layers = append(r.Values.Layers, inline)
	for _, parameter := range h.Parameters {
		if entry := parameter.Name + "=" + escapeCommas(environment.Replace(parameter.Value)); parameter.ForceString {
			r.Values.SetString = append(r.Values.SetString, entry)
		} else {
			r.Values.Set = append(r.Values.Set, entry)
		}
	}
	for _, parameter := range h.FileParameters {
		r.Values.SetString = append(r.Values.SetString, parameter.Name+"="+evidence.UnsetVariable("file"))
	}
	return nil
}

func (p *Planner) addValueFile(r *source.Recipe, u *Unit, name string, isOptional bool, sources []applicationSource) error {
	repository := u.Deployer.Repository
	ref, below, _ := strings.Cut(name, "/")
	i := slices.IndexFunc(sources, func(s applicationSource) bool { return "$"+s.Ref == ref })
	switch {
	case strings.Contains(name, "://"):
		u.Notes = append(u.Notes, fmt.Sprintf("%s was rendered without the values that it names by an address", u.Deployer))
		return nil
	case i >= 0:
		found, err := repository.locate(sources[i].RepoURL, sources[i].TargetRevision, below)
		if _, exists := repository.find(below); err != nil && (exists || !isOptional || !repository.isOwn(sources[i].RepoURL, below)) {
			return err
		}
		return p.addFile(&r.Values, found.path, isOptional)
	case r.Path == "":
		r.Values.Layers = append(r.Values.Layers, source.Layer{Name: name, InChart: true, Optional: isOptional})
		return nil
	case ref == "":
		return p.addFile(&r.Values, filepath.Join(r.Root, name), isOptional)
	default:
		return p.addFile(&r.Values, filepath.Join(r.Path, name), isOptional)
	}
}
