package finding

import "github.com/daytwo-k8s/daytwo/internal/evidence"

// UserScenario is the outcome of a scenario that a user has written.
type UserScenario struct {
	Name     string            `json:"name"`
	Location evidence.Location `json:"location"`
	// Findings are the ids of the findings that the scenario has shown. A built-in scenario may have shown them too.
	Findings []string `json:"findings,omitempty"`
	// Code and Reason say why the scenario was not judged to its end, if so.
	Code   evidence.Reason `json:"code,omitempty"`
	Reason string          `json:"reason,omitempty"`
}

// KeepsFromPassing is true of a scenario that should have run and did not. A cluster is not expected to support every step.
func (s UserScenario) KeepsFromPassing() bool {
	return s.Code != "" && s.Code != evidence.Unsupported && (s.Code != evidence.Crashed || len(s.Findings) == 0)
}
