package userscenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// pattern is a part of an object that must exist, or must not exist.
type pattern struct {
	written  *config.Content
	ref      evidence.Ref
	fields   map[string]any
	isAbsent bool
}

func newPattern(written *config.Content, isAbsent bool) (p *pattern, err error) {
	p = &pattern{written: written, isAbsent: isAbsent}
	if written.Object == nil {
		p.ref, err = parseRef(written.Text, false)
		return p, err
	}
	if p.ref, p.fields, err = splitObject(written.Object); err != nil {
		return nil, err
	}
	if p.ref.Kind == "" && !hasValue(p.fields) {
		return nil, errors.New("this expectation checks nothing: give a kind, or a field of the sample with its value")
	}
	if p.ref.Kind == "Secret" {
		p.fields = evidence.WithoutStringData(p.fields)
	}
	return p, nil
}

// hasValue is false of maps that have only maps in them.
func hasValue(tree any) bool {
	fields, isMap := tree.(map[string]any)
	return !isMap || slices.ContainsFunc(slices.Collect(maps.Values(fields)), hasValue)
}

func (p *pattern) check() *evidence.Check {
	text := cmp.Or(p.ref.String(), "The sample")
	if p.ref.Kind != "" && p.ref.Name == "" {
		text = "An object of the kind " + text
	}
	if len(p.fields) > 0 {
		text += " with the fields at line " + strconv.Itoa(p.written.LineOf())
	}
	if p.isAbsent {
		text += " does not exist"
	} else {
		text += " exists"
	}
	return &evidence.Check{Text: text, Reads: []evidence.Ref{p.ref}, Compare: p.compare}
}

func (p *pattern) compare(reads []evidence.Ref, found [][]*evidence.Object) *evidence.Mismatch {
	var nearest *evidence.Object
	var fewest []difference
	for _, object := range found[0] {
		if all := differences(nil, p.fields, object.Object, true); nearest == nil || len(all) < len(fewest) {
			nearest, fewest = object, all
		}
	}
	switch isMatched := nearest != nil && len(fewest) == 0; {
	case isMatched != p.isAbsent:
		return nil
	case p.isAbsent && nearest.GetDeletionTimestamp() != nil:
		return &evidence.Mismatch{Found: fmt.Sprintf("%s is being deleted, with the finalizers %v.", nearest.Ref, nearest.GetFinalizers())}
	case p.isAbsent:
		return &evidence.Mismatch{Found: nearest.Ref.String() + " exists."}
	case nearest == nil:
		return &evidence.Mismatch{Found: fmt.Sprintf("There is no %s.", reads[0])}
	}
	d := fewest[0]
	field, wanted, has := d.describe(nearest)
	mismatch := &evidence.Mismatch{
		Expected: fmt.Sprintf("%s of %s %s", field, nearest.Ref, wanted), Found: fmt.Sprintf("The field %s.", has),
		Line: p.written.LineOf(d.path...),
	}
	if len(fewest) > 1 {
		mismatch.Found += fmt.Sprintf(" %d fields differ in all.", len(fewest))
	}
	if len(found[0]) > 1 {
		mismatch.Found += fmt.Sprintf(" That object comes nearest, of %d of its kind.", len(found[0]))
	}
	return mismatch
}

// difference is a value of the pattern that an object lacks. A list item in the path has its number in the pattern.
type difference struct {
	path          []string
	wanted, found any
}

// differences lets an object have more keys and more list items than the pattern, in any order. A null must be absent.
func differences(path []string, wanted, found any, exists bool) (all []difference) {
	whole := []difference{{path, wanted, found}}
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, isMap := found.(map[string]any)
		if !isMap && (exists || len(wanted) == 0 && path != nil) {
			return whole
		}
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			all = append(all, differences(append(slices.Clip(path), key), wanted[key], fields[key], fields[key] != nil)...)
		}
		return all
	case []any:
		items, isList := found.([]any)
		if exists && !isList || (len(wanted) == 0) != (len(items) == 0) {
			return whole
		}
		for i, item := range wanted {
			all = append(all, nearestItem(append(slices.Clip(path), strconv.Itoa(i)), item, items)...)
		}
		return all
	default:
		if asJSON(wanted) == asJSON(found) { // so that 3 equals 3.0
			return nil
		}
		return whole
	}
}

// nearestItem prefers an item with the same name or type, so that the difference is about the item that the user means.
func nearestItem(path []string, wanted any, items []any) []difference {
	distance := func(all []difference) int {
		isOtherItem := func(d difference) bool {
			return len(d.path) == len(path)+1 && slices.Contains([]string{"name", "type"}, d.path[len(path)])
		}
		if slices.ContainsFunc(all, isOtherItem) {
			return 1000 + len(all)
		}
		return len(all)
	}
	var candidates [][]difference
	for _, item := range items {
		candidates = append(candidates, differences(path, wanted, item, true))
	}
	return slices.MinFunc(candidates, func(a, b []difference) int { return distance(a) - distance(b) })
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}

// describe returns predicates, such as "is 3".
func (d difference) describe(of *evidence.Object) (field, wanted, has string) {
	for _, name := range d.path {
		if _, err := strconv.Atoi(name); err == nil {
			field += "[*]"
		} else {
			field = evidence.JoinPath(field, name)
		}
	}
	isSecret := of.Ref.GroupKind() == "Secret" && d.path[0] != "type" && !evidence.Within(field, "metadata.labels")
	wanted, has = "is "+asJSON(d.wanted), "is "+asJSON(d.found)
	if in := []*evidence.Object{of}; isSecret || mayBeSecret(field, d.wanted, in) || mayBeSecret(field, d.found, in) {
		wanted, has = "has the value that the scenario gives", "has another value"
	}
	if d.wanted == nil {
		wanted = "is not set"
	}
	if d.found == nil {
		has = "is not set"
	}
	return field, wanted, has
}

// mayBeSecret is true of a map or list that has items, and of a text that is neither plain nor from a status. It is also true of a
// text that one of the objects has as a password, such as the value of a variable named PASSWORD.
func mayBeSecret(field string, value any, in []*evidence.Object) bool {
	switch value := value.(type) {
	case string:
		var credentials evidence.Secrets
		for _, object := range in {
			credentials.AddCredentials(object.Object)
		}
		isPlain := value == "" || evidence.IsPrintable(field, value) || strings.Contains(field, "status.")
		return !isPlain || evidence.MayHoldCredential(field, value) || credentials.RedactQuote(value) != value
	case map[string]any:
		return len(value) > 0
	case []any:
		return len(value) > 0
	default:
		return false
	}
}
