package scenario

import (
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/probe"
)

// MapUpdates adds, changes and removes an entry in every map of labels, annotations or selector terms.
var MapUpdates = &Scenario{
	Name: evidence.Updating, Title: "updating labels, annotations and selectors", InEveryShard: true, Essential: true,
	GoesEarly: true, Plan: planMapUpdates,
}

// MapConfirmations is apart from MapUpdates, so that other scenarios need not wait for its long waits.
var MapConfirmations = &Scenario{
	Name: evidence.Updating, Title: "confirming updates of labels, annotations and selectors", After: []*Scenario{MapUpdates},
	InEveryShard: true, Essential: true, Plan: planMapConfirmations,
}

// Each probe of a screening case costs a wait, and each case two instances with their pods.
const probesPerCase = 6

// suspect is a probe and an operation that need a case of their own.
type suspect struct {
	probe *probe.Probe
	op    evidence.Op
	// symptoms say what looked wrong, in terms that do not depend on the tokens.
	symptoms []string
	// replaces has the screening cases or trials that the confirmation stands in for.
	replaces []string
}

func planMapUpdates(p *Planner) {
	if p.Sample.Resource == nil {
		return
	}
	planned, controls, schemaless := p.planMaps()
	for _, field := range schemaless {
		if p.Scope.wants(field) {
			p.leave(field, evidence.Because(evidence.NoValue,
				"this field has no schema, so daytwo tried only the maps that the sample sets in it"))
		}
	}
	probes := p.findPropagation(planned, evidence.Screens)
	own, others := p.shareMaps(probes)
	if !p.IsAsked {
		own, others = nil, probes
	}
	suspects := p.screen(own, evidence.Updates, evidence.Screens)
	// Other scenarios need a change that works, and rules need to know which children the controller ever updates.
	var failed []suspect
	if len(suspects) > 0 || p.IsRequired || p.Scope.AllFields || p.Baseline().Unreachable {
		others = slices.Concat(others, p.findPropagation(controls, evidence.Learns))
		failed = p.screen(others, []evidence.Op{evidence.Change}, evidence.Learns)
	}
	p.suspects, p.workingChange = suspects, workingChange(probes, slices.Concat(suspects, failed))
}

func planMapConfirmations(p *Planner) {
	if p.suspects == nil {
		return
	}
	// A finding is described from its first trial. daytwo's own key is the easiest to understand, so its cases go first.
	expected, symptoms := p.expectInstall(), p.symptoms()
	var ownKeys, toolKeys []Case
	for _, s := range withoutRepeats(p.suspects) {
		c := p.confirming(p.mapUpdate(expected, s.probe, s.op, "confirm"), symptoms)
		c.Replaces = s.replaces
		if s.probe.HasToolKeys() {
			toolKeys = append(toolKeys, c)
		} else {
			ownKeys = append(ownKeys, c)
		}
	}
	p.Run("confirming the suspect updates one by one", slices.Concat(ownKeys, toolKeys))
}

// planMaps returns the probes that were asked for, the probes of the scope's controls, and the fields that have no schema.
func (p *Planner) planMaps() (planned, controls []*probe.Probe, schemaless []string) {
	options, baseline := probe.MapOptions{SwitchesOn: p.Scope.AllFields}, p.Baseline().First[0]
	for _, child := range baseline.Children {
		options.CacheKeys = append(options.CacheKeys, baseline.CacheKeys(child)...)
	}
	all, schemaless := probe.Maps(p.Sample.Resource.Object, p.Sample.Schema, options)
	for _, each := range all {
		isControl := !each.HasToolKeys() && slices.Contains(p.Scope.Controls, each.Slots[0].Source())
		asked := slices.DeleteFunc(slices.Clone(each.Slots), func(s *probe.Slot) bool { return !p.Scope.wants(s.Source()) })
		if len(asked) > 0 {
			planned = append(planned, &probe.Probe{Slots: asked})
		} else if isControl {
			controls = append(controls, each)
		}
	}
	return planned, controls, schemaless
}

func (p *Planner) leave(field string, reason *evidence.NotChecked) {
	entry := *reason
	entry.Field = field
	p.AddNotChecked(entry)
}

// screen tries every operation on every probe, several probes to an instance, and returns what looks wrong.
func (p *Planner) screen(probes []*probe.Probe, ops []evidence.Op, purpose evidence.Purpose) (suspects []suspect) {
	type screening struct {
		probes  []*probe.Probe
		updates []update
	}
	var cases []Case
	var screenings []screening
	expected := p.expectInstall()
	for _, group := range groupBy(probes, (*probe.Probe).InMetadata) {
		for together := range slices.Chunk(group, probesPerCase) {
			for _, op := range ops {
				c, updates := p.screening(expected, together, op)
				c.Purpose = purpose
				cases, screenings = append(cases, c), append(screenings, screening{together, updates})
			}
		}
	}
	activity := map[evidence.Purpose]string{evidence.Screens: "trying updates", evidence.Learns: "looking for updates that work"}[purpose]
	histories := p.Run(activity, cases)
	symptoms := p.symptoms()
	for i, h := range histories {
		if !h.IsUntried() {
			suspects = append(suspects, suspectsIn(h, screenings[i].probes, screenings[i].updates, symptoms)...)
		}
	}
	return suspects
}

