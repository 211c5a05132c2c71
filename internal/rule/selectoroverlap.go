package rule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var selectorOverlap = Rule{
	ID:       "selector-overlap",
	Severity: finding.Error,
	Meaning:  "A selector also matches another instance's or a Job's pods, or two PDBs or Sidecars cover one pod.",
	Remedy: "Select on a label that only the intended pods have, " +
		"such as app.kubernetes.io/instance or app.kubernetes.io/component. " +
		"A workload's own selector cannot change, so for a workload, change the other pods' labels or replace the workload.",
	whyNotChecked: func(e *facts) string { return inspectInstalls(e, inspectSelectorOverlap).unjudged() },
	check: func(e *facts) []finding.Finding {
		return append(inspectInstalls(e, inspectSelectorOverlap).findings, betweenInstances(e)...)
	},
	inspect: inspectSelectorOverlap,
}

// betweenInstances lists the selectors of one instance that match the pods of a second instance in the same namespace.
func betweenInstances(e *facts) []finding.Finding {
	pairs := e.casesFor("selector-overlap")
	if len(pairs) == 0 {
		return nil
	}
	const first, second = "first", "second"
	before, after := pairs[0].Last().Before, pairs[0].Last().After
	pair := selector.InventoryOf(after, func(o *evidence.Object) string {
		if slices.ContainsFunc(before.All(), func(old *evidence.Object) bool { return old.Ref == o.Ref }) {
			return first
		}
		return second
	})
	// An object that the operator creates only once is shared by both instances, and is not reported.
	findings := slices.DeleteFunc(betweenReleases(selector.Chart{Pair: pair, Second: second}), func(f finding.Finding) bool {
		return after.Count(f.Object) < 2*before.Count(f.Object)
	})
	for i := range findings {
		f := &findings[i]
		f.Message = fmt.Sprintf("%s also selects the pods of a second %s in its namespace", f.Object, e.Resource.Kind)
		f.Cause = cause(e, "instances")
		f.Remedy = "Put the custom resource's name in every selector and pod template, as in app.kubernetes.io/instance."
	}
	return ofChildren(e, installed{
		after, fmt.Sprintf("Created %s, and a second instance under another name in the same namespace.", e.Resource),
	}, findings)
}

func inspectSelectorOverlap(s *selector.Survey) inspection {
	in := inspection{whyNotChecked: "no selector matches anything"}
	o := newOverlaps(s.Now)
	for _, use := range s.Now.Uses {
		if captured := o.captured(use); len(captured) > 0 {
			in.judged++
			if f, found := o.judge(use, captured); found {
				in.report(f)
			}
		}
	}
	for _, kind := range exclusiveKinds {
		in.findings = append(in.findings, kind.overlaps(s.Now)...)
	}
	for _, chart := range s.Charts {
		if chart.Pair != nil {
			in.findings = append(in.findings, betweenReleases(chart)...)
		}
	}
	return in
}

// betweenReleases lists the selectors of a chart's first release that would match the objects of a second release.
func betweenReleases(chart selector.Chart) []finding.Finding {
	var findings []finding.Finding
	o := newOverlaps(chart.Pair)
	for _, use := range chart.Pair.Uses {
		if use.Holder.Release == chart.Second {
			continue
		}
		own, foreign := o.byInstance(use, o.captured(use))
		if len(own) == 0 || len(foreign) == 0 {
			continue
		}
		f := ofOtherInstance(use, own[0], foreign)
		f.Message = fmt.Sprintf("%s would also select the %ss of a second release in its namespace", use.Holder.Ref.Qualified(), use.Target)
		f.Action = fmt.Sprintf("Rendered the chart again, as the release %s.", chart.Second)
		if chart.Clash != "" {
			f.Severity = finding.Note
			f.Impact = fmt.Sprintf("None with these values: both releases create %s, so Helm rejects the second release.", chart.Clash)
		}
		findings = append(findings, f)
	}
	return findings
}

