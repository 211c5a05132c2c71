package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// codesByWording finds the code for a reason in an older report that has no codes. The first matching pattern wins.
var codesByWording = []struct {
	wording *regexp.Regexp
	code    evidence.Reason
}{
	{regexp.MustCompile(`budget was spent`), evidence.TimeLimit},
	{regexp.MustCompile(`^only these fields|^there is no sample`), evidence.NotAsked},
	{regexp.MustCompile(`the API server refuses.*(failed calling webhook|conversion webhook for)`), evidence.WebhookDown},
	{regexp.MustCompile(`the API server refuses (an entry|the update|the values)`), evidence.Rejected},
	{regexp.MustCompile(`here (reaches|changes) no child`), evidence.NoEffect},
	{regexp.MustCompile(`^this has no schema|^daytwo has no valid value`), evidence.NoValue},
	{regexp.MustCompile(`the controller (panicked|ended with|stopped working)`), evidence.Crashed},
	{regexp.MustCompile(`with (an entry|a value) here,|^the upgrade was not tried`), evidence.InstallFailed},
	{regexp.MustCompile(`did not serve a new instance|did not become .* again|was not probed`), evidence.NotServed},
	{regexp.MustCompile(`kept changing on its own`), evidence.Flapping},
	{regexp.MustCompile(`its application|the application to answer|pods were not ready, which`), evidence.NeedsApplication},
	{regexp.MustCompile(`^on a plain install|panics on a plain install`), evidence.ControllerError},
	{regexp.MustCompile(`^the controller asks for`), evidence.MissingKind},
	{regexp.MustCompile(`other defaults than a fresh install`), evidence.Inconclusive},
}

// migrate fills in the fields that replay and merge need, which a report of the first release has only as prose.
func migrate(r *Report) {
	if r.Summary.Tried != nil || r.isOfCheck() {
		return
	}
	for i, n := range r.NotChecked {
		isLacking := r.Shard != nil && slices.Contains(r.Shard.Lacking, n)
		for _, known := range codesByWording {
			if r.NotChecked[i].Code == "" && !isLacking && known.wording.MatchString(n.Reason) {
				r.NotChecked[i].Code = known.code
			}
		}
	}
	if r.Shard != nil && strings.HasPrefix(r.Shard.Vacuous, "the pods of a plain install") {
		r.Shard.PodsFail = r.Shard.Vacuous
	}
}
