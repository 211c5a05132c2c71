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

// selector-outage as `daytwo check` sees it: foreseen from two versions, or under way.

func inspectSelectorOutage(s *selector.Survey) inspection {
	in := inspection{lacks: needsPast}
	if s.Before != nil || s.Cluster != nil {
		in.lacks = "no Service, budget, policy or monitor selected a running pod"
	}
	earlier := map[selector.Key][]*selector.Use{}
	if s.Before != nil {
		for _, use := range s.Before.Uses {
			earlier[use.Holder.Key()] = append(earlier[use.Holder.Key()], use)
		}
	}
	for _, use := range s.Now.Uses {
		if use.Role == selector.Owns || use.Role.Places() || use.Target != selector.Pods || use.Holder.Hook || !s.Now.IsSatisfied(use) {
			continue
		}
		olds := slices.DeleteFunc(slices.Clone(earlier[use.Holder.Key()]), func(old *selector.Use) bool {
			return !old.IsVersionOf(use) || !slices.Contains(s.Before.Earlier(use.Holder), old.Holder)
		})
		switch {
		case s.Cluster != nil && s.Cluster.Unlisted[use.Holder.Kind] != "" && !use.Holder.Unit.Cluster:
			in.doubt(use, s.Cluster.Unlisted[use.Holder.Kind])
		case len(olds) > 0 && !use.Holder.Unit.Cluster:
			in.comingOutage(s, use, olds)
		case use.Holder.Live && use.Role != selector.Admits && (s.Cluster == nil || s.Cluster.Unseen(use) == ""):
			in.presentOutage(s.Now, use)
		}
	}
	return in
}

// comingOutage asks whether a new selector matches any of the pods that run before the upgrade.
func (in *inspection) comingOutage(s *selector.Survey, use *selector.Use, olds []*selector.Use) {
	if s.Cluster != nil && s.Cluster.Unseen(use) != "" {
		in.doubt(use, s.Cluster.Unseen(use))
		return
	}
	runs := func(c *selector.Candidate) bool {
		e := c.Object
		return !e.Workload().Hook && (e.IsPod() || !e.Idle && !e.Batch && !e.Unit.Cluster && len(s.Before.Running(e)) == 0)
	}
	old := olds[len(olds)-1]
	// A list of peers may have been put in another order, so only one that has grown is the same peer.
	if use.Role == selector.Admits && len(termsOnlyIn(old.Selector, use.Selector)) > 0 {
		return
	}
	pod := s.Before.Match(old, runs)
	if pod == nil {
		return
	}
	in.judged++
	unchanged := slices.ContainsFunc(olds, func(old *selector.Use) bool { return old.Selector.String() == use.Selector.String() })
	if unchanged || s.Before.Match(use, runs) != nil || len(pod.Unmet(use.Selector)) == 0 {
		return
	}
	f := writtenBy(outage(use, pod, " will miss the running pods until they roll"), old)
	f.Reason = strings.Replace(f.Reason, "does not have", "does not have before the upgrade", 1)
	f.Related = append(f.Related, finding.Related{Relation: "before", Object: old.Holder.Ref, Field: old.Field, Location: old.At()})
	in.report(f)
}

// presentOutage finds a selector that matches a template, and none of the pods that were made from an earlier one.
func (in *inspection) presentOutage(inv *selector.Inventory, use *selector.Use) {
	if pod := inv.Match(use, (*selector.Candidate).IsRunning); pod != nil {
		in.judged++
		in.pendingLoss(inv, use, pod.Object.Workload())
		return
	}
	for template := range inv.Matches(use) {
		pods := inv.Running(template.Object)
		// A selector for one numbered pod, or one zone, waits for that pod and not for a rollout.
		lagging := func(pod *selector.Candidate) bool {
			return slices.ContainsFunc(pod.Unmet(use.Selector), func(t labels.Requirement) bool { return !template.Gains(t.Key()) && !selector.IsAmbient(t.Key()) })
		}
		if len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *selector.Candidate) bool { return !lagging(pod) }) {
			f := outage(use, pods[0], " misses the running pods until they roll")
			f.Reason += fmt.Sprintf(" The template of %s does match, and no pod has been made from it yet.", template.Object.Ref)
			in.report(f)
			return
		}
	}
}

// pendingLoss finds a selector that matches all of a workload's pods, and has a key
// for which the template now has another value. Something may also set it as pods run.
func (in *inspection) pendingLoss(inv *selector.Inventory, use *selector.Use, workload *selector.Entry) {
	if workload.IsPod() || inv.Match(use, func(c *selector.Candidate) bool { return !c.Object.IsPod() }) != nil {
		return
	}
	template := workload.Offers[0]
	unmet := template.Unmet(use.Selector)
	if !slices.ContainsFunc(unmet, func(t labels.Requirement) bool { return template.Labels.Has(t.Key()) }) ||
		slices.ContainsFunc(inv.Running(workload), func(pod *selector.Candidate) bool { return len(pod.Unmet(use.Selector)) > 0 }) {
		return
	}
	f := about(use, " matches the running pods, but not the ones that will replace them")
	explainUnmet(&f, use, template, unmet)
	f.Severity, f.Related = finding.Note, []finding.Related{related("nearest", template)}
	f.Impact = "Once they have rolled, unless something sets the label as they run: " + consequence(use.Role)
	in.report(f)
}

func outage(use *selector.Use, pod *selector.Candidate, message string) finding.Finding {
	f := about(use, "%s", message)
	unmet := pod.Unmet(use.Selector)
	explainUnmet(&f, use, pod, unmet)
	f.Related, f.Impact = []finding.Related{related("nearest", pod)}, consequence(use.Role)+" That lasts until a new pod is ready, and for good if the workload does not roll."
	f.Cause = evidence.Digest("outage", use.Holder.Ref.Namespace, pod.Object.Workload().Ref.Name, selector.Terms(unmet))
	if slices.ContainsFunc(unmet, func(t labels.Requirement) bool { return isReleaseLabel(t.Key(), pod.Labels[t.Key()]) }) {
		f.Cause = releaseCause(use.Holder)
	}
	if use.Role == selector.Scrapes {
		f.Severity = finding.Warning
	}
	return f
}
