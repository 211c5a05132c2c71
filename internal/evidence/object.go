package evidence

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Object is one Kubernetes object at one moment. Nothing may change it.
type Object struct {
	*unstructured.Unstructured

	// Ref is the same for this object in every instance: a generated name appears as a pattern.
	Ref Ref

	leaves func() []Leaf
	tokens func() map[Place]int
}

// Place is one token in one field of an object.
type Place struct {
	Field, Token string
}

// NewObject wraps content, which the caller must leave alone afterwards.
func NewObject(content map[string]any) *Object {
	u := &unstructured.Unstructured{Object: content}
	o := &Object{
		Unstructured: u,
		Ref:          Ref{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName()},
	}
	o.leaves = sync.OnceValue(func() []Leaf { return flatten(o.Ref.GroupKind(), content) })
	o.tokens = sync.OnceValue(func() map[Place]int { return countTokens(o.leaves()) })
	return o
}

// Replacing returns the same object with a text replaced in its leaves. Leaves are decoded, so this also replaces encoded text.
func (o *Object) Replacing(old, replacement string) *Object {
	replaced := *o
	replaced.leaves = sync.OnceValue(func() []Leaf {
		leaves := flatten(o.Ref.GroupKind(), o.Object)
		for i := range leaves {
			leaves[i].Value = strings.ReplaceAll(leaves[i].Value, old, replacement)
		}
		return leaves
	})
	replaced.tokens = sync.OnceValue(func() map[Place]int { return countTokens(replaced.leaves()) })
	return &replaced
}

// Named returns the same object under another Ref.Name.
func (o *Object) Named(name string) *Object {
	renamed := *o
	renamed.Ref.Name = name
	return &renamed
}

// Leaves lists the values that the object's author chose, sorted by path.
func (o *Object) Leaves() []Leaf { return o.leaves() }

// Tokens counts everything in the object that looks like a probe's token.
func (o *Object) Tokens() map[Place]int { return o.tokens() }

// Count is how often the token occurs anywhere in the object.
func (o *Object) Count(token string) int {
	total := 0
	for place, n := range o.Tokens() {
		if place.Token == token {
			total += n
		}
	}
	return total
}

// Int reads a number, or 0 where there is none.
func (o *Object) Int(path ...string) int64 {
	n, _, _ := unstructured.NestedInt64(o.Object, path...)
	return n
}

// Text reads a string, or "" where there is none.
func (o *Object) Text(path ...string) string {
	s, _, _ := unstructured.NestedString(o.Object, path...)
	return s
}

// Value reads any field without copying it, or nil where there is none.
func (o *Object) Value(path ...string) any {
	v, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	return v
}

// Condition reports whether the status has the named condition as "True".
func (o *Object) Condition(name string) bool {
	conditions, _ := o.Value("status", "conditions").([]any)
	for _, c := range conditions {
		if c, ok := c.(map[string]any); ok && c["type"] == name {
			return c["status"] == "True"
		}
	}
	return false
}

// IsReadyPod reports whether the object is a pod that would get traffic.
func (o *Object) IsReadyPod() bool {
	return o.Ref.GroupKind() == "Pod" && o.GetDeletionTimestamp() == nil && o.Condition("Ready")
}

func countTokens(leaves []Leaf) map[Place]int {
	counts := map[Place]int{}
	for _, leaf := range leaves {
		for _, token := range append(FindTokens(leaf.Key), FindTokens(leaf.Value)...) {
			counts[Place{leaf.Field, token}]++
		}
	}
	return counts
}

// IsCustomResource is false of Kubernetes' own kinds.
func (o *Object) IsCustomResource() bool {
	group := o.GroupVersionKind().Group
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

// Names reports whether a value in the object, other than the object's own name, is the name of another object.
func (o *Object) Names(other Ref) bool {
	return slices.ContainsFunc(o.Leaves(), func(leaf Leaf) bool {
		return !Within(leaf.Path, "metadata.labels") && (leaf.Value == other.Name || strings.HasSuffix(leaf.Value, "/"+other.Name))
	})
}
