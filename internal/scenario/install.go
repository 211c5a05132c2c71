package scenario

import (
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/probe"
)

// ReadyLimit is how long nothing may change while a custom resource lacks the condition that --ready names.
const ReadyLimit = time.Minute

// install is what is expected of a new instance.
type install struct {
	baseline *evidence.Baseline
	ready    string
	// model, if set, has the children that the instance should get, in the place of the baseline.
	model *evidence.State
	// The values of one side of the edits are expected wherever they are known to go.
	edits probe.Edits
	side  probe.Side
}

func (p *Planner) expectInstall() install { return install{baseline: p.Baseline(), ready: p.Ready} }

func (in install) with(edits probe.Edits, side probe.Side) install {
	in.edits, in.side = edits, side
	return in
}

func (in install) like(model *evidence.State) install {
	in.model = model
	if model != nil && !model.IsReady(in.ready) { // as with a value that pauses the instance
		in.ready = ""
	}
	return in
}

func (in install) missing(s *evidence.State) *evidence.Object {
	if in.model != nil {
		return s.MissingChild(in.model)
	}
	return in.baseline.MissingFrom(s)
}

// wait gives up sooner on a missing child if a rejected request, a panic or an error explains why the child is missing.
func (in install) wait(pace evidence.Pace, s *evidence.State) time.Duration {
	isRejected := len(in.baseline.Unusual(s.Rejections)) > 0
	switch isMissing := in.missing(s) != nil; {
	case isMissing && !isRejected && s.Panic == nil && in.errorLoop(s) == "":
		return pace.Long
	case isMissing && !isRejected:
		return pace.Short
	case !s.IsReady(in.ready) && !isRejected && s.Panic == nil:
		return ReadyLimit
	case !in.edits.AreIn(s, in.side), in.hasMadeUpBlock() && len(s.Errors) > 0:
		return pace.Short
	default:
		return 0
	}
}

func (in install) hasMadeUpBlock() bool {
	return slices.ContainsFunc(in.edits, func(e probe.Edit) bool { return e.Block != "" })
}

// errorLoop returns an error that the controller keeps logging for a block that daytwo has made up, or "".
// Such a block may name a backup or a server that does not exist. A request that RBAC denies is no fault of the block.
func (in install) errorLoop(s *evidence.State) string {
	if !in.hasMadeUpBlock() || len(evidence.Denied(in.baseline.Unusual(s.Rejections))) > 0 {
		return ""
	}
	for _, logged := range s.Errors {
		if logged.Count >= 3 && logged.SinceChange >= 2 && (!logged.Network || !in.baseline.Unreachable) {
			return logged.Message
		}
	}
	return ""
}

// check says what is wrong with the install, or is nil.
func (in install) check(s *evidence.State) *evidence.NotChecked {
	missing, rejections := in.missing(s), in.baseline.Unusual(s.Rejections)
	switch {
	case missing != nil && s.Panic != nil:
		return evidence.Because(evidence.Crashed, "the controller panicked on a fresh install").Quoting(s.Panic.Log)
	case missing != nil && len(rejections) > 0:
		return evidence.Because(evidence.InstallFailed, "a fresh install has no %s, and %s", missing.Ref, rejections[0].Outcome()).
			Quoting(rejections[0].Message)
	case in.errorLoop(s) != "":
		return evidence.Because(evidence.InstallFailed, "daytwo had to generate the block around this map, and the controller "+
			"keeps logging an error for that block").Quoting(in.errorLoop(s))
	case missing != nil:
		return evidence.Because(evidence.InstallFailed, "a fresh install has no %s", missing.Ref)
	default:
		return nil
	}
}

// phase creates an instance, and ends the case if the install is incomplete.
func (in install) phase(creation evidence.Step) Phase {
	return Phase{
		Steps: []evidence.Step{creation},
		Wait:  func(h *evidence.History) time.Duration { return in.wait(h.Pace, h.Last().After) },
		Check: func(h *evidence.History) *evidence.NotChecked { return in.check(h.Last().After) },
	}
}

// SampleInstall is the phase that installs the sample as it is.
func SampleInstall(sample *Sample, baseline *evidence.Baseline, ready string) Phase {
	return install{baseline: baseline, ready: ready}.phase(sample.creation(sample.Resource.Object))
}

func (p *Planner) sampleInstall() Phase { return SampleInstall(p.Sample, p.Baseline(), p.Ready) }
