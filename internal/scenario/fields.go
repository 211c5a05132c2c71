package scenario

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// fieldRun is the state of the probing of all fields.
type fieldRun struct {
	coverage
	suspects []suspect
}

type plainInstall struct {
	state    *evidence.State
	breakage *evidence.NotChecked
}

// excursion is one instance that is created with a value, taken back to the sample, and given the value again.
type excursion struct {
	*lane
	*variation
	// plainLane installs the sample with what the field needs, if that is yet to be seen.
	plainLane *lane
	needs     string
	// without is that install, in the same sandbox.
	without *plainInstall
	// idle says that the value does nothing on a fresh install, and denied that RBAC may be why.
	idle, denied bool
}

func (r *runner) planVariations() (offered []string, variations []*variation) {
	fields := fieldSurvey{sample: r.subject.Object}
	if r.Seed != 0 {
		fields.random = rand.New(rand.NewPCG(r.Seed, 0))
	}
	if r.subject.schema != nil {
		fields.walk(r.subject.schema, nil)
	}
	if fields.random != nil {
		fields.random.Shuffle(len(fields.variations), reflect.Swapper(fields.variations))
	}
	for _, other := range r.subject.alternatives {
		if spec := other.Object["spec"]; spec != nil && !reflect.DeepEqual(spec, r.subject.Object["spec"]) {
			variations = append(variations, &variation{field: path{{name: "spec"}}, choices: []any{spec}, other: other})
		}
	}
	offered = slices.DeleteFunc(fields.offered, func(field string) bool { return !r.wants(field) })
	return offered, slices.DeleteFunc(append(variations, fields.variations...), func(v *variation) bool {
		return !r.wants(v.field.String()) && !slices.ContainsFunc(v.covers, r.wants)
	})
}

// tryFields probes the fields that cannot hold a token.
func (r *runner) tryFields(ctx context.Context) error {
	offered, queue := r.shareFields(r.planVariations())
	run := &fieldRun{coverage: newCoverage(offered)}
	together := r.width()
	if r.placement == byTurn && r.OpenAnnex != nil {
		together += mostAnnexes
	}
	for total := len(queue); len(queue) > 0 && !r.isOverBudget(); {
		r.Progress(fmt.Sprintf("trying other values in the fields of the %s: %d of %d to go", r.subject.ref.Kind, len(queue), total))
		var wave []*excursion
		for ; len(queue) > 0 && len(wave) < together; queue = queue[1:] {
			accepted, err := r.dropRefusedChoices(ctx, run, queue[0])
			if err != nil {
				return err
			} else if accepted {
				wave = append(wave, &excursion{variation: queue[0], needs: compactJSON(queue[0].needs(r.subject.Object))})
			}
		}
		err := inWaves(ctx, r, wave, r.width(), func(ctx context.Context, in *runner, part []*excursion) error {
			return in.makeExcursions(ctx, part)
		})
		if err != nil {
			return err
		}
		for _, x := range wave {
			if r.judgeExcursion(run, x) {
				x.choices, x.varied, queue = x.choices[1:], nil, append(queue, x.variation)
			}
		}
	}
	for _, v := range queue {
		r.skip(v.field.String(), "the budget was spent before this field's turn", "")
	}
	if err := r.confirm(ctx, run.suspects); err != nil {
		return err
	}
	r.recordCoverage(run.coverage)
	return nil
}

// dropRefusedChoices asks the API server, in dry runs, and reports whether a choice is left.
func (r *runner) dropRefusedChoices(ctx context.Context, run *fieldRun, v *variation) (bool, error) {
	var first error
	for ; len(v.choices) > 0; v.choices = v.choices[1:] {
		owner := r.subject.DeepCopy()
		v.set(owner, r.subject.Object, true)
		err := r.dryRun(ctx, owner)
		if !isRejection(err) {
			return true, err
		}
		first = cmp.Or(first, err)
	}
	r.leaveField(run, v, refused, &evidence.NotChecked{Reason: "the API server refuses the values that were tried here", Quote: first.Error()})
	return false, nil
}

func (r *runner) makeExcursions(ctx context.Context, wave []*excursion) error {
	r.plainInstalls["null"] = &plainInstall{state: r.snapshot(r.baseline.twins[0])}
	var plain, varied []write
	planned := map[string]bool{}
	for _, x := range wave {
		probes := []*probe{{slots: []*slot{{path: x.field, kind: evidence.Value, variation: x.variation}}}}
		x.lane, x.plainLane, x.plain, x.varied, x.idle = &lane{op: evidence.Remove, probes: probes}, nil, nil, nil, false
		if r.plainInstalls[x.needs] == nil && !planned[x.needs] {
			x.plainLane, planned[x.needs] = &lane{op: evidence.Add, probes: probes}, true
			plain = append(plain, r.creation(ctx, x.plainLane, "fields"))
		}
		varied = append(varied, r.creation(ctx, x.lane, "fields"))
	}
	if err := r.round(ctx, append(plain, varied...)); err != nil {
		return err
	}
	for _, x := range wave {
		if l := x.plainLane; l != nil {
			r.plainInstalls[x.needs] = &plainInstall{breakage: r.variedBreakage(l, r.snapshot(r.baseline.twins[0]))}
			if l.failure == nil {
				r.plainInstalls[x.needs].state = r.snapshot(l.instance)
			}
		}
		x.without = r.plainInstalls[x.needs]
	}
	running := slices.DeleteFunc(slices.Clone(wave), func(x *excursion) bool { return !r.hasEffect(x) })
	for _, op := range []evidence.Op{evidence.Remove, evidence.Add} {
		var updates []write
		for _, x := range running {
			a := r.newAttempt(x.probes[0], op, x.instance.pair, "fields")
			a.trial.Fresh, x.attempts = a.trial.Expected.After, append(x.attempts, a)
			updates = append(updates, r.updating(ctx, x.lane, a))
		}
		if err := r.round(ctx, updates); err != nil {
			return err
		}
		running = slices.DeleteFunc(running, func(x *excursion) bool { return x.failure != nil || x.attempts[0].rejection != nil })
		for _, x := range running {
			r.observe(x.lane, x.attempts[len(x.attempts)-1])
		}
	}
	return nil
}

