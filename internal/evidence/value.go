package evidence

import (
	"regexp"
	"slices"
	"strings"
)

// A boolean or a number cannot hold a token. So daytwo looks for the effect of the value:
// the leaves in which a fresh install with it differs from a fresh install without it.

// Value is the Kind of a Mark that sets a field instead of an entry of a map. Such a mark's Old and New are only for display.
const Value MapKind = "value"

// AsInSample is shown instead of a value from the user's sample, which may be a secret.
const AsInSample = "the sample's value"

// LeafKind is a leaf of all the objects of one kind.
type LeafKind struct{ Kind, Path string }

// Expectation is the effect that a Value is expected to have.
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

// IsTimeStamp reports whether the leaf holds a time. Two installs share such a value only if they are created together.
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

// valueLeaves lists the leaves of a child that the value changes, both in the trial's own installs and in the earlier
// installs. It skips Pods and Jobs, which controllers replace instead of updating, often only once the application
// answers.
func (t *Trial) valueLeaves(child Ref) (leaves []valueLeaf) {
	before, fresh := t.Before.Child(child), t.Fresh.Child(child)
	if before == nil || fresh == nil || fresh.isHistorical() || child.Kind == "Pod" {
		return nil
	}
	for _, leaf := range ChangedLeaves(before.Leaves(), fresh.Leaves()) {
		old, wanted := valuesAt(before, leaf.Path), valuesAt(fresh, leaf.Path)
		if !t.Expected.Noise[LeafKind{child.GroupKind(), leaf.Path}] &&
			!slices.ContainsFunc(slices.Concat(old, wanted), timeStamp.MatchString) &&
			slices.Equal(old, valuesAt(t.Expected.Before.Child(child), leaf.Path)) &&
			slices.Equal(wanted, valuesAt(t.Expected.After.Child(child), leaf.Path)) {
			leaves = append(leaves, valueLeaf{leaf, old, without(wanted, old), without(old, wanted)})
		}
	}
	return leaves
}

// compareValue reports a leaf only if it still has the old install's value. Any third value is specific to this child.
func (t *Trial) compareValue(updated *Object) (found []Difference) {
	for _, leaf := range t.valueLeaves(updated.Ref) {
		now := valuesAt(updated, leaf.Path)
		stayed := len(without(leaf.leaving, now)) < len(leaf.leaving)
		d := Difference{Kind: Stale, Child: updated.Ref, Field: OuterField(leaf.Field), Mark: t.Marks[0], Path: leaf.Path}
		// Without the field, a fresh install may have a default. That the default is not restored does not show that updates fail.
		isRemoval := len(leaf.arriving) == 0 || d.Mark.New == ""
		if isRemoval && stayed {
			d.Kind = Sticky
		} else if len(without(leaf.arriving, now)) == 0 || !stayed && !slices.Equal(now, leaf.before) {
			continue
		}
		if !slices.ContainsFunc(found, func(other Difference) bool { return other.Kind == d.Kind && other.Field == d.Field }) {
			found = append(found, d)
		}
	}
	// An old value in the place of the new value is one fault, so it is not also reported as Sticky.
	return slices.DeleteFunc(slices.Clone(found), func(d Difference) bool {
		return d.Kind == Sticky &&
			slices.ContainsFunc(found, func(other Difference) bool { return other.Kind == Stale && other.Field == d.Field })
	})
}

var kubernetesType = regexp.MustCompile(`^(spec\..*?\b(?:affinity|tolerations|topologySpreadConstraints|securityContext|resources|` +
	`env|envFrom|ports|\w+Probe|lifecycle|volumes|volumeMounts|imagePullSecrets|volumeClaimTemplates))[.[]`)

// OuterField cuts a field at the Kubernetes type that contains it, because controllers copy such a type as a whole.
func OuterField(field string) string {
	if match := kubernetesType.FindStringSubmatch(field); match != nil {
		return match[1]
	}
	return field
}

// valueDestinations lists where the value propagates to. Field is "" for a child that only one of the two installs has.
func (t *Trial) valueDestinations() (destinations []Destination) {
	for _, child := range t.Fresh.Children {
		for _, leaf := range t.valueLeaves(child.Ref) {
			destinations = append(destinations, Destination{Source: t.Marks[0].Source, Child: child.Ref, Field: OuterField(leaf.Field)})
		}
	}
	for _, child := range slices.Concat(t.Before.Children, t.Fresh.Children) {
		if !child.isHistorical() && (t.Before.Child(child.Ref) == nil) != (t.Fresh.Child(child.Ref) == nil) {
			destinations = append(destinations, Destination{Source: t.Marks[0].Source, Child: child.Ref})
		}
	}
	return destinations
}

// Sides returns the values of a Difference's leaf that only the fresh install has, and the values that only the updated
// instance has. The values may be secret.
func (t *Trial) Sides(d Difference) (fresh, updated []string) {
	fresh, updated = valuesAt(t.Fresh.Child(d.Child), d.Path), valuesAt(t.After.Child(d.Child), d.Path)
	return without(fresh, updated), without(updated, fresh)
}

var (
	secretField = regexp.MustCompile(`(?i)pass|secret|token|key$|credential|auth`)
	// plainText is a word, a number, a quantity, a version or an image. It has no room for "user:password@" or "key=value".
	plainText = regexp.MustCompile(`^[\w./-]{1,80}(:v?\d[\w.-]{0,30})?%?$`)
)

// IsAboutSecrets reports whether a text has a word such as "password" or "Secret" in it.
func IsAboutSecrets(text string) bool { return secretField.MatchString(text) }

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

// MayHoldCredential reports whether a user's text is, or contains, a password. The password may be an ordinary word.
func MayHoldCredential(field, text string) bool {
	var found Secrets
	found.addCredentialsIn(text)
	return len(found.values) > 0 || isCredential(field, text)
}
