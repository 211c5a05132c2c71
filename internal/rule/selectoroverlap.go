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
	Meaning:  "A selector also captures another instance's or a Job's pods, or two budgets cover one pod.",
	Remedy:   "Select on a label that only the intended pods have, such as app.kubernetes.io/instance or app.kubernetes.io/component. A workload's own selector cannot change, so there, change the other pods' labels or replace the workload.",
	lacks:    func(e *facts) string { return inspectInstalls(e, inspectSelectorOverlap).unjudged() },
	check: func(e *facts) []finding.Finding {
		return append(inspectInstalls(e, inspectSelectorOverlap).findings, betweenInstances(e)...)
	},
	inspect: inspectSelectorOverlap,
}

// betweenInstances lists what an instance captures of a second one in its namespace.
func betweenInstances(e *facts) []finding.Finding {
	pairs := e.casesFor("selector-overlap")
	if len(pairs) == 0 {
		return nil
	}
	const first, second = "first", "second"
	before, after := pairs[0].Last().Before, pairs[0].Last().After
	pair := selector.InventoryOf(after, func(o *evidence.Object) string {
		return map[bool]string{true: first, false: second}[slices.ContainsFunc(before.All(), func(old *evidence.Object) bool { return old.Ref == o.Ref })]
	})
	// An object of which the second instance gets no copy is there for both.
	findings := slices.DeleteFunc(betweenReleases(selector.Chart{Pair: pair, Second: second}), func(f finding.Finding) bool {
		return after.Count(f.Object) < 2*before.Count(f.Object)
	})
	for i := range findings {
		f := &findings[i]
		f.Message, f.Cause = fmt.Sprintf("%s also selects the pods of a second %s in its namespace", f.Object, e.Resource.Kind), cause(e, "instances")
		f.Remedy = "Put the owner's name in every selector and pod template, as in app.kubernetes.io/instance."
	}
	return ofChildren(e, installed{after, fmt.Sprintf("Created %s, and a second one under another name in the same namespace.", e.Resource)}, findings)
}

func inspectSelectorOverlap(s *selector.Survey) inspection {
	in := inspection{lacks: "no selector matches anything"}
	o := newOverlaps(s.Now)
	for _, use := range s.Now.Uses {
		if captured := o.captured(use); len(captured) > 0 {
			in.judged++
			if f, found := o.judge(use, captured); found {
				in.report(f)
			}
		}
	}
	in.findings = append(in.findings, sharedBudgets(s.Now)...)
	for _, chart := range s.Charts {
		if chart.Pair != nil {
			in.findings = append(in.findings, betweenReleases(chart)...)
		}
	}
	return in
}

// betweenReleases lists what the first release would capture of a second one.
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
			f.Severity, f.Impact = finding.Note, fmt.Sprintf("None with these values: both releases make %s, so Helm refuses the second.", chart.Clash)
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
	// A policy or a monitor rightly covers an application's Jobs too.
	if len(jobs) > 0 && len(lasting) > 0 && use.Role != selector.Governs && use.Role != selector.Scrapes && !use.Holder.Batch {
		return ofJobs(use, lasting[0], jobs), true
	}
	if f, found := o.astray(use, captured); found {
		return f, true
	}
	if siblings := slices.DeleteFunc(lasting, func(c *selector.Candidate) bool { return c.Object == use.Holder }); use.Role == selector.Owns && len(siblings) > 0 {
		return ofSiblings(use, siblings), true
	}
	return ofOtherComponents(use, captured)
}

// astray finds a Service or budget that misses the workload of its own name, and
// would dangle but for a Job's pods or another instance's.
func (o *overlaps) astray(use *selector.Use, captured []*selector.Candidate) (finding.Finding, bool) {
	meant := o.WorkloadNamed(use.Holder.Namespace, use.Holder.Ref.Name)
	if meant == nil || use.Role > selector.Protects || !selector.AreTogether(use.Holder, meant) || slices.ContainsFunc(captured, func(c *selector.Candidate) bool {
		return c.Object.Workload().Hook || !isBatch(c) && selector.Kin(meant, c.Object.Workload()) != selector.OtherInstance
	}) {
		return finding.Finding{}, false
	}
	unmet := meant.Offers[0].Unmet(use.Selector)
	f := about(use, " selects the pods of %s, and not those of %s", captured[0].Object.Workload().Ref, meant.Ref)
	explainUnmet(&f, use, meant.Offers[0], unmet)
	f.Related = []finding.Related{related("nearest", meant.Offers[0]), related("captured", captured[0])}
	f.Impact, f.Remedy = "It acts on the wrong pods.", "Ask for the labels of the workload that it is named after."
	return f, len(unmet) > 0
}

const componentKey = "app.kubernetes.io/component"

