package rule

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// inspectMisses judges the selectors that have a wanted role and match nothing.
func inspectMisses(s *selector.Survey, whyNotChecked string, wanted func(selector.Role) bool) inspection {
	in := inspection{whyNotChecked: whyNotChecked}
	for _, use := range s.Now.Uses {
		if !wanted(use.Role) {
			continue
		}
		if !s.Now.IsSatisfied(use) {
			f, reason := judgeMiss(s, use)
			if reason == unaffected {
				continue
			}
			if reason != "" {
				in.addNotChecked(use, reason)
				continue
			}
			if f != nil {
				in.report(*f)
			}
		}
		in.judged++
	}
	return in
}

// unmatchedSelector is a selector that matches nothing, and what daytwo knows about it.
type unmatchedSelector struct {
	selector.Miss
	survey *selector.Survey
	// matchElsewhere is what the selector would match, if it looked in another namespace or at another kind.
	matchElsewhere *selector.Candidate
	// assumeUnlisted treats every permission and owner that daytwo could not list as present.
	assumeUnlisted bool
}

const (
	notInInput = "it matches nothing in the input, but its target may be installed separately"
	// unaffected is the reason for a selector whose target may be in a unit that the change cannot affect. It is not listed.
	unaffected = "unaffected"
)

// judgeMiss returns a finding, or the reason why the selector is not checked, or neither.
func judgeMiss(s *selector.Survey, use *selector.Use) (*finding.Finding, string) {
	f := findingOn(use, "%s", missMessage(use))
	f.Impact = Consequence(use.Role)
	if use.Role == selector.Attracts && use.Required {
		f.Impact = "The pods stay Pending, since no node runs a pod that the rule requires."
	}
	if use.Void != "" {
		f.Reason, f.Remedy = sentence(use.Void), "Give the object a selector with the labels of the intended pods."
		return &f, ""
	}
	if s.Cluster != nil && s.Cluster.Unseen(use) != "" {
		return nil, "it matches nothing that was read, but " + s.Cluster.Unseen(use)
	}
	u := unmatchedSelector{Miss: s.Now.Miss(use), survey: s}
	if reason := u.whyUnknown(); reason != "" {
		return nil, reason
	}
	if namespace := s.Now.MislabelledNamespace(use); namespace != nil {
		f.Reason = fmt.Sprintf("It looks in namespaces with %s, which %s does not have.", use.Scope.Selector, namespace.Ref)
		f.Related = []finding.Related{{Relation: "nearest", Object: namespace.Ref, Field: "metadata.labels", Location: namespace.At}}
		f.Remedy = "Select the namespace by kubernetes.io/metadata.name, which every namespace has."
		return &f, ""
	}
	if s.Now.DependsOnNamespaceLabels(use) {
		return nil, "what it matches depends on the labels of a namespace that is not in the input"
	}
	// Such a peer admits a whole namespace, which need not have pods yet.
	if use.Role == selector.Admits && use.Selector.Empty() && s.Now.SelectsNamespace(use) {
		return nil, ""
	}

	if !use.Role.Places() && use.Holder.Owner == nil {
		f.Remedy = "Ask only for labels that the " + string(use.Target) + "s have. If they are switched off, leave this object out too."
	}
	u.findMatchElsewhere()
	u.explain(&f)
	if exemption, creator := u.exemption(); exemption != "" {
		// If another object may create the pods, the nearest workload is unrelated, so the finding does not mention it.
		if creator != nil {
			f.Reason, f.Keys = fmt.Sprintf("It asks for %s.", use.Selector), nil
			f.Related = []finding.Related{{Relation: "maker", Object: creator.Ref, Location: creator.At}}
			f.Cause = evidence.Digest("maker", creator.Kind, creator.Ref.Namespace, creator.Ref.Name)
		}
		f.Severity, f.Reason = finding.Note, f.Reason+" "+exemption
		f.Message = strings.Replace(f.Message, " selects no "+string(use.Target), " selects no "+string(use.Target)+" that can be seen", 1)
		f.Impact = "If that does not happen: " + f.Impact
		f.Remedy = "Check it on a cluster where the application runs, or accept the finding."
		return &f, ""
	}
	if reason := u.whyUnlisted(); reason != "" {
		return nil, "its pods or their label may appear at run time, but daytwo cannot tell because " + reason
	}
	if f.Severity = u.severity(); f.Severity == "" {
		return nil, notInInput
	}
	if use.Role == selector.Repels && f.Severity != finding.Error {
		f.Impact = "The rule has no effect, unless it is meant for pods that are installed separately."
	}
	if use.Role == selector.Protects && u.matchElsewhere == nil && u.Nearest != nil && s.Now.HasPDB(u.Nearest.Object.Workload()) {
		f.Severity = finding.Warning
		f.Impact = "The PDB protects nothing. The nearest workload has another PDB, " +
			"so this PDB may be for a component that is switched off."
	}
	return &f, ""
}

