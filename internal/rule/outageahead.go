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

// This file is selector-outage for `daytwo check`: an outage that two versions predict, or an outage in progress.

func inspectSelectorOutage(s *selector.Survey) inspection {
	in := inspection{whyNotChecked: needsEarlierVersion}
	if s.Before != nil || s.Cluster != nil {
		in.whyNotChecked = "no Service, PDB, policy or monitor selected a running pod"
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
			return !old.IsVersionOf(use) || !slices.Contains(s.Earlier(use.Holder), old.Holder)
		})
		switch {
		case s.Cluster != nil && s.Cluster.Unlisted[use.Holder.Kind] != "" && !use.Holder.Unit.Cluster:
			in.addNotChecked(use, s.Cluster.Unlisted[use.Holder.Kind])
		case len(olds) > 0 && !use.Holder.Unit.Cluster:
			in.comingOutage(s, use, olds)
		case (use.Holder.Live || s.Before == nil) && use.Role != selector.Admits && (s.Cluster == nil || s.Cluster.Unseen(use) == ""):
			in.presentOutage(s.Now, use)
		}
	}
	return in
}

// comingOutage asks whether a new selector matches any of the pods that run before the upgrade.
func (in *inspection) comingOutage(s *selector.Survey, use *selector.Use, olds []*selector.Use) {
	if s.Cluster != nil && s.Cluster.Unseen(use) != "" {
		in.addNotChecked(use, s.Cluster.Unseen(use))
		return
	}
	runs := func(c *selector.Candidate) bool {
		e := c.Object
		return !e.Workload().Hook && (e.IsPod() || !e.Idle && !e.Batch && !e.Unit.Cluster && len(s.Before.Running(e)) == 0)
	}
	old := olds[len(olds)-1]
	// The list of peers may have been reordered, so a peer counts as the same peer only if it has kept all its old terms.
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

// presentOutage finds a selector that matches a pod template, but
// none of the pods that were created from an earlier template.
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
			return slices.ContainsFunc(pod.Unmet(use.Selector), func(t labels.Requirement) bool {
				return !template.GetsAtRuntime(t.Key()) && !selector.IsAmbient(t.Key())
			})
		}
		if len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *selector.Candidate) bool { return !lagging(pod) }) {
			f := outage(use, pods[0], " misses the running pods until they roll")
			f.Reason += fmt.Sprintf(" The template of %s does match, but no pod has been created from it yet.", template.Object.Ref)
			in.report(f)
			return
		}
	}
}

// pendingLoss finds a selector that matches all of a workload's pods, although the pod template now has a different
// value for one of the selector's keys. The finding is a note if something may set the label at run time.
func (in *inspection) pendingLoss(inv *selector.Inventory, use *selector.Use, workload *selector.Entry) {
	if workload.IsPod() || inv.Match(use, func(c *selector.Candidate) bool { return !c.Object.IsPod() }) != nil {
		return
	}
	template := workload.Offers[0]
	unmet := template.Unmet(use.Selector)
	// If every matching pod has the label from an older ReplicaSet's template, nothing sets the label at run time.
	isFromOldTemplate := len(unmet) > 0 && inv.Match(use, func(pod *selector.Candidate) bool {
		owner := pod.Object.Owner
		return owner == nil || owner == workload || len(owner.Offers) == 0 || !owner.Offers[0].Fits(use.Selector)
	}) == nil
	if !isFromOldTemplate && (!slices.ContainsFunc(unmet, func(t labels.Requirement) bool { return template.Labels.Has(t.Key()) }) ||
		slices.ContainsFunc(inv.Running(workload), func(pod *selector.Candidate) bool { return len(pod.Unmet(use.Selector)) > 0 })) {
		return
	}
	f := findingOn(use, " matches the running pods, but not the pods that will replace them")
	explainUnmet(&f, use, template, unmet)
	f.Severity, f.Related = finding.Note, []finding.Related{related("nearest", template)}
	f.Impact = "Once the pods have rolled, unless something sets the label at run time: " + Consequence(use.Role)
	if isFromOldTemplate {
		f.Severity, f.Impact = finding.Warning, "Once the pods have rolled: "+Consequence(use.Role)
	}
	in.report(f)
}

func outage(use *selector.Use, pod *selector.Candidate, message string) finding.Finding {
	f := findingOn(use, "%s", message)
	unmet := pod.Unmet(use.Selector)
	explainUnmet(&f, use, pod, unmet)
	f.Related = []finding.Related{related("nearest", pod)}
	f.Impact = Consequence(use.Role) + " That lasts until a new pod is ready, and is permanent if the workload does not roll."
	f.Cause = evidence.Digest("outage", use.Holder.Ref.Namespace, pod.Object.Workload().Ref.Name, selector.Terms(unmet))
	if slices.ContainsFunc(unmet, func(t labels.Requirement) bool { return selector.IsReleaseLabel(t.Key(), pod.Labels[t.Key()]) }) {
		f.Cause = releaseCause(use.Holder)
	}
	if use.Role == selector.Scrapes {
		f.Severity = finding.Warning
	}
	return f
}
