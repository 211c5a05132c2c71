package selector

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// AcceptPrefix is followed by a rule's id in the annotation that accepts the rule's findings on an object.
const AcceptPrefix = "daytwo/accept-"

// Reader converts objects to entries. The zero value reads the built-in kinds. A Reader is not safe for concurrent use.
type Reader struct {
	Table
	// Thousands of pods repeat the same few strings and terms.
	strings map[string]string
	terms   map[[2]string]labels.Requirement
}

// reading is the state of converting one object to an entry. It keeps the first error.
type reading struct {
	*Reader
	entry  *Entry
	root   node
	locate Locator
	err    error
}

var nowhere = evidence.Found(evidence.Location{})

// Read returns nil for an object that has no bearing on any selector, unless the table has References.
func (rd *Reader) Read(content map[string]any, locate Locator) (*Entry, error) {
	if locate == nil {
		locate = func(...string) evidence.Finder { return nowhere }
	}
	r := &reading{Reader: rd, root: node{value: content}, locate: locate}
	rows := r.identify()
	metadata := r.root.key("metadata")
	r.checkShape()
	if rows == nil && !r.References {
		return nil, r.err
	}
	r.metadata(metadata)
	for _, read := range rows {
		read(r, r.root)
	}
	if r.References {
		r.references()
	}
	r.entry.Test = isHelmTest(metadata.key("annotations"))
	if r.entry.Test {
		r.entry.Uses, r.err = nil, nil
	}
	if metadata.key("deletionTimestamp").exists() {
		r.entry.Uses, r.entry.Offers, r.entry.Ready = nil, nil, false
	}
	return r.entry, r.err
}

// references reads what the object names, and what other objects can name in it.
func (r *reading) references() {
	e := r.entry
	r.links(r.root, references[e.Kind])
	if read := targets[e.Kind]; read != nil {
		read(r, r.root)
	}
	if isCustom(e.Kind) && references[e.Kind] == nil && builtin[e.Kind] == nil {
		r.detail().mentions = append(r.detail().mentions, e.Ref.Name)
		r.mentions(r.root.peek("spec"), "", 0)
	}
}

// isCopy reports whether a workload has made the object from its own template.
func (r *reading) isCopy() bool {
	return r.entry.controller.Name != "" && slices.Contains(templatedKinds, r.entry.Kind) &&
		slices.Contains(podCreators, r.entry.controller.Kind)
}

// identify starts the entry, and finds the rows for its kind.
func (r *reading) identify() []row {
	metadata := r.root.key("metadata")
	e := &Entry{Detail: noDetail, Ref: evidence.Ref{
		APIVersion: r.intern(r.root.peekText("apiVersion")), Kind: r.intern(r.root.peekText("kind")),
		Namespace: r.intern(metadata.peekText("namespace")), Name: metadata.peekText("name"),
	}}
	if e.Ref.Name == "" {
		e.Ref.Name = metadata.peekText("generateName") + "*"
	}
	e.Kind = r.intern(cmp.Or(formerKinds[e.Ref.GroupKind()], e.Ref.GroupKind()))
	r.entry = e

	var rows []row
	for _, declared := range r.Workloads {
		if declared.Kind == e.Kind {
			rows = append(rows, declared.read)
		}
	}
	if known := builtin[e.Kind]; rows == nil && known != nil {
		rows = append(rows, known)
	} else if rows == nil && mayMakePods(e.Kind) {
		rows = append(rows, readCustom)
	}
	for _, declared := range r.Selectors {
		if declared.Kind == e.Kind {
			rows = append(rows, declared.read)
		}
	}
	return rows
}

// checkShape rejects the mistakes that would make daytwo silently overlook a workload or a selector.
func (r *reading) checkShape() {
	e := r.entry
	if builtin[e.Kind] != nil {
		if _, isMap := r.root.peek("spec").(map[string]any); !isMap {
			r.rejectIfPresent(r.root.key("spec"), "a map")
		}
		if stray := r.root.key("selector"); stray.exists() {
			r.fail(stray, "selector belongs under spec")
		}
		return
	}
	if validation.IsDNS1035Label(strings.ToLower(e.Ref.Kind)) != nil {
		r.fail(r.root.key("kind"), "%q is not the name of a kind", e.Ref.Kind)
	}
	written := schema.ParseGroupKind(e.Kind)
	meant := coreKinds()[strings.ToLower(written.Kind)]
	if meant != "" && (!strings.Contains(written.Group, ".") || written.Group == "networking.k8s.io") {
		kind := schema.ParseGroupKind(meant)
		r.fail(r.root.key("kind"), "there is no such kind in %s; %s is in %s",
			e.Ref.APIVersion, kind.Kind, kind.WithVersion("v1").GroupVersion())
	}
}

