package selector

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Namespaces lists where the selector looks, if that can be told from names alone.
func (u *Use) Namespaces() (names []string, named bool) {
	switch {
	case u.Scope.IsOwn():
		return []string{u.Holder.Namespace}, true
	case u.Scope.All:
		return nil, false
	}
	names = slices.Clone(u.Scope.Names)
	if u.Scope.Selector != nil {
		terms := TermsOf(u.Scope.Selector)
		i := slices.IndexFunc(terms, func(t labels.Requirement) bool { return t.Key() == corev1.LabelMetadataName && Wanted(&t) != nil })
		if i < 0 {
			return nil, false
		}
		names = append(names, Wanted(&terms[i])...)
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

// IsOwnNamespaceOnly reports whether the selector looks in its holder's namespace and no other.
func (u *Use) IsOwnNamespaceOnly() bool {
	names, named := u.Namespaces()
	return named && len(names) == 1 && (names[0] == u.Holder.Namespace || names[0] == u.Holder.Ref.Namespace)
}

// covers says whether a namespace is in a selector's scope. If the Namespace object was not read, only its
// kubernetes.io/metadata.name label is known.
func (inv *Inventory) covers(u *Use, namespace string) fit {
	if u.Scope.Selector == nil || slices.Contains(u.Scope.Names, namespace) {
		return fits
	}
	object := inv.Find(Key{Kind: "Namespace", Name: namespace})
	set := labels.Set{corev1.LabelMetadataName: namespace}
	if object != nil {
		return fitIf(u.Scope.Selector.Matches(labels.Merge(object.Labels, set)))
	}
	covered := fits
	for _, term := range TermsOf(u.Scope.Selector) {
		if term.Key() != corev1.LabelMetadataName {
			covered = mayFit
		} else if !term.Matches(set) {
			return fails
		}
	}
	return covered
}

// fewNamespaces is the most namespaces that are worth searching one by one.
const fewNamespaces = 50

// indexesOf returns indexes that hold every candidate whose namespace fits the selector's scope at least as well as least.
func (inv *Inventory) indexesOf(u *Use, least fit) []*index {
	var indexes []*index
	names, named := u.Namespaces()
	if !named && u.Scope.Selector != nil {
		declared, unknown := inv.namespaceIndex().shortlists(TermsOf(u.Scope.Selector))[0], inv.undeclared()
		// A namespace whose labels are unknown is sure to fit only if the selector tests nothing but the name.
		isOtherLabel := func(t labels.Requirement) bool { return t.Key() != corev1.LabelMetadataName }
		if least == fits && slices.ContainsFunc(TermsOf(u.Scope.Selector), isOtherLabel) {
			unknown = nil
		}
		named = declared.size()+len(unknown) <= fewNamespaces
		if named {
			names = slices.Concat(u.Scope.Names, unknown)
			for _, c := range slices.Concat(declared...) {
				names = append(names, c.Object.Ref.Name)
			}
			slices.Sort(names)
			names = slices.Compact(names)
		}
	}
	if !named {
		indexes = append(indexes, inv.everywhere()[u.Target])
	}
	for _, name := range names {
		indexes = append(indexes, inv.byNamespace[place{u.Target, name}])
	}
	return slices.DeleteFunc(indexes, func(x *index) bool { return x == nil })
}

func (inv *Inventory) indexNamespaces() *index {
	x := newIndex()
	for _, e := range inv.namespaces {
		x.add(&Candidate{Object: e, Labels: labels.Merge(e.Labels, labels.Set{corev1.LabelMetadataName: e.Ref.Name})})
	}
	return x
}

// findUndeclared lists the namespaces that have candidates and no Namespace object.
func (inv *Inventory) findUndeclared() (names []string) {
	for at := range inv.byNamespace {
		if inv.Find(Key{Kind: "Namespace", Name: at.namespace}) == nil {
			names = append(names, at.namespace)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// MislabelledNamespace finds a Namespace whose name the namespaceSelector uses as the value of a label that the
// Namespace does not have.
func (inv *Inventory) MislabelledNamespace(u *Use) *Entry {
	if u.Scope.Selector == nil || inv.SelectsNamespace(u) {
		return nil
	}
	for _, term := range TermsOf(u.Scope.Selector) {
		for _, value := range Wanted(&term) {
			object := inv.Find(Key{Kind: "Namespace", Name: value})
			if object != nil && term.Key() != corev1.LabelMetadataName && !term.Matches(object.Labels) {
				return object
			}
		}
	}
	return nil
}

// DependsOnNamespaceLabels reports whether a match depends on the labels of a namespace whose Namespace object was not read.
func (inv *Inventory) DependsOnNamespaceLabels(u *Use) bool {
	return u.Scope.Selector != nil && len(inv.undeclared()) > 0 &&
		inv.Match(u, func(c *Candidate) bool { return inv.covers(u, c.Object.Namespace) == mayFit }) != nil
}

// SelectsNamespace reports whether any of the Namespace objects is in scope.
func (inv *Inventory) SelectsNamespace(u *Use) bool {
	if u.Scope.Selector == nil {
		return len(inv.namespaces) > 0
	}
	return slices.ContainsFunc(u.Scope.Names, func(name string) bool { return inv.Find(Key{Kind: "Namespace", Name: name}) != nil }) ||
		slices.ContainsFunc(inv.namespaceIndex().shortlists(TermsOf(u.Scope.Selector))[0], func(part []*Candidate) bool {
			return slices.ContainsFunc(part, func(c *Candidate) bool { return inv.covers(u, c.Object.Ref.Name) != fails })
		})
}
