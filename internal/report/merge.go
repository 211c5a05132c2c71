package report

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// Shard says which part of a run a report covers, and holds what can only be decided once all shards are merged.
type Shard struct {
	Index int `json:"index"`
	Of    int `json:"of"`
	// Plan is a digest of the release, the manifests, the samples and the scope.
	Plan string `json:"plan"`
	// Lacking lists the rules that had no evidence in this shard, and Stale the acceptances that had no effect in this shard.
	Lacking []finding.NotChecked `json:"lacking,omitempty"`
	Stale   []finding.Stale      `json:"staleAcceptances,omitempty"`
	// Vacuous says why this shard alone would not pass, or is "".
	Vacuous string `json:"vacuous,omitempty"`
	// PodsFail is set if this shard's pods did not run, in which case the whole run does not pass.
	PodsFail string `json:"podsFail,omitempty"`
	// TriedFields are the fields that this shard has set.
	TriedFields []string `json:"triedFields,omitempty"`
}

// Part is a shard's report, and the file that it came from.
type Part struct {
	*Report
	File string
}

// checkShards makes sure that the parts are all the shards of one run, each exactly once, and sorts them.
func checkShards(parts []Part) error {
	for _, p := range parts {
		switch first := parts[0]; {
		case p.Shard == nil || p.Shard.Index < 1 || p.Shard.Index > p.Shard.Of:
			return fmt.Errorf("%s is not the report of a shard; write shard reports with daytwo test --shard I/N", p.File)
		case p.Shard.Of != first.Shard.Of:
			return fmt.Errorf("%s is one of %d shards, and %s one of %d", first.File, first.Shard.Of, p.File, p.Shard.Of)
		case p.Shard.Plan != first.Shard.Plan:
			return fmt.Errorf("%s and %s are of different runs: their manifests, samples, scope or release of daytwo differ",
				first.File, p.File)
		}
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return a.Shard.Index - b.Shard.Index })
	for i := 1; i < len(parts); i++ {
		if parts[i].Shard.Index == parts[i-1].Shard.Index {
			return fmt.Errorf("%s and %s are both shard %d", parts[i-1].File, parts[i].File, parts[i].Shard.Index)
		}
	}
	const mostNamed = 20
	var missing []string
	for index, of := 1, parts[0].Shard.Of; index <= of && len(missing) < mostNamed; index++ {
		if !slices.ContainsFunc(parts, func(p Part) bool { return p.Shard.Index == index }) {
			missing = append(missing, fmt.Sprintf("%d/%d", index, of))
		}
	}
	if missing != nil {
		return errors.New("shards are missing, so this would not be the whole run: " + strings.Join(missing, ", "))
	}
	return nil
}

// Merge joins the shards of one run. inOrder merges and sorts findings as a run does. scenarios lists all scenarios in run order.
func Merge(parts []Part, inOrder func([]finding.Finding) []finding.Finding, scenarios []evidence.Scenario) (*Report, error) {
	if err := checkShards(parts); err != nil {
		return nil, err
	}
	var findings []finding.Finding
	var checked []string
	for _, p := range parts {
		findings, checked = append(findings, p.Findings...), append(checked, p.Summary.Checked...)
	}
	// A finding is described by the first case that showed it, so restore the order in which a single run tries the scenarios.
	slices.SortStableFunc(findings, func(a, b finding.Finding) int {
		return slices.Index(scenarios, a.Replay.Scenario) - slices.Index(scenarios, b.Replay.Scenario)
	})
	for i := range findings {
		findings[i].Known = false
	}
	r := New(inOrder(findings), mergeNotChecked(parts), slices.Compact(slices.Sorted(slices.Values(checked))))
	if parts[0].Summary.Tried != nil {
		r.SetExtent(mergeExtents(parts), scenarios)
	}
	r.Run = parts[0].Run
	for _, p := range parts {
		r.Scenarios = append(r.Scenarios, p.Scenarios...)
		r.Summary.Updates += p.Summary.Updates
		r.Propagation = append(r.Propagation, p.Propagation...)
		r.Masked = appendNew(r.Masked, p.Masked, func(n evidence.Noise) evidence.Noise { return n })
		r.Accepted = appendNew(r.Accepted, p.Accepted, func(a finding.Accepted) string { return a.ID })
		r.Stale = appendNew(r.Stale, p.Shard.Stale, func(s finding.Stale) finding.Stale { return s })
		r.addCoverage(p.Coverage)
		if p.CutOff {
			r.CutOff = true
			r.Incomplete = append(r.Incomplete, fmt.Sprintf("shard %d was cut off, so this is not the whole run", p.Shard.Index))
		}
	}
	r.Propagation = evidence.MergeFlows(r.Propagation)
	r.Stale = slices.DeleteFunc(r.Stale, func(s finding.Stale) bool {
		return slices.ContainsFunc(r.Accepted, func(a finding.Accepted) bool { return s.Reason != "" && s.Matches(a.Finding) })
	})
	return r, nil
}

