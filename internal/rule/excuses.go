package rule

import (
	"fmt"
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
	case matchesHook && (l.Role == selector.Governs || l.Role == selector.Admits || l.Role.Places()):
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
	default:
		return l.survey.Now.Spawner(l.Holder.Namespace)
	}
}

// lateLabel looks for signs that the unmet keys are set on running pods, as for a leader.
func (l *lead) lateLabel() string {
	if l.Nearest == nil || l.Target != selector.Pods {
		return ""
	}
	all := func(test func(key string) bool) bool {
		return !slices.ContainsFunc(l.Unmet, func(term labels.Requirement) bool { return !test(term.Key()) })
	}
	workload := l.Nearest.Object.Workload()
	untemplated := func(key string) bool {
		return !isDescriptive(key) && !workload.Offers[0].Gains(key) && (workload.IsPod() && workload.Live || !workload.Offers[0].Labels.Has(key))
	}
	onPods := func(key string) bool {
		return slices.ContainsFunc(l.survey.Now.Running(workload), func(pod *selector.Candidate) bool { return pod.Labels.Has(key) })
	}
	_, podsAreManaged := workload.Controller()
	_, holderIsManaged := l.Holder.Controller()
	switch {
	case all(selector.IsAmbient):
		return "Pods get such a label from where they run."
	case !all(untemplated) || len(l.Unmet) < len(selector.TermsOf(l.Selector)) && !l.IsPartial():
		return ""
	case l.survey.Now.MayLabelItself(l.Nearest) && (l.IsPartial() || l.IsNamesake()):
		return "These pods have the permission to change pods, and may set the label themselves."
	case all(onPods) && (!workload.IsPod() || podsAreManaged) && l.IsPartial():
		return "Something sets that key on these pods as they run, and may give it this value."
	case holderIsManaged && selector.Kin(l.Holder, workload) == selector.SameInstance && l.IsPartial():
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
		for _, e := range l.survey.Now.Operated(namespace) {
			switch {
			case e == l.Holder || l.Role.Places() && hasRival:
			case l.survey.Cluster != nil && e.Live && (hasRival || e != l.Holder.Owner):
			case l.namesKindOf(e) || offersAll(e, l.Unmet) || l.Nearest != nil && l.Nearest.Object == e || !isPlain && l.asksFor(e.Ref.Name):
				return e
			case present == nil && !hasRival && !l.looksOutward():
				present = e
			}
		}
	}
	return present
}

// namesKindOf reports whether an unmet term has the resource's kind, or its API's domain, in it.
func (l *lead) namesKindOf(e *selector.Entry) bool {
	group := schema.ParseGroupKind(e.Kind).Group
	return slices.ContainsFunc(l.open(), func(term labels.Requirement) bool {
		domain, _, prefixed := strings.Cut(term.Key(), "/")
		return prefixed && strings.HasSuffix("."+group, "."+domain) || !isDescriptive(term.Key()) && selector.Holds(term.Key(), e.Ref.Kind) ||
			slices.ContainsFunc(selector.Wanted(&term), func(value string) bool { return selector.Holds(value, e.Ref.Kind) && !l.IsSlip() })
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
