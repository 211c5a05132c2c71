package owned

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Whoever changes or removes a field takes it from its manager. So a child's managedFields
// show drift exactly, with no knowledge of defaults, units or the order of lists.

// fieldSet is a manager's FieldsV1: "f:NAME" is a field, "k:KEYS" or "v:VALUE" an item, and no member the whole value.
type fieldSet map[string]fieldSet

// lostField is one that is wanted, and that the operator does not manage.
type lostField struct {
	path string
	// manager is who does. It is "" if the field is gone.
	manager string
	// yield takes it out of what is wanted.
	yield func()
}

// claim is one manager's part below some field.
type claim struct {
	manager string
	fields  fieldSet
}

func (k *Keeper) lostFields(p *plan) []lostField {
	var own fieldSet
	var others []claim
	for _, entry := range p.live.GetManagedFields() {
		var fields fieldSet
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		if k.isOwnEntry(entry) {
			own = fields
		} else {
			others = append(others, claim{entry.Manager, fields})
		}
	}
	return slices.DeleteFunc(lostIn(p.wanted.Object, "", own, others), func(f lostField) bool {
		return slices.Contains([]string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}, f.path) // nobody manages these
	})
}

func lostIn(object map[string]any, path string, own fieldSet, others []claim) (lost []lostField) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		at := strings.TrimPrefix(path+"."+name, ".")
		mine, isMine := own["f:"+name]
		theirs := below(others, func(key string) bool { return key == "f:"+name })
		// What no manager splits up is one value.
		isSplit := len(mine) > 0 || slices.ContainsFunc(theirs, func(c claim) bool { return len(c.fields) > 0 })
		fields, _ := object[name].(map[string]any)
		items, isList := object[name].([]any)
		switch {
		case isSplit && len(fields) > 0:
			lost = append(lost, lostIn(fields, at, mine, theirs)...)
		case isSplit && isList:
			lost = append(lost, lostItems(object, name, at, mine, theirs)...)
		case !isMine && (!isList || len(items) > 0 || len(theirs) > 0):
			lost = append(lost, lostField{at, firstOf(theirs), func() { delete(object, name) }})
		}
	}
	return lost
}

func lostItems(object map[string]any, name, path string, own fieldSet, others []claim) (lost []lostField) {
	for i, item := range object[name].([]any) {
		at, isIt := fmt.Sprintf("%s[%d]", path, i), func(key string) bool { return names(key, item) }
		mine, theirs := below([]claim{{fields: own}}, isIt), below(others, isIt)
		if fields, isObject := item.(map[string]any); isObject && len(mine) > 0 && len(mine[0].fields) > 0 {
			lost = append(lost, lostIn(fields, at, mine[0].fields, theirs)...)
		} else if len(mine) == 0 {
			lost = append(lost, lostField{at, firstOf(theirs), func() {
				object[name] = slices.DeleteFunc(object[name].([]any), func(other any) bool { return reflect.DeepEqual(other, item) })
			}})
		}
	}
	return lost
}

// names reports whether a key stands for an item. It may have defaults, such as a port's protocol, that the item leaves out.
func names(key string, item any) bool {
	kind, text, _ := strings.Cut(key, ":")
	var value any
	if utiljson.Unmarshal([]byte(text), &value) != nil {
		return false
	}
	keys, isKeyed := value.(map[string]any)
	fields, _ := item.(map[string]any)
	if kind == "v" || !isKeyed {
		return reflect.DeepEqual(value, item)
	}
	for name, wanted := range keys {
		if has, isSet := fields[name]; isSet && !reflect.DeepEqual(has, wanted) || !isSet && name == "protocol" && wanted != "TCP" {
			return false
		}
	}
	return true
}

func below(claims []claim, isIt func(key string) bool) (found []claim) {
	for _, c := range claims {
		for key, fields := range c.fields {
			if isIt(key) {
				found = append(found, claim{c.manager, fields})
			}
		}
	}
	return found
}

func firstOf(claims []claim) string {
	if len(claims) == 0 {
		return ""
	}
	return claims[0].manager
}
