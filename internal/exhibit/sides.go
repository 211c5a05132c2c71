package exhibit

import (
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// Sides is a finding's object in two states, line by line.
type Sides struct {
	// Left is "" if there is only one state.
	Left, Right string
	Runs        []Run
}

// Run is lines that are the same on both sides, or that are not.
type Run struct {
	Same        bool
	Left, Right []string
}

// SidesOf compares the object with its twin, or else with what it was. It is nil if neither has it.
func SidesOf(f finding.Finding) *Sides {
	sight := f.Sight
	sides, other := &Sides{Left: "Fresh install", Right: "Updated"}, sight.Fresh
	if other == nil {
		sides.Left, sides.Right, other = "Before", "After", sight.Before
	}
	left, right := find(other, f.Object), find(sight.At, f.Object)
	if left == nil && right == nil {
		return nil
	}
	b := linesOf(right, sight.Secrets)
	if other == nil {
		return &Sides{Right: "As installed", Runs: []Run{{Right: b}}}
	}
	a := linesOf(left, sight.Secrets)
	for _, op := range difflib.NewMatcherWithJunk(a, b, false, nil).GetOpCodes() {
		sides.Runs = append(sides.Runs, Run{Same: op.Tag == 'e', Left: a[op.I1:op.I2], Right: b[op.J1:op.J2]})
	}
	return sides
}

// linesOf leaves out what the API server gives each object anew.
func linesOf(o *evidence.Object, secrets *evidence.Secrets) []string {
	if o == nil {
		return []string{"# It does not exist."}
	}
	shown := redacted(o, secrets).Object
	for _, path := range []string{
		"status", "metadata.uid", "metadata.resourceVersion", "metadata.generation", "metadata.creationTimestamp", "metadata.ownerReferences",
	} {
		unstructured.RemoveNestedField(shown, strings.Split(path, ".")...)
	}
	if o.Ref.GroupKind() == "Service" && o.Text("spec", "clusterIP") != "None" {
		unstructured.RemoveNestedField(shown, "spec", "clusterIP")
		unstructured.RemoveNestedField(shown, "spec", "clusterIPs")
	}
	return strings.Split(strings.TrimSuffix(asYAML(shown), "\n"), "\n")
}
