// Package rule turns evidence into findings. Each rule is one file and a pure
// function of the evidence.
package rule

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// Rule is one kind of fault.
type Rule struct {
	ID string
	// Severity and Remedy are those of a finding that does not have its own.
	Severity finding.Severity
	Meaning  string
	Remedy   string

	// The next fields judge a record of `daytwo test`. They are nil for a rule that `daytwo test` does not apply.
	// whyNotChecked says what evidence is missing, or "" if the rule can be checked.
	whyNotChecked func(*facts) string
	check         func(*facts) []finding.Finding
	// notChecked, if set, lists individual objects that the rule could not judge.
	notChecked func(*facts) []finding.NotChecked
	// symptoms, if set, says what is suspect in a case that is still running, or has yet to be confirmed.
	symptoms func(*evidence.Baseline, *evidence.History) []evidence.Symptom
	// unseenOnCluster, if set, says why `test --cluster` cannot check the rule.
	unseenOnCluster string

	// isInstant says that more time cannot change what the rule has seen, and isSlow that a timer of the controller still could.
	isInstant, isSlow bool
	// reportsSilence says that the rule's finding is that the controller does not react to something.
	reportsSilence bool
	// needsUserScenario says that a run with no scenario of the user's does not even list the rule as not checked.
	needsUserScenario bool

	// inspect judges a survey of `daytwo check`. It is nil for a rule that needs a controller.
	inspect func(*selector.Survey) inspection
}

const needsAuditStream = "there is no audit stream to show the controller's requests; daytwo check --audit-log reads them from an audit log"

// InTest reports whether `daytwo test` applies the rule.
func (r Rule) InTest() bool { return r.check != nil }

// InEveryTest is false of a rule that judges only the scenarios that users write.
func (r Rule) InEveryTest() bool { return r.InTest() && !r.needsUserScenario }

// InCheck reports whether `daytwo check` applies the rule.
func (r Rule) InCheck() bool { return r.inspect != nil }

// All lists the rules. Among findings with one cause and one severity, the
// earliest rule in this list explains the cause best, so its finding comes first.
var All = []Rule{
	controllerCrash, blindWatch, forbiddenRequest, controllerFight, hotLoop, templateMismatch,
	danglingSelector, immutableChange, selectorOutage, selectorOverlap, danglingReference, danglingPlacement,
	lostVolume, regeneratedSecret, nameClash, instanceLeak, stuckDeletion, stuckRollout, lostUpdate, leakedChild,
	staleChild, staleField, missedRollout, lateUpdate, stickyField, volatileSelector, foreignObjectChanged, wrongStatus, brokenInstall,
	unwatchedObject, needlessRollout, unrepairedDrift, foreignMetadataLost, failedExpectation,
}

// IDs lists the rules' ids, sorted.
func IDs() []string { return IDsOf(func(Rule) bool { return true }) }

// IDsOf lists, sorted, the ids of some rules, such as Rule.InTest.
func IDsOf(wanted func(Rule) bool) []string {
	var ids []string
	for _, r := range All {
		if wanted(r) {
			ids = append(ids, r.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// byHarm orders causes of one severity. Lost traffic and lost data come first, then faults that persist or
// spread. A crash comes last, because it is usually a panic on a value that daytwo generated.
var byHarm = []string{
	"dangling-selector", "selector-outage", "selector-overlap", "template-mismatch", "lost-volume", "dangling-reference",
	"regenerated-secret",
	"name-clash", "instance-leak", "blind-watch", "stuck-deletion", "stuck-rollout",
	"controller-fight", "hot-loop", "immutable-change", "forbidden-request", "dangling-placement", "controller-crash",
}
