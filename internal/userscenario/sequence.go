package userscenario

import (
	"errors"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// sequence is what the steps so far have done. It rejects a step that cannot do what it says.
type sequence struct {
	isStopped, podsFail, isUpgraded bool
}

func (q *sequence) admit(earlier []evidence.Step, step evidence.Step) error {
	if step.AfterWrite.Name != "" {
		if err := q.admitAfterWrite(earlier, step); err != nil {
			return err
		}
	}
	switch step.Act {
	case evidence.Stops:
		if q.isStopped {
			return errors.New("the operator is already stopped")
		}
		q.isStopped = true
	case evidence.Restarts:
		q.isStopped = false
	case evidence.Upgrades:
		if q.isUpgraded {
			return errors.New("a scenario can upgrade the operator only once")
		}
		q.isStopped, q.isUpgraded = false, true
	case evidence.Injects:
		q.podsFail = q.podsFail || step.Fault.Kind.IsLasting()
	case evidence.Recovers:
		if !q.podsFail {
			return errors.New("no earlier step keeps the pods from being ready; use expect to wait for them")
		}
		q.podsFail = false
	}
	return nil
}

func (q *sequence) admitAfterWrite(earlier []evidence.Step, step evidence.Step) error {
	switch last := len(earlier) - 1; {
	case step.Act == evidence.Upgrades:
		return errors.New("afterWrite does not go with an upgrade")
	case last < 0 || !earlier[last].IsWrite() || !earlier[last].IsAction() || earlier[last].AfterWrite.Name != "":
		return errors.New("a step with afterWrite must follow an install, apply, patch or delete that has no afterWrite")
	case q.isStopped:
		return errors.New("afterWrite needs a running operator")
	default:
		return nil
	}
}
