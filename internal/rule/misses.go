package rule

import (
	"fmt"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// inspectMisses judges the selectors of some roles that match nothing.
func inspectMisses(s *selector.Survey, lacks string, wanted func(selector.Role) bool) inspection {
	in := inspection{lacks: lacks}
	for _, use := range s.Now.Uses {
		if !wanted(use.Role) {
			continue
		}
		if !s.Now.IsSatisfied(use) {
			f, doubt := judgeMiss(s, use)
			if doubt != "" {
				in.doubt(use, doubt)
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

// lead is what is known of a selector that matches nothing.
type lead struct {
	selector.Miss
	survey *selector.Survey
	// stray is what the selector would match, if it looked in another namespace or at another kind.
	stray *selector.Candidate
	// supposing makes every permission and owner count that could not be read.
	supposing bool
}

const outOfSight = "it matches nothing in the input, and what it is meant for may be installed separately"

// judgeMiss gives a finding, or the reason that it cannot tell, or neither.
func judgeMiss(s *selector.Survey, use *selector.Use) (*finding.Finding, string) {
	f := about(use, "%s", missMessage(use))
	f.Impact = consequence(use.Role)
	if use.Role == selector.Attracts && use.Required {
		f.Impact = "The pods stay Pending, since no node has the neighbour that they require."
	}
	if use.Void != "" {
		f.Reason, f.Remedy = sentence(use.Void), "Give it a selector with the labels of the pods that it is for."
		return &f, ""
	}
	if s.Cluster != nil && s.Cluster.Unseen(use) != "" {
		return nil, "it matches nothing that was read, but " + s.Cluster.Unseen(use)
	}
	if len(s.Unbuilt) > 0 && !use.Holder.Unit.Alone {
		return nil, "it matches nothing that was read, but " + s.Unbuilt[0] + " was not built"
	}
	if namespace := s.Now.MislabelledNamespace(use); namespace != nil {
		f.Reason = fmt.Sprintf("It looks in namespaces with %s, which %s does not have.", use.Scope.Selector, namespace.Ref)
		f.Related = []finding.Related{{Relation: "nearest", Object: namespace.Ref, Field: "metadata.labels", Location: namespace.At}}
		f.Remedy = "Select the namespace by kubernetes.io/metadata.name, which every namespace has."
		return &f, ""
	}
	if s.Now.HangsOnNamespace(use) {
		return nil, "what it matches depends on the labels of a namespace that is not in the input"
	}
	// Such a peer admits a whole namespace, which need not have pods yet.
	if use.Role == selector.Admits && use.Selector.Empty() && s.Now.SelectsNamespace(use) {
		return nil, ""
	}

	if !use.Role.Places() && use.Holder.Owner == nil {
		f.Remedy = "Ask only for labels that the " + string(use.Target) + "s have. If they are switched off, leave this object out too."
	}
	l := lead{Miss: s.Now.Miss(use), survey: s}
	l.findStray()
	l.explain(&f)
	if excuse, maker := l.excuse(); excuse != "" {
		// The nearest workload is then only the least unlike.
		if maker != nil {
			f.Reason, f.Keys = fmt.Sprintf("It asks for %s.", use.Selector), nil
			f.Related = []finding.Related{{Relation: "maker", Object: maker.Ref, Location: maker.At}}
			f.Cause = evidence.Digest("maker", maker.Kind, maker.Ref.Namespace, maker.Ref.Name)
		}
		f.Severity, f.Reason = finding.Note, f.Reason+" "+excuse
		f.Message = strings.Replace(f.Message, " selects no "+string(use.Target), " selects no "+string(use.Target)+" that can be seen", 1)
		f.Impact, f.Remedy = "If that does not come about: "+f.Impact, "Check it on a cluster where the application runs, or accept the finding."
		return &f, ""
	}
	if reason := l.unread(); reason != "" {
		return nil, "its pods or their label may come at run time, which cannot be told because " + reason
	}
	if f.Severity = l.severity(); f.Severity == "" {
		return nil, outOfSight
	}
	if use.Role == selector.Repels && f.Severity != finding.Error {
		f.Impact = "The rule has no effect, unless it is meant for pods that are installed separately."
	}
	if use.Role == selector.Protects && l.stray == nil && l.Nearest != nil && s.Now.HasBudget(l.Nearest.Object.Workload()) {
		f.Severity, f.Impact = finding.Warning, "It protects nothing. The nearest workload has another budget, so this may be for a part that is switched off."
	}
	return &f, ""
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

func (l *lead) findStray() {
	if l.Nearest != nil && len(l.Unmet) == 0 {
		return
	}
	// In a cluster, many namespaces have pods with the same few labels.
	isPlain, isUnscopedPeer := l.Resembles() && l.IsNamesake(), l.Role == selector.Admits && l.Scope.IsOwn() && !l.Resembles()
	if l.Nearest == nil || l.Holder.Unplaced || l.survey.Cluster == nil && !isPlain || isUnscopedPeer {
		l.stray = l.survey.Now.Elsewhere(l.Use)
	}
	if l.stray == nil && l.Target == selector.Services && !l.Resembles() && !l.IsNamesake() {
		l.stray = l.survey.Now.AmongPods(l.Use)
	}
}

func (l *lead) explain(f *finding.Finding) {
	switch {
	case l.stray != nil && l.stray.Target != l.Target:
		f.Reason = fmt.Sprintf("It matches %s, but it selects among Services, and none has these labels.", whose(l.stray))
		f.Related = []finding.Related{related("nearest", l.stray)}
	case l.stray != nil:
		f.Reason = fmt.Sprintf("It matches %s, but that is in the namespace %s, where it does not look.", whose(l.stray), l.stray.Object.Ref.Namespace)
		f.Related, f.Remedy = []finding.Related{related("nearest", l.stray)}, "Put the two in one namespace, or name the other namespace where the kind has a field for that."
	case l.Selector.Empty():
		f.Reason = fmt.Sprintf("No namespace has %s.", l.Scope.Selector)
	case l.Nearest == nil:
		f.Reason = fmt.Sprintf("It asks for %s, and there is no %s where it looks.", l.Selector, l.Target)
	case len(l.Unmet) == 0 && !l.Nearest.Object.Workload().Hook:
		f.Reason = fmt.Sprintf("It matches only %s, which has finished.", whose(l.Nearest))
		f.Related = []finding.Related{related("nearest", l.Nearest)}
	case len(l.Unmet) == 0:
		f.Reason = fmt.Sprintf("It matches only %s, a hook, whose pods run only during an install or upgrade.", whose(l.Nearest))
		f.Related = []finding.Related{related("nearest", l.Nearest)}
	default:
		explainUnmet(f, l.Use, l.Nearest, l.Unmet)
		f.Related = []finding.Related{related("nearest", l.Nearest)}
		f.Cause = evidence.Digest("unmet", l.Holder.Ref.Namespace, l.Nearest.Object.Workload().Kind, l.Nearest.Object.Workload().Ref.Name, selector.Terms(l.Unmet))
		if l.Target == selector.Services && l.survey.Now.AmongPods(l.Use) != nil {
			f.Remedy = "Select on the labels in the Service's own metadata, not on those of its pods."
		}
	}
}
