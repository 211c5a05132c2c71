package rule

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// A cause identifies one thing to fix in the controller.

func cause(e *facts, parts ...string) string {
	return evidence.Digest(append([]string{e.Resource.GroupKind(), e.Resource.Namespace, e.Resource.Name}, parts...)...)
}

func objectCause(e *facts, what string, ref evidence.Ref) string {
	return cause(e, what, ref.GroupKind(), ref.Name)
}

// selectorCause is the cause for a map of the custom resource that the controller copies into selectors.
func selectorCause(e *facts, source string) string {
	return cause(e, "selector", source)
}

// crashCause is the line that panics if the log shows the line, and otherwise the field.
func crashCause(e *facts, crash *evidence.Crash, field string) string {
	return cause(e, "crash", cmp.Or(crash.Line, field))
}

// rejectionCause is the single cause of all findings in a trial whose update was rejected,
// because a controller stops at its first error. It is "" if the update was not rejected.
func rejectionCause(e *facts, t *evidence.Trial) string {
	if spots := failedBlindSpots(e, t); len(spots) > 0 {
		return blindCause(e, spots[0].Watch)
	}
	if denied := deniedRequests(e, t); len(denied) > 0 {
		return cause(e, "rbac", denied[0].Resource.GroupResource().String())
	}
	rejected := immutableRejections(t)
	if len(rejected) == 0 {
		return ""
	}
	if pins := selector.Pins(t); slices.ContainsFunc(pins, func(p selector.Pin) bool { return p.Fixed }) {
		return selectorCause(e, pins[0].Mark.Source)
	}
	return objectCause(e, "immutable", rejected[0].Object)
}

func differenceCause(e *facts, t *evidence.Trial, d evidence.Difference) string {
	switch rejection := rejectionCause(e, t); {
	case rejection != "":
		return rejection
	case t.Circumstance != "":
		return cause(e, "interrupted")
	case followsFromSelector(t, d):
		return selectorCause(e, d.Mark.Source)
	case t.After.Panic != nil:
		return crashCause(e, t.After.Panic, t.Marks[0].Source)
	case d.Field != "" && isNeverUpdated(e, d.Child) &&
		(t.Expected == nil || !slices.ContainsFunc(e.trials, func(other *evidence.Trial) bool { return other.Changed(d.Child) })):
		return objectCause(e, "never updated", d.Child)
	case isInUnchangingPodSpec(e, d):
		return objectCause(e, "pod spec never updated", d.Child)
	default:
		return cause(e, "source", d.Mark.Source)
	}
}

// followsFromSelector reports whether the difference is in a selector that copies
// the label, or in the labels that such a selector must match.
func followsFromSelector(t *evidence.Trial, d evidence.Difference) bool {
	pins := selector.Pins(t)
	if len(pins) > 0 && strings.HasSuffix(d.Field, "template.metadata.labels") {
		return true
	}
	return slices.ContainsFunc(pins, func(p selector.Pin) bool { return p.Holder.Ref == d.Child && evidence.Within(d.Field, p.Field) })
}

// isNeverUpdated looks only at the updates of maps, because every run and every shard tries those updates.
func isNeverUpdated(e *facts, child evidence.Ref) bool {
	return !slices.ContainsFunc(slices.Concat(e.trials, e.controls), func(t *evidence.Trial) bool {
		return t.Expected == nil && t.Changed(child)
	})
}

// isInUnchangingPodSpec is true of a child of which the controller updates other parts at most, such as the replicas.
func isInUnchangingPodSpec(e *facts, d evidence.Difference) bool {
	podSpec := "spec.template.spec"
	if d.Child.GroupKind() == "Pod" {
		podSpec = "spec"
	}
	return evidence.Within(d.Field, podSpec) && !slices.ContainsFunc(slices.Concat(e.trials, e.controls), func(t *evidence.Trial) bool {
		before, after, path := t.Before.Child(d.Child), t.Final().Child(d.Child), strings.Split(podSpec, ".")
		return before != nil && after != nil && !reflect.DeepEqual(before.Value(path...), after.Value(path...))
	})
}