// ofOtherComponents finds a Service that says which component it is for, and routes to others too.
func ofOtherComponents(use *selector.Use, captured []*selector.Candidate) (finding.Finding, bool) {
	const key = componentKey
	i := slices.IndexFunc(captured, func(c *selector.Candidate) bool { return c.Labels[key] == use.Holder.Labels[key] })
	others := slices.DeleteFunc(slices.Clone(captured), func(c *selector.Candidate) bool { return c.Labels[key] == use.Holder.Labels[key] })
	if use.Role != selector.Routes || use.Holder.Labels[key] == "" || i < 0 || len(others) == 0 {
		return finding.Finding{}, false
	}
	f := capturing(use, captured[i], others, " also selects the pods of another component")
	f.Severity, f.Impact = finding.Note, "Those pods are among its endpoints, which may be what is meant."
	return f, true
}

func isBatch(c *selector.Candidate) bool {
	return c.Object.Workload().Batch || c.Object.Workload().Hook && c.Target == selector.Pods
}

func capturing(use *selector.Use, meant *selector.Candidate, others []*selector.Candidate, message string) finding.Finding {
	const mostRelated = 10
	f := about(use, "%s", message)
	var names []string
	for i, c := range others[:min(len(others), manyCaptured)] {
		if names = append(names, c.Object.Workload().Ref.String()); i < mostRelated {
			f.Related = append(f.Related, related("captured", c))
		}
	}
	if len(others) > manyCaptured {
		names = append(names[:5], "many more")
	}
	f.Reason = fmt.Sprintf("It asks only for %s, and so matches %s as well as %s.", use.Selector, and(names), meant.Object.Workload().Ref)
	if key := tellsApart(meant, others); key != "" {
		f.Keys = []finding.Key{{Key: key, Wants: key + "=" + meant.Labels[key]}}
		if value, has := others[0].Labels[key]; has {
			f.Keys[0].Has = &value
		}
		f.Reason += fmt.Sprintf(" %s would tell them apart.", f.Keys[0].Wants)
	} else {
		f.Reason += fmt.Sprintf(" %s has no label of its own to tell it apart.", meant.Object.Workload().Ref)
	}
	return f
}

const muddledWorkload = "An autoscaler counts the other pods too, and kubectl logs or exec may pick one of them."

func ofOtherInstance(use *selector.Use, own *selector.Candidate, foreign []*selector.Candidate) finding.Finding {
	f := capturing(use, own, foreign, fmt.Sprintf(" also selects the %ss of another instance", use.Target))
	pair := []string{cmp.Or(own.Object.Workload().Instance(), own.Object.Workload().Ref.Name), cmp.Or(foreign[0].Object.Workload().Instance(), foreign[0].Object.Workload().Ref.Name)}
	f.Cause = evidence.Digest("instances", use.Holder.Ref.Namespace, slices.Min(pair), slices.Max(pair))
	f.Impact = map[selector.Role]string{
		selector.Routes:   "A share of the connections goes to the other instance.",
		selector.Protects: "The other instance's pods count towards the budget, so a drain may take all of this one's.",
		selector.Governs:  "The policy applies to the other instance too.",
		selector.Scrapes:  "The other instance is scraped too, and its metrics are mixed with this one's.",
		selector.Owns:     muddledWorkload,
	}[use.Role]
	return f
}

func ofJobs(use *selector.Use, meant *selector.Candidate, jobs []*selector.Candidate) finding.Finding {
	job := jobs[0].Object.Workload()
	f := capturing(use, meant, jobs, " also selects the pods of "+job.Ref.String())
	f.Cause = evidence.Digest("job", job.Ref.Namespace, job.Kind, job.Ref.Name)
	hasPort := func(c *selector.Candidate) bool {
		return slices.ContainsFunc(use.Holder.TargetPorts, func(name string) bool { return slices.Contains(c.PortNames, name) })
	}
	switch {
	case use.Role == selector.Owns:
		f.Severity, f.Impact = finding.Warning, muddledWorkload
	case use.Role == selector.Protects:
		f.Impact = "While those pods run they count towards the budget, or, with a percentage or maxUnavailable, keep it from being worked out."
	case use.Holder.TargetPorts != nil && !slices.ContainsFunc(jobs, hasPort):
		f.Severity, f.Impact = finding.Warning, "Those pods are among its endpoints while they run. Only their lack of the named port keeps connections from them."
	default:
		f.Impact = "While those pods run, a share of the connections goes to them."
	}
	return f
}

// ofSiblings is for a workload that captures others which are not known to be of another instance.
func ofSiblings(use *selector.Use, siblings []*selector.Candidate) finding.Finding {
	other := siblings[0].Object.Workload()
	f := capturing(use, use.Template, siblings, " also selects the pods of "+other.Ref.String())
	f.Severity, f.Impact = finding.Warning, muddledWorkload
	if selector.Kin(use.Holder, other) == selector.SameInstance {
		f.Severity = finding.Note
	}
	return f
}
