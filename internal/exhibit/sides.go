package exhibit

import (
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// Sides is a finding's object in two states, line by line.
type Sides struct {
	Object evidence.Ref
	// Left is "" if there is only one state.
	Left, Right string
	Runs        []Run
}

// Run is a series of lines that are either all the same on both sides, or all different.
type Run struct {
	Same        bool
	Left, Right []string
}

// SidesOf compares the finding's object with a fresh install, or else with the object's earlier state. It returns nil if
// neither side has the object. If the object is the same on both sides, SidesOf compares the workload that its selector
// misses instead.
func SidesOf(f finding.Finding) *Sides {
	f = unredacted(f)
	sides := compare(f, f.Object)
	if sides == nil || len(sides.Runs) > 1 || sides.Left == "" {
		return sides
	}
	for _, target := range LinksOf(f) {
		isMissed := slices.ContainsFunc(target.Links, func(l Link) bool { return l.Object == f.Object && l.Fault != "" })
		if workload := compare(f, target.Object); isMissed && workload != nil && len(workload.Runs) > 1 {
			return workload
		}
	}
	return sides
}

func compare(f finding.Finding, object evidence.Ref) *Sides {
	snapshots, outliner := f.Snapshots, newOutliner(f.Field, f.Snapshots.At)
	sides, other := &Sides{Object: object, Left: "Fresh install", Right: "Updated"}, snapshots.Fresh
	if other == nil {
		sides.Left, sides.Right, other = "Before", "After", snapshots.Before
	}
	left, right := find(other, object), find(snapshots.At, object)
	if left == nil && right == nil {
		return nil
	}
	b := linesOf(right, outliner)
	if other == nil {
		return &Sides{Object: object, Right: "As installed", Runs: []Run{{Right: b}}}
	}
	a := linesOf(left, outliner)
	for _, op := range difflib.NewMatcherWithJunk(a, b, false, nil).GetOpCodes() {
		sides.Runs = append(sides.Runs, Run{Same: op.Tag == 'e', Left: a[op.I1:op.I2], Right: b[op.J1:op.J2]})
	}
	return sides
}

// linesOf leaves out the fields that the API server sets differently for every object.
func linesOf(o *evidence.Object, outliner *outliner) []string {
	if o == nil {
		return []string{"# It does not exist."}
	}
	shown := o.DeepCopy().Object
	for _, path := range []string{
		"status", "metadata.uid", "metadata.resourceVersion", "metadata.generation",
		"metadata.creationTimestamp", "metadata.ownerReferences",
	} {
		unstructured.RemoveNestedField(shown, strings.Split(path, ".")...)
	}
	if o.Ref.GroupKind() == "Service" && o.Text("spec", "clusterIP") != "None" {
		unstructured.RemoveNestedField(shown, "spec", "clusterIP")
		unstructured.RemoveNestedField(shown, "spec", "clusterIPs")
	}
	return strings.Split(strings.TrimSuffix(asYAML(outliner.outline(shown, nil, o.Ref.GroupKind() == "Secret")), "\n"), "\n")
}
