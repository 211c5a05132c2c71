package evidence

import (
	"regexp"
	"slices"
	"strings"
)

// A boolean or a number cannot hold a token. What such a value does is its footprint:
// the leaves in which a fresh install with it differs from a fresh install without.

// Value is the Kind of a Mark that stands for any other field than a map's entry. Its
// Old and New are for people to read.
const Value MapKind = "value"

// AsInSample is shown for a value of the user's, which may be a secret.
const AsInSample = "the sample's value"

// LeafKind is a leaf of all the objects of one kind.
type LeafKind struct{ Kind, Path string }

// Expectation is what a trial of a Value has to go by.
type Expectation struct {
	// Episode has earlier fresh installs with the old and with the new value.
	Episode
	Noise map[LeafKind]bool
}

// trace is one leaf of a footprint.
type trace struct {
	Leaf
	before, arriving, leaving []string
}

var timeStamp = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d|^\d{10}(\d{3})?$`)

// IsTimeStamp is true of a leaf that two installs share only if they are made together.
func (l Leaf) IsTimeStamp() bool { return timeStamp.MatchString(l.Value) }

// valuesAt lists, sorted, the values of a leaf. The object may be nil.
func valuesAt(o *Object, path string) (values []string) {
	if o == nil {
		return nil
	}
	leaves := o.Leaves()
	i, _ := slices.BinarySearchFunc(leaves, path, func(l Leaf, path string) int { return strings.Compare(l.Path, path) })
	for ; i < len(leaves) && leaves[i].Path == path; i++ {
		values = append(values, leaves[i].Value)
	}
	return values
}

func without(values, others []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return slices.Contains(others, value) })
}

// footprint keeps the leaves on which the trial's own installs agree with the earlier ones.
// Pods and Jobs are replaced and not updated, often only once the application answers.
func (t *Trial) footprint(child Ref) (traces []trace) {
	before, fresh := t.Before.Child(child), t.Fresh.Child(child)
	if before == nil || fresh == nil || isHistory(fresh) || child.Kind == "Pod" {
		return nil
	}
	for _, leaf := range ChangedLeaves(before.Leaves(), fresh.Leaves()) {
		old, wanted := valuesAt(before, leaf.Path), valuesAt(fresh, leaf.Path)
		if !t.Expected.Noise[LeafKind{child.GroupKind(), leaf.Path}] && !slices.ContainsFunc(slices.Concat(old, wanted), timeStamp.MatchString) &&
			slices.Equal(old, valuesAt(t.Expected.Before.Child(child), leaf.Path)) && slices.Equal(wanted, valuesAt(t.Expected.After.Child(child), leaf.Path)) {
			traces = append(traces, trace{leaf, old, without(wanted, old), without(old, wanted)})
		}
	}
	return traces
}

// compareFootprint counts only a value from one of the two installs. A third one is the child's own.
func (t *Trial) compareFootprint(updated *Object) (found []Difference) {
	for _, trace := range t.footprint(updated.Ref) {
		now := valuesAt(updated, trace.Path)
		stayed := len(without(trace.leaving, now)) < len(trace.leaving)
		d := Difference{Kind: Stale, Child: updated.Ref, Field: outerField(trace.Field), Mark: t.Marks[0], Path: trace.Path}
		if len(trace.arriving) == 0 && stayed {
			d.Kind = Sticky
		} else if len(without(trace.arriving, now)) == 0 || !stayed && !slices.Equal(now, trace.before) {
			continue
		}
		if !slices.ContainsFunc(found, func(other Difference) bool { return other.Kind == d.Kind && other.Field == d.Field }) {
			found = append(found, d)
		}
	}
	// One value that has taken another's place is one fault.
	return slices.DeleteFunc(slices.Clone(found), func(d Difference) bool {
		return d.Kind == Sticky && slices.ContainsFunc(found, func(other Difference) bool { return other.Kind == Stale && other.Field == d.Field })
	})
}

var kubernetesType = regexp.MustCompile(`^(spec\..*?\b(?:affinity|tolerations|topologySpreadConstraints|securityContext|resources|env|envFrom|ports|\w+Probe|lifecycle|volumes|volumeMounts|imagePullSecrets|volumeClaimTemplates))[.[]`)

// outerField names one of Kubernetes' types as a whole, which is how controllers copy it.
func outerField(field string) string {
	if match := kubernetesType.FindStringSubmatch(field); match != nil {
		return match[1]
	}
	return field
}

// footprintRoutes has no field for a child that only one of the two installs has.
func (t *Trial) footprintRoutes() (routes []Route) {
	for _, child := range t.Fresh.Children {
		for _, trace := range t.footprint(child.Ref) {
			routes = append(routes, Route{Source: t.Marks[0].Source, Child: child.Ref, Field: outerField(trace.Field)})
		}
	}
	for _, child := range slices.Concat(t.Before.Children, t.Fresh.Children) {
		if !isHistory(child) && (t.Before.Child(child.Ref) == nil) != (t.Fresh.Child(child.Ref) == nil) {
			routes = append(routes, Route{Source: t.Marks[0].Source, Child: child.Ref})
		}
	}
	return routes
}

// Sides returns the values of a Difference's leaf that only the twin has, and that only the
// updated instance has. They may be secret.
func (t *Trial) Sides(d Difference) (fresh, updated []string) {
	fresh, updated = valuesAt(t.Fresh.Child(d.Child), d.Path), valuesAt(t.After.Child(d.Child), d.Path)
	return without(fresh, updated), without(updated, fresh)
}

// Coverage counts the scalar fields below one field of the owner's spec.
type Coverage struct {
	Owner Ref    `json:"owner"`
	Field string `json:"field"`
	// Offered are all that the schema has, and Probed those that were updated and compared.
	Offered int `json:"offered"`
	Probed  int `json:"probed"`
	// NoEffect did nothing on a fresh install, and Refused had no value that could be installed.
	NoEffect int `json:"noEffect"`
	Refused  int `json:"refused"`
}
