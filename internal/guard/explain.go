package guard

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// outage is a loss, and what the guard may do about it.
type outage struct {
	loss
	mayRefuse bool
	// doubt says why the change may be sound. It is "" if there is no such reason.
	doubt string
}

// assess asks the cache only for the selectors of workloads, which cannot change.
func (s *store) assess(c *change, l loss) outage {
	o := outage{loss: l}
	switch {
	case l.after.port.isNumber():
		o.doubt = "Ignore this if the container listens on that port without declaring it."
	case c.operation != admissionv1.Update:
	case l.after.role == selector.Admits && l.after.port == "":
		o.doubt = "Ignore this if another entry or policy matches the new pods."
	case c.workloadAfter == nil:
		if c.applier == otherApplier || c.applier == kubectlApply && !s.isPinnedAgainst(c.namespace, l) {
			o.doubt = "If this release changes the pods too, the outage ends when the first new pod is ready."
		}
	case c.workloadAfter.keepsPods:
		o.doubt = fmt.Sprintf("The %s does not replace all its pods by itself, so there is time to change the %s.", c.kind, l.holder.kind)
	case c.applier == otherApplier, c.applier == kubectlApply && offersSubstitute(c, l),
		l.holder.owner != "" && l.holder.owner == ownerOf(c.object):
		o.doubt = fmt.Sprintf("Ignore this if the %s is changed next.", l.holder.kind)
	}
	o.mayRefuse = o.doubt == "" && c.operation == admissionv1.Update
	return o
}

// isPinnedAgainst reports whether no change to a pod template could bring the pods back, because the holder asks for other
// pods, or for another value of a label that is in their workload's immutable selector.
func (s *store) isPinnedAgainst(namespace string, l loss) bool {
	missing := unmet(l.after.selector, l.nearest.labels)
	if len(missing) == 0 {
		return l.after.port == "" && !l.isOwnRollout
	}
	pinned := selector.TermsOf(s.workloadSelector(l.nearest.workloadKind, namespace, l.nearest.workloadName))
	return slices.ContainsFunc(missing, func(term labels.Requirement) bool {
		return slices.ContainsFunc(pinned, func(other labels.Requirement) bool { return other.Key() == term.Key() })
	})
}

// offersSubstitute reports whether the new template has a label or a port name that the holder could switch to.
func offersSubstitute(c *change, l loss) bool {
	before, after := c.workloadBefore, c.workloadAfter
	missing := unmet(l.after.selector, l.nearest.labels)
	if len(missing) == 0 {
		return before.gainsPort(after, false)
	}
	for key := range after.labels {
		if !before.labels.Has(key) {
			return true
		}
	}
	return slices.ContainsFunc(missing, func(term labels.Requirement) bool { return after.labels.Has(term.Key()) })
}

// sentences says what would happen, why, and with what result.
func (o outage) sentences(c *change) []string {
	pods := finding.Count(o.had, map[bool]string{false: "ready pod", true: "running pod"}[o.before.countsUnready])
	what := fmt.Sprintf("%s %s would go from %s to none", o.holder.kind, o.holder.name, pods)
	if o.after.id != "" {
		what += " for " + o.after.id
	}
	subject := "Pod " + o.nearest.name
	switch {
	case c.operation == admissionv1.Create:
		what = fmt.Sprintf("Service %s had %s before it was deleted, and would have none", o.holder.name, pods)
		if o.after.id != "" {
			what += " for " + o.after.id
		}
	case c.workloadAfter != nil:
		what, subject = fmt.Sprintf("%s once %s %s has replaced its pods", what, c.kind, c.object.GetName()), "the new pod template"
	}
	all := []string{what + ".", cut(o.reason(c, subject), longestWarning), rule.Consequence(o.after.role)}
	if o.after.role == selector.Routes && o.after.port != "" {
		all[2] = "Connections to that port fail."
	}
	if o.doubt != "" {
		all = append(all, o.doubt)
	}
	return all
}

func (o outage) reason(c *change, subject string) string {
	_, canMatch := o.after.selector.Requirements()
	switch missing := unmet(o.after.selector, o.nearest.labels); {
	case c.operation == admissionv1.Delete:
		return fmt.Sprintf("All those pods belong to %s %s.", c.kind, c.object.GetName())
	case !canMatch:
		return "It has no selector, so it matches nothing."
	case len(missing) > 0:
		return rule.WhyUnmet(missing, subject, o.nearest.labels)
	case o.after.port == "":
		return fmt.Sprintf("It selects %s, which is not ready.", subject)
	}
	var others []string
	for _, p := range o.nearest.ports {
		if p.isNumber() == o.after.port.isNumber() && p != o.after.port {
			others = append(others, p.String())
		}
	}
	if others == nil {
		return fmt.Sprintf("It asks for the container port %s, which %s does not have.", o.after.port, subject)
	}
	const format = "It asks for the container port %s, which %s does not have; it has %s."
	return fmt.Sprintf(format, o.after.port, subject, strings.Join(others, ", "))
}

// The API server rejects an Event with a longer note, and may truncate a longer warning.
const longestNote, longestWarning = 1024, 1000

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-3], "") + "..."
}
