package rule

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var wrongStatus = Rule{
	ID:       "wrong-status",
	Severity: finding.Warning,
	Meaning:  "The status says ready with no ready pod, stays behind the spec, or never recovers.",
	Remedy: "Work out the whole status on every reconcile, from the workloads' own status, and set observedGeneration with it. " +
		"Watch the workloads with no filter on their generation, so that a change of their status starts a reconcile.",
	isSlow:         true,
	reportsSilence: true,
	whyNotChecked: func(e *facts) string {
		hasBarePods := slices.ContainsFunc(e.last().Children, (*evidence.Object).IsReadyPod)
		if e.last().Readiness() == nil && len(e.last().ObservedGenerations()) == 0 && !hasBarePods {
			return "on a fresh install the status has no observedGeneration, and says neither Ready nor Available"
		}
		return needsCase("wrong-status", "no pod could be made to fail, and no update of the spec could be tried")(e)
	},
	notChecked: func(e *facts) []finding.NotChecked {
		if len(e.casesFor("wrong-status")) == 0 || !e.Baseline.InstallIncomplete {
			return nil
		}
		const reason = "daytwo did not check that the status follows a crash, recovers or catches up, because the " +
			"controller keeps hitting an error"
		return []finding.NotChecked{{Object: e.Resource, Code: evidence.NeedsApplication, Reason: reason}}
	},
	check: checkWrongStatus,
	symptoms: func(baseline *evidence.Baseline, h *evidence.History) (symptoms []evidence.Symptom) {
		for _, fault := range statusFaults(baseline, h) {
			// A screening ends with the pods' recovery, so an earlier phase's symptom must still show then.
			symptoms = append(symptoms, evidence.Symptom{Text: fault.field, Pending: fault.in.After == h.Last().After, IsSlow: true})
		}
		return symptoms
	},
}

// statusFault is one way in which the status is wrong at the end of an observation.
type statusFault struct {
	in                              evidence.Observation
	field, message, updated, impact string
	severity                        finding.Severity
}

func statusFaults(baseline *evidence.Baseline, h *evidence.History) (faults []statusFault) {
	if h.Rule != "wrong-status" {
		return nil
	}
	for _, o := range h.SinceTrigger() {
		if fault := statusFaultIn(baseline, o); fault.field != "" && o.After.Resource != nil {
			fault.in = o
			faults = append(faults, fault)
		}
	}
	return faults
}

func statusFaultIn(baseline *evidence.Baseline, o evidence.Observation) statusFault {
	s, model, step := o.After, baseline.Last[0], o.Trigger()
	isUpdate := step.IsTrigger && step.Act == evidence.Applies
	isEviction := step.Act == evidence.Injects && step.Fault.Kind == evidence.EvictsPod
	if step.Act == evidence.Injects && !isEviction {
		// A controller that keeps hitting an error may never get as far as its status.
		if len(s.Pods()) == 0 || s.ReadyPods() > 0 || s.Readiness() == nil || baseline.InstallIncomplete && o.Before.Resource != nil {
			return statusFault{}
		}
		field, _, isField := strings.Cut(s.Readiness()[0], ":")
		if !isField {
			field = "status.conditions"
		}
		return statusFault{
			field: field, message: "says that it is ready while none of its pods is",
			updated: fmt.Sprintf("No pod is ready, and the status has %s", and(s.Readiness())),
			impact:  "kubectl wait, GitOps tools and alerts take an outage for a healthy instance.",
		}
	}
	if baseline.InstallIncomplete || talksToApplication(s) {
		return statusFault{}
	}
	switch lost := s.LostReadiness(model); {
	case isUpdate && s.Behind(model) != nil:
		return statusFault{
			field: "status.observedGeneration", message: "keeps an old observedGeneration after an update",
			updated: fmt.Sprintf("%s stays behind metadata.generation, although the update has been applied", and(s.Behind(model))),
			impact:  "GitOps tools and kubectl wait never see the update finish.",
		}
	case isUpdate:
		return statusFault{}
	case isEviction && s.ReadyPods() < o.Before.ReadyPods() && slices.ContainsFunc(s.Children, isFailedPod):
		return statusFault{
			field: "status", severity: finding.Error, message: "never gets a new pod for one that has failed",
			updated: fmt.Sprintf("The failed pod is still there, and %d of %d pods are ready", s.ReadyPods(), o.Before.ReadyPods()),
			impact:  "Each eviction takes a member away until someone deletes the failed pod by hand.",
		}
	case len(lost) > 0 && s.ReadyPods() >= model.ReadyPods() && (!isEviction || len(o.Before.LostReadiness(model)) == 0):
		return statusFault{
			field: "status", severity: finding.Error, message: "does not become ready again after its pods have recovered",
			updated: fmt.Sprintf("All pods are ready, and the status still lacks %s", and(lost)),
			impact:  "A healthy instance is reported as broken, and whatever waits for it keeps waiting.",
		}
	default:
		return statusFault{}
	}
}

func isFailedPod(o *evidence.Object) bool {
	return o.Ref.GroupKind() == "Pod" && o.Text("status", "phase") == "Failed"
}

func checkWrongStatus(e *facts) (findings []finding.Finding) {
	for _, h := range e.casesFor("wrong-status") {
		if h.Purpose != evidence.Confirms {
			continue
		}
		for _, fault := range statusFaults(e.Baseline, h) {
			findings = append(findings, finding.Finding{
				Object: e.Resource, Field: fault.field, Severity: fault.severity, Cause: cause(e, "status", fault.field), Action: h.Action,
				Snapshots: fault.in.Episode().Snapshots(), Message: fmt.Sprint(e.Resource, " ", fault.message),
				Fresh:   "The status says what the pods do, and which generation it describes.",
				Updated: fmt.Sprintf("%s, even after %s.", fault.updated, h.Pace.Longest.Round(time.Second)), Impact: fault.impact,
			})
		}
	}
	return findings
}
