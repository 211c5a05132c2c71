package evidence

import (
	"regexp"
	"strings"
)

// RejectedField is a field for which an API server would reject an update.
type RejectedField struct {
	// Detail is the API server's explanation.
	Field, Detail string
	// IsImmutable is false if the field can change, but not in this way.
	IsImmutable bool
	// OnlyServerSide says that a client-side apply would be accepted.
	OnlyServerSide bool
	Changes        []ChangedValue
}

// ChangedValue is one value that differs between two versions of an object.
type ChangedValue struct {
	Path string
	// Label is the key if the value is a label's. Only then are Old and New given, since other values may be secret.
	Label, Old, New string
	Added, Removed  bool
}

const variableMark = "unset-variable-"

var variable = regexp.MustCompile(`\$\{(\w+)[^{}]*\}`)

// UnsetVariable returns the text that stands for a variable whose value daytwo cannot know. The text is a valid name
// and a valid label value.
func UnsetVariable(name string) string {
	const longest = 24
	return variableMark + strings.Trim(strings.ReplaceAll(strings.ToLower(name[:min(len(name), longest)]), "_", "-"), "-")
}

// MarkVariables replaces each ${NAME} with its UnsetVariable.
func MarkVariables(text string) string {
	return variable.ReplaceAllStringFunc(text, func(use string) string { return UnsetVariable(variable.FindStringSubmatch(use)[1]) })
}

// HasVariable reports whether a part of the text is filled in only when the object is deployed.
func HasVariable(text string) bool {
	return strings.Contains(text, variableMark) || strings.ContainsAny(text, "$<{")
}
