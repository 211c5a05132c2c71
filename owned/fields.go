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

// A writer that changes or removes a field takes the field from its field manager. So a child's managedFields show
// drift exactly, with no need to know about defaults, units or the order of lists.

// fieldSet is a manager's FieldsV1. "f:NAME" is a field, and "k:KEYS" or "v:VALUE" is a list item. An empty set stands
// for the whole value.
type fieldSet map[string]fieldSet

// lostField is a field that the operator wants but does not manage.
type lostField struct {
	path string
	// manager is the field's current manager. It is "" if the field has been removed.
	manager string
	// yield removes the field from the wanted object.
	yield func()
}

// managerFields is the set of fields that one manager owns below some field.
type managerFields struct {
	manager string
	fields  fieldSet
}

func (k *Keeper) lostFields(p *plan) []lostField {
	var own fieldSet
	var others []managerFields
	for _, entry := range p.live.GetManagedFields() {
		var fields fieldSet
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		if k.isOwnEntry(entry) {
			own = fields
		} else {
			others = append(others, managerFields{entry.Manager, fields})
		}
	}
	return slices.DeleteFunc(lostIn(p.wanted.Object, "", own, others), func(f lostField) bool {
		return slices.Contains([]string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}, f.path) // nobody manages these
	})
}

func lostIn(object map[string]any, path string, own fieldSet, others []managerFields) (lost []lostField) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		at := strings.TrimPrefix(path+"."+name, ".")
		mine, isMine := own["f:"+name]
		theirs := below(others, func(key string) bool { return key == "f:"+name })
		// If no manager owns individual parts of the value, the value is atomic.
		isSplit := len(mine) > 0 || slices.ContainsFunc(theirs, func(c managerFields) bool { return len(c.fields) > 0 })
		fields, _ := object[name].(map[string]any)
		items, isList := object[name].([]any)
		switch {
		case isSplit && len(fields) > 0:
			lost = append(lost, lostIn(fields, at, mine, theirs)...)
		case isSplit && isList:
			lost = append(lost, lostItems(object, name, at, mine, theirs)...)
		case !isMine && (!isList || len(items) > 0 || len(theirs) > 0):
			lost = append(lost, lostField{at, firstManager(theirs), func() { delete(object, name) }})
		}
	}
	return lost
}

func lostItems(object map[string]any, name, path string, own fieldSet, others []managerFields) (lost []lostField) {
	for i, item := range object[name].([]any) {
		at := fmt.Sprintf("%s[%d]", path, i)
		matchesKey := func(key string) bool { return identifiesItem(key, item) }
		mine, theirs := below([]managerFields{{fields: own}}, matchesKey), below(others, matchesKey)
		if fields, isObject := item.(map[string]any); isObject && len(mine) > 0 && len(mine[0].fields) > 0 {
			lost = append(lost, lostIn(fields, at, mine[0].fields, theirs)...)
		} else if len(mine) == 0 {
			lost = append(lost, lostField{at, firstManager(theirs), func() {
				object[name] = slices.DeleteFunc(object[name].([]any), func(other any) bool { return reflect.DeepEqual(other, item) })
			}})
		}
	}
	return lost
}

// identifiesItem reports whether a managedFields key identifies a list item. The key may include defaults that the item
// omits, such as a port's protocol.
func identifiesItem(key string, item any) bool {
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

func below(managers []managerFields, matchesKey func(key string) bool) (found []managerFields) {
	for _, c := range managers {
		for key, fields := range c.fields {
			if matchesKey(key) {
				found = append(found, managerFields{c.manager, fields})
			}
		}
	}
	return found
}

func firstManager(managers []managerFields) string {
	if len(managers) == 0 {
		return ""
	}
	return managers[0].manager
}
