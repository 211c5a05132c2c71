package rule

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// The severity of an unmatched selector depends on how sure daytwo is that the
// selector was meant for an object in the input. docs/rules.md has this as a table.

// mayTargetOthers reports whether selectors of this sort often select the pods of other applications.
func (u *unmatchedSelector) mayTargetOthers() bool {
	outward := []selector.Role{selector.Admits, selector.Exposes, selector.Attracts, selector.Repels}
	return slices.Contains(outward, u.Role) || !u.IsOwnNamespaceOnly() && u.Role != selector.Subsets ||
		u.Holder.Ref.Namespace == metav1.NamespaceSystem && u.Role != selector.Spreads
}

// matchedBefore reports whether the earlier version of the selector matched something. A list of peers or rules may have
// been reordered, so there the selector must be the same.
func (u *unmatchedSelector) matchedBefore() bool {
	return slices.ContainsFunc(u.survey.Earlier(u.Holder), func(old *selector.Entry) bool {
		use := old.Use(u.Field)
		return use != nil && (u.Role < selector.Owns || use.Selector.String() == u.Selector.String()) && u.survey.Before.IsSatisfied(use)
	})
}

// isEdited reports whether the selector differs from its earlier version.
func (u *unmatchedSelector) isEdited() bool {
	return !slices.ContainsFunc(u.survey.Earlier(u.Holder), func(old *selector.Entry) bool {
		return old.Use(u.Field) != nil && old.Use(u.Field).Selector.String() == u.Selector.String()
	})
}

// severity is "" where the input is too small a part of the cluster to tell.
func (u *unmatchedSelector) severity() finding.Severity {
	isWhole := u.survey.Cluster != nil
	isSure := u.matchElsewhere != nil || u.Nearest != nil && len(u.Unmet) == 0 || u.IsTypo() || u.OnlyMissesKeys()
	switch {
	case u.Role == selector.Admits:
		return u.peerSeverity()
	case u.Role == selector.Repels && u.OnlyExcludes():
		return "" // the rule avoids all other pods, and those pods need not exist
	case isSure || u.isNamedForIt() || u.matchedBefore() || u.Role == selector.Spreads || u.Role == selector.Subsets && u.Nearest != nil:
		return finding.Error
	case u.Resembles() && !u.mayTargetOthers() || (isWhole || u.IsPartial()) && u.Role == selector.Attracts && u.Required:
		return finding.Error
	case u.Role == selector.Repels && u.Resembles() && u.Nearest == u.Template && !u.avoidsOthers():
		return finding.Error
	case u.Role == selector.Repels && u.IsOwnNamespaceOnly() || u.Role.Places() && u.IsPartial():
		return finding.Warning
	case isWhole && u.Role.Places():
		return finding.Note
	case isWhole && u.Role == selector.Governs:
		return finding.Warning // the policy may be for short-lived pods
	case isWhole:
		return finding.Error
	case u.Resembles() && u.Role != selector.Attracts && (u.IsPartial() || u.Role != selector.Scrapes):
		return finding.Warning
	case u.mayTargetOthers() || u.Nearest == nil:
		return ""
	default:
		return finding.Warning
	}
}

// isNamedForIt reports whether the holder's name says which workload it is for.
func (u *unmatchedSelector) isNamedForIt() bool {
	switch {
	case u.Role == selector.Exposes || u.Role.Places():
		return false
	case u.Nearest == nil:
		return u.Target == selector.Services && u.survey.Now.WorkloadNamed(u.Holder.Namespace, u.Holder.Ref.Name) != nil
	case u.Holder.Ref.Namespace == metav1.NamespaceSystem && !u.Resembles() && !u.Nearest.Labels.Has("k8s-app") &&
		slices.ContainsFunc(u.Unmet, func(term labels.Requirement) bool { return term.Key() == "k8s-app" }):
		return false // the cluster's own components have that label
	case u.mayTargetOthers():
		return selector.ContainsWords(u.Holder.Ref.Name, u.Nearest.Object.Workload().Ref.Name)
	default:
		return u.HasRelatedName()
	}
}

// avoidsOthers reports whether a rule asks for a value that clearly belongs to other pods.
func (u *unmatchedSelector) avoidsOthers() bool {
	return !selector.Miss{Use: u.Use.Only(u.Unmet), Nearest: u.Nearest, Unmet: u.Unmet}.Resembles()
}

// peerSeverity is lenient, because a policy may admit clients that do not
// exist yet, and a chart's policy may admit the chart's optional components.
func (u *unmatchedSelector) peerSeverity() finding.Severity {
	optsIn := slices.ContainsFunc(u.Unmet, func(term labels.Requirement) bool {
		return !slices.ContainsFunc(selector.Wanted(&term), selector.IsDistinctive)
	})
	isOfChart := u.Holder.Release != "" || u.Holder.Labels["app.kubernetes.io/managed-by"] == "Helm" ||
		u.Holder.Labels["heritage"] == "Helm"
	switch {
	case u.IsTypo() || u.matchElsewhere != nil || u.matchedBefore() || !optsIn && (u.OnlyMissesKeys() || u.IsPartial() && !isOfChart):
		return finding.Warning
	case u.survey.Cluster != nil:
		return finding.Note
	default:
		return ""
	}
}