func (o *overlaps) judge(use *selector.Use, captured []*selector.Candidate) (finding.Finding, bool) {
	own, foreign := o.byInstance(use, captured)
	if len(own) > 0 && len(foreign) > 0 {
		return ofOtherInstance(use, own[0], foreign), true
	}
	lasting := slices.DeleteFunc(slices.Clone(captured), isBatch)
	jobs := slices.DeleteFunc(slices.Clone(captured), func(c *selector.Candidate) bool { return !isBatch(c) })
	// A policy or a monitor is right to cover an application's Jobs too.
	if len(jobs) > 0 && len(lasting) > 0 && use.Role != selector.Governs && use.Role != selector.Scrapes && !use.Holder.Batch {
		return ofJobs(use, lasting[0], jobs), true
	}
	if f, found := o.wrongWorkload(use, captured); found {
		return f, true
	}
	if f, found := withoutThePort(use, lasting); found {
		return f, true
	}
	siblings := slices.DeleteFunc(lasting, func(c *selector.Candidate) bool { return c.Object == use.Holder })
	if use.Role == selector.Owns && len(siblings) > 0 {
		return ofSiblings(use, siblings), true
	}
	return ofOtherComponents(use, captured)
}

// wrongWorkload finds a Service or PDB that misses the workload with the
// same name, and matches only the pods of a Job or of another instance.
func (o *overlaps) wrongWorkload(use *selector.Use, captured []*selector.Candidate) (finding.Finding, bool) {
	intended := o.WorkloadNamed(use.Holder.Namespace, use.Holder.Ref.Name)
	isAcceptable := func(c *selector.Candidate) bool {
		return c.Object.Workload().Hook || !isBatch(c) && selector.CompareInstances(intended, c.Object.Workload()) != selector.OtherInstance
	}
	if intended == nil || use.Role > selector.Protects || !selector.AreTogether(use.Holder, intended) ||
		slices.ContainsFunc(captured, isAcceptable) {
		return finding.Finding{}, false
	}
	unmet := intended.Offers[0].Unmet(use.Selector)
	f := findingOn(use, " selects the pods of %s, and not those of %s", captured[0].Object.Workload().Ref, intended.Ref)
	explainUnmet(&f, use, intended.Offers[0], unmet)
	f.Related = []finding.Related{related("nearest", intended.Offers[0]), related("captured", captured[0])}
	f.Impact, f.Remedy = "The object acts on the wrong pods.", "Select on the labels of the workload that has the same name."
	return f, len(unmet) > 0
}

// withoutThePort finds a Service that routes by number, and also selects pods that declare only other ports.
func withoutThePort(use *selector.Use, captured []*selector.Candidate) (finding.Finding, bool) {
	if use.Role != selector.Routes || !routesByNumber(use.Holder) {
		return finding.Finding{}, false
	}
	serves := func(c *selector.Candidate) bool { return hasTargetPort(use.Holder, c) }
	intended := slices.IndexFunc(captured, serves)
	others := slices.DeleteFunc(slices.Clone(captured), func(c *selector.Candidate) bool {
		return serves(c) || c.GainsPorts || len(c.Ports) == 0
	})
	if intended < 0 || len(others) == 0 {
		return finding.Finding{}, false
	}
	f := capturing(use, captured[intended], others, " also selects pods that do not have its port")
	f.Impact = "A share of the connections goes to those pods, and fails."
	return f, true
}

func routesByNumber(service *selector.Entry) bool {
	return slices.ContainsFunc(service.Offers[0].Ports, func(p selector.Port) bool { return selector.IsNumber(p.Target) })
}

func hasTargetPort(service *selector.Entry, pod *selector.Candidate) bool {
	return slices.ContainsFunc(service.Offers[0].Ports, func(p selector.Port) bool { return selector.HasPort(pod.Ports, p.Target) })
}

const componentKey = "app.kubernetes.io/component"

// ofOtherComponents finds a Service that is labelled with one component, and also routes to other components.
func ofOtherComponents(use *selector.Use, captured []*selector.Candidate) (finding.Finding, bool) {
	const key = componentKey
	i := slices.IndexFunc(captured, func(c *selector.Candidate) bool { return c.Labels[key] == use.Holder.Labels[key] })
	others := slices.DeleteFunc(slices.Clone(captured), func(c *selector.Candidate) bool { return c.Labels[key] == use.Holder.Labels[key] })
	if use.Role != selector.Routes || use.Holder.Labels[key] == "" || i < 0 || len(others) == 0 {
		return finding.Finding{}, false
	}
	f := capturing(use, captured[i], others, " also selects the pods of another component")
	f.Severity, f.Impact = finding.Note, "Those pods are among its endpoints, which may be intended."
	return f, true
}

