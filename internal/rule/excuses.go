package rule

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// excuse says how a selector that matches nothing may yet come to, or "". It
// also names the object that may make what is missing, if that is the way.
func (l *lead) excuse() (string, *selector.Entry) {
	owner, _ := copiedFrom(l.Holder, l.Unmet)
	matchesHook := l.Nearest != nil && len(l.Unmet) == 0
	switch {
	case l.stray != nil && l.stray.Target == l.Target && (l.Holder.Unplaced || l.stray.Object.Unplaced):
		return "One of the two names no namespace, so that depends on where it is applied; say where with --namespace.", nil
	case matchesHook && l.Nearest.Object.Hook && !l.Nearest.Object.Batch && !l.Nearest.Object.IsPod():
		return "It stays, though, unless a delete policy removes it.", nil
	case matchesHook && l.Role == selector.Governs && l.survey.Now.WorkloadNamed(l.Holder.Namespace, l.Holder.Ref.Name) != nil:
		return "", nil
	case matchesHook && (!l.Nearest.Object.Workload().Hook || l.Role == selector.Governs || l.Role == selector.Admits || l.Role.Places()):
		return "It may be meant for those.", nil
	case matchesHook || l.Role == selector.Spreads || l.Selector.Empty() || owner != nil && l.IsPartial():
		return "", nil
	}
	if excuse := l.lateLabel(); excuse != "" {
		return excuse, nil
	}
	if maker := l.maker(); maker != nil {
		return fmt.Sprintf("Such %ss may come from %s, whose operator chooses their labels.", l.Target, maker.Ref), maker
	}
	if spawner := l.spawner(); spawner != nil {
		return fmt.Sprintf("Such pods may be started by %s, which has the permission to create pods.", spawner.Ref), spawner
	}
	return "", nil
}

// unread says what the cluster would not list, if that could have been an excuse.
func (l lead) unread() string {
	if l.supposing = true; l.survey.Cluster == nil {
		return ""
	}
	if excuse, _ := l.excuse(); excuse == "" {
		return ""
	}
	owner, _ := l.Holder.Controller()
	return cmp.Or(l.survey.Cluster.Unlisted[owner.Kind], l.survey.Cluster.RolesUnlisted())
}

// spawner finds an application that may start the pods itself. Most operators
// have that permission too, so a selector that was plainly meant for one does not count.
func (l *lead) spawner() *selector.Entry {
	hasCommonKey := slices.ContainsFunc(l.open(), func(term labels.Requirement) bool {
		return isDescriptive(term.Key()) || !strings.Contains(term.Key(), "/")
	})
	switch {
	case l.Target != selector.Pods || l.looksOutward() || l.stray != nil || l.IsSlip() || l.IsNamesake() && l.Resembles():
		return nil
	case l.Role != selector.Governs && (hasCommonKey || l.survey.Cluster != nil):
		return nil
	case l.supposing && l.survey.Cluster.RolesUnlisted() != "":
		return l.Holder
	default:
		return l.survey.Now.Spawner(l.Holder.Namespace)
	}
}

// stateWord marks the labels by which an application says which pod has which job at present.
var stateWord = regexp.MustCompile(`(?i)role|leader|master|primary|active|standby|replica|slave|follower|ready|seal|initiali[sz]ed|healthy|serving`)

// lateLabel looks for signs that the unmet keys are set on running pods, as for a leader.
func (l *lead) lateLabel() string {
	if l.Nearest == nil || l.Target != selector.Pods {
		return ""
	}
	all := func(test func(term labels.Requirement) bool) bool {
		return !slices.ContainsFunc(l.Unmet, func(term labels.Requirement) bool { return !test(term) })
	}
	workload := l.Nearest.Object.Workload()
	isState := all(func(term labels.Requirement) bool {
		return !isDescriptive(term.Key()) && stateWord.MatchString(term.String())
	})
	setAsTheyRun := all(func(term labels.Requirement) bool {
		key, template := term.Key(), workload.Offers[0]
		return !isDescriptive(key) && !template.Gains(key) && (workload.IsPod() || !template.Labels.Has(key)) &&
			slices.ContainsFunc(l.survey.Now.Running(workload), func(pod *selector.Candidate) bool { return pod.Labels.Has(key) })
	})
	_, podsAreManaged := workload.Controller()
	owner, _ := l.Holder.Controller()
	labeller := l.survey.Now.Labeller(workload.Namespace)
	switch {
	case all(func(term labels.Requirement) bool { return selector.IsAmbient(term.Key()) }):
		return "Pods get such a label from where they run."
	case !l.IsPartial() && !l.IsNamesake():
		return ""
	case setAsTheyRun && (!workload.IsPod() || podsAreManaged && isState):
		return "Something sets that key on these pods as they run, and may give it this value."
	case !isState:
		return ""
	case labeller != nil:
		return fmt.Sprintf("%s has the permission to change pods, and may set the label as they run.", labeller.Ref)
	case l.Holder.Owner != nil && selector.Kin(l.Holder, workload) == selector.SameInstance,
		l.supposing && cmp.Or(l.survey.Cluster.Unlisted[owner.Kind], l.survey.Cluster.RolesUnlisted()) != "":
		return "The operator that made both may set the label once the application answers."
	default:
		return ""
	}
}

