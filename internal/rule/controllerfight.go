package rule

import (
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var controllerFight = Rule{
	ID:       "controller-fight",
	Severity: finding.Error,
	Meaning:  "Two writers keep undoing each other's changes.",
	Remedy:   "Let only one controller write the field, or give each controller its own object.",

	unseenOnCluster: needsAuditStream,

	whyNotChecked: func(e *facts) string {
		if !e.Setup.HasOtherControllers {
			return "only one controller ran; name others under controllers in daytwo.yaml"
		}
		return needsWatching(e)
	},
	check: func(e *facts) []finding.Finding {
		var findings []finding.Finding
		for _, loop := range e.loops {
			if len(loop.Writers) > 1 {
				f := loopFinding(e, loop, "The controllers take turns")
				f.Message, f.Cause = fightMessage(loop), objectCause(e, "fight", loop.Object)
				findings = append(findings, f)
			}
		}
		return findings
	},
	inspect: func(s *selector.Survey) inspection {
		in := inspectLoops(s, 2)
		replicas := inspectAutoscaledReplicas(s)
		if s.Audit == nil && replicas.judged > 0 {
			in.notChecked = append(in.notChecked, finding.NotChecked{Reason: needsAuditLog})
		}
		in.add(replicas)
		return in
	},
}

// inspectAutoscaledReplicas finds a manifest that sets the replicas of an autoscaler's target.
func inspectAutoscaledReplicas(s *selector.Survey) (in inspection) {
	for _, scaler := range s.Now.Entries {
		if scaler.Scales == nil || len(scaler.Links) == 0 {
			continue
		}
		for _, e := range s.Now.Resolve(scaler, scaler.Links[0]) {
			if e.Live || !selector.AreTogether(scaler, e) {
				continue
			}
			in.judged++
			// An autoscaler leaves a workload with no replicas alone.
			if set, allowed := e.Replicas, scaler.Scales; set != nil && set.Least > 0 && !e.Skipped && !e.Ignores("spec.replicas") &&
				(allowed.Least != set.Least || allowed.Most != set.Least) {
				in.report(replicasFight(e, scaler))
			}
		}
	}
	return in
}

func replicasFight(e, scaler *selector.Entry) finding.Finding {
	set, allowed := e.Replicas.Least, scaler.Scales
	f := finding.Finding{
		Object: e.Ref, Field: "spec.replicas", Location: e.Replicas.At(), Input: e.Unit.Number,
		Cause:   evidence.Digest("replicas", e.Kind, e.Namespace, e.Ref.Name),
		Message: fmt.Sprintf("%s sets its replicas, which %s sets too", e.Ref.Qualified(), scaler.Ref),
		Related: []finding.Related{{Relation: "other", Object: scaler.Ref, Field: "spec", Location: allowed.At()}},
		Reason:  fmt.Sprintf("The manifest has %d, and the autoscaler allows %d to %d.", set, allowed.Least, allowed.Most),
		Impact:  fmt.Sprintf("Every apply scales the workload to %d, whatever the load, until the autoscaler undoes it.", set),
		Remedy:  "Leave spec.replicas out of the manifest when there is an autoscaler.",
	}
	if set == allowed.Most { // an apply never takes capacity away
		f.Severity = finding.Note
	} else if allowed.Least <= set && set < allowed.Most {
		f.Severity = finding.Warning
	}
	return f
}

func fightMessage(loop evidence.Loop) string {
	var names []string
	for _, writer := range loop.Writers {
		names = append(names, account(writer))
	}
	return fmt.Sprintf("%s keep %s, each undoing the other", and(names), changing(loop))
}
