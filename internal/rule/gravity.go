package rule

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// How grave a miss is depends on how sure it is that the selector was meant for
// something in sight. docs/rules.md has this as a table.

// looksOutward reports whether the selector is of a sort that often names other people's pods.
func (l *lead) looksOutward() bool {
	outward := []selector.Role{selector.Admits, selector.Exposes, selector.Attracts, selector.Repels}
	return slices.Contains(outward, l.Role) || !l.StaysHome() && l.Role != selector.Subsets || l.Holder.Ref.Namespace == metav1.NamespaceSystem && l.Role != selector.Spreads
}

// matchedBefore reports whether the earlier version of the selector had something to act on.
func (l *lead) matchedBefore() bool {
	before := l.survey.Before
	return before != nil && slices.ContainsFunc(before.Earlier(l.Holder), func(old *selector.Entry) bool {
		use := old.Use(l.Field)
		return use != nil && use.Selector.String() == l.Selector.String() && before.IsSatisfied(use)
	})
}

// severity is "" where the input is too small a part of the cluster to tell.
func (l *lead) severity() finding.Severity {
	isWhole := l.survey.Cluster != nil
	isSure := l.stray != nil || l.Nearest != nil && len(l.Unmet) == 0 || l.IsSlip() || l.OnlyLacksKeys()
	switch {
	case l.Role == selector.Admits:
		return l.peerSeverity()
	case l.Role == selector.Repels && l.OnlyExcludes():
		return "" // it keeps away from everyone else, who need not be there
	case isSure || l.isNamedForIt() || l.matchedBefore() || l.Role == selector.Spreads || l.Role == selector.Subsets && l.Nearest != nil:
		return finding.Error
	case l.Resembles() && !l.looksOutward() || (isWhole || l.IsPartial()) && l.Role == selector.Attracts && l.Required:
		return finding.Error
	case l.Role == selector.Repels && l.Resembles() && l.Nearest == l.Template && !l.avoidsOthers():
		return finding.Error
	case l.Role == selector.Repels && l.StaysHome() || l.Role.Places() && l.IsPartial():
		return finding.Warning
	case isWhole && l.Role.Places():
		return finding.Note
	case isWhole && l.Role == selector.Governs:
		return finding.Warning // it may be for pods that come and go
	case isWhole:
		return finding.Error
	case l.Resembles() && l.Role != selector.Attracts && (l.IsPartial() || l.Role != selector.Scrapes):
		return finding.Warning
	case l.looksOutward() || l.Nearest == nil:
		return ""
	default:
		return finding.Warning
	}
}

// isNamedForIt reports whether the holder's name says which workload it is for.
func (l *lead) isNamedForIt() bool {
	switch {
	case l.Role == selector.Exposes || l.Role.Places():
		return false
	case l.Nearest == nil:
		return l.Target == selector.Services && l.survey.Now.WorkloadNamed(l.Holder.Namespace, l.Holder.Ref.Name) != nil
	case l.looksOutward():
		return selector.Holds(l.Holder.Ref.Name, l.Nearest.Object.Workload().Ref.Name)
	default:
		return l.IsNamesake()
	}
}

// avoidsOthers reports whether a rule asks for a value that is plainly not its own pod's.
func (l *lead) avoidsOthers() bool {
	return !selector.Miss{Use: l.Use.Only(l.Unmet), Nearest: l.Nearest, Unmet: l.Unmet}.Resembles()
}

// A policy rightly admits clients that are not there yet, and a chart's policy its optional parts.
func (l *lead) peerSeverity() finding.Severity {
	optsIn := slices.ContainsFunc(l.Unmet, func(term labels.Requirement) bool {
		return !slices.ContainsFunc(selector.Wanted(&term), selector.IsTelling)
	})
	isOfChart := l.Holder.Release != "" || l.Holder.Labels["app.kubernetes.io/managed-by"] == "Helm" || l.Holder.Labels["heritage"] == "Helm"
	switch {
	case l.IsSlip() || l.stray != nil || l.matchedBefore() || !optsIn && (l.OnlyLacksKeys() || l.IsPartial() && !isOfChart):
		return finding.Warning
	case l.survey.Cluster != nil:
		return finding.Note
	default:
		return ""
	}
}