// whyUnknown says why the selector may match something that daytwo could not render, or returns "".
func (u *unmatchedSelector) whyUnknown() string {
	if slices.ContainsFunc(u.unmetTerms(), func(term labels.Requirement) bool {
		return evidence.HasVariable(term.String()) || u.Nearest != nil && evidence.HasVariable(u.Nearest.Labels[term.Key()])
	}) || evidence.HasVariable(u.Holder.Namespace) {
		return "what it matches depends on a variable whose value is not in the input"
	}
	namespaces, _ := u.Namespaces()
	unbuilt := u.survey.MayDeployTo(u.Holder, namespaces)
	if len(unbuilt) == 0 {
		return ""
	}
	isOwnSlip := u.Nearest != nil && u.Nearest.Object.Unit == u.Holder.Unit && (u.IsTypo() || u.IsPartial() && u.isNamedAsNearest())
	if isOwnSlip && !slices.ContainsFunc(unbuilt, func(other selector.Unbuilt) bool { return other.Unit == u.Holder.Unit }) {
		return ""
	}
	switch reason, isExcused := excuseOf(unbuilt, u.matchedBefore()); {
	case reason != "":
		return "it matches nothing that was read, but " + reason
	case isExcused:
		return unaffected
	default:
		return ""
	}
}

func (u *unmatchedSelector) isNamedAsNearest() bool {
	return u.Holder.Ref.Name == u.Nearest.Object.Workload().Ref.Name
}

func missMessage(use *selector.Use) string {
	part := map[selector.Role]string{
		selector.Admits: "a peer", selector.Subsets: "a subset",
		selector.Attracts: "an affinity rule", selector.Repels: "an anti-affinity rule", selector.Spreads: "a spread rule",
	}[use.Role]
	if part != "" {
		return fmt.Sprintf(" has %s that selects no pod", part)
	}
	return fmt.Sprintf(" selects no %s", use.Target)
}

func sentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] + "." }

func (u *unmatchedSelector) findMatchElsewhere() {
	if u.Nearest != nil && len(u.Unmet) == 0 {
		return
	}
	// In a cluster, many namespaces have pods with the same few labels.
	isClearMatch := u.Resembles() && u.HasRelatedName()
	isUnscopedPeer := u.Role == selector.Admits && u.Scope.IsOwn() && !u.Resembles()
	if u.Nearest == nil || u.Holder.NamespaceGuessed || u.survey.Cluster == nil && !isClearMatch || isUnscopedPeer {
		u.matchElsewhere = u.survey.Now.Elsewhere(u.Use)
	}
	if u.matchElsewhere == nil && u.Target == selector.Services && !u.Resembles() && !u.HasRelatedName() {
		u.matchElsewhere = u.survey.Now.AmongPods(u.Use)
	}
}

func (u *unmatchedSelector) explain(f *finding.Finding) {
	switch {
	case u.matchElsewhere != nil && u.matchElsewhere.Target != u.Target:
		f.Reason = fmt.Sprintf("It matches %s, but it selects among Services, and no Service has these labels.",
			describeCandidate(u.matchElsewhere))
		f.Related = []finding.Related{related("nearest", u.matchElsewhere)}
	case u.matchElsewhere != nil:
		f.Reason = fmt.Sprintf("It matches %s, but that object is in the namespace %s, where the selector does not look.",
			describeCandidate(u.matchElsewhere), u.matchElsewhere.Object.Ref.Namespace)
		f.Related = []finding.Related{related("nearest", u.matchElsewhere)}
		f.Remedy = "Put both objects in one namespace, or name the other namespace if the kind has a field for that."
	case u.Selector.Empty():
		f.Reason = fmt.Sprintf("No namespace has %s.", u.Scope.Selector)
	case u.Nearest == nil:
		f.Reason = fmt.Sprintf("It asks for %s, and there is no %s in the namespaces that it covers.", u.Selector, u.Target)
	case len(u.Unmet) == 0 && !u.Nearest.Object.Workload().Hook:
		f.Reason = fmt.Sprintf("It matches only %s, which has finished.", describeCandidate(u.Nearest))
		f.Related = []finding.Related{related("nearest", u.Nearest)}
	case len(u.Unmet) == 0:
		f.Reason = fmt.Sprintf("It matches only %s, a hook, whose pods run only during an install or upgrade.",
			describeCandidate(u.Nearest))
		f.Related = []finding.Related{related("nearest", u.Nearest)}
	default:
		explainUnmet(f, u.Use, u.Nearest, u.Unmet)
		f.Related = []finding.Related{related("nearest", u.Nearest)}
		f.Cause = evidence.Digest("unmet", u.Holder.Ref.Namespace, u.Nearest.Object.Workload().Kind,
			u.Nearest.Object.Workload().Ref.Name, selector.Terms(u.Unmet))
		if u.Target == selector.Services && u.survey.Now.AmongPods(u.Use) != nil {
			f.Remedy = "Select on the labels in the Service's own metadata, not on those of its pods."
		}
	}
}
