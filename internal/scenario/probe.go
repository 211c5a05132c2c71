package scenario

import (
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// probe is what one update writes: one map, or a few that belong together.
type probe struct {
	slots []*slot
}

// slot is a map of the owner, and the key to write there.
type slot struct {
	path path
	kind evidence.MapKind
	// key is "" for a key of daytwo's own making.
	key string
	// block is the outermost field on the path that the sample does not set, or
	// "" if only the map itself is missing. Setting it may switch a feature on.
	block string
	// reach is where the slot's value arrives on a fresh install.
	reach []evidence.Route
	// variation is set for a slot that is no map.
	variation *variation
}

func (s *slot) source() string { return s.path.String() }

func (p *probe) inMetadata() bool { return p.slots[0].path[0].name == "metadata" }

// borrowed reports whether the probe writes other tools' keys.
func (p *probe) borrowed() bool { return p.slots[0].key != "" }

// toolKeys are what Flux, Helm and Argo CD put on the objects that they deploy.
// Unlike a made-up key, these can collide with the controller's own.
var toolKeys = map[string][]string{
	"labels":      {"app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "helm.sh/chart", "kustomize.toolkit.fluxcd.io/name"},
	"annotations": {"argocd.argoproj.io/tracking-id", "meta.helm.sh/release-name"},
}

// planProbes lists the owner's annotations and labels, and then its schema's maps.
// cacheKeys are the labels by which the controller finds its children.
func planProbes(s *subject, cacheKeys []string, switchesOn bool) (probes []*probe, schemaless []path) {
	for _, field := range []string{"annotations", "labels"} {
		at := path{{name: "metadata"}, {name: field}}
		kind, _ := mapKind(field)
		probes = append(probes, &probe{slots: []*slot{{path: at, kind: kind}}})

		taken, _ := at.find(s.Object).(map[string]any)
		tools := &probe{}
		keys := toolKeys[field]
		if field == "labels" {
			keys = slices.Compact(slices.Sorted(slices.Values(slices.Concat(keys, cacheKeys))))
		}
		for _, key := range keys {
			if _, set := taken[key]; !set {
				tools.slots = append(tools.slots, &slot{path: at, kind: kind, key: key})
			}
		}
		if len(tools.slots) > 0 {
			probes = append(probes, tools)
		}
	}

	if s.schema == nil {
		return append(probes, templateProbes(s)...), nil
	}

	// Maps inside lists that daytwo has to make up, as in an affinity, come by the
	// dozen and are copied as one piece, so those of one block share an update.
	shared := map[string]*probe{}
	maps := survey{sample: s.Object, switchesOn: switchesOn}
	maps.walk(s.schema, nil)
	for _, found := range maps.slots {
		var madeUpList bool
		found.block, madeUpList = found.path.missingFrom(s.Object)
		if p := shared[found.block]; madeUpList && p != nil {
			p.slots = append(p.slots, found)
			continue
		}
		probes = append(probes, &probe{slots: []*slot{found}})
		if madeUpList {
			shared[found.block] = probes[len(probes)-1]
		}
	}
	return probes, maps.schemaless
}

// templateProbes are for a built-in kind, which has no schema to read.
func templateProbes(s *subject) (probes []*probe) {
	for _, field := range []string{"annotations", "labels"} {
		if kind, _ := mapKind(field); evidence.NewObject(s.Object).IsWorkload() {
			probes = append(probes, &probe{slots: []*slot{{path: path{{name: "spec"}, {name: "template"}, {name: "metadata"}, {name: field}}, kind: kind}}})
		}
	}
	return probes
}

// issuedMark is a mark with the slot that it goes into and the twins that have it.
type issuedMark struct {
	evidence.Mark
	slot *slot
	pair *pair
	// op is the way that a variation goes.
	op evidence.Op
}

// isVaried reports whether a variation has its value before the update, or after it.
func (m issuedMark) isVaried(value func(issuedMark) string) bool {
	return (value(m) == m.New) == (m.op == evidence.Add)
}

// model is a fresh install that a variation has had, before the update or after it. It may be nil.
func (m issuedMark) model(value func(issuedMark) string) *evidence.State {
	if m.isVaried(value) {
		return m.slot.variation.varied
	}
	return m.slot.variation.plain
}

// pair stands for the instances that may have the same tokens.
type pair struct{ instances []*instance }

// issue makes new marks for a probe. Their ids come from what they are for, so a
// report reads the same from run to run.
func (r *runner) issue(p *probe, op evidence.Op, owner *pair, purpose string) []issuedMark {
	var issued []issuedMark
	for _, s := range p.slots {
		if s.variation != nil {
			return []issuedMark{{Mark: s.variation.mark(r.subject.Object, op), slot: s, pair: owner, op: op}}
		}
		var mark evidence.Mark
		for attempt, taken := 0, true; taken; attempt++ {
			id := finding.Digest(s.source(), s.key, string(op), purpose, fmt.Sprint(attempt))[:6]
			mark = evidence.NewMark(s.source(), s.kind, s.key, id, op)
			taken = slices.ContainsFunc(mark.Tokens(), func(token string) bool { return r.marks[token].slot != nil })
		}
		issued = append(issued, issuedMark{Mark: mark, slot: s, pair: owner})
		for _, token := range mark.Tokens() {
			r.marks[token] = issued[len(issued)-1]
		}
	}
	return issued
}

func plain(issued []issuedMark) []evidence.Mark {
	var marks []evidence.Mark
	for _, m := range issued {
		marks = append(marks, m.Mark)
	}
	return marks
}
