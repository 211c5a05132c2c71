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

// exemption says why a selector that matches nothing now may match something later, or returns
// "". If some object may create the missing pods or Services, exemption also returns that object.
func (u *unmatchedSelector) exemption() (string, *selector.Entry) {
	owner, _ := copiedFrom(u.Holder, u.Unmet)
	matchesHook := u.Nearest != nil && len(u.Unmet) == 0
	switch {
	case u.matchElsewhere != nil && u.matchElsewhere.Target == u.Target &&
		(u.Holder.NamespaceGuessed || u.matchElsewhere.Object.NamespaceGuessed):
		return "One of the two objects has no namespace, so the match depends on where it is applied; set that with --namespace.", nil
	case matchesHook && u.Nearest.Object.Hook && !u.Nearest.Object.Batch && !u.Nearest.Object.IsPod():
		return "The hook stays, though, unless a delete policy removes it.", nil
	case matchesHook && u.Role == selector.Governs && u.survey.Now.WorkloadNamed(u.Holder.Namespace, u.Holder.Ref.Name) != nil:
		return "", nil
	case matchesHook && (!u.Nearest.Object.Workload().Hook || u.Role == selector.Governs || u.Role == selector.Admits || u.Role.Places()):
		return "The selector may be meant for those pods.", nil
	case matchesHook || u.Role == selector.Spreads || u.Selector.Empty() || owner != nil && u.IsPartial():
		return "", nil
	}
	if exemption := u.lateLabel(); exemption != "" {
		return exemption, nil
	}
	if slices.ContainsFunc(u.unmetTerms(), func(term labels.Requirement) bool {
		return strings.HasPrefix(term.Key(), "acme.cert-manager.io/")
	}) {
		return "cert-manager starts such pods only while it solves a challenge.", nil
	}
	if creator := u.creator(); creator != nil && u.explainsLoss(creator) {
		return fmt.Sprintf("Such %ss may come from %s, whose operator chooses their labels.", u.Target, creator.Ref), creator
	}
	if podCreator := u.podCreator(); podCreator != nil && u.explainsLoss(podCreator) {
		return fmt.Sprintf("Such pods may be started by %s, which has the permission to create pods.", podCreator.Ref), podCreator
	}
	return "", nil
}

// explainsLoss is false if the selector used to match, unless the creator is new or the selector was changed to name it.
func (u *unmatchedSelector) explainsLoss(creator *selector.Entry) bool {
	return !u.matchedBefore() || len(u.survey.Earlier(creator)) == 0 ||
		u.isEdited() && creator.Operated && (u.asksFor(creator.Ref.Name) || u.namesKindOf(creator) || offersAll(creator, u.Unmet))
}

// whyUnlisted says what daytwo could not list in the cluster, if those objects could have given an exemption.
func (u unmatchedSelector) whyUnlisted() string {
	u.assumeUnlisted = true
	if u.survey.Cluster == nil {
		return ""
	}
	if exemption, _ := u.exemption(); exemption == "" {
		return ""
	}
	owner, _ := u.Holder.Controller()
	return cmp.Or(u.survey.Cluster.Unlisted[owner.Kind], u.survey.Cluster.RolesUnlisted())
}

// podCreator finds an application that may start the pods itself. Most operators may create pods
// too, so podCreator returns nil for a selector that was clearly meant for an existing workload.
func (u *unmatchedSelector) podCreator() *selector.Entry {
	hasCommonKey := slices.ContainsFunc(u.unmetTerms(), func(term labels.Requirement) bool {
		return isDescriptive(term.Key()) || !strings.Contains(term.Key(), "/")
	})
	switch {
	case u.Target != selector.Pods || u.mayTargetOthers() || u.matchElsewhere != nil || u.IsTypo() || u.HasRelatedName() && u.Resembles():
		return nil
	case u.Role != selector.Governs && (hasCommonKey || u.survey.Cluster != nil):
		return nil
	case u.assumeUnlisted && u.survey.Cluster.RolesUnlisted() != "":
		return u.Holder
	default:
		return u.survey.Now.PodCreator(u.Holder.Namespace)
	}
}

// stateWord matches the labels in which an application records a pod's current role.
var stateWord = regexp.MustCompile(
	`(?i)role|leader|master|primary|active|standby|replica|slave|follower|ready|seal|initiali[sz]ed|healthy|serving`,
)

// lateLabel looks for signs that the unmet keys are set on running pods, as for a leader.
func (u *unmatchedSelector) lateLabel() string {
	if u.Nearest == nil || u.Target != selector.Pods {
		return ""
	}
	all := func(test func(term labels.Requirement) bool) bool {
		return !slices.ContainsFunc(u.Unmet, func(term labels.Requirement) bool { return !test(term) })
	}
	workload := u.Nearest.Object.Workload()
	isState := all(func(term labels.Requirement) bool {
		return !isDescriptive(term.Key()) && stateWord.MatchString(term.String())
	})
	setAsTheyRun := all(func(term labels.Requirement) bool {
		key, template := term.Key(), workload.Offers[0]
		return !isDescriptive(key) && !template.GetsAtRuntime(key) && (workload.IsPod() || !template.Labels.Has(key)) &&
			slices.ContainsFunc(u.survey.Now.Running(workload), func(pod *selector.Candidate) bool { return pod.Labels.Has(key) })
	})
	_, podsAreManaged := workload.Controller()
	owner, _ := u.Holder.Controller()
	labeller := u.survey.Now.Labeller(workload.Namespace)
	switch {
	case all(func(term labels.Requirement) bool { return selector.IsAmbient(term.Key()) }):
		return "Pods get such a label from the node on which they run."
	case !u.IsPartial() && !u.HasRelatedName():
		return ""
	case setAsTheyRun && (!workload.IsPod() || podsAreManaged && isState):
		return "Something sets that key on these pods at run time, and may give it this value."
	case !isState:
		return ""
	case labeller != nil:
		return fmt.Sprintf("%s has the permission to change pods, and may set the label at run time.", labeller.Ref)
	case u.Holder.Owner != nil && selector.CompareInstances(u.Holder, workload) == selector.SameInstance,
		u.assumeUnlisted && cmp.Or(u.survey.Cluster.Unlisted[owner.Kind], u.survey.Cluster.RolesUnlisted()) != "":
		return "The operator that created both objects may set the label once the application answers."
	default:
		return ""
	}
}

