package rule

import (
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// upgrade is an instance that the previous release created, and the present release took over.
type upgrade struct {
	evidence.Episode
	// WhilePodsPending is the settled state before any new pod started. It may be nil.
	WhilePodsPending *evidence.State
	// Differences are from a fresh install of the present release. They have no Mark.
	Differences []evidence.Difference
	Rejections  []evidence.Rejection
	Waited      time.Duration
}

// upgradeIn needs two upgraded instances. It is nil without them.
func upgradeIn(e *facts) *upgrade {
	cases := e.casesWith(func(s evidence.Step) bool { return s.Act == evidence.Upgrades })
	if len(cases) < 2 {
		return nil
	}
	first, second := cases[0].Last(), cases[1].Last()
	u := &upgrade{
		Episode: evidence.Episode{Before: first.Before, After: first.After}, Waited: cases[0].Pace.Long,
		Differences: upgradeDifferences(e.Baseline, first.Before, first.After, second.After),
		Rejections:  e.Baseline.Unusual(first.After.Rejections),
	}
	if first.WhilePodsPending != nil {
		u.WhilePodsPending = first.WhilePodsPending[0]
	}
	return u
}

func upgradeSymptoms(baseline *evidence.Baseline, h *evidence.History) (symptoms []evidence.Symptom) {
	if last := h.Last(); last.Has(evidence.Upgrades) {
		for _, d := range upgradeDifferences(baseline, last.Before, last.After, last.After) {
			symptoms = append(symptoms, evidence.Symptom{Object: d.Child, Text: "differs " + d.Field, Pending: true})
		}
	}
	return symptoms
}

// upgradeDifferences cannot use tokens. It reports a value if the two upgraded instances agree on
// it, the two fresh installs agree on it, and the upgraded instances differ from the fresh installs.
func upgradeDifferences(baseline *evidence.Baseline, before, after, otherAfter *evidence.State) []evidence.Difference {
	freshInstall := baseline.First[0]
	upgraded, fresh := commonLeaves(after, otherAfter), commonLeaves(freshInstall, baseline.First[1])
	var found []evidence.Difference
	add := func(kind evidence.DifferenceKind, child evidence.Ref, field string) {
		if d := (evidence.Difference{Kind: kind, Child: child, Field: field}); !slices.Contains(found, d) {
			found = append(found, d)
		}
	}
	for _, child := range freshInstall.Children {
		has, exists := upgraded[child.Ref]
		wants, isSteady := fresh[child.Ref]
		if isSteady && !exists {
			add(evidence.Missing, child.Ref, "")
			continue
		}
		for _, leaf := range evidence.ChangedLeaves(has.steady, wants.steady) {
			switch at := func(other evidence.Leaf) bool { return other.Path == leaf.Path }; {
			case slices.ContainsFunc(has.noisy, at) || slices.ContainsFunc(wants.noisy, at):
			case slices.ContainsFunc(wants.steady, at):
				add(evidence.Stale, child.Ref, leaf.Field)
			default:
				add(evidence.Sticky, child.Ref, leaf.Field)
			}
		}
	}
	for _, child := range after.Children {
		_, isSteady := upgraded[child.Ref]
		if _, wanted := fresh[child.Ref]; isSteady && !wanted && before.Child(child.Ref) != nil && !child.IsIrreplaceable() {
			add(evidence.LeftOver, child.Ref, "")
		}
	}
	return found
}

type leaves struct{ steady, noisy []evidence.Leaf }

// commonLeaves splits the leaves of each child that both instances have into steady leaves and noisy leaves.
func commonLeaves(one, other *evidence.State) map[evidence.Ref]leaves {
	common := map[evidence.Ref]leaves{}
	for _, child := range one.Children {
		if counterpart := other.Child(child.Ref); counterpart != nil && !child.IsOneShot() {
			// A time stamp can be the same in two instances that were created together.
			steady := slices.DeleteFunc(slices.Clone(child.Leaves()), evidence.Leaf.IsTimeStamp)
			common[child.Ref] = leaves{steady, evidence.ChangedLeaves(child.Leaves(), counterpart.Leaves())}
		}
	}
	return common
}
