package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var controllerCrash = Rule{
	ID:       "controller-crash",
	Severity: finding.Error,
	Meaning:  "A valid change, or a failed write, makes the controller exit or panic.",
	Remedy: "Handle this input: look for a write to a nil map, or a read through an optional field that is not set. " +
		"If the input is not meant to be valid, reject it in the CRD's schema.",

	unseenOnCluster: "the controller's log and exit are not visible",

	whyNotChecked: func(e *facts) string {
		triggered := e.casesWith(func(s evidence.Step) bool { return s.IsTrigger })
		if len(e.trials)+len(deletionsIn(e))+len(triggered) == 0 && e.upgrade == nil {
			return noUpdate
		}
		return ""
	},
	check:      checkControllerCrash,
	notChecked: unexplainedCrashes,
	symptoms: func(_ *evidence.Baseline, h *evidence.History) []evidence.Symptom {
		if crash, in, _ := h.FirstCrash(); crash != nil && (isDeletion(in) || h.Action != "") {
			return []evidence.Symptom{{Text: "panics"}}
		}
		return nil
	},
}

func checkControllerCrash(e *facts) (findings []finding.Finding) {
	for _, h := range e.Cases {
		if f, crash := crashIn(e, h); crash != nil {
			findings = append(findings, f)
		}
	}
	return append(findings, crashInUpgrade(e)...)
}

// crashIn returns the finding on a case that confirms a crash, and the crash. For any other case the crash is nil.
func crashIn(e *facts, h *evidence.History) (finding.Finding, *evidence.Crash) {
	crash, in, ofFresh := h.FirstCrash()
	// The engine sets h.Crash only for a crash that it has seen twice.
	isConfirmed := crash != nil && (crash == h.Crash || h.Purpose == evidence.Confirms && !e.isUsual(crash))
	if isConfirmed && h.Action != "" {
		f := crashFinding(e, crash, h.Title, in.After)
		f.Field, f.Action, f.Cause = h.Field, h.Action, crashCause(e, crash, h.Rule)
		if h.Rule == "lost-update" {
			f.Message = strings.Replace(f.Message, h.Title, "a failed write or a stale cache", 1)
			f.Impact = "A brief failure of the API server interrupts the controller's work."
			f.Remedy = "Return the error, so that the reconcile is tried again, and do not use the result of a request that has failed."
		}
		return f, crash
	}
	if isConfirmed && isDeletion(in) {
		f := crashFinding(e, crash, h.Title, in.After)
		f.Field, f.Action, f.Cause = "metadata.deletionTimestamp", deleted(e, h), crashCause(e, crash, "deletion")
		return f, crash
	}
	if crash == nil || h.Purpose != evidence.Confirms || h.Op == "" || e.isUsual(crash) {
		return finding.Finding{}, nil
	}
	fields, state := h.Fields(), in.After
	if ofFresh {
		state = in.Fresh
	}
	isInstall := ofFresh || in.After == h.Installed()
	hasValue := ofFresh && h.Op != evidence.Remove || !ofFresh && h.Op != evidence.Add
	aboutBlock := madeUpBlock(h.Marks[0])
	field, trigger, steps := fields[0], "an update of "+strings.Join(fields, " and "), action(e, h.Op, h.Marks)+aboutBlock
	switch mark := h.Marks[0]; {
	case isInstall && hasValue:
		trigger = map[bool]string{false: "an entry in ", true: "a value in "}[mark.Kind == evidence.Value] + strings.Join(fields, " and ")
		steps = action(e, evidence.Create, installedMarks(h, ofFresh)) + aboutBlock
		if aboutBlock != "" { // the fields that the block lacks are as likely a cause as the entry
			trigger = fmt.Sprintf("%s with only its required fields and an entry in %s", mark.Block, strings.Join(fields, " and "))
		}
		if mark.Kind == evidence.Value && installedMarks(h, ofFresh)[0].New == "" {
			trigger = "leaving out " + field
		}
	case isInstall && mark.Kind == evidence.Value && mark.Key != "":
		field = cmp.Or(mark.Block, field)
		trigger = field + " with no other field set"
		steps = e.Secrets.RedactNames(fmt.Sprintf("Created %s, merged with %s.", e.Resource, mark.Key))
	case isInstall && mark.Block != "":
		field = mark.Block
		trigger = field + " with only its required fields"
		steps = fmt.Sprintf("Created %s with %s added, holding only what its schema requires.", e.Resource, field)
	case isInstall: // this is the unchanged sample, which did not crash the controller earlier
		return finding.Finding{}, nil
	}
	f := crashFinding(e, crash, trigger, state)
	f.Field, f.Sources, f.Action, f.Cause = field, fields, steps, crashCause(e, crash, field)
	return f, crash
}