func isBatch(c *selector.Candidate) bool {
	return c.Object.Workload().Batch || c.Object.Workload().Hook && c.Target == selector.Pods
}

func capturing(use *selector.Use, intended *selector.Candidate, others []*selector.Candidate, message string) finding.Finding {
	const mostRelated = 10
	f := findingOn(use, "%s", message)
	var names []string
	for i, c := range others[:min(len(others), manyCaptured)] {
		names = append(names, c.Object.Workload().Ref.String())
		if i < mostRelated {
			f.Related = append(f.Related, related("captured", c))
		}
	}
	if len(others) > manyCaptured {
		names = append(names[:5], "many more")
	}
	f.Reason = fmt.Sprintf("It asks only for %s, and so matches %s as well as %s.",
		use.Selector, and(names), intended.Object.Workload().Ref)
	if key := tellsApart(intended, others); key != "" {
		f.Keys = []finding.Key{{Key: key, Wants: key + "=" + intended.Labels[key]}}
		if value, has := others[0].Labels[key]; has {
			f.Keys[0].Has = &value
		}
		f.Reason += fmt.Sprintf(" %s would tell them apart.", f.Keys[0].Wants)
	} else {
		f.Reason += fmt.Sprintf(" %s has no label of its own to tell it apart.", intended.Object.Workload().Ref)
	}
	return f
}

const workloadOverlapImpact = "An autoscaler counts the other pods too, and kubectl logs or exec may pick one of them."

func ofOtherInstance(use *selector.Use, own *selector.Candidate, foreign []*selector.Candidate) finding.Finding {
	f := capturing(use, own, foreign, fmt.Sprintf(" also selects the %ss of another instance", use.Target))
	ownWorkload, otherWorkload := own.Object.Workload(), foreign[0].Object.Workload()
	pair := []string{cmp.Or(ownWorkload.Instance(), ownWorkload.Ref.Name), cmp.Or(otherWorkload.Instance(), otherWorkload.Ref.Name)}
	f.Cause = evidence.Digest("instances", use.Holder.Ref.Namespace, slices.Min(pair), slices.Max(pair))
	f.Impact = map[selector.Role]string{
		selector.Routes:   "A share of the connections goes to the other instance.",
		selector.Protects: "The other instance's pods count towards the PDB, so a drain may evict all pods of this instance.",
		selector.Governs:  "The policy applies to the other instance too.",
		selector.Scrapes:  "The other instance is scraped too, and its metrics are mixed with this instance's metrics.",
		selector.Owns:     workloadOverlapImpact,
	}[use.Role]
	return f
}

func ofJobs(use *selector.Use, intended *selector.Candidate, jobs []*selector.Candidate) finding.Finding {
	job := jobs[0].Object.Workload()
	f := capturing(use, intended, jobs, " also selects the pods of "+job.Ref.String())
	f.Cause = evidence.Digest("job", job.Ref.Namespace, job.Kind, job.Ref.Name)
	hasPort := func(c *selector.Candidate) bool { return hasTargetPort(use.Holder, c) }
	switch {
	case use.Role == selector.Owns:
		f.Severity, f.Impact = finding.Warning, workloadOverlapImpact
	case use.Role == selector.Protects:
		f.Impact = "While those pods run they count towards the PDB. " +
			"With a percentage or maxUnavailable, they keep Kubernetes from computing the PDB's status."
	case use.Role == selector.Routes && use.Holder.Offers[0].Ports != nil && !routesByNumber(use.Holder) &&
		!slices.ContainsFunc(jobs, hasPort):
		f.Severity = finding.Warning
		f.Impact = "Those pods are among its endpoints while they run. " +
			"They get no connections only because they do not have the named port."
	default:
		f.Impact = "While those pods run, a share of the connections goes to them."
	}
	return f
}

// ofSiblings reports a workload whose selector matches other workloads that are not known to belong to another instance.
func ofSiblings(use *selector.Use, siblings []*selector.Candidate) finding.Finding {
	other := siblings[0].Object.Workload()
	f := capturing(use, use.Template, siblings, " also selects the pods of "+other.Ref.String())
	f.Severity, f.Impact = finding.Warning, workloadOverlapImpact
	if selector.CompareInstances(use.Holder, other) == selector.SameInstance {
		f.Severity = finding.Note
	}
	return f
}
