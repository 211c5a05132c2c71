package selector

import (
	"slices"
	"strings"
)

// names indexes an inventory for the links.
type names struct {
	// definitions holds the objects that are defined more than once.
	definitions map[definition][]*Entry
	// anywhere has keys with no namespace.
	anywhere map[Key][]*Entry
	// mentioned holds, by namespace and name, a custom resource that has the name or mentions it.
	mentioned map[Key][]*Entry
}

// mostCompared bounds the objects that are compared with one link, which keeps the time linear in the input.
const mostCompared = 100

func (inv *Inventory) indexNames() names {
	n := names{map[definition][]*Entry{}, map[Key][]*Entry{}, map[Key][]*Entry{}}
	for _, e := range inv.Entries {
		key := e.Key()
		switch {
		case e.IsPod():
			continue
		case e.Kind == destinationRuleKind: // a link finds it by its host
			host := subset{host: e.host}.in(e.Namespace).service
			key = Key{e.Kind, host.Namespace, host.Name}
			n.definitions[definition{key: key}] = append(n.definitions[definition{key: key}], e)
		case len(inv.byKey[key]) > 1:
			for _, d := range definitionsOf(key, e) {
				n.definitions[d] = append(n.definitions[d], e)
			}
		}
		key.Namespace = ""
		n.anywhere[key] = append(n.anywhere[key], e)
		for _, name := range e.mentions {
			mention := Key{Namespace: e.Namespace, Name: name}
			if service := (subset{host: name}).in(e.Namespace).service; service.Kind != "" {
				mention = Key{Namespace: service.Namespace, Name: service.Name}
			}
			n.mentioned[mention] = append(n.mentioned[mention], e)
		}
	}
	return n
}

// Resolve lists the definitions of the object that a link names.
func (inv *Inventory) Resolve(holder *Entry, l *Link) []*Entry {
	key, n := l.Target(holder), inv.names()
	found := inv.byKey[key]
	if key.Kind == destinationRuleKind {
		found = n.definitions[definition{key: key}]
	} else if len(found) > 1 {
		for _, d := range definitionsOf(key, holder) {
			if nearer := n.definitions[d]; nearer != nil {
				if found = nearer; d.unit != nil {
					break
				}
			}
		}
	}
	isGuess := len(found) == 0
	if isGuess {
		found = inv.Namesakes(key)
	}
	return slices.DeleteFunc(slices.Clone(found[:min(len(found), mostCompared)]), func(e *Entry) bool {
		return inv.IsShadowed(e, holder) || isGuess && !e.NamespaceGuessed && (!holder.NamespaceGuessed || l.To.Namespace != "")
	})
}

// Namesakes lists some objects that have a key's kind and name, in any namespace.
func (inv *Inventory) Namesakes(key Key) []*Entry {
	found := inv.names().anywhere[Key{Kind: key.Kind, Name: key.Name}]
	return found[:min(len(found), mostCompared)]
}

// Producers lists the custom resources whose controllers may create or fill in an object.
func (inv *Inventory) Producers(key Key) []*Entry {
	found := inv.names().mentioned[Key{Namespace: key.Namespace, Name: key.Name}]
	found = slices.Clone(found[:min(len(found), mostCompared)])
	operated := inv.operated[key.Namespace].all
	for _, e := range operated[:min(len(operated), mostCompared)] {
		if ContainsWords(key.Name, e.Ref.Name) || e.Targets != "" && strings.HasPrefix(key.Name, e.Targets) {
			found = append(found, e)
		}
	}
	return found
}

// Admits reports whether any listener of a Gateway may admit the routes of a namespace. section, if set, names the listener.
func (inv *Inventory) Admits(gateway *Entry, section, namespace string) bool {
	return gateway.Listeners == nil || slices.ContainsFunc(gateway.Listeners, func(l Listener) bool {
		return (section == "" || section == l.Name) && (!l.Scope.IsOwn() || namespace == gateway.Namespace) &&
			inv.covers(&Use{Scope: l.Scope}, namespace) != fails
	})
}

// IsMisspelling reports whether two names differ only by a slip of the hand.
func IsMisspelling(a, b string) bool { return a != b && isMisspelling(a, b) }

// HasWordsOf reports whether a name has all the words of a shorter name, in order.
func HasWordsOf(name, shorter string) bool {
	rest := Words(shorter)
	for _, word := range Words(name) {
		if len(rest) > 0 && word == rest[0] {
			rest = rest[1:]
		}
	}
	return len(rest) == 0
}