func (r *reading) metadata(metadata node) {
	e := r.entry
	e.At = r.locate()()
	e.Live = metadata.key("uid").exists()
	if slices.Contains(clusterScoped, e.Kind) {
		e.Ref.Namespace = ""
	} else if e.Ref.Namespace == "" {
		e.Ref.Namespace, e.NamespaceGuessed = "default", true
	}
	e.Namespace = e.Ref.Namespace
	e.Labels = r.labels(metadata.key("labels"))
	for _, owner := range metadata.key("ownerReferences").items() {
		if owner.peek("controller") == true {
			kind := schema.FromAPIVersionAndKind(owner.peekText("apiVersion"), owner.peekText("kind")).GroupKind()
			e.controller = Key{Kind: r.intern(kind.String()), Name: r.intern(owner.peekText("name"))}
		}
	}
	r.annotations(metadata.key("annotations"))
	if e.controller.Name == "" {
		r.howApplied(metadata)
	}
}

func (r *reading) annotations(annotations node) {
	entries, _ := annotations.value.(map[string]any)
	if len(entries) == 0 {
		return
	}
	text := func(key string) string { return annotations.peekText(key) }
	r.entry.Release = r.intern(text("meta.helm.sh/release-name"))
	r.entry.Hook = text("helm.sh/hook") != "" || text("argocd.argoproj.io/hook") != "" && text("argocd.argoproj.io/hook") != "Skip"
	if reasons := Accepts(entries); reasons != nil {
		r.detail().Accepts = reasons
	}
}

// Accepts returns, by rule, the reasons that annotations give for accepting findings.
func Accepts[V any](annotations map[string]V) map[string]string {
	var reasons map[string]string
	for key, value := range annotations {
		if rule, accepts := strings.CutPrefix(key, AcceptPrefix); accepts {
			if reasons == nil {
				reasons = map[string]string{}
			}
			reasons[rule] = strings.TrimSpace(fmt.Sprint(value))
		}
	}
	return reasons
}

func isHelmTest(annotations node) bool {
	hooks := strings.Split(annotations.peekText("helm.sh/hook"), ",")
	return !slices.ContainsFunc(hooks, func(hook string) bool { return !strings.HasPrefix(strings.TrimSpace(hook), "test") })
}

func (r *reading) detail() *Detail { return r.entry.Own() }

func (rd *Reader) intern(text string) string {
	if shared, seen := rd.strings[text]; seen {
		return shared
	}
	if rd.strings == nil {
		rd.strings = map[string]string{}
	}
	// The text may be a substring of a whole file. Copy it, so that the file can be freed.
	text = strings.Clone(text)
	rd.strings[text] = text
	return text
}

func (r *reading) fail(at node, format string, args ...any) {
	if r.err != nil {
		return
	}
	r.err = fmt.Errorf("%s: %s", r.entry.Ref, fmt.Sprintf(format, args...))
	if where := r.locate(at.path...)(); where.File != "" {
		r.err = fmt.Errorf("%s: %w", where, r.err)
	}
}

// use records a selector of pods in the holder's namespace. The caller may amend it.
func (r *reading) use(at node, role Role, selector labels.Selector) *Use {
	use := &Use{
		Holder: r.entry, Field: r.intern(at.field), At: r.locate(at.path...), Role: role, Target: Pods,
		Selector: selector, Writer: r.writerOf(at),
	}
	r.entry.Uses = append(r.entry.Uses, use)
	return use
}

// writerOf returns the most recent writer among the field managers that own a part of the field.
func (r *reading) writerOf(at node) *Writer {
	var last *Writer
	if r.root.peek("metadata", "managedFields") == nil {
		return nil
	}
	for _, record := range r.root.get("metadata.managedFields").items() {
		owned, _ := record.peek("fieldsV1").(map[string]any)
		for _, key := range at.path {
			// Stop at a list index or at a field that is owned whole: managedFields does not list paths below either.
			if key[0] <= '9' || owned != nil && len(owned) == 0 {
				break
			}
			owned, _ = owned["f:"+key].(map[string]any)
		}
		when, _ := time.Parse(time.RFC3339, record.peekText("time")) // it is optional
		if owned != nil && (last == nil || when.After(last.Time)) {
			last = &Writer{Manager: r.intern(record.peekText("manager")), Time: when}
		}
	}
	return last
}
