package rule

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// userStage is one stage of a user's scenario, as it was observed.
type userStage struct {
	*evidence.Stage
	evidence.Episode
	// steps include the steps before the stage that could not be judged on their own, such as writes while the controller was stopped.
	steps            []evidence.Step
	whilePodsPending []*evidence.State
	// watched is the long wait of a confirming case, and restarted the state after that case's restart. Both may be nil.
	watched   *evidence.Observation
	restarted *evidence.State
	earlier   *userStage
	baseline  *evidence.Baseline
}

// lastStageOf returns nil if the history does not end with a stage that rules can judge.
func lastStageOf(baseline *evidence.Baseline, h *evidence.History) (s *userStage) {
	for i, o := range h.Observations {
		isOwn := len(o.Steps) > 0 && o.Steps[0].User != nil
		switch {
		case isOwn && (s == nil || s.Stage != nil && s.Stage != o.Stage()):
			s = &userStage{Episode: o.Episode(), earlier: s, baseline: baseline}
		case s == nil:
			return nil
		case o.Has(evidence.Restarts) && !isOwn:
			s.restarted = o.After
			continue
		}
		s.After, s.whilePodsPending = o.After, append(s.whilePodsPending, o.WhilePodsPending...)
		if !isOwn {
			s.watched = &h.Observations[i]
		} else if s.Stage, s.steps = o.Stage(), append(s.steps, o.Steps...); o.Mismatch != nil && o.Steps[len(o.Steps)-1].IsWrite() {
			return nil // the objects are not what the stage's fresh install was made from
		}
	}
	if s == nil || s.Stage == nil || s.IsOfPrevious {
		return nil
	}
	return s
}

func (s *userStage) actions() []evidence.Step {
	return slices.DeleteFunc(slices.Clone(s.steps), func(step evidence.Step) bool { return !step.IsAction() })
}

func (s *userStage) has(act evidence.Act) bool {
	return evidence.Observation{Steps: s.actions()}.Has(act)
}

// since lists the stages after an earlier stage, up to this stage. With nil, it lists them from the first.
func (s *userStage) since(earlier *userStage) (stages []*userStage) {
	for each := s; each != earlier; each = each.earlier {
		stages = slices.Insert(stages, 0, each)
	}
	return stages
}

func (s *userStage) actionsSince(earlier *userStage) (steps []evidence.Step) {
	for _, each := range s.since(earlier) {
		steps = append(steps, each.actions()...)
	}
	return steps
}

// hasPodsLeftFailing is true while a fault lasts, and of pods that an ended fault has left broken. A controller may wait for those.
func (s *userStage) hasPodsLeftFailing() bool {
	hadFault := slices.ContainsFunc(s.since(nil), func(each *userStage) bool { return each.PodsFail })
	return s.PodsFail || hadFault && s.After.ReadyPods() < len(s.After.Pods())
}

func (s *userStage) isCompared() bool {
	return len(s.Fresh) > 0 && s.After.Resource != nil && !s.hasPodsLeftFailing() && s.otherSpec() == ""
}

// otherSpec returns a field in which the stored spec differs from the fresh install's, as when it keeps an earlier default, or "".
func (s *userStage) otherSpec() string {
	resources := []*evidence.Object{s.After.Resource, s.baseline.Last[0].Resource, s.baseline.Last[1].Resource}
	if len(s.Fresh) == 0 || s.Fresh[0].Resource == nil || slices.Contains(resources, nil) {
		return ""
	}
	for _, leaf := range evidence.ChangedLeaves(s.After.Resource.Leaves(), s.Fresh[0].Resource.Leaves()) {
		isNoise := !slices.Equal(resources[1].ValuesAt(leaf.Path), resources[2].ValuesAt(leaf.Path))
		if evidence.Within(leaf.Path, "spec") && !isNoise {
			return leaf.Field
		}
	}
	return ""
}

// base returns the latest earlier stage that was compared with a fresh install. It is nil after a new install.
func (s *userStage) base() *userStage {
	for each := s.earlier; each != nil && each.After.Resource != nil; each = each.earlier {
		if each.isCompared() {
			return each
		}
	}
	return nil
}

// targetsOf lists the objects that a step writes to.
func targetsOf(step evidence.Step) (targets []evidence.Ref) {
	if step.Act == evidence.Patches || step.Act == evidence.Removes {
		return []evidence.Ref{step.Target}
	}
	for _, object := range step.Objects {
		targets = append(targets, object.Ref)
	}
	return targets
}

// isTouched reports whether the user's own step has changed a child, which then need not be as on a fresh install.
func (s *userStage) isTouched(child evidence.Ref) bool {
	return slices.ContainsFunc(s.since(nil), func(each *userStage) bool {
		isChild := slices.ContainsFunc(each.Before.Children, func(o *evidence.Object) bool { return o.Ref.IsSame(child) })
		return isChild && slices.ContainsFunc(each.actions(), func(step evidence.Step) bool {
			return slices.ContainsFunc(targetsOf(step), child.IsSame)
		})
	})
}

// writesOnlyTo reports whether some steps, apart from an install, write to no other object than the custom resource.
func writesOnlyTo(resource evidence.Ref, steps []evidence.Step) bool {
	return !slices.ContainsFunc(steps, func(step evidence.Step) bool {
		return !step.User.IsInstall && slices.ContainsFunc(targetsOf(step), func(ref evidence.Ref) bool { return !ref.IsSame(resource) })
	})
}

// changedBy lists, sorted, what some steps change.
func changedBy(steps []evidence.Step) (changed []string) {
	for _, step := range steps {
		changed = append(changed, step.User.Changed...)
	}
	return slices.Compact(slices.Sorted(slices.Values(changed)))
}
