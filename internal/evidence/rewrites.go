package evidence

import (
	"cmp"
	"encoding/json"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// These are the longest pause between the changes of a loop, and the number of changes that make a loop.
	// A loop of two writers may wait for the slower writer's timer. A loop of one writer must be fast.
	twoWriterPause, oneWriterPause     = 5 * time.Minute, 15 * time.Second
	twoWriterChanges, oneWriterChanges = 6, 20
	// longestWork is the time after which work in many steps, such as starting pods, has ended.
	longestWork = 5 * time.Minute
)

// rewrites finds loops in an audit log that records the result of each write. It keeps digests instead of values, and
// only for objects that were written recently.
type rewrites struct {
	objects map[requestKey]*rewritten
	// inputs has, by name, the time of the last write to each object. Any object may be the owner of another.
	inputs map[string]map[input]time.Time
	pruned time.Time
	loops  []Loop
}

type input struct{ resource, namespace string }

type rewritten struct {
	// If only the object's scale has been written, isWhole is false and ref.Kind is the resource's name.
	ref     Ref
	isWhole bool
	version string
	last    time.Time
	digests map[string]uint64
	changes map[string]*streak
}

// streak is the latest changes of one field.
type streak struct {
	// runBegan is when the current writer's unbroken run of changes began, and count is the length of that run.
	runBegan time.Time
	count    int
	changes  []fieldChange
}

type fieldChange struct {
	at     time.Time
	user   string
	digest uint64
}

func (w *rewrites) add(r Request) (hasResult bool) {
	if w.objects == nil {
		w.objects, w.inputs = map[requestKey]*rewritten{}, map[string]map[input]time.Time{}
	}
	w.prune(r.Time)
	if w.inputs[r.Name] == nil {
		w.inputs[r.Name] = map[input]time.Time{}
	}
	w.inputs[r.Name][input{r.Resource.Resource, r.Namespace}] = r.Time
	var content map[string]any
	if json.Unmarshal(r.Result, &content) != nil || content["metadata"] == nil {
		return false
	}
	o := NewObject(content)
	key := requestKey{accessKey: accessKey{namespace: r.Namespace, resource: r.Resource.GroupResource()}, name: r.Name}
	past := w.objects[key]
	if past == nil {
		ref := Ref{APIVersion: r.Resource.GroupVersion().String(), Kind: r.Resource.Resource, Namespace: r.Namespace, Name: r.Name}
		past = &rewritten{ref: ref, changes: map[string]*streak{}}
		w.objects[key] = past
	}
	version := o.Text("metadata", "resourceVersion")
	if version != "" && version == past.version { // nothing was stored
		return true
	}
	now := past.digestsAfter(o, r.Subresource == "scale")
	fields := map[string]uint64{}
	maps.Copy(fields, past.digests)
	maps.Copy(fields, now)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(field string) bool {
		return past.digests == nil || past.digests[field] == now[field] || !past.isWhole && field != replicasField
	})
	if r.Subresource == "" {
		past.ref, past.isWhole = o.Ref, true
	}
	if len(changed) > 1 {
		changed = slices.DeleteFunc(changed, func(field string) bool { return field == shuffledTemplate })
	}
	for _, field := range changed {
		if past.changes[field] == nil {
			past.changes[field] = &streak{}
		}
		past.changes[field].add(fieldChange{r.Time, r.User, now[field]})
		w.judge(o, past.ref, field, past.changes[field])
	}
	past.last, past.digests, past.version = r.Time, now, version
	return true
}

const replicasField = "spec.replicas"

// digestsAfter takes the replicas of a Scale, which autoscalers write, for the replicas of the object itself.
func (r *rewritten) digestsAfter(result *Object, isScale bool) map[string]uint64 {
	if !isScale {
		return digestFields(result)
	}
	replicas := cmp.Or(result.Value("spec", "replicas"), any(0.0)) // a Scale leaves out a zero
	digests := map[string]uint64{}
	maps.Copy(digests, r.digests)
	digests[replicasField] = digestFields(NewObject(map[string]any{"spec": map[string]any{"replicas": replicas}}))[replicasField]
	return digests
}

func (w *rewrites) prune(now time.Time) {
	if now.Sub(w.pruned) > twoWriterPause {
		w.pruned = now
		maps.DeleteFunc(w.objects, func(_ requestKey, o *rewritten) bool { return now.Sub(o.last) > twoWriterPause })
		maps.DeleteFunc(w.inputs, func(_ string, writes map[input]time.Time) bool {
			return now.Sub(slices.MaxFunc(slices.Collect(maps.Values(writes)), time.Time.Compare)) > oneWriterChanges*oneWriterPause
		})
	}
}