// variedBreakage says what is wrong with a fresh install that has a made-up value. That may
// rightly take a child away, but not a workload, and not most of them.
func (r *runner) variedBreakage(l *lane, plain *evidence.State) *evidence.NotChecked {
	if l.failure != nil {
		return l.failure
	}
	in, state := l.instance, r.snapshot(l.instance)
	lost := slices.DeleteFunc(slices.Clone(plain.Children), func(o *evidence.Object) bool {
		return state.Child(o.Ref) != nil || state.Count(o.Ref) >= plain.Count(o.Ref) || o.Ref.GroupKind() == "Job.batch"
	})
	refusals := slices.DeleteFunc(r.newRefusals(in), deniedByRBAC)
	switch crash := r.panicIn(in); {
	case crash != nil:
		l.crash = crash
		return &evidence.NotChecked{Reason: "with a value here, " + crash.Error() + " on a fresh install"}
	case len(refusals) > 0:
		return &evidence.NotChecked{Reason: "with a value here, " + describeRefusal(refusals[0].Request), Quote: refusals[0].Message}
	case in.complaint != "":
		return &evidence.NotChecked{Reason: "with a value here, the controller logs an error on a fresh install", Quote: in.complaint}
	case 2*len(lost) > len(plain.Children) || slices.ContainsFunc(lost, (*evidence.Object).IsWorkload) || len(lost) > 0 && len(in.errorsSeen) > 0:
		return &evidence.NotChecked{Reason: fmt.Sprintf("with a value here, a fresh install has no %s", lost[0].Ref)}
	default:
		return nil
	}
}

// hasEffect takes down what a fresh install makes of the value, and reports whether an update can show anything.
func (r *runner) hasEffect(x *excursion) bool {
	plain := x.without
	if x.failure = cmp.Or(plain.breakage, x.failure); x.failure == nil {
		x.failure = r.variedBreakage(x.lane, plain.state)
	}
	if x.attempts = nil; x.failure != nil {
		return false
	}
	x.plain, x.varied = plain.state, r.snapshot(x.instance)
	t := r.newAttempt(x.probes[0], evidence.Add, nil, "fields").trial
	t.Before, t.Fresh = x.plain, x.varied
	x.idle, x.denied = len(t.Routes()) == 0, slices.ContainsFunc(r.newRefusals(x.instance), deniedByRBAC)
	return !x.idle
}

// judgeExcursion reports whether the variation deserves another, with its next choice.
func (r *runner) judgeExcursion(run *fieldRun, x *excursion) (again bool) {
	suspect := func(ops ...evidence.Op) {
		for _, op := range ops {
			run.suspects = append(run.suspects, suspect{probe: x.probes[0], op: op})
		}
	}
	switch hasMore := len(x.choices) > 1 && x.without.breakage == nil; {
	case x.crash != nil && x.varied == nil && x.without.breakage == nil: // it has to be seen twice
		x.plain, x.varied = x.without.state, x.without.state
		suspect(evidence.Remove)
		run.note(x.covers, refused)
	case x.idle && x.denied:
		suspect(evidence.Add)
	case (x.idle || x.varied == nil) && hasMore && x.tries == 0:
		x.tries++
		return true
	case x.varied == nil:
		r.leaveField(run, x.variation, refused, x.failure)
	case x.idle:
		r.leaveField(run, x.variation, noEffect, &evidence.NotChecked{Reason: "another value here changes no child on a fresh install of this sample", Settled: true})
	default:
		run.variations[x.field.String()] = append(run.variations[x.field.String()], x.covers...)
		// If the way back has failed, the way there began from the wrong place.
		if found := r.judgeLane(x.lane); len(found) > 0 && found[0].op == evidence.Remove {
			suspect(evidence.Add, evidence.Remove)
		} else if len(found) > 0 {
			suspect(evidence.Add)
		}
	}
	return false
}

func (r *runner) leaveField(run *fieldRun, v *variation, result outcome, gap *evidence.NotChecked) {
	run.note(v.covers, result)
	r.leave(v.field.String(), *gap)
}

func (r *runner) isOverBudget() bool { return r.Budget > 0 && time.Since(r.began) > r.Budget }
