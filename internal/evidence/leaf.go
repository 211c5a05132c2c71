package evidence

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Leaf is one scalar of an object.
type Leaf struct {
	// Path identifies the leaf. It names list items by their merge key, so that order does not matter, and it continues
	// into embedded JSON.
	Path string
	// Field is what a finding names: the map for a label or an annotation, and
	// "[*]" for any list item. It holds no token and nothing from inside a value.
	Field string
	// Key is the map key that holds the value, if one does.
	Key string
	// Value is decoded, so for a Secret it is the secret. Never print it.
	Value string
}

// serverAssigned lists, by kind, the paths that Kubernetes fills in. A path
// covers all that is below it; the empty kind stands for every kind.
var serverAssigned = map[string][]string{
	"": {
		"apiVersion", "kind", "status", "metadata.name", "metadata.namespace", "metadata.uid", "metadata.resourceVersion",
		"metadata.generation", "metadata.creationTimestamp", "metadata.managedFields", "metadata.ownerReferences",
		`metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]`,
	},
	"Service":               {"spec.clusterIP", "spec.clusterIPs", "spec.healthCheckNodePort", "spec.ports[*].nodePort"},
	"Pod":                   {"spec.nodeName"},
	"PersistentVolumeClaim": {"spec.volumeName"},
	"Deployment.apps":       {`metadata.annotations["deployment.kubernetes.io/revision"]`},
	"DaemonSet.apps":        {`metadata.annotations["deprecated.daemonset.template.generation"]`},
	"Job.batch": {
		`metadata.labels["batch.kubernetes.io/controller-uid"]`, "metadata.labels.controller-uid",
		`spec.selector.matchLabels["batch.kubernetes.io/controller-uid"]`,
		`spec.template.metadata.labels["batch.kubernetes.io/controller-uid"]`, "spec.template.metadata.labels.controller-uid",
	},
}

var (
	mergeKeys  = []string{"name", "mountPath", "containerPort", "port", "topologyKey", "key", "type"}
	stringMaps = []string{"labels", "annotations", "selector", "matchLabels", "nodeSelector"}
	plainKey   = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
)

// JoinPath appends a map key to a field path.
func JoinPath(path, key string) string {
	switch {
	case !plainKey.MatchString(key):
		return path + "[" + strconv.Quote(key) + "]"
	case path == "":
		return key
	default:
		return path + "." + key
	}
}

var pathStep = regexp.MustCompile(`"[^"]*"|[^.\[\]"]+`)

// SplitPath undoes JoinPath. A list item is named by its number.
func SplitPath(path string) (steps []string) {
	for _, step := range pathStep.FindAllString(path, -1) {
		steps = append(steps, strings.Trim(step, `"`))
	}
	return steps
}

// Within reports whether path is parent or lies below it.
func Within(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

type flattener struct {
	groupKind string
	leaves    []Leaf
}

// position is the walk's current place in the object. Once sealed is set, only path grows and field stays as it is.
type position struct {
	path, field, key string
	sealed           bool
}

func flatten(groupKind string, content map[string]any) []Leaf {
	f := flattener{groupKind: groupKind}
	f.walk(position{}, content)
	slices.SortFunc(f.leaves, func(a, b Leaf) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Value, b.Value))
	})
	return f.leaves
}

func (f *flattener) walk(at position, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			f.walkEntry(at, key, item)
		}
	case []any:
		for _, item := range value {
			next := position{path: at.path + "[" + itemKey(item) + "]", field: at.field, sealed: at.sealed}
			if _, nested := item.(map[string]any); nested && !at.sealed {
				next.field += "[*]"
			}
			f.walk(next, item)
		}
	case string:
		f.walkText(at, value)
	case nil:
	default:
		f.add(at, fmt.Sprint(value))
	}
}

func (f *flattener) walkEntry(at position, key string, item any) {
	full := JoinPath(at.field, key)
	if !at.sealed && (slices.Contains(serverAssigned[""], full) || slices.Contains(serverAssigned[f.groupKind], full)) {
		return
	}
	next := position{path: JoinPath(at.path, key), field: full, key: key, sealed: at.sealed}
	text, isText := item.(string)
	if at.sealed || len(FindTokens(key)) > 0 || isText && slices.Contains(stringMaps, at.key) {
		next.field, next.sealed = at.field, true
	}
	if !isText && len(FindTokens(key)) > 0 {
		f.add(next, "")
	}
	if isText && (at.path == "binaryData" || at.path == "data" && f.groupKind == "Secret") {
		if raw, err := base64.StdEncoding.DecodeString(text); err == nil {
			item = string(inflate(raw))
		}
	}
	f.walk(next, item)
}

func (f *flattener) walkText(at position, text string) {
	text = decodeText(text)
	var embedded map[string]any
	if !strings.HasPrefix(text, "{") || json.Unmarshal([]byte(text), &embedded) != nil || len(embedded) == 0 {
		f.add(at, text)
		return
	}
	// Such an annotation is the controller's own record of what it has written. No user's value is applied there.
	if at.field == "metadata.annotations" && at.path == JoinPath(at.field, at.key) && isCopyOfObject(at.key, embedded) {
		return
	}
	at.sealed = true
	f.walk(at, embedded)
}

var lastApplied = regexp.MustCompile(`(?i)last[-_]?applied`)

func isCopyOfObject(key string, content map[string]any) bool {
	_, hasSpec := content["spec"].(map[string]any)
	_, hasMetadata := content["metadata"].(map[string]any)
	return hasSpec || hasMetadata || lastApplied.MatchString(key)
}

func (f *flattener) add(at position, value string) {
	f.leaves = append(f.leaves, Leaf{Path: at.path, Field: at.field, Key: at.key, Value: value})
}

func itemKey(item any) string {
	fields, _ := item.(map[string]any)
	if metadata, ok := fields["metadata"].(map[string]any); ok {
		fields = metadata
	}
	for _, key := range mergeKeys {
		switch value := fields[key].(type) {
		case string, int64, float64:
			return fmt.Sprintf("%s=%v", key, value)
		}
	}
	return "*"
}

// decodeText unwraps base64, gzipped or not, where that gives readable text.
func decodeText(text string) string {
	const shortestEncodedToken = 12
	if len(text) < shortestEncodedToken {
		return text
	}
	raw, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return text
	}
	raw = inflate(raw)
	unreadable := func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	if !utf8.Valid(raw) || bytes.ContainsFunc(raw, unreadable) {
		return text
	}
	return string(raw)
}

func inflate(raw []byte) []byte {
	const limit = 16 << 20
	if !bytes.HasPrefix(raw, []byte{0x1f, 0x8b}) {
		return raw
	}
	reader, err := gzip.NewReader(bytes.NewReader(raw))
	if err != nil {
		return raw
	}
	inflated, err := io.ReadAll(io.LimitReader(reader, limit))
	if err != nil {
		return raw
	}
	return inflated
}

// ChangedLeaves returns one leaf for each path whose values differ.
func ChangedLeaves(a, b []Leaf) []Leaf {
	surplus := map[Leaf]int{}
	for _, leaf := range a {
		surplus[leaf]++
	}
	for _, leaf := range b {
		surplus[leaf]--
	}
	var changed []Leaf
	for leaf, n := range surplus {
		if leaf.Value = ""; n != 0 {
			changed = append(changed, leaf)
		}
	}
	slices.SortFunc(changed, func(a, b Leaf) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(changed)
}
