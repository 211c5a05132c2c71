package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// An object that is not in the input may be installed separately. dangling-reference reports a missing object only if
// the object was there before, if another object was clearly meant, or if daytwo has read all that there is.

func (r *references) judgeMissing(l link) {
	key := l.Target(l.holder)
	f := l.finding(" names %s, which does not exist", l.target())
	if key.Namespace != "" && !l.holder.NamespaceGuessed {
		f.Message += " in the namespace " + key.Namespace
	}
	producers := r.Now.Producers(key)
	isConfig := key.Kind == "Secret" || key.Kind == "ConfigMap"
	gone := r.goneTarget(l)
	// A custom resource that was there all along has not started to create a workload or a Service.
	if gone != nil && !isConfig {
		producers = slices.DeleteFunc(producers, func(e *selector.Entry) bool { return len(r.Earlier(e)) > 0 })
	}
	isListed := r.Cluster != nil && r.Cluster.Listed[key.Kind] && (key.Namespace == "" || !r.Cluster.Omits(key.Namespace))
	if len(producers) > 0 || isConfig && r.Now.HasConfiguringJob(key.Namespace) || r.Cluster != nil && !isListed {
		r.outside++
		return
	}
	meant, why := r.meantTarget(l)
	switch {
	case gone != nil && (gone.Kind == selector.ClaimKind || gone.Kept && meant == nil):
		return // lost-volume reports the claim, and a kept object stays in the cluster
	case gone != nil:
		f.Reason = fmt.Sprintf("The earlier version has %s, and this version does not.", gone.Ref)
		f.Related = []finding.Related{relatedObject("before", gone)}
		if meant != nil {
			f.Reason += " " + why
		}
	case meant != nil:
		f.Reason = why
	case l.IsFluxDependency() && r.IsBootstrapped:
		f.Reason = "Flux applies no such object to this cluster."
	case isListed && l.holder.Live && !l.Mild && !l.holder.Idle && !strings.Contains(l.holder.Kind, "Binding."):
		f.Reason, f.Severity = "The cluster has no such object.", finding.Warning
	default:
		r.outside++
		return
	}
	if r.isExcused(l, gone != nil || meant != nil && selector.IsMisspelling(meant.Ref.Name, key.Name)) {
		return
	}
	if meant != nil {
		f.Related = append(f.Related, relatedObject("nearest", meant))
	}
	r.report(f)
}

// goneTarget returns the link's target in the earlier version, or nil.
func (r *references) goneTarget(l link) *selector.Entry {
	holders := r.Earlier(l.holder)
	if r.Before != nil && len(holders) == 0 && len(r.Now.Definitions(l.Target(l.holder))) == 0 {
		holders = []*selector.Entry{l.holder}
	}
	for _, holder := range holders {
		if olds := r.Before.Resolve(holder, l.Link); len(olds) > 0 && olds[0].Owner == nil && mayHave(olds[0], l.Part) ||
			len(olds) > 0 && l.Part.Name == "" {
			return olds[0]
		}
	}
	return nil
}

// spares indexes the objects by family, and knows which links lead to each.
type spares struct {
	inUnit      map[unitFamily][]*selector.Entry
	inNamespace map[selector.Key][]*selector.Entry
	used        map[usage]bool
}

type unitFamily struct {
	unit   *selector.Unit
	family string
}

// usage says that links with an effect lead to an object.
type usage struct {
	target *selector.Entry
	effect string
}

// familyOf groups the kinds that people mix up.
func familyOf(kind string) string {
	switch name, _, _ := strings.Cut(kind, "."); name {
	case "Deployment", "StatefulSet", "DaemonSet", "Rollout", "DeploymentConfig":
		return "workload"
	case "Role", "ClusterRole":
		return "role"
	default:
		return kind
	}
}

func findSpares(inv *selector.Inventory) *spares {
	s := &spares{map[unitFamily][]*selector.Entry{}, map[selector.Key][]*selector.Entry{}, map[usage]bool{}}
	for _, e := range inv.Entries {
		if e.IsPod() || e.Test {
			continue
		}
		inUnit, inNamespace := unitFamily{e.Unit, familyOf(e.Kind)}, selector.Key{Kind: familyOf(e.Kind), Namespace: e.Namespace}
		s.inUnit[inUnit], s.inNamespace[inNamespace] = append(s.inUnit[inUnit], e), append(s.inNamespace[inNamespace], e)
		for _, l := range e.Links {
			if l.To.Name != "" {
				for _, target := range inv.Resolve(e, l) {
					s.used[usage{target, l.Effect}] = true
				}
			}
		}
	}
	return s
}

