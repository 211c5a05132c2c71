package scenario

import (
	"net/http"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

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
	if r.OnCluster {
		r.recordClusterLimits()
	}
	r.dropTrialsIfStuck()
	r.dropResizings()
	e.Apart, e.SkipsUpdates = r.placement == byTurn, !r.runs(evidence.Updating)
	if r.Fields != nil {
		r.limit("only these fields were asked for: "+strings.Join(r.Fields, ", "), "")
	}
	for _, restless := range r.restless {
		r.limit(strings.TrimPrefix(restless.Field+" of ", " of ")+restless.Object.String()+" kept changing on its own, so it was not waited for", "")
	}
}

// dropTrialsIfStuck withdraws the trials of a controller that cannot reach its
// application and has acted on no update at all. It may take updates only from a
// healthy instance, and here there is none.
func (r *runner) dropTrialsIfStuck() {
	if e := r.experiment; r.seemsStuck() {
		e.Trials, e.Meddlings, e.Upgrade = nil, nil, nil
		r.abandon("no update reached any child, perhaps because the controller takes them only once its application answers", "")
	}
}

func (r *runner) seemsStuck() bool {
	e := r.experiment
	acted := slices.ContainsFunc(slices.Concat(e.Trials, e.Unjudged), func(t *evidence.Trial) bool {
		return slices.ContainsFunc(t.Refusals, func(refusal evidence.Refusal) bool { return t.Before.Child(refusal.Object) != nil }) ||
			slices.ContainsFunc(t.Final().Children, func(child *evidence.Object) bool { return t.Reached(child.Ref) || t.Before.Child(child.Ref) == nil })
	})
	return networkError.MatchString(r.health.plainError) && !acted && (len(e.Reach) > 0 || slices.ContainsFunc(e.Trials, func(t *evidence.Trial) bool { return t.Expected != nil }))
}

// dropResizings withdraws the trials that stop short at a number of pods or of children,
// if the controller cannot reach its application: members are added and drained through that.
func (r *runner) dropResizings() {
	r.experiment.Trials = slices.DeleteFunc(r.experiment.Trials, func(t *evidence.Trial) bool {
		isStuck := t.Expected != nil && networkError.MatchString(r.health.plainError) && slices.ContainsFunc(t.Differences(t.After), func(d evidence.Difference) bool {
			return d.Field == "spec.replicas" || d.Field == "" && (d.Child.IsWorkload() || d.Child.Kind == "Pod")
		})
		if isStuck {
			r.skip(t.Marks[0].Source, "an update did not change the number of pods, which may need the application to answer", "")
		}
		return isStuck
	})
}

func (r *runner) recordRequestLimits() {
	said := map[string]bool{}
	for _, request := range r.Requests.Since(r.baseline.since) {
		elsewhere := r.watcher.idOf(request) == ""
		switch {
		case request.Housekeeping():
		case request.Refused() && (r.isOfBaseline(request) || elsewhere && request.Time.Before(r.baseline.learned)):
			r.experiment.InstallIncomplete, said[describeRefusal(request)] = true, true
			r.limit("on a plain install "+describeRefusal(request)+", so what depends on it was not seen", request.Message)
		case request.Refused() && elsewhere && !said[describeRefusal(request)]:
			r.limit(describeRefusal(request)+", and cannot be traced to one update", request.Message)
		}
	}
	for _, stray := range r.strays() {
		r.limit("the controller makes a "+stray.Kind+" that bears no sign of one instance, so it was not compared", "")
	}
	for _, kind := range r.missingKinds(r.baseline.since) {
		r.limit(kind, "")
	}
}

func (r *runner) recordLogLimits() {
	e, h := r.experiment, &r.health
	if e.Unreachable = networkError.MatchString(h.plainError); e.Unreachable {
		r.limit("no container runs here, and the controller cannot reach its application"+onlyEarlierJudged, h.plainError)
	} else if h.plainError != "" && !e.InstallIncomplete {
		r.limit("on a plain install the controller logs an error"+onlyEarlierJudged, h.plainError)
	}
	if h.plainPanic != "" {
		r.limit("the controller panics on a plain install too, so this panic does not count as a crash", h.plainPanic)
	}
	e.InstallIncomplete = e.InstallIncomplete || h.plainError != "" || h.plainPanic != ""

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
		line := "\n  " + describeRefusal(request) + ": " + r.unscratch(request.Message)
		if request.Refused() && request.Resource.Resource != "" && len(lines) < most && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	for _, kind := range r.missingKinds(since) {
		lines = append(lines, "\n  "+kind)
	}
	return strings.Join(lines, "")
}

func (r *runner) unservedKinds(since int) []string {
	kinds := slices.Clone(r.health.missingKinds)
	for _, q := range r.Requests.Since(since) {
		if q.Refused() && q.Code == http.StatusNotFound && !q.Housekeeping() && !strings.HasPrefix(q.Message, "namespaces ") {
			kinds = append(kinds, q.Resource.Resource+" in "+q.Resource.GroupVersion().String())
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// missingKinds says what the controller has asked for that no CRD serves, and how to supply it.
func (r *runner) missingKinds(since int) []string {
	var sentences []string
	for _, kind := range r.unservedKinds(since) {
		_, version, _ := strings.Cut(kind, " in ")
		if group, _, _ := strings.Cut(version, "/"); scheme.Scheme.IsGroupRegistered(group) {
			sentences = append(sentences, "the controller asks for "+kind+", which this Kubernetes does not serve")
		} else {
			sentences = append(sentences, "the controller asks for "+kind+", which no CRD serves; add that CRD's file with --install")
		}
	}
	return sentences
}

// explainIdleness adds what may have kept the controller from making anything.
func (r *runner) explainIdleness(since int) string {
	explanation := r.explainRefusals(since)
	if r.health.plainPanic != "" {
		explanation += "\n  it logs a " + r.health.plainPanic
	}
	return explanation
}