// shuffledTemplate is the field that is reported when only the order of a pod template's lists changes.
const shuffledTemplate = "spec.template.spec"

func digestFields(o *Object) map[string]uint64 {
	digest := func(text string) uint64 {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(text))
		return hash.Sum64()
	}
	digests := map[string]uint64{}
	for _, leaf := range o.Leaves() {
		if !strings.Contains(leaf.Path, `/leader"]`) { // an old-style lock is renewed for ever
			digests[leaf.Field] += digest(leaf.Path + "\x00" + leaf.Value)
		}
	}
	if template, err := json.Marshal(o.Value("spec", "template", "spec")); o.IsWorkload() && err == nil {
		digests[shuffledTemplate] = digest(string(template))
	}
	return digests
}

func (s *streak) add(t fieldChange) {
	if n := len(s.changes); n == 0 || s.changes[n-1].user != t.user || t.at.Sub(s.changes[n-1].at) > oneWriterPause {
		s.runBegan, s.count = t.at, 0
	}
	s.count++
	s.changes = append(s.changes[max(0, len(s.changes)-oneWriterChanges+1):], t)
}

func (w *rewrites) judge(o *Object, ref Ref, field string, s *streak) {
	writers := s.alternatingWriters(field == replicasField)
	if writers == nil && field != replicasField && s.isOneWriterLoop() && w.isOwnerUnchanged(o, s) {
		writers = []string{s.changes[len(s.changes)-1].user}
	}
	isAccount := func(user string) bool { return strings.HasPrefix(user, accountPrefix) }
	isSameLoop := func(l Loop) bool { return l.Object == ref && l.Field == field && len(l.Writers) == len(writers) }
	if slices.ContainsFunc(writers, isAccount) && !slices.ContainsFunc(w.loops, isSameLoop) {
		w.loops = append(w.loops, Loop{Object: ref, Field: field, Writers: writers})
	}
}

// alternatingWriters returns two users that take turns, each writing its own value back, or nil. With oneMayVary, one
// of the users may write a new value each time, as an autoscaler does.
func (s *streak) alternatingWriters(oneMayVary bool) []string {
	if len(s.changes) < twoWriterChanges {
		return nil
	}
	changes := s.changes[len(s.changes)-twoWriterChanges:]
	var varies [2]bool
	for i := 2; i < len(changes); i++ {
		if changes[i].user != changes[i-2].user || changes[i].user == changes[i-1].user ||
			changes[i].at.Sub(changes[i-1].at) > twoWriterPause {
			return nil
		}
		varies[i%2] = varies[i%2] || changes[i].digest != changes[i-2].digest
	}
	if varies[0] && varies[1] || !oneMayVary && varies[0] != varies[1] {
		return nil
	}
	return slices.Sorted(slices.Values([]string{changes[0].user, changes[1].user}))
}

// isOneWriterLoop reports whether one writer keeps returning to the same few values, or never stops writing.
func (s *streak) isOneWriterLoop() bool {
	values := map[uint64]bool{}
	for _, t := range s.changes {
		values[t.digest] = true
	}
	return s.count >= oneWriterChanges &&
		(len(values) <= oneWriterChanges/2 || s.changes[len(s.changes)-1].at.Sub(s.runBegan) > longestWork)
}

// isOwnerUnchanged reports whether the object is an operator's child whose owner was not written during the streak. It
// is false for the children of Kubernetes' own controllers: those controllers also react to pods, which the log does not
// tie to an object.
func (w *rewrites) isOwnerUnchanged(o *Object, s *streak) bool {
	owner := metav1.GetControllerOfNoCopy(o)
	if owner == nil || !strings.Contains(owner.APIVersion, ".") || strings.HasPrefix(o.Ref.Kind, "Endpoint") {
		return false
	}
	for in, at := range w.inputs[owner.Name] {
		if (in.namespace == o.Ref.Namespace || in.namespace == "") && isResourceOf(in.resource, owner.Kind) && at.After(s.changes[0].at) {
			return false
		}
	}
	return true
}

// Plurals lists the names that a kind's resource is likely to have.
func Plurals(kind string) []string {
	singular := strings.ToLower(kind)
	return []string{singular + "s", singular + "es", singular, singular[:max(0, len(singular)-1)] + "ies"}
}

// isResourceOf reports whether resource is the plural of kind. It ignores the ending, so that any form of plural matches.
func isResourceOf(resource, kind string) bool {
	return strings.HasPrefix(resource, strings.ToLower(kind[:max(0, len(kind)-1)]))
}
