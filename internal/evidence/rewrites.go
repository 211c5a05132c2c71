package evidence

import (
	"encoding/json"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// Two writers may be held back by the slower one's timer. One must be quick about it.
	pauseOfTwo, pauseOfOne = 5 * time.Minute, 15 * time.Second
	turnsOfTwo, turnsOfOne = 6, 20
	// Work that comes in many steps, as when pods start, has ended by then.
	longestWork = 5 * time.Minute
)

// rewrites finds loops in the writes of an audit log that has their results.
// It keeps digests and no values, and only of objects that were written lately.
type rewrites struct {
	objects map[Ref]*rewritten
	// inputs has the time of the last write to what may be an owner, by its name.
	inputs map[string]map[input]time.Time
	swept  time.Time
	loops  []Loop
}

type input struct{ resource, namespace string }

type rewritten struct {
	last    time.Time
	digests map[string]uint64
	turns   map[string]*streak
}

// streak is the changes of one field that have followed each other closely.
type streak struct {
	// alone is when the present writer's run began, and count how many changes it has.
	alone time.Time
	count int
	turns []turn
}

type turn struct {
	at     time.Time
	user   string
	digest uint64
}

func (w *rewrites) add(r Request) (hasResult bool) {
	if w.objects == nil {
		w.objects, w.inputs = map[Ref]*rewritten{}, map[string]map[input]time.Time{}
	}
	w.sweep(r.Time)
	if w.inputs[r.Name] == nil {
		w.inputs[r.Name] = map[input]time.Time{}
	}
	w.inputs[r.Name][input{r.Resource.Resource, r.Namespace}] = r.Time
	var content map[string]any
	if json.Unmarshal(r.Result, &content) != nil || content["metadata"] == nil {
		return false
	}
	o := NewObject(content)
	if w.objects[o.Ref] == nil {
		w.objects[o.Ref] = &rewritten{turns: map[string]*streak{}}
	}
	past, now := w.objects[o.Ref], digestFields(o)
	fields := map[string]uint64{}
	maps.Copy(fields, past.digests)
	maps.Copy(fields, now)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(field string) bool { return past.digests == nil || past.digests[field] == now[field] })
	if len(changed) > 1 {
		changed = slices.DeleteFunc(changed, func(field string) bool { return field == shuffledTemplate })
	}
	for _, field := range changed {
		if past.turns[field] == nil {
			past.turns[field] = &streak{}
		}
		past.turns[field].add(turn{r.Time, r.User, now[field]})
		w.judge(o, field, past.turns[field])
	}
	past.last, past.digests = r.Time, now
	return true
}

func (w *rewrites) sweep(now time.Time) {
	if now.Sub(w.swept) > pauseOfTwo {
		w.swept = now
		maps.DeleteFunc(w.objects, func(_ Ref, o *rewritten) bool { return now.Sub(o.last) > pauseOfTwo })
		maps.DeleteFunc(w.inputs, func(_ string, writes map[input]time.Time) bool {
			return now.Sub(slices.MaxFunc(slices.Collect(maps.Values(writes)), time.Time.Compare)) > turnsOfOne*pauseOfOne
		})
	}
}

// shuffledTemplate is the field of a pod template that changes in its order alone.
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

func (s *streak) add(t turn) {
	if n := len(s.turns); n == 0 || s.turns[n-1].user != t.user || t.at.Sub(s.turns[n-1].at) > pauseOfOne {
		s.alone, s.count = t.at, 0
	}
	s.count++
	s.turns = append(s.turns[max(0, len(s.turns)-turnsOfOne+1):], t)
}

func (w *rewrites) judge(o *Object, field string, s *streak) {
	writers := s.fighters()
	if writers == nil && field != "spec.replicas" && s.spins() && w.standsStill(o, s) {
		writers = []string{s.turns[len(s.turns)-1].user}
	}
	isAccount := func(user string) bool { return strings.HasPrefix(user, accountPrefix) }
	if slices.ContainsFunc(writers, isAccount) && !slices.ContainsFunc(w.loops, func(l Loop) bool { return l.Object == o.Ref && l.Field == field && len(l.Writers) == len(writers) }) {
		w.loops = append(w.loops, Loop{Object: o.Ref, Field: field, Writers: writers})
	}
}

// fighters are two who have taken turns, each putting its own value back.
func (s *streak) fighters() []string {
	if len(s.turns) < turnsOfTwo {
		return nil
	}
	turns := s.turns[len(s.turns)-turnsOfTwo:]
	for i := 2; i < len(turns); i++ {
		if turns[i].user != turns[i-2].user || turns[i].digest != turns[i-2].digest || turns[i].user == turns[i-1].user || turns[i].at.Sub(turns[i-1].at) > pauseOfTwo {
			return nil
		}
	}
	return slices.Sorted(slices.Values([]string{turns[0].user, turns[1].user}))
}

// spins is true of one writer that comes back to the same few values, or never stops.
func (s *streak) spins() bool {
	values := map[uint64]bool{}
	for _, t := range s.turns {
		values[t.digest] = true
	}
	return s.count >= turnsOfOne && (len(values) <= turnsOfOne/2 || s.turns[len(s.turns)-1].at.Sub(s.alone) > longestWork)
}

// standsStill is true of an operator's child whose owner has not been written meanwhile.
// What Kubernetes' own controllers follow, such as pods, the log does not tie to an object.
func (w *rewrites) standsStill(o *Object, s *streak) bool {
	owner := metav1.GetControllerOfNoCopy(o)
	if owner == nil || !strings.Contains(owner.APIVersion, ".") || strings.HasPrefix(o.Ref.Kind, "Endpoint") {
		return false
	}
	for in, at := range w.inputs[owner.Name] {
		if (in.namespace == o.Ref.Namespace || in.namespace == "") && isResourceOf(in.resource, owner.Kind) && at.After(s.turns[0].at) {
			return false
		}
	}
	return true
}

// isResourceOf allows for any plural.
func isResourceOf(resource, kind string) bool {
	return strings.HasPrefix(resource, strings.ToLower(kind[:max(0, len(kind)-1)]))
}
