package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const onlyEarlierJudged = ", so daytwo judged only what it created before that error"

// facts returns the baseline as it is now.
func (b *baseline) facts() *evidence.Baseline {
	w := b.worker
	normal, health := w.observer.Normal(), w.observer.Health()
	facts := &evidence.Baseline{
		Placement: w.instances.placement, Noise: normal.Noise, Masked: normal.Masked, Panics: normal.Panics,
		Pace: b.pace(), Aged: b.isAged.Load(), Unreachable: health.Unreachable != "",
	}
	b.mu.Lock()
	facts.First, facts.Last, facts.NameClashes = b.first, b.first, b.nameClashes
	b.mu.Unlock()
	if b.instances == nil {
		return facts
	}
	facts.Last, facts.Age = [2]*evidence.State(b.states()), time.Since(b.created[0])
	facts.Aged = facts.Aged || facts.Age >= facts.Pace.Long
	if i := slices.IndexFunc(facts.Last[0].Children, (*evidence.Object).WantsPodsAndHasNone); i >= 0 && facts.Last[0].PodFailure != "" {
		facts.PodsFail = fmt.Sprintf("Kubernetes cannot create the pods of %s", facts.Last[0].Children[i].Ref)
	} else if b.podsFail {
		facts.PodsFail = fmt.Sprintf("the pods of a fresh install were not ready within %s", rolloutLimit)
	}
	facts.InstallIncomplete = facts.PodsFail != "" || health.Error != "" || health.Panic != "" || facts.Unreachable ||
		len(facts.Last[0].Rejections)+len(facts.Last[1].Rejections) > 0
	for _, u := range w.observer.Unattributed() {
		facts.InstallIncomplete = facts.InstallIncomplete || u.OfBaseline
		if u.DeniedByRBAC {
			facts.Denied = append(facts.Denied, u.Rejection)
		}
	}
	return facts
}

// notChecked lists what was not checked for reasons other than a single case, such as the controller's errors on a fresh install.
func (b *baseline) notChecked(record *evidence.Record) (entries []evidence.NotChecked) {
	add := func(code evidence.Reason, quote, format string, args ...any) {
		entry := evidence.Because(code, format, args...).Quoting(b.worker.observer.Shown(quote))
		if !slices.ContainsFunc(entries, func(old evidence.NotChecked) bool { return old.Reason == entry.Reason }) {
			entries = append(entries, *entry)
		}
	}
	if b.instances == nil {
		add(evidence.NotAsked, "", "there is no sample, so daytwo tested only the controller's own workload")
		return entries
	}
	b.addFromRequests(record.Baseline, add)
	b.addFromLog(len(entries) > 0, add)
	if reason := record.Baseline.PodsFail; reason != "" {
		add(evidence.PodsFail, record.Baseline.Last[0].PodFailure, "%s, so daytwo did not see what the controller does once they run",
			reason)
	}
	if unwatched := b.worker.observer.Unwatched(); unwatched != nil {
		add(evidence.Unsupported, "", "these kinds could not be watched, so children among them were not seen: %s",
			strings.Join(unwatched, ", "))
	}
	if b.worker.env.Scratch != nil {
		add(evidence.Unsupported, "", "on a cluster, children outside the instance's namespace are not seen")
	}
	states := []*evidence.State{record.Baseline.Last[0]}
	for _, h := range record.Cases {
		if h.IsJudged() && len(h.Observations) > 0 && !h.IsAboutChildren {
			states = append(states, h.Last().After)
		}
	}
	for _, s := range states {
		for _, field := range s.Flapping {
			add(evidence.Flapping, "", "%s kept changing on its own, so daytwo did not wait for it", field)
		}
	}
	return entries
}

type addNotChecked func(code evidence.Reason, quote, format string, args ...any)

func (b *baseline) addFromRequests(facts *evidence.Baseline, add addNotChecked) {
	const onInstall = "on a fresh install %s, so daytwo did not see what depends on that request"
	observer := b.worker.observer
	for _, rejection := range slices.Concat(facts.Last[0].Rejections, facts.Last[1].Rejections) {
		add(evidence.ControllerError, rejection.Message, onInstall, rejection.Outcome())
	}
	for _, u := range observer.Unattributed() {
		if u.OfBaseline {
			add(evidence.ControllerError, u.Message, onInstall, u.Outcome())
		} else {
			add(evidence.NotAttributed, u.Message, "%s, and daytwo cannot trace that request to one case", u.Outcome())
		}
	}
	_, shared := observer.CreatedSince(b.began)
	for _, ref := range slices.Concat(shared, observer.SharedElsewhere()) {
		add(evidence.NotAttributed, "", "the controller creates a %s that belongs to no single instance, so it was not compared", ref.Kind)
	}
	for _, kind := range slices.Sorted(slices.Values(observer.Health().MissingKinds)) {
		add(evidence.MissingKind, "", "%s", describeMissingKind(kind))
	}
}

// addFromLog leaves out a logged error that a rejected request may explain.
func (b *baseline) addFromLog(hasRequestEntries bool, add addNotChecked) {
	health := b.worker.observer.Health()
	if health.Unreachable != "" {
		add(evidence.NeedsApplication, health.Unreachable,
			"no container runs here, and the controller cannot reach its application"+onlyEarlierJudged)
	} else if health.Error != "" && (!hasRequestEntries || len(b.states()[0].Rejections) == 0) {
		add(evidence.ControllerError, health.Error, "on a fresh install the controller logs an error"+onlyEarlierJudged)
	}
	if health.Panic != "" {
		add(evidence.ControllerError, health.Panic, "the controller panics on a fresh install too, so this panic does not count as a crash")
	}
}

// describeMissingKind says how to supply a kind, given as "KIND in VERSION".
func describeMissingKind(kind string) string {
	_, version, _ := strings.Cut(kind, " in ")
	if group, _, _ := strings.Cut(version, "/"); scheme.Scheme.IsGroupRegistered(group) {
		return "the controller asks for " + kind + ", which this Kubernetes does not serve"
	}
	return "the controller asks for " + kind + ", which no CRD serves; add that CRD's file with --install"
}