// isDescriptive is true of the keys that say what an object is or who installed it. No application sets them.
func isDescriptive(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{"app", "k8s-app", "name", "component", "release", "chart", "heritage", "version", "app.kubernetes.io", "helm.sh", "argocd.argoproj.io"}, domain) ||
		strings.HasSuffix(domain, ".fluxcd.io")
}

// maker finds an operator's resource that may make what the selector is for. In
// a cluster, what it has made would be there to see, unless it is at rest.
func (l *lead) maker() *selector.Entry {
	// A workload that was plainly meant outweighs a resource that is merely present.
	hasRival := l.stray != nil || l.Resembles() || l.IsNamesake()
	isPlain := l.Resembles() && l.IsNamesake() && !l.Nearest.Object.Operated
	namespaces, _ := l.Namespaces()
	var present *selector.Entry
	for _, namespace := range namespaces {
		for _, e := range l.survey.Now.Operated(namespace, l.Miss) {
			switch {
			case e == l.Holder || l.survey.Cluster != nil && e.Live && (hasRival || e != l.Holder.Owner):
			case isPlain && l.hasChildInSight(e):
			case l.isNamedAfter(e):
				return e
			case l.Role.Places() && hasRival:
			case l.namesKindOf(e) || offersAll(e, l.Unmet) || l.Nearest != nil && l.Nearest.Object == e || !isPlain && l.asksFor(e.Ref.Name):
				return e
			case present == nil && !hasRival && !l.looksOutward():
				present = e
			}
		}
	}
	return present
}

// hasChildInSight reports whether a workload has the resource's name, and is its own or labelled with its kind.
func (l *lead) hasChildInSight(e *selector.Entry) bool {
	child := l.survey.Now.WorkloadNamed(e.Namespace, e.Ref.Name)
	return child != nil && (child.Owner == e || slices.ContainsFunc(slices.Collect(maps.Values(child.Offers[0].Labels)), func(value string) bool {
		return selector.Holds(value, e.Ref.Kind)
	}))
}

// isNamedAfter reports whether the holder or a wanted value has a name that the resource
// has and no workload, or names a copy of the workload that the resource acts on.
func (l *lead) isNamedAfter(e *selector.Entry) bool {
	wants := func(terms []labels.Requirement, test func(value string) bool) bool {
		return slices.ContainsFunc(terms, func(term labels.Requirement) bool { return slices.ContainsFunc(selector.Wanted(&term), test) })
	}
	if e.Targets != "" && wants(l.open(), func(value string) bool {
		return strings.HasPrefix(value, e.Targets+"-") && l.survey.Now.WorkloadNamed(e.Namespace, value) == nil
	}) {
		return true
	}
	return l.survey.Now.WorkloadNamed(e.Namespace, e.Ref.Name) == nil &&
		(l.Holder.Ref.Name == e.Ref.Name && !l.IsSlip() && !l.OnlyLacksKeys() || wants(l.open(), func(value string) bool { return value == e.Ref.Name }))
}

// firstWord is the product in a kind such as RabbitmqCluster.
var firstWord = regexp.MustCompile(`^[A-Z][a-z]{3,}`)

// namesKindOf reports whether an unmet term has the resource's kind, or its API's domain, in it.
func (l *lead) namesKindOf(e *selector.Entry) bool {
	group := schema.ParseGroupKind(e.Kind).Group
	product := firstWord.FindString(e.Ref.Kind)
	isKind := func(text string) bool {
		return selector.Holds(text, e.Ref.Kind) || strings.Contains(group, strings.ToLower(product)) && selector.Holds(text, product)
	}
	return slices.ContainsFunc(l.open(), func(term labels.Requirement) bool {
		domain, _, prefixed := strings.Cut(term.Key(), "/")
		return prefixed && strings.HasSuffix("."+group, "."+domain) || !isDescriptive(term.Key()) && isKind(term.Key()) ||
			slices.ContainsFunc(selector.Wanted(&term), func(value string) bool { return isKind(value) && !l.IsSlip() })
	})
}

func (l *lead) asksFor(name string) bool {
	return slices.ContainsFunc(selector.TermsOf(l.Selector), func(term labels.Requirement) bool {
		return slices.ContainsFunc(selector.Wanted(&term), func(value string) bool { return selector.Holds(value, name) })
	})
}

// open lists the terms that nothing in sight meets.
func (l *lead) open() []labels.Requirement {
	if l.Nearest == nil {
		return selector.TermsOf(l.Selector)
	}
	return l.Unmet
}
