package evidence

import "slices"

// Purpose says how much weight rules may give to a case.
type Purpose int

// The purposes.
const (
	// Screens is a quick look at several changes. A case that Confirms then retries whatever looked wrong.
	Screens Purpose = iota
	// Confirms is one change with the full wait. Only such a case can show that something never happens.
	Confirms
	// Learns only shows how the controller behaves. It is neither judged nor listed as not checked.
	Learns
)

// Plan is what a scenario says of a case, apart from its steps.
type Plan struct {
	// ID is the same from run to run.
	ID      string
	Purpose Purpose
	// Title names the case in a sentence, such as "adding an entry".
	Title string
	// Rule is the id of the rule that the case is for, if the case is for a single rule.
	Rule string
	// Action says, as a sentence, what a case with no marks does. Field is the custom resource's field that such a case is about.
	Action, Field string
	// Controls are the same steps as the case's trigger, taken on other instances with no fault.
	Controls []Episode
	// Op and Marks are the changes to the custom resource that the case is about. They may be empty.
	Op    Op
	Marks []Mark
	// Covers are the scalar fields that the marks set, if a mark sets a whole block.
	Covers []string
	// IsAboutChildren says that the marks only serve to wake the controller, so the case does not test their fields.
	IsAboutChildren bool
	// IsIdle says that the case only watches an instance.
	IsIdle bool
	// User is the user's scenario whose steps the case takes, or nil.
	User *UserScenario
	// Replaces has the ids of the earlier cases, or of their trials, that this case tries again.
	Replaces []string
}

// Fields lists, sorted, the fields of the custom resource that the case is about.
func (p Plan) Fields() []string {
	if p.IsAboutChildren {
		return nil
	}
	return SourcesOf(p.Marks)
}

// History is the result of one planned case. Nothing changes it once the engine has returned it.
type History struct {
	Plan
	Scenario     Scenario
	Pace         Pace
	Observations []Observation
	// Crash is set if the controller ended or stopped working during the last observation, with no other case running.
	Crash *Crash
	// Unsettled is the instance as it was when the engine gave up waiting for it to stop changing. It is nil otherwise.
	Unsettled *State
	// NotChecked is nil for a case that rules can judge.
	NotChecked *NotChecked
}

// Observation is some steps, and what had happened when the wait after them ended.
type Observation struct {
	Steps []Step
	// Before and After are the case's instance. Fresh is the fresh install to compare with, once that exists.
	Before, After, Fresh *State
	// WhilePodsPending are the states in which the controller had settled while new pods were kept pending.
	WhilePodsPending []*State
	// Mismatch is set if a user's step did not have the result that the user expects.
	Mismatch *Mismatch
}

// Has reports whether one of the steps is of that kind.
func (o Observation) Has(act Act) bool {
	return slices.ContainsFunc(o.Steps, func(s Step) bool { return s.Act == act })
}

// Update returns the change to the custom resource that is among the steps, or nil.
func (o Observation) Update() *Update {
	for _, step := range o.Steps {
		if step.Update != nil {
			return step.Update
		}
	}
	return nil
}

// Last returns the latest observation. The history must not be empty.
func (h *History) Last() Observation { return h.Observations[len(h.Observations)-1] }

// SinceTrigger returns the observations from the first that has a trigger on. It is empty until the trigger has been taken.
func (h *History) SinceTrigger() []Observation {
	for i, o := range h.Observations {
		if slices.ContainsFunc(o.Steps, func(s Step) bool { return s.IsTrigger }) {
			return h.Observations[i:]
		}
	}
	return nil
}

// Trigger returns the step whose effect the case is about, or a zero step.
func (o Observation) Trigger() Step {
	for _, step := range o.Steps {
		if step.IsTrigger {
			return step
		}
	}
	return Step{}
}

// IsJudged reports whether rules can judge the case.
func (h *History) IsJudged() bool { return h.NotChecked == nil }

// IsUntried reports whether the run ended, or ran out of time, before the case did.
func (h *History) IsUntried() bool { return h.NotChecked != nil && h.NotChecked.Code.IsUntried() }

// Installed returns the case's instance after its first steps, or nil.
func (h *History) Installed() *State {
	for _, o := range h.Observations {
		if len(o.Steps) > 0 {
			return o.After
		}
	}
	return nil
}

// FirstCrash returns the first exit or panic of the case, and the observation that it came in.
// ofFresh says that the fresh install caused it.
func (h *History) FirstCrash() (crash *Crash, in Observation, ofFresh bool) {
	hasExited := h.Crash != nil && h.Crash.Exit != ""
	for i, o := range h.Observations {
		// Older controllers log a panic, and then let it end the process.
		if o.After.Panic != nil && (!hasExited || i < len(h.Observations)-1) {
			return o.After.Panic, o, false
		}
	}
	if h.Crash != nil && !h.Crash.Hang {
		return h.Crash, h.Last(), len(h.Last().Steps) == 0 && h.Installed() == nil
	}
	for _, o := range h.Observations {
		if o.Fresh != nil && o.Fresh.Panic != nil {
			return o.Fresh.Panic, o, true
		}
	}
	return nil, Observation{}, false
}

// Replaced returns the ids of the cases and trials that later cases have tried again.
func Replaced(cases []*History) map[string]bool {
	ids := map[string]bool{}
	for _, h := range cases {
		for _, id := range h.Replaces {
			ids[id] = true
		}
	}
	return ids
}

// Symptom is something in a history that a rule finds suspect. It is never a verdict.
type Symptom struct {
	// Trial is the id of the trial that shows the symptom, and Object is the object concerned. Both may be zero.
	Trial  string
	Object Ref
	// Text is the same for two cases that show the same symptom.
	Text string
	// Pending says that more time could still change the verdict.
	Pending bool
	// IsSlow says that a timer of the controller may be all that is missing, so that the longest wait applies.
	IsSlow bool
}

// Crash is an exit of the controller, a panic that it survived, or a controller that serves no instance any more.
type Crash struct {
	// Exit describes how the process ended. It is "" for a panic and for a hang.
	Exit string
	Hang bool
	// Log is the line of the log that best explains the crash. It may quote secrets.
	Log string
	// Signature is the same for two reports of one panic.
	Signature string
	// Line is the first file and line in the stack trace that is the operator's own code. It may be "".
	Line string
}

// Error says what the controller did.
func (c *Crash) Error() string {
	switch {
	case c.Hang:
		return "the controller stopped working"
	case c.Exit == "":
		return "the controller panicked"
	default:
		return "the controller ended with " + c.Exit
	}
}
