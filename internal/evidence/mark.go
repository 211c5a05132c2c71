package evidence

import (
	"regexp"
	"slices"
	"strings"
)

// Op is what a trial does to a map.
type Op string

// The operations, in the order in which they are tried and shown.
const (
	Create Op = "create"
	Add    Op = "add"
	Change Op = "change"
	Remove Op = "remove"
)

// Updates lists the operations on an instance that already exists.
var Updates = []Op{Add, Change, Remove}

// MapKind says what a probed map is for, as far as its name tells.
type MapKind string

// The kinds of map that are probed.
const (
	Labels      MapKind = "label"
	Annotations MapKind = "annotation"
	Selector    MapKind = "selector term"
)

// Mark is one entry that a trial writes into a map of the custom resource. Its values are tokens that no other field and
// no other case uses, so wherever a token appears, its source is known.
type Mark struct {
	Source string // the map's path in the custom resource
	Kind   MapKind
	Key    string // for a Value, what else daytwo had to set in the custom resource, if anything
	Old    string // "" when the entry is added
	New    string // "" when the entry is removed
	// Block is the outermost field on the path that the sample lacks, so that daytwo had to make it up. It may be "".
	Block string
}

// Tokens are letters and digits only and are matched in upper or lower case, so that they
// survive being turned into a flag, a file name or an environment variable.
var (
	tokenPrefixes = []string{"probe", "old", "new"}
	tokenPattern  = regexp.MustCompile(`(?:` + strings.Join(tokenPrefixes, "|") + `)[0-9a-f]{6}`)
)

// NewMark makes the mark for an operation. Its tokens depend only on the arguments, so a
// report reads the same from run to run. With an empty key, the key is a token too.
func NewMark(source string, kind MapKind, key string, op Op, purpose string) Mark {
	id := Digest(source, key, string(op), purpose, "0")[:6]
	m := Mark{Source: source, Kind: kind, Key: key}
	if key == "" {
		m.Key = "example.com/probe" + id
	}
	if op == Change || op == Remove {
		m.Old = "old" + id
	}
	if op != Remove {
		m.New = "new" + id
	}
	return m
}

// HasOwnKey is false of a mark that uses a key of another tool, such as Helm.
func (m Mark) HasOwnKey() bool { return len(FindTokens(m.Key)) > 0 }

// SourcesOf lists, sorted, the fields that marks are written to.
func SourcesOf(marks []Mark) []string {
	var sources []string
	for _, m := range marks {
		sources = append(sources, m.Source)
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// FindTokens lists everything in text that has the form of a token.
func FindTokens(text string) []string {
	text = strings.ToLower(text)
	if !slices.ContainsFunc(tokenPrefixes, func(prefix string) bool { return strings.Contains(text, prefix) }) { // the pattern is slow
		return nil
	}
	return tokenPattern.FindAllString(text, -1)
}

// Tokens lists all the mark's tokens.
func (m Mark) Tokens() []string {
	if m.Kind == Value {
		return nil
	}
	return FindTokens(m.Key + " " + m.Old + " " + m.New)
}

// Arriving lists the tokens that the update brings.
func (m Mark) Arriving() []string {
	if m.Old == "" {
		return m.Tokens()
	}
	return FindTokens(m.New)
}

// Leaving lists the tokens that the update takes away.
func (m Mark) Leaving() []string {
	if m.New == "" {
		return m.Tokens()
	}
	return FindTokens(m.Old)
}

// In reports whether text holds any of the mark's tokens.
func (m Mark) In(text string) bool {
	found := FindTokens(text)
	return slices.ContainsFunc(m.Tokens(), func(token string) bool { return slices.Contains(found, token) })
}

// FieldsIn lists, sorted, the fields of the object that hold any of the mark's tokens.
func (m Mark) FieldsIn(o *Object) []string {
	tokens := m.Tokens()
	var fields []string
	for place := range o.Tokens() {
		if slices.Contains(tokens, place.Token) {
			fields = append(fields, place.Field)
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}
