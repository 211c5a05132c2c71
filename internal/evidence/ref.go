// Package evidence holds the read-only facts that rules judge: objects before
// and after an update, the fresh installs to compare with, and the controller's API requests.
package evidence

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// Ref names an object.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
}

// String gives the short form that messages use, such as "Service cache".
func (r Ref) String() string {
	return strings.TrimSpace(r.Kind + " " + r.Name)
}

// Qualified is String with the namespace, unless that is the default.
func (r Ref) Qualified() string {
	if r.Namespace == "" || r.Namespace == "default" {
		return r.String()
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// GroupKind is the kind with its API group, as in "Deployment.apps" or "Service".
func (r Ref) GroupKind() string {
	if group, _, grouped := strings.Cut(r.APIVersion, "/"); grouped {
		return r.Kind + "." + group
	}
	return r.Kind
}

// IsSame reports whether two references name one object, in any version of its API.
func (r Ref) IsSame(other Ref) bool {
	return r.GroupKind() == other.GroupKind() && r.Namespace == other.Namespace && r.Name == other.Name
}

// Compare orders references by kind and then by name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(
		cmp.Compare(r.Kind, other.Kind),
		cmp.Compare(r.Namespace, other.Namespace),
		cmp.Compare(r.Name, other.Name),
		cmp.Compare(r.APIVersion, other.APIVersion),
	)
}

// Digest makes a short, stable name from its parts.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:6])
}

// IsPattern is true of a child whose name differs from instance to instance.
func (r Ref) IsPattern() bool { return strings.Contains(r.Name, "*") }

var digits = regexp.MustCompile(`\d+`)

// Series is the same for objects whose names differ only in their numbers, as those of a cluster's members do.
func (r Ref) Series() Ref {
	r.Name = digits.ReplaceAllLiteralString(r.Name, "0")
	return r
}

// IsPeerOf is true of another object of the same series.
func (r Ref) IsPeerOf(other Ref) bool { return r != other && r.Series() == other.Series() }

// MadeUpEnding matches a last word that is a number, a digest or a random text.
var MadeUpEnding = regexp.MustCompile(`([a-z]*\d[a-z\d]*|\b[^aeiou.:-]{4,}|[a-z]{16,})$`)

// Sort replaces a generated last word of the name with "*".
func (r Ref) Sort() Ref {
	r.Name = MadeUpEnding.ReplaceAllLiteralString(r.Name, "*")
	return r
}
