package selector

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Fixed is an immutable field, stored as its leaf values.
type Fixed struct {
	Field  string
	At     evidence.Finder
	leaves map[string]leaf
	// mayChange says that the next version may differ after all, as with a suspended Job.
	mayChange bool
}

type leaf struct {
	// label is the key if the leaf is a label. No other value may be shown.
	label, value string
}

// Change is one leaf of an immutable field that differs between two versions.
type Change struct {
	Path string
	// Label is the key if the leaf is a label, and only then are Old and New given.
	Label, Old, New string
	Added, Removed  bool
}

// defaults are the values that the API server fills in. Writing a default explicitly is not a change.
var defaults = map[string][]string{
	"volumeMode": {"Filesystem"}, "podManagementPolicy": {"OrderedReady"}, "apiVersion": {"v1"}, "kind": {"PersistentVolumeClaim"},
	"dnsPolicy": {"ClusterFirst"}, "schedulerName": {"default-scheduler"}, "terminationGracePeriodSeconds": {"30"},
	"terminationMessagePath": {"/dev/termination-log"}, "terminationMessagePolicy": {"File"}, "imagePullPolicy": {"Always", "IfNotPresent"},
	"protocol": {"TCP"}, "defaultMode": {"420"}, "expirationSeconds": {"3600"}, "divisor": {"0"}, "scheme": {"HTTP"}, "path": {"/"},
	"timeoutSeconds": {"1"}, "periodSeconds": {"10"}, "successThreshold": {"1"}, "failureThreshold": {"3"},
}

func fixedOnly(field string) row {
	return func(r *reading, root node) { r.fix(root, field) }
}

func (r *reading) fix(root node, fields ...string) {
	if !r.Compared {
		return
	}
	for _, field := range fields {
		at := root.get(field)
		fixed := Fixed{Field: field, At: r.locate(at.path...), leaves: map[string]leaf{}}
		fixed.collect(at)
		r.detail().Fixed = append(r.detail().Fixed, fixed)
	}
}

func (f *Fixed) collect(at node) {
	key := at.path[len(at.path)-1]
	switch at.value.(type) {
	case map[string]any:
		for _, inner := range at.keys() {
			child := at.key(inner)
			switch {
			case key == "labels" && f.Field == "spec.template" && jobLabels[inner] != nil:
			case key == "labels" || key == "matchLabels" || key == "nodeSelector":
				f.leaves[child.field] = leaf{label: inner, value: child.text()}
			case inner == "serviceAccount": // the old name, which the server copies both ways
				f.collect(node{child.value, child.path, child.field + "Name"})
			case inner != "status" && inner != "creationTimestamp":
				f.collect(child)
			}
		}
	case []any:
		for _, item := range at.items() {
			f.collect(item)
		}
	case nil:
	default:
		value := canonical(at)
		// For most fields, the zero value is the same as no value. An empty storageClassName differs: it means no class.
		isZero := value == "" && key != "storageClassName" || at.value == false || at.value == int64(0)
		if !isZero && !slices.Contains(defaults[key], value) {
			f.leaves[at.field] = leaf{value: value}
		}
	}
}

// canonical gives equal quantities, such as 1Gi and 1024Mi, the same text.
func canonical(at node) string {
	text := fmt.Sprint(at.value)
	if number, isFloat := at.value.(float64); isFloat {
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	// Parsing an exponent takes time and memory in proportion to its value.
	const longestQuantity = 24
	isQuantity := strings.Contains(at.field, ".resources.") ||
		strings.HasSuffix(at.field, ".sizeLimit") || strings.HasSuffix(at.field, ".divisor")
	if !isQuantity || len(text) > longestQuantity || hugeExponent.MatchString(text) {
		return text
	}
	if quantity, err := resource.ParseQuantity(text); err == nil {
		return strconv.FormatFloat(quantity.AsApproximateFloat64(), 'g', 12, 64)
	}
	return text
}

var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

// Changes compares an immutable field with its earlier version. A webhook may have added to a live object's pod
// spec, so a leaf that only the live pod spec has is not a change.
func (f Fixed) Changes(old *Entry) []Change {
	i := slices.IndexFunc(old.Fixed, func(other Fixed) bool { return other.Field == f.Field })
	if i < 0 || old.Fixed[i].mayChange {
		return nil
	}
	before := old.Fixed[i].leaves
	paths := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(f.leaves))
	slices.Sort(paths)
	var changes []Change
	for _, path := range slices.Compact(paths) {
		was, had := before[path]
		is, has := f.leaves[path]
		if had == has && was == is || !has && old.Live && (old.IsPod() || strings.HasPrefix(path, "spec.template.spec.")) {
			continue
		}
		change := Change{Path: path, Label: cmp.Or(was.label, is.label), Added: !had, Removed: !has}
		if change.Label != "" {
			change.Old, change.New = was.value, is.value
		}
		changes = append(changes, change)
	}
	return changes
}

// IsFixed reports whether the selector is immutable.
func (u *Use) IsFixed() bool {
	return u.Role == Owns && (strings.HasSuffix(u.Holder.Kind, ".apps") || u.Holder.Kind == "Job.batch")
}
