package scenario

import (
	"context"
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

const (
	// Each probe of a lane costs a wait, and each lane two instances with their pods.
	probesPerLane = 6
	// lanesPerWave bounds the memory that a large schema takes.
	lanesPerWave = 18
)

// suspect is a probe and an operation that need a trial of their own.
type suspect struct {
	probe *probe
	op    evidence.Op
	// symptoms say what looked wrong, in terms that do not depend on the tokens.
	symptoms []string
	trial    *evidence.Trial
}

// sweep tries every operation of every probe, many to an instance. It keeps the
// trials in which all went well, and returns the rest.
func (r *runner) sweep(ctx context.Context, probes []*probe, ops []evidence.Op) ([]suspect, error) {
	if len(probes) == 0 {
		return nil, nil
	}
	r.Progress("trying " + finding.Count(len(probes)*len(ops), "update"))
	var all []*lane
	for _, group := range groupBy(probes, func(p *probe) string { return fmt.Sprint(p.inMetadata()) }) {
		for together := range slices.Chunk(group.probes, probesPerLane) {
			for _, op := range ops {
				all = append(all, &lane{op: op, probes: together})
			}
		}
	}

	err := inWaves(ctx, r, all, r.width(), func(ctx context.Context, in *runner, lanes []*lane) error {
		err := in.drive(ctx, lanes, "sweep")
		if err == nil {
			in.compareWithTwins(lanes)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var suspects []suspect
	for _, l := range all {
		suspects = append(suspects, r.judgeLane(l)...)
	}
	return withoutEchoes(suspects), nil
}

func (r *runner) judgeLane(l *lane) []suspect {
	var suspects []suspect
	for _, a := range l.attempts {
		symptoms := []string{"unfinished " + fmt.Sprint(a.probe.borrowed())}
		if l.failure == nil && a.rejection == nil {
			if symptoms = a.symptoms(); slices.ContainsFunc(r.unusual(a.trial.Refusals), deniedByRBAC) {
				symptoms = append(symptoms, "denied")
			}
		}
		if len(symptoms) == 0 {
			r.experiment.Trials = append(r.experiment.Trials, a.trial)
		} else {
			suspects = append(suspects, suspect{probe: a.probe, op: a.trial.Op, symptoms: symptoms, trial: a.trial})
		}
	}
	return suspects
}

func (a *attempt) symptoms() []string {
	t := a.trial
	var symptoms []string
	add := func(parts ...any) { symptoms = append(symptoms, fmt.Sprintln(parts...)) }
	for _, d := range t.Differences(t.After) {
		add("differs", d.Kind, d.Child, d.Field)
	}
	for _, state := range []*evidence.State{t.Fresh, t.After} {
		for _, miss := range selector.Broken(t, state) {
			add("dangles", state == t.Fresh, miss.Holder.Ref)
		}
	}
	for _, outage := range selector.Outages(t) {
		add("outage", outage.Holder.Ref)
	}
	for _, pin := range selector.Pins(t) {
		add("pinned", pin.Holder.Ref, pin.Field)
	}
	for _, capture := range t.Captures() {
		add("captured", capture.Object.Ref)
	}
	if a.crash != nil {
		add("panics")
	}
	// Another probe of the lane may have hidden this one, from the twin as well.
	neverThere := slices.ContainsFunc(a.marks, func(m issuedMark) bool { return !arrived(t.Before, m, m.Old) })
	if len(symptoms) == 0 && (neverThere || !a.landed(t.After) || !a.landed(t.Fresh)) {
		add("hidden", a.probe.borrowed())
	}
	return symptoms
}

// withoutEchoes drops other tools' keys where they only repeat what daytwo's own
// key shows on the same map.
func withoutEchoes(suspects []suspect) []suspect {
	return slices.DeleteFunc(slices.Clone(suspects), func(echo suspect) bool {
		return echo.probe.borrowed() && slices.ContainsFunc(suspects, func(s suspect) bool {
			return !s.probe.borrowed() && s.op == echo.op && s.probe.slots[0].source() == echo.probe.slots[0].source() &&
				!slices.ContainsFunc(echo.symptoms, func(symptom string) bool { return !slices.Contains(s.symptoms, symptom) })
		})
	})
}