// installedMarks returns the marks with New set to the value at
// install time. For the case's own instance, that is the old value.
func installedMarks(h *evidence.History, ofFresh bool) []evidence.Mark {
	marks := slices.Clone(h.Marks)
	for i := range marks {
		if !ofFresh && h.Op != evidence.Create {
			marks[i].New = marks[i].Old
		}
	}
	return marks
}

func crashFinding(e *facts, crash *evidence.Crash, trigger string, state *evidence.State) finding.Finding {
	f := finding.Finding{
		Object: e.Resource, Snapshots: evidence.SnapshotsOf(state), Fresh: "The controller keeps running.",
		Message: trigger + " makes the controller panic", Updated: "The controller panics",
		Impact: "The reconcile ends at the panic, so the controller skips the rest of its work for this instance.",
	}
	if crash.Exit != "" {
		f.Message, f.Updated = trigger+" makes the controller exit", "The controller ends with "+crash.Exit
		f.Impact = "One user's valid change stops the controller for every instance."
	}
	if crash.Line != "" {
		f.Updated += " at " + crash.Line
	}
	if crash.Log != "" {
		f.Updated += `. Its log says "` + quote(e, crash.Log) + `"`
	}
	f.Updated += "."
	return f
}

// crashInUpgrade finds a new release that crashes on both instances of the previous release.
func crashInUpgrade(e *facts) []finding.Finding {
	crashed := slices.DeleteFunc(slices.Clone(e.Cases), func(h *evidence.History) bool {
		crash, in, _ := h.FirstCrash()
		return crash == nil || !in.Has(evidence.Upgrades) || e.isUsual(crash)
	})
	if len(crashed) < 2 {
		return nil
	}
	crash, in, _ := crashed[0].FirstCrash()
	f := crashFinding(e, crash, "an instance of the previous release", in.After)
	f.Action, f.Cause = upgraded(e), crashCause(e, crash, "")
	return []finding.Finding{f}
}

// isUsual reports whether the panic also happens with the unchanged sample.
func (e *facts) isUsual(crash *evidence.Crash) bool {
	return crash.Exit == "" && slices.Contains(e.Baseline.Panics, crash.Signature)
}

// unexplainedCrashes lists the crashes that no finding and no other entry accounts for.
func unexplainedCrashes(e *facts) (entries []finding.NotChecked) {
	type kind struct{ exit, signature string }
	explained := map[kind]bool{}
	for _, h := range e.Cases {
		if _, crash := crashIn(e, h); crash != nil {
			explained[kind{crash.Exit, crash.Signature}] = true
		}
	}
	for _, crash := range e.Crashes {
		isListed := slices.ContainsFunc(e.NotChecked, func(n evidence.NotChecked) bool {
			return n.Code == evidence.Crashed && n.Quote == crash.Log
		})
		if explained[kind{crash.Exit, crash.Signature}] || isListed || e.isUsual(crash) {
			continue
		}
		explained[kind{crash.Exit, crash.Signature}] = true
		reason := crash.Error() + ", and no single change reproduced the crash"
		entries = append(entries, finding.NotChecked{Object: e.Resource, Code: evidence.Crashed, Reason: withQuote(e, reason, crash.Log)})
	}
	return entries
}