// screening updates one probe at a time. In a joint update, a probe that the controller acts on could make the
// controller also apply a probe that it would otherwise ignore.
func (p *Planner) screening(expected install, probes []*probe.Probe, op evidence.Op) (Case, []update) {
	const purpose = "screen"
	sample := p.Sample.Resource.Object
	var all probe.Edits
	for _, each := range probes {
		all = append(all, each.Edits(op, purpose)...)
	}
	version := all.Apply(sample, sample, probe.Old)
	c := Case{
		Plan:   evidence.Plan{ID: fmt.Sprint("screen ", op, " ", probes[0].Name()), Op: op, Marks: all.Marks()},
		Phases: []Phase{expected.with(all, probe.Old).phase(p.Sample.creation(version))},
	}
	var updates []update
	for _, each := range probes {
		u := p.mapUpdate(expected, each, op, purpose)
		version = u.installAfter.edits.Apply(version, sample, probe.New)
		u.after = version
		updates, c.Phases = append(updates, u), append(c.Phases, u.phase())
	}
	// The fresh install is created after the last update. Once the controller serves it, the controller has also seen that update.
	fresh, last := expected.with(all, probe.New), &c.Phases[len(c.Phases)-1]
	c.Fresh = &Fresh{Step: p.Sample.creation(version), Wait: fresh.wait}
	last.InstallsFresh = true
	last.Check = func(h *evidence.History) *evidence.NotChecked { return fresh.check(h.Last().Fresh) }
	return c, updates
}

func suspectsIn(h *evidence.History, probes []*probe.Probe, updates []update, symptoms symptomsOf) (suspects []suspect) {
	if !h.IsJudged() {
		for _, each := range probes {
			suspects = append(suspects, suspect{each, h.Op, []string{fmt.Sprint("unfinished ", each.HasToolKeys())}, []string{h.ID}})
		}
		return suspects
	}
	all := symptoms(h)
	for i, t := range h.Trials() {
		texts, edits := trialSymptoms(all, t), updates[i].installAfter.edits
		// Another probe of the case may have hidden this probe, from the fresh install as well.
		if texts == nil && (!edits.AreIn(t.Before, probe.Old) || !edits.AreIn(t.After, probe.New) || !edits.AreIn(t.Fresh, probe.New)) {
			texts = []string{fmt.Sprint("hidden ", probes[i].HasToolKeys())}
		}
		if texts != nil {
			suspects = append(suspects, suspect{probes[i], t.Op, texts, []string{t.ID}})
		}
	}
	return suspects
}

// withoutRepeats drops other tools' keys where they only repeat what daytwo's own key shows on the same map.
func withoutRepeats(suspects []suspect) (kept []suspect) {
	for _, s := range suspects {
		original := slices.IndexFunc(kept, func(other suspect) bool {
			isSameUpdate := !other.probe.HasToolKeys() && other.op == s.op && other.probe.Slots[0].Source() == s.probe.Slots[0].Source()
			return isSameUpdate &&
				!slices.ContainsFunc(s.symptoms, func(text string) bool { return !slices.Contains(other.symptoms, text) })
		})
		if s.probe.HasToolKeys() && original >= 0 {
			kept[original].replaces = slices.Concat(kept[original].replaces, s.replaces)
		} else {
			kept = append(kept, s)
		}
	}
	return kept
}

// workingChange joins a few probes whose change was applied, to try that change in worse
// circumstances. The more children one update touches, the more can go wrong midway.
func workingChange(probes []*probe.Probe, suspects []suspect) *probe.Probe {
	const mostSlots = 4
	joined := &probe.Probe{}
	for _, each := range probes {
		if each.HasToolKeys() || slices.ContainsFunc(suspects, func(s suspect) bool { return s.probe == each && s.op == evidence.Change }) {
			continue
		}
		for _, slot := range each.Slots {
			if len(slot.Destinations) > 0 && slot.Kind != evidence.Selector && len(joined.Slots) < mostSlots {
				joined.Slots = append(joined.Slots, slot)
			}
		}
	}
	if len(joined.Slots) == 0 {
		return nil
	}
	return joined
}

// groupBy keeps the order of the items, within the groups and between them.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		if _, seen := index[key(item)]; !seen {
			index[key(item)] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key(item)]] = append(groups[index[key(item)]], item)
	}
	return groups
}