// meantTarget finds an object that the link was clearly meant for, and says why.
func (r *references) meantTarget(l link) (*selector.Entry, string) {
	const mostCompared = 100
	if r.spares == nil {
		r.spares = findSpares(r.Now)
	}
	key := l.Target(l.holder)
	if key.Kind == "Service" && strings.Contains(key.Name, ".") { // it is a host in a mesh
		parts := strings.Split(strings.TrimSuffix(key.Name, ".svc"), ".")
		if e := r.Now.Find(selector.Key{Kind: key.Kind, Namespace: parts[len(parts)-1], Name: parts[0]}); e != nil && len(parts) == 2 {
			return e, fmt.Sprintf("Istio completes only a host with no dot. The full name is %s.%s.svc.cluster.local.", parts[0], parts[1])
		}
		return nil, ""
	}
	own := r.spares.inUnit[unitFamily{l.holder.Unit, familyOf(key.Kind)}]
	near := r.spares.inNamespace[selector.Key{Kind: familyOf(key.Kind), Namespace: key.Namespace}]
	for _, e := range slices.Concat(r.Now.Namesakes(key), own[:min(len(own), mostCompared)], near[:min(len(near), mostCompared)]) {
		if e == l.holder || !selector.AreTogether(l.holder, e) || r.Now.IsShadowed(e, l.holder) || l.Part.Noun == "subset" {
			continue
		}
		if why := r.whyMeant(l, e); why != "" {
			return e, why
		}
	}
	return nil, ""
}

func (r *references) whyMeant(l link, e *selector.Entry) string {
	key, name := l.Target(l.holder), e.Ref.Name
	isThere := e.Namespace == key.Namespace || e.Namespace == "" || key.Namespace == "" || e.NamespaceGuessed
	isSpare := !r.spares.used[usage{e, l.Effect}]
	hasPart := l.Part.Name == "" || mayHave(e, l.Part)
	isOwn := e.Unit == l.holder.Unit && !e.Unit.Cluster || selector.CompareInstances(l.holder, e) == selector.SameInstance
	switch {
	case name == key.Name && e.Kind != key.Kind && isThere && isSpare:
		return fmt.Sprintf("The object of that name is a %s.", e.Ref.Kind)
	case e.Kind != key.Kind:
		return ""
	case name == key.Name:
		// An application's Secrets are often copied into other namespaces.
		if isOwn && isSpare && !isThere && key.Kind != "Secret" && key.Kind != "ConfigMap" {
			return fmt.Sprintf("%s is in the namespace %s, and not in %s.", e.Ref, e.Namespace, key.Namespace)
		}
		return ""
	case !isThere && isSpare && isOwn && l.IsCalledByAPIServer() && strings.HasSuffix(name, "-"+key.Name):
		return fmt.Sprintf("%s has that name with a prefix, and is in the namespace %s.", e.Ref, e.Namespace)
	case !isThere || !isSpare:
		return ""
	case e.Headless && l.holder.Kind == "StatefulSet.apps" && selectsPodsOf(e, l.holder):
		return fmt.Sprintf("The headless %s selects these pods, and no StatefulSet names it.", e.Ref)
	case selector.IsMisspelling(name, key.Name) && hasPart:
		return fmt.Sprintf("%s has nearly that name.", e.Ref)
	case l.Outward || selector.CompareInstances(l.holder, e) == selector.OtherInstance:
		return ""
	case hasSimilarName(l, e, isOwn, hasPart):
		return fmt.Sprintf("%s has a similar name, and nothing uses it in this way.", e.Ref)
	case selector.CompareInstances(l.holder, e) == selector.SameInstance && isNamedAsOwn(l) && hasPart:
		return fmt.Sprintf("The instance's own %s is named %s, and nothing uses it in this way.", e.Ref.Kind, name)
	default:
		return ""
	}
}

func selectsPodsOf(service, workload *selector.Entry) bool {
	use := service.Use("spec.selector")
	return use != nil && len(workload.Offers) > 0 && workload.Offers[0].Fits(use.Selector)
}

// hasSimilarName allows for a prefix, an infix or a suffix that only one of the two names has. A suffix often names
// another object of the same application, such as a Secret that the user supplies, so it needs more evidence.
func hasSimilarName(l link, e *selector.Entry, isOwn, hasPart bool) bool {
	a, b := selector.Words(e.Ref.Name), selector.Words(l.To.Name)
	if len(a) == 0 || len(b) == 0 || !selector.HasWordsOf(e.Ref.Name, l.To.Name) && !selector.HasWordsOf(l.To.Name, e.Ref.Name) {
		return false
	}
	isConfig := e.Kind == "Secret" || e.Kind == "ConfigMap" || e.Kind == selector.ClaimKind
	endsAlike := a[len(a)-1] == b[len(b)-1]
	if !endsAlike && max(len(a)-len(b), len(b)-len(a)) > 1 {
		return false
	}
	isPartProof := l.Part.Name != "" && partsOf(e) != nil && hasPart
	if isConfig {
		return isOwn && (endsAlike && hasPart || isPartProof)
	}
	return endsAlike && (isOwn || isPartProof) || isOwn && (isPartProof || l.Part.Name == "" && !l.Mild)
}

// isNamedAsOwn reports whether the link's name is the holder's own name, as the names within one release are.
func isNamedAsOwn(l link) bool {
	return !l.Mild && l.To.Kind != "Secret" && l.To.Kind != "ConfigMap" && l.To.Kind != selector.ClaimKind &&
		l.To.Name == l.holder.Ref.Name
}
