package project

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

const crdKind = "CustomResourceDefinition"

// Manifests is one way to install the operator.
type Manifests struct {
	// Name is the folder or file that a message names.
	Name  string
	Paths []string
	sort  sort
}

// sort orders the ways, with the most likely first.
type sort int

const (
	kubebuilder sort = iota
	chart
	singleFile
	namedKustomization
	plainFolder
	olmBundle
	kubebuilderParts
	otherKustomization
)

var (
	workloadKinds = []string{"Deployment", "StatefulSet", "DaemonSet"}
	// installKinds are the kinds of which a file must have one, to be part of an install.
	installKinds = append([]string{
		crdKind, "Namespace", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "Service", "ConfigMap",
		"Secret", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "Certificate", "Issuer",
	}, workloadKinds...)
	installName = regexp.MustCompile(`(?i)default|install|deploy|release|base$|operator$|manifests$|kubernetes$`)
	// partName matches the folders that Kubebuilder's config/default is made of.
	partName = regexp.MustCompile(
		`(^|/)config/(crd|rbac|manager|webhook|certmanager|prometheus|samples|scorecard|network-policy|manifests)($|/)`)
	crdName = regexp.MustCompile(`(?i)\bcrds?\b`)
)

// Installs lists the ways to install the operator. Some of them may have no workload.
func (p *Project) Installs() (all []Manifests) {
	add := func(s sort, name string, paths ...string) { all = append(all, Manifests{name, paths, s}) }
	if p.has("config/default") && !slices.Contains(p.kustomizations, "config/default") {
		add(kubebuilder, "config/default", "config/default")
	}
	if p.has("config/rbac") && p.has("config/manager/manager.yaml") { // config/default may need a file that make generates
		add(kubebuilderParts, "config/manager/manager.yaml", "config/rbac", "config/manager/manager.yaml")
	}
	for _, dir := range p.kustomizations {
		switch {
		case strings.HasSuffix("/"+dir, "/config/default"):
			add(kubebuilder, dir, dir)
		case partName.MatchString(dir):
		case installName.MatchString(dir) || dir == ".":
			add(namedKustomization, dir, dir)
		default:
			add(otherKustomization, dir, dir)
		}
	}
	for _, dir := range p.charts {
		if !crdName.MatchString(path.Base(dir)) {
			add(chart, dir, dir)
		}
	}
	for _, f := range p.files {
		switch dir := path.Dir(f.path); {
		case partName.MatchString(dir) || slices.ContainsFunc(all, func(m Manifests) bool { return m.Name == dir && m.sort > chart }):
		case f.has("ClusterServiceVersion"):
			add(olmBundle, dir, dir)
		case isWhole(f):
			add(singleFile, f.path, f.path)
		case f.has(workloadKinds...) && !slices.Contains(p.kustomizations, dir):
			add(plainFolder, dir, p.partsIn(dir)...)
		}
	}
	slices.SortStableFunc(all, func(a, b Manifests) int {
		order := cmp.Or(falseFirst(isAside(a.Name), isAside(b.Name)), int(a.sort-b.sort), nearestFirst(a.Name, b.Name),
			falseFirst(!ofOperator.MatchString(path.Base(a.Name)), !ofOperator.MatchString(path.Base(b.Name))))
		if order == 0 && a.sort == olmBundle { // a folder for each version
			return strings.Compare(b.Name, a.Name)
		}
		return cmp.Or(order, len(a.Name)-len(b.Name))
	})
	return all
}

// isWhole reports whether a file has a workload together with its permissions.
func isWhole(f file) bool {
	return f.has(workloadKinds...) && f.has("RoleBinding", "ClusterRoleBinding")
}

// partsIn leaves out the samples that lie among a folder's manifests, and the files that repeat the whole install.
func (p *Project) partsIn(dir string) (paths []string) {
	for _, f := range p.files {
		folder := path.Dir(f.path)
		isInside := folder == dir || path.Dir(folder) == dir && !isAside(path.Base(folder)) && !f.has(workloadKinds...)
		if isInside && f.has(installKinds...) && !isWhole(f) && !f.has("ClusterServiceVersion") {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// CRDs returns the project's CRDs, for manifests that leave them to a separate step. It returns nil if it finds none.
func (p *Project) CRDs() []string {
	var folders []string
	byFolder := map[string][]string{}
	for _, f := range p.files {
		dir := path.Dir(f.path)
		if f.has(crdKind) && !f.has(workloadKinds...) && !isAside(f.path) && path.Base(dir) != "patches" {
			folders, byFolder[dir] = append(folders, dir), append(byFolder[dir], f.path)
		}
	}
	if folders == nil {
		if i := slices.IndexFunc(p.charts, func(dir string) bool { return crdName.MatchString(path.Base(dir)) }); i >= 0 {
			return p.charts[i : i+1]
		}
		return nil
	}
	return byFolder[slices.MinFunc(folders, func(a, b string) int {
		return cmp.Or(falseFirst(path.Base(a) != "bases", path.Base(b) != "bases"), nearestFirst(a, b))
	})]
}