// WhyNoPass says why the merged run does not pass even without findings, or returns "".
func WhyNoPass(parts []Part) string {
	for _, p := range parts {
		if p.Shard.PodsFail != "" {
			return p.Shard.PodsFail
		}
	}
	if slices.ContainsFunc(parts, func(p Part) bool { return p.Shard.Vacuous == "" }) {
		return ""
	}
	return parts[0].Shard.Vacuous
}

func mergeExtents(parts []Part) (x finding.Extent) {
	for _, p := range parts {
		if tried := p.Summary.Tried; tried != nil {
			x.Fields, x.Scenarios = max(x.Fields, tried.OfFields), append(x.Scenarios, tried.Scenarios...)
		}
		x.TriedFields = append(x.TriedFields, p.Shard.TriedFields...)
	}
	slices.Sort(x.TriedFields)
	x.TriedFields = slices.Compact(x.TriedFields)
	return x
}

func appendNew[T any, K comparable](list, more []T, key func(T) K) []T {
	for _, item := range more {
		if !slices.ContainsFunc(list, func(old T) bool { return key(old) == key(item) }) {
			list = append(list, item)
		}
	}
	return list
}

var digits = regexp.MustCompile(`\d+`)

// mergeNotChecked joins the shards' entries. It drops an entry for a rule without evidence if another shard had evidence.
func mergeNotChecked(parts []Part) (merged []finding.NotChecked) {
	var lacking []finding.NotChecked
	// The shard that compared the most updates has the most informative reason.
	mostUpdatesFirst := func(a, b Part) int { return cmp.Compare(b.Summary.Updates, a.Summary.Updates) }
	for _, p := range slices.SortedStableFunc(slices.Values(parts), mostUpdatesFirst) {
		lacking = appendNew(lacking, p.Shard.Lacking, func(n finding.NotChecked) finding.NotChecked {
			return finding.NotChecked{Rule: n.Rule, Object: n.Object}
		})
	}
	for _, p := range parts {
		own := slices.DeleteFunc(slices.Clone(p.NotChecked), func(n finding.NotChecked) bool { return slices.Contains(p.Shard.Lacking, n) })
		merged = appendNew(merged, own, func(n finding.NotChecked) finding.NotChecked {
			n.Reason = digits.ReplaceAllString(n.Reason, "") // a reason may quote an address or a time
			return n
		})
	}
	return append(merged, slices.DeleteFunc(lacking, func(n finding.NotChecked) bool {
		return slices.ContainsFunc(parts, func(p Part) bool {
			return !slices.ContainsFunc(p.Shard.Lacking, func(other finding.NotChecked) bool {
				return other.Rule == n.Rule && other.Object == n.Object
			})
		})
	})...)
}

func (r *Report) addCoverage(counts []evidence.Coverage) {
	for _, c := range counts {
		i := slices.IndexFunc(r.Coverage, func(old evidence.Coverage) bool { return old.Resource == c.Resource && old.Field == c.Field })
		if i >= 0 {
			sum := &r.Coverage[i]
			sum.Offered += c.Offered
			sum.Probed += c.Probed
			sum.NoEffect += c.NoEffect
			sum.Refused += c.Refused
			continue
		}
		at := slices.IndexFunc(r.Coverage, func(old evidence.Coverage) bool { return old.Resource == c.Resource })
		if at < 0 {
			at = len(r.Coverage)
		}
		for at < len(r.Coverage) && r.Coverage[at].Resource == c.Resource && r.Coverage[at].Field < c.Field {
			at++
		}
		r.Coverage = slices.Insert(r.Coverage, at, c)
	}
}
