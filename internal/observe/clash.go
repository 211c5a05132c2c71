package observe

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// noteUnnamed keeps the latest version of each object that has no instance's id in its name or namespace.
func (o *Observer) noteUnnamed(key Key, u *unstructured.Unstructured, exists bool) {
	if exists && !o.normal.isLearned && o.ids.Find(key.Namespace+"/"+key.Name) == "" {
		o.unnamed[key] = evidence.NewObject(u.Object)
	} else {
		delete(o.unnamed, key)
	}
}

// NameClashes lists the children that two instances of the same name need one each of, and that exist only once. Such a
// child is named after the custom resource, and its content names the namespace of only one instance.
func (o *Observer) NameClashes(first, second string) (clashes []*evidence.Object) {
	o.mu.Lock()
	defer o.mu.Unlock()
	isFor := func(child *evidence.Object, id, other string) bool {
		mentions := func(id string) bool {
			return slices.ContainsFunc(child.Leaves(), func(leaf evidence.Leaf) bool { return strings.Contains(leaf.Path+leaf.Value, id) })
		}
		return mentions(id) && !mentions(other)
	}
	var children []*evidence.Object
	for key, object := range o.unnamed {
		words := "-" + nameSeparators.Replace(key.Name) + "-"
		if o.index.creators[key] != "" && strings.Contains(words, "-"+nameSeparators.Replace(o.sample.Ref.Name)+"-") {
			children = append(children, object)
		}
	}
	for _, ids := range [][2]string{{first, second}, {second, first}} {
		for _, child := range children {
			// The other instance may have a child of its own, whose name has a digest of the namespace.
			hasCounterpart := slices.ContainsFunc(children, func(other *evidence.Object) bool {
				return other.Ref.GroupKind() == child.Ref.GroupKind() && isFor(other, ids[1], ids[0]) && haveSimilarNames(child, other)
			})
			if isFor(child, ids[0], ids[1]) && !hasCounterpart {
				clashes = append(clashes, evidence.NewObject(ReplaceText(child.Object, ids[0], o.sample.ShownAs).(map[string]any)))
			}
		}
	}
	slices.SortFunc(clashes, func(a, b *evidence.Object) int { return a.Ref.Compare(b.Ref) })
	return clashes
}

var nameSeparators = strings.NewReplacer(":", "-", ".", "-")

// haveSimilarNames reports whether two names differ only in a word that looks like a digest.
func haveSimilarNames(a, b *evidence.Object) bool {
	x, y := strings.Split(nameSeparators.Replace(a.GetName()), "-"), strings.Split(nameSeparators.Replace(b.GetName()), "-")
	differences := 0
	for i := range min(len(x), len(y)) {
		if x[i] != y[i] {
			differences++
			if !evidence.MadeUpEnding.MatchString(x[i]) && len(x[i]) != len(y[i]) {
				return false
			}
		}
	}
	return len(x) == len(y) && differences == 1
}
