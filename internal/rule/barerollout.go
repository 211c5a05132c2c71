package rule

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// This file is needless-rollout for `daytwo check`: an upgrade that changes nothing that the pods use.

var (
	// randomStamp matches the annotations that charts fill with a random text, and restartStamp those that ask for a restart.
	randomStamp  = regexp.MustCompile(`(?i)rollme|random|nonce`)
	restartStamp = regexp.MustCompile(`(?i)restart|redeploy`)
)

func inspectNeedlessRollout(s *selector.Survey) inspection {
	if s.Before == nil {
		return inspection{whyNotChecked: needsEarlierVersion}
	}
	in := inspection{whyNotChecked: "no workload that rolls its pods has a manifest in both versions"}
	// A checksum may cover any ConfigMap or Secret of its release.
	hasNewData, hasNewLabels := map[*selector.Unit]bool{}, map[*selector.Unit]bool{}
	for _, e := range s.Now.Entries {
		if (e.Kind == "ConfigMap" || e.Kind == "Secret") && !e.Test {
			olds := s.Earlier(e)
			hasNewData[e.Unit] = hasNewData[e.Unit] || len(olds) == 0 || olds[0].Digest != e.Digest
			hasNewLabels[e.Unit] = hasNewLabels[e.Unit] || len(olds) > 0 && !maps.Equal(olds[0].Labels, e.Labels)
		}
	}
	for _, e := range s.Now.Entries {
		if e.Template == nil || !e.Template.Rolls || e.Hook || e.Idle || e.Skipped || len(e.Offers) == 0 {
			continue
		}
		olds := s.Earlier(e)
		if len(olds) != 1 || olds[0].Template == nil || olds[0].Live || len(olds[0].Offers) == 0 {
			continue
		}
		in.judged++
		if old := olds[0]; old.Template.Digest == e.Template.Digest && !hasNewData[e.Unit] && !usesNewData(s, e) {
			in.bareRollout(old, e, hasNewLabels[e.Unit])
		}
	}
	return in
}

func usesNewData(s *selector.Survey, e *selector.Entry) bool {
	return slices.ContainsFunc(e.Links, func(l *selector.Link) bool {
		return (l.To.Kind == "ConfigMap" || l.To.Kind == "Secret") &&
			slices.ContainsFunc(s.Now.Resolve(e, l), func(c *selector.Entry) bool {
				olds := s.Earlier(c)
				return len(olds) == 0 || olds[0].Digest != c.Digest
			})
	})
}

func differingKeys[V comparable](old, next map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(next))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return old[key] == next[key] })
}

// bareRollout judges a workload whose pods have the same spec and the same data in both versions.
func (in *inspection) bareRollout(old, e *selector.Entry, configHasNewLabels bool) {
	labels := differingKeys(old.Offers[0].Labels, e.Offers[0].Labels)
	annotations := differingKeys(old.Template.Annotations, e.Template.Annotations)
	if len(labels)+len(annotations) == 0 || slices.ContainsFunc(labels, func(key string) bool {
		return !selector.IsReleaseLabel(key, e.Offers[0].Labels[key]) || !old.Offers[0].Labels.Has(key)
	}) {
		return
	}
	f := finding.Finding{
		Object: e.Ref, Field: "spec.template", Location: e.Template.At(), Input: e.Unit.Number,
		Cause:   evidence.Digest("rollout", e.Namespace, e.Ref.Name),
		Message: fmt.Sprintf("%s replaces its pods, although nothing that they use changes", e.Ref.Qualified()),
		Reason:  fmt.Sprintf("The pod template changes only in %s.", and(slices.Concat(annotations, labels))),
		Impact:  "Every pod restarts at every release.",
		Remedy:  "Compute a checksum from the data alone, and keep versions, times and random values out of the pod template.",
	}
	for _, key := range annotations {
		was, existed := old.Template.Annotations[key]
		is, exists := e.Template.Annotations[key]
		isStamp := (was.IsTime && is.IsTime || randomStamp.MatchString(key)) && !restartStamp.MatchString(key)
		if !existed || !exists || !isStamp && (!was.IsChecksum || !is.IsChecksum || !configHasNewLabels) {
			return
		}
	}
	if len(labels) > 0 { // most charts label their pods so, on purpose
		f.Severity, f.Location = finding.Note, e.Offers[0].At()
	}
	in.report(f)
}