// isDescriptive is true of the keys that say what an object is or who installed it. No application sets them.
func isDescriptive(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	descriptive := []string{
		"app", "k8s-app", "name", "component", "release", "chart", "heritage", "version",
		"app.kubernetes.io", "helm.sh", "argocd.argoproj.io",
	}
	return slices.Contains(descriptive, domain) ||
		strings.HasSuffix(domain, ".fluxcd.io")
}

// creator finds a custom resource whose operator may create the objects that the selector is
// for. In a cluster those objects would already exist, unless the custom resource is idle.
func (u *unmatchedSelector) creator() *selector.Entry {
	// A workload that the selector was clearly meant for outweighs a custom resource that merely exists.
	hasLikelyTarget := u.matchElsewhere != nil || u.Resembles() || u.HasRelatedName()
	isClearMatch := u.Resembles() && u.HasRelatedName() && !u.Nearest.Object.Operated
	namespaces, _ := u.Namespaces()
	var present *selector.Entry
	for _, namespace := range namespaces {
		for _, e := range u.survey.Now.Operated(namespace, u.Miss) {
			switch {
			case e == u.Holder || u.survey.Cluster != nil && e.Live && (hasLikelyTarget || e != u.Holder.Owner):
			case isClearMatch && u.hasChildInInput(e):
			case u.isNamedAfter(e):
				return e
			case u.Role.Places() && hasLikelyTarget:
			case u.namesKindOf(e) || offersAll(e, u.Unmet) ||
				u.Nearest != nil && u.Nearest.Object == e || !isClearMatch && u.asksFor(e.Ref.Name):
				return e
			case present == nil && !hasLikelyTarget && !u.mayTargetOthers():
				present = e
			}
		}
	}
	return present
}

// hasChildInInput reports whether a workload has the custom resource's name,
// and is either owned by the custom resource or labelled with its kind.
func (u *unmatchedSelector) hasChildInInput(e *selector.Entry) bool {
	child := u.survey.Now.WorkloadNamed(e.Namespace, e.Ref.Name)
	return child != nil && (child.Owner == e ||
		slices.ContainsFunc(slices.Collect(maps.Values(child.Offers[0].Labels)), func(value string) bool {
			return selector.ContainsWords(value, e.Ref.Kind)
		}))
}

// isNamedAfter reports whether the selector refers to the custom resource by name. Either
// the holder or a wanted value has the custom resource's name and no workload has that
// name, or a wanted value names a copy of the workload that the custom resource acts on.
func (u *unmatchedSelector) isNamedAfter(e *selector.Entry) bool {
	wants := func(terms []labels.Requirement, test func(value string) bool) bool {
		return slices.ContainsFunc(terms, func(term labels.Requirement) bool { return slices.ContainsFunc(selector.Wanted(&term), test) })
	}
	if e.Targets != "" && wants(u.unmetTerms(), func(value string) bool {
		return strings.HasPrefix(value, e.Targets+"-") && u.survey.Now.WorkloadNamed(e.Namespace, value) == nil
	}) {
		return true
	}
	return u.survey.Now.WorkloadNamed(e.Namespace, e.Ref.Name) == nil &&
		(u.Holder.Ref.Name == e.Ref.Name && !u.IsTypo() && !u.OnlyMissesKeys() ||
			wants(u.unmetTerms(), func(value string) bool { return value == e.Ref.Name }))
}

// firstWord is the product in a kind such as RabbitmqCluster.
var firstWord = regexp.MustCompile(`^[A-Z][a-z]{3,}`)

// namesKindOf reports whether an unmet term has the resource's kind, or its API's domain, in it.
func (u *unmatchedSelector) namesKindOf(e *selector.Entry) bool {
	group := schema.ParseGroupKind(e.Kind).Group
	product := firstWord.FindString(e.Ref.Kind)
	isKind := func(text string) bool {
		return selector.ContainsWords(text, e.Ref.Kind) ||
			strings.Contains(group, strings.ToLower(product)) && selector.ContainsWords(text, product)
	}
	return slices.ContainsFunc(u.unmetTerms(), func(term labels.Requirement) bool {
		domain, _, prefixed := strings.Cut(term.Key(), "/")
		return prefixed && strings.HasSuffix("."+group, "."+domain) || !isDescriptive(term.Key()) && isKind(term.Key()) ||
			slices.ContainsFunc(selector.Wanted(&term), func(value string) bool { return isKind(value) && !u.IsTypo() })
	})
}

func (u *unmatchedSelector) asksFor(name string) bool {
	return slices.ContainsFunc(selector.TermsOf(u.Selector), func(term labels.Requirement) bool {
		return slices.ContainsFunc(selector.Wanted(&term), func(value string) bool { return selector.ContainsWords(value, name) })
	})
}

// unmetTerms lists the terms that the nearest candidate does not meet, or all terms if there is no candidate.
func (u *unmatchedSelector) unmetTerms() []labels.Requirement {
	if u.Nearest == nil {
		return selector.TermsOf(u.Selector)
	}
	return u.Unmet
}
