package rule

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var danglingReference = Rule{
	ID:       "dangling-reference",
	Severity: finding.Error,
	Meaning:  "An object names a Service, workload, account, port or key that does not exist.",
	Remedy:   "Make the reference and its target agree. In a chart or an operator, write the name or the port once, and use it in both.",

	whyNotChecked: func(e *facts) string { return inspectInstalledReferences(e).unjudged() },
	check:         func(e *facts) []finding.Finding { return inspectInstalledReferences(e).findings },
	notChecked:    func(e *facts) []finding.NotChecked { return inspectInstalledReferences(e).notChecked },
	inspect: func(s *selector.Survey) inspection {
		r := judgeReferences(s)
		if r.outside > 0 {
			r.notChecked = append(r.notChecked, finding.NotChecked{
				Reason: "some objects name Secrets, Services or other objects that were not read, and that may be installed separately",
			})
		}
		return r.inspection
	},
}

// inspectInstalledReferences allows for objects that the controller has not written yet because the install hit an error.
func inspectInstalledReferences(e *facts) inspection {
	in := inspectInstalls(e, func(s *selector.Survey) inspection { return judgeReferences(s).inspection })
	if e.Baseline.Aged {
		in.whyNotChecked = "no object that the controller created names another, or a port of another"
	}
	in.findings = slices.DeleteFunc(in.findings, func(f finding.Finding) bool {
		isUnsure := e.Baseline.InstallIncomplete && !slices.ContainsFunc(f.Related, func(r finding.Related) bool { return r.Field != "" })
		if isUnsure {
			in.notChecked = append(in.notChecked, finding.NotChecked{
				Object: f.Object, Field: f.Field,
				Reason: "its target is missing, but the operator hit an error during the install and may not have written it yet",
			})
		}
		return isUnsure
	})
	return in
}

// references is the state of judging a survey's links.
type references struct {
	inspection
	*selector.Survey
	// outside counts the links whose targets may be installed separately.
	outside int
	spares  *spares
}

// link is one link of one object.
type link struct {
	*selector.Link
	holder *selector.Entry
}

func judgeReferences(s *selector.Survey) *references {
	r := &references{Survey: s, inspection: inspection{whyNotChecked: "no object that was read names another that was read"}}
	for _, e := range s.Now.Entries {
		if e.Test {
			continue
		}
		for _, each := range e.Links {
			switch l := (link{each, e}); {
			case l.Own != nil:
				r.judgeProbe(l)
			case l.To.Name != "":
				r.judgeNamed(l)
			case l.Via(e) != nil:
				r.judgeSelectedPort(l)
			}
		}
	}
	r.judgePolicyPorts()
	return r
}

func (l link) finding(message string, args ...any) finding.Finding {
	f := finding.Finding{
		Object: l.holder.Ref, Field: l.Field, Location: l.At(), Input: l.holder.Unit.Number, Impact: l.Effect,
		Message: l.holder.Ref.Qualified() + fmt.Sprintf(message, args...),
		Cause:   evidence.Digest("reference", l.holder.Namespace, l.To.Kind, cmp.Or(l.To.Name, l.holder.Ref.Name), l.Part.Name),
	}
	if l.Mild {
		f.Severity = finding.Warning
	}
	return f
}

func (l link) target() string { return schema.ParseGroupKind(l.To.Kind).Kind + " " + l.To.Name }

func relatedObject(relation string, e *selector.Entry) finding.Related {
	return finding.Related{Relation: relation, Object: e.Ref, Location: e.At}
}

func (r *references) judgeNamed(l link) {
	key := l.Target(l.holder)
	if key.Kind == "ServiceAccount" && key.Name == "default" || key.Kind == "ConfigMap" && key.Name == "kube-root-ca.crt" {
		return // Kubernetes creates these in every namespace
	}
	targets := r.Now.Resolve(l.holder, l.Link)
	if len(targets) == 0 {
		r.judgeMissing(l)
		return
	}
	r.judged++
	if l.Part.Name != "" && !slices.ContainsFunc(targets, func(e *selector.Entry) bool { return mayHave(e, l.Part) }) {
		r.reportMissingPart(l, targets[len(targets)-1])
	} else if targets[0].Listeners != nil && !l.holder.NamespaceGuessed && !slices.ContainsFunc(targets, func(e *selector.Entry) bool {
		return e.NamespaceGuessed || r.Now.Admits(e, l.Part.Name, l.holder.Namespace)
	}) {
		f := l.finding(" names %s, which does not admit the routes of its namespace", l.target())
		f.Reason = fmt.Sprintf("The Gateway's allowedRoutes do not cover the namespace %s.", l.holder.Namespace)
		f.Related = []finding.Related{relatedObject("nearest", targets[0])}
		f.Remedy = "Widen the listener's allowedRoutes, or move the route."
		r.report(f)
	}
}

// partsOf returns nil if the parts are not known.
func partsOf(e *selector.Entry) []selector.Part {
	if e.Kind != "Service" || len(e.Offers) == 0 || e.Offers[0].GainsPorts {
		return e.Parts
	}
	var parts []selector.Part
	for _, port := range e.Offers[0].Ports {
		parts = append(parts, selector.Part{Noun: "port", Name: port.Number})
		if port.Name != "" {
			parts = append(parts, selector.Part{Noun: "port", Name: port.Name})
		}
	}
	return parts
}

func mayHave(e *selector.Entry, wanted selector.Part) bool {
	parts := partsOf(e)
	return parts == nil || slices.ContainsFunc(parts, func(p selector.Part) bool { return p == wanted || evidence.HasVariable(p.Name) })
}

func (r *references) reportMissingPart(l link, target *selector.Entry) {
	if l.Part.Noun == "key" && !target.Live && (r.Now.HasConfiguringJob(target.Namespace) ||
		slices.ContainsFunc(r.Now.Producers(target.Key()), func(e *selector.Entry) bool { return !e.Operated })) {
		r.outside++
		return
	}
	// Several DestinationRules can add subsets to one host.
	if l.Part.Noun == "subset" && r.isExcused(l, false) {
		return
	}
	f := l.finding(" names the %s, which %s does not have", l.Part, target.Ref)
	f.Reason = hasOnly(target.Ref.String(), l.Part.Noun, target.Parts)
	f.Related = []finding.Related{relatedObject("nearest", target)}
	if l.Part.Noun == "port" {
		f.Reason, f.Related[0].Field = hasOnly(target.Ref.String(), "port", portsOf(target.Offers[0])), "spec.ports"
	}
	r.report(f)
}

func hasOnly(who, noun string, parts []selector.Part) string {
	var names []string
	for _, part := range parts {
		if !slices.Contains(names, part.Name) {
			names = append(names, part.Name)
		}
	}
	if names == nil {
		return fmt.Sprintf("%s has no %s.", who, noun)
	}
	return fmt.Sprintf("%s has only %s.", who, and(names))
}

// isExcused reports whether the target may be in a unit that was not rendered, and then lists the link as not checked.
// With onlyChanged, only a unit that may have gained the target counts.
func (r *references) isExcused(l link, onlyChanged bool) bool {
	var namespaces []string
	if namespace := l.Target(l.holder).Namespace; namespace != "" {
		namespaces = []string{namespace}
	}
	reason, isExcused := excuseOf(r.MayDeployTo(l.holder, namespaces), onlyChanged)
	if reason != "" {
		r.notChecked = append(r.notChecked, finding.NotChecked{
			Object: l.holder.Ref, Field: l.Field, Reason: "its target was not read, but " + reason,
		})
	}
	return isExcused
}
