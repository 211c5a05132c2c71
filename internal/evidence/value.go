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

// valueLeaf is one leaf that a Value changes.
type valueLeaf struct {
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

// valueLeaves keeps the leaves on which the trial's own installs agree with the earlier ones.
// Pods and Jobs are replaced and not updated, often only once the application answers.
func (t *Trial) valueLeaves(child Ref) (leaves []valueLeaf) {
	before, fresh := t.Before.Child(child), t.Fresh.Child(child)
	if before == nil || fresh == nil || fresh.isPast() || child.Kind == "Pod" {
		return nil
	}
	for _, leaf := range ChangedLeaves(before.Leaves(), fresh.Leaves()) {
		old, wanted := valuesAt(before, leaf.Path), valuesAt(fresh, leaf.Path)
		if !t.Expected.Noise[LeafKind{child.GroupKind(), leaf.Path}] && !slices.ContainsFunc(slices.Concat(old, wanted), timeStamp.MatchString) &&
			slices.Equal(old, valuesAt(t.Expected.Before.Child(child), leaf.Path)) && slices.Equal(wanted, valuesAt(t.Expected.After.Child(child), leaf.Path)) {
			leaves = append(leaves, valueLeaf{leaf, old, without(wanted, old), without(old, wanted)})
		}
	}
	return leaves
}

// compareValue counts only a value from one of the two installs. A third one is the child's own.
func (t *Trial) compareValue(updated *Object) (found []Difference) {
	for _, leaf := range t.valueLeaves(updated.Ref) {
		now := valuesAt(updated, leaf.Path)
		stayed := len(without(leaf.leaving, now)) < len(leaf.leaving)
		d := Difference{Kind: Stale, Child: updated.Ref, Field: outerField(leaf.Field), Mark: t.Marks[0], Path: leaf.Path}
		if len(leaf.arriving) == 0 && stayed {
			d.Kind = Sticky
		} else if len(without(leaf.arriving, now)) == 0 || !stayed && !slices.Equal(now, leaf.before) {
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

// valueRoutes has no field for a child that only one of the two installs has.
func (t *Trial) valueRoutes() (routes []Route) {
	for _, child := range t.Fresh.Children {
		for _, leaf := range t.valueLeaves(child.Ref) {
			routes = append(routes, Route{Source: t.Marks[0].Source, Child: child.Ref, Field: outerField(leaf.Field)})
		}
	}
	for _, child := range slices.Concat(t.Before.Children, t.Fresh.Children) {
		if !child.isPast() && (t.Before.Child(child.Ref) == nil) != (t.Fresh.Child(child.Ref) == nil) {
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

var (
	secretField = regexp.MustCompile(`(?i)pass|secret|token|key$|credential|auth`)
	// plainText is a word, a number, a quantity, a version or an image. It has no room for "user:password@" or "key=value".
	plainText = regexp.MustCompile(`^[\w./-]{1,80}(:v?\d[\w.-]{0,30})?%?$`)
)

// IsPrintable reports whether a report may show a user's value: a scalar that, by its field and its form, is no secret.
func IsPrintable(field string, value any) bool {
	switch value := value.(type) {
	case bool:
		return true
	case int64, float64:
		return !secretField.MatchString(field)
	case string:
		return !secretField.MatchString(field) && plainText.MatchString(value) && !LooksRandom(value)
	default:
		return false
	}
}
