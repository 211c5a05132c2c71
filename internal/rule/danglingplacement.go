package rule

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var danglingPlacement = Rule{
	ID:            "dangling-placement",
	Severity:      finding.Error,
	Meaning:       "An affinity, anti-affinity or spread selector matches no pod.",
	Remedy:        "Build the rule's selector from the same labels as the selector of the workload that the rule refers to.",
	whyNotChecked: func(e *facts) string { return inspectInstalledPlacement(e).unjudged() },
	check:         func(e *facts) []finding.Finding { return inspectInstalledPlacement(e).findings },
	notChecked:    func(e *facts) []finding.NotChecked { return inspectInstalledPlacement(e).notChecked },
	inspect:       inspectDanglingPlacement,
}

func inspectDanglingPlacement(s *selector.Survey) inspection {
	return inspectMisses(s, "no affinity, anti-affinity or spread rule was read", selector.Role.Places)
}

// inspectInstalledPlacement allows for workloads that the controller has not created yet because the install hit an error.
func inspectInstalledPlacement(e *facts) inspection {
	in := inspectInstalls(e, inspectDanglingPlacement)
	if e.Baseline.Aged {
		in.whyNotChecked = "the controller created no affinity, anti-affinity or spread rule"
	}
	in.findings = slices.DeleteFunc(in.findings, func(f finding.Finding) bool {
		isUnsure := f.Severity != finding.Error && f.Severity != "" ||
			e.Baseline.InstallIncomplete && len(f.Related) > 0 && f.Related[0].Object != f.Object
		if isUnsure {
			in.notChecked = append(in.notChecked, finding.NotChecked{
				Object: f.Object, Field: f.Field,
				Reason: "this rule matches no pod here, but may be meant for pods that do not exist in the sandbox",
			})
		}
		return isUnsure
	})
	return in
}
