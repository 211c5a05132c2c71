package scenario

import (
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const onlyEarlierJudged = ", so only what it made before that was judged"

// recordLimits notes, at the end of an experiment, what the controller could not
// do with no probe involved, and what else the verdict does not cover.
func (r *runner) recordLimits() {
	e := r.experiment
	e.LastBaseline, e.Upgrade, e.Several = r.snapshot(r.baseline.twins[0]), r.upgrade, r.Several
	e.BaselineRefusals = r.refusals(r.baseline.twins[0])
	r.recordRequestLimits()
	r.recordLogLimits()
	r.dropTrialsIfStuck()
	for _, restless := range r.restless {
		r.limit(strings.TrimPrefix(restless.Field+" of ", " of ")+restless.Object.String()+" kept changing on its own, so it was not waited for", "")
	}
}

// dropTrialsIfStuck withdraws the trials of a controller that cannot reach its
// application and has acted on no update at all. It may take updates only from a
// healthy instance, and here there is none.
func (r *runner) dropTrialsIfStuck() {
	e := r.experiment
	acted := slices.ContainsFunc(e.Trials, func(t *evidence.Trial) bool {
		return slices.ContainsFunc(t.Refusals, func(refusal evidence.Refusal) bool { return t.Before.Child(refusal.Object) != nil }) ||
			slices.ContainsFunc(t.Final().Children, func(child *evidence.Object) bool { return t.Reached(child.Ref) || t.Before.Child(child.Ref) == nil })
	})
	if networkError.MatchString(r.health.plainError) && !acted && len(e.Reach) > 0 {
		e.Trials, e.Meddlings, e.Upgrade = nil, nil, nil
		r.limit("no update reached any child, perhaps because the controller takes them only once its application answers", "")
	}
}

func (r *runner) recordRequestLimits() {
	said := map[string]bool{}
	for _, request := range r.Requests.Since(r.baseline.since) {
		elsewhere := !r.cluster.scratch.MatchString(request.Namespace)
		switch {
		case request.Housekeeping():
		case request.Refused() && (r.baseline.has(request.Namespace) || elsewhere && request.Time.Before(r.baseline.learned)):
			r.experiment.CutShort, said[describeRefusal(request)] = true, true
			r.limit("on a plain install "+describeRefusal(request)+", so what depends on it was not seen", request.Message)
		case request.Refused() && elsewhere && !said[describeRefusal(request)]:
			r.limit(describeRefusal(request)+", and cannot be traced to one update", request.Message)
		case request.Created() && elsewhere && request.Time.After(r.baseline.began):
			r.limit("the "+request.Resource.Resource+" that the controller makes outside the sample's namespace were not compared", "")
		}
	}
}

func (r *runner) recordLogLimits() {
	e, h := r.experiment, &r.health
	if networkError.MatchString(h.plainError) {
		r.limit("no container runs here, and the controller cannot reach its application"+onlyEarlierJudged, h.plainError)
	} else if h.plainError != "" && !e.CutShort {
		r.limit("on a plain install the controller logs an error"+onlyEarlierJudged, h.plainError)
	}
	if h.plainPanic != "" {
		r.limit("the controller panics on a plain install too, so this panic does not count as a crash", h.plainPanic)
	}
	e.CutShort = e.CutShort || h.plainError != "" || h.plainPanic != ""

	excused := func(exit, log string) bool { return exit == "" && log != "" && h.tolerated[panicSignature(log)] }
	e.Crashes = slices.DeleteFunc(e.Crashes, func(c *evidence.Crash) bool { return excused(c.Exit, c.Log) })
	if crash := h.firstCrash; crash != nil && !crash.hang && len(e.Crashes) == 0 && !excused(crash.exit, crash.log) {
		r.limit(crash.Error()+" once, and no single change made it happen again", crash.log)
	}
}

// explainRefusals adds the controller's failed requests to an error message.
func (r *runner) explainRefusals(since int) string {
	const most = 5
	var lines []string
	for _, request := range r.Requests.Since(since) {
		line := "\n  " + describeRefusal(request) + ": " + r.cluster.unscratch(request.Message, r.subject.ref.Namespace)
		if request.Refused() && request.Resource.Resource != "" && len(lines) < most && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "")
}

// explainIdleness adds what may have kept the controller from making anything.
func (r *runner) explainIdleness(since int) string {
	explanation := r.explainRefusals(since)
	if !slices.ContainsFunc(r.Requests.Since(since), func(q evidence.Request) bool { return r.readsSubject(q) && q.Namespace == "" }) {
		explanation += "\n  it watches single namespaces, and daytwo needs one that watches all: every instance gets its own"
	}
	if r.health.plainPanic != "" {
		explanation += "\n  it logs a " + r.health.plainPanic
	}
	return explanation
}
