package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/engine"
	"github.com/daytwo-k8s/daytwo/internal/env/local"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/project"
	"github.com/daytwo-k8s/daytwo/internal/source"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
)

// sampleSearch picks, for each kind, a sample that the controller acts on.
type sampleSearch struct {
	*search
	trial *testrun.Trial
	// covered are the kinds in the chosen samples.
	covered []schema.GroupKind
	// denials counts the samples that got no child while RBAC denied a request.
	denials int
}

// attempt is a sample that has been tried.
type attempt struct {
	project.Sample
	manifests []source.Manifest
	// isStub says that the custom resource has no spec, as in the file that Kubebuilder scaffolds.
	isStub bool
	answer engine.Answer
	err    error
}

// isUsable is also true of a real sample that crashes the controller, so that the test reports the crash.
func (a attempt) isUsable() bool {
	return a.answer == engine.Works || a.answer == engine.Incomplete || a.answer == engine.Crashed && !a.isStub && a.Made == nil
}

// isHopeless reports whether no other sample would fare better under these manifests.
func (f *sampleSearch) isHopeless(a attempt) bool {
	return a.answer == engine.Broken || f.denials >= mostSamplesIgnored
}

// usefulness orders answers by how much they tell the user.
func (a attempt) usefulness() int {
	order := []engine.Answer{
		engine.Unwatched, engine.Invalid, engine.Ignored, engine.Denied, engine.Crashed, engine.Incomplete, engine.Works, engine.Broken,
	}
	if a.answer == engine.Crashed && a.isUsable() {
		return slices.Index(order, engine.Works)
	}
	return slices.Index(order, a.answer)
}

func mostUseful(attempts []attempt) attempt {
	return slices.MaxFunc(attempts, func(a, b attempt) int { return a.usefulness() - b.usefulness() })
}

// run returns an error if no sample works. It makes samples up only if no sample of the project works.
func (f *sampleSearch) run(ctx context.Context, kinds []project.Kind) (engine.Answer, error) {
	var failed []attempt
	for _, kind := range kinds {
		if slices.Contains(f.covered, kind.GroupKind) {
			continue
		}
		best := f.pick(ctx, kind, f.project.Samples(kind))
		if best.isUsable() {
			continue
		}
		if failed = append(failed, best); f.isHopeless(best) {
			return best.answer, best.err
		}
		f.leaveUntested(kind, best.err)
	}
	for _, kind := range kinds[:min(len(kinds), mostSamplesIgnored)] {
		if made, err := kind.FromSchema(); err == nil && f.covered == nil {
			failed = append(failed, f.pick(ctx, kind, []project.Sample{made}))
		}
	}
	if ctx.Err() != nil {
		return engine.Broken, context.Cause(ctx)
	}
	if f.covered == nil {
		best := mostUseful(failed)
		return best.answer, best.err
	}
	f.untested = slices.DeleteFunc(f.untested, func(entry evidence.NotChecked) bool {
		isOfKind := func(kind schema.GroupKind) bool { return kind.String() == entry.Object.GroupKind() }
		return slices.ContainsFunc(f.covered, isOfKind)
	})
	slices.Sort(f.Samples)
	return engine.Works, nil
}

var errNoSample = errors.New("the project has no sample of it")

// pick tries the samples of a kind until one works, and returns the best attempt.
func (f *sampleSearch) pick(ctx context.Context, kind project.Kind, samples []project.Sample) attempt {
	var attempts []attempt
	patience := mostSamplesIgnored
	if f.covered != nil { // many projects have a dozen kinds that get no child
		patience = 1
	}
	for _, sample := range samples[:min(len(samples), mostSamplesRead)] {
		a := f.tryOne(ctx, kind, sample)
		if errors.Is(a.err, errNoSample) {
			continue
		}
		attempts = append(attempts, a)
		if a.answer != engine.Invalid && !a.isStub {
			patience--
		}
		if a.answer == engine.Denied {
			f.denials++
		}
		isFinal := a.isUsable() && a.answer != engine.Incomplete || a.answer == engine.Unwatched
		if isFinal || f.isHopeless(a) || patience == 0 || ctx.Err() != nil {
			break
		}
	}
	if attempts == nil {
		return attempt{answer: engine.Unwatched, err: errNoSample}
	}
	best := mostUseful(attempts)
	for _, a := range attempts {
		if a.Name == best.Name && best.isUsable() || a.answer == engine.Broken {
			continue
		}
		f.progress.notice(fmt.Sprintf("not using %s: %s", a.Name, summary(a.Name, a.err)))
		if a.answer == engine.Crashed {
			entry := evidence.Because(evidence.Crashed, "%s was not tested, because the controller fails on it", a.Name)
			f.untested = append(f.untested, *entry.Quoting(summary(a.Name, a.err)))
		}
	}
	if best.isUsable() {
		f.choose(best)
	}
	return best
}

func (f *sampleSearch) tryOne(ctx context.Context, kind project.Kind, sample project.Sample) attempt {
	a := attempt{Sample: sample, answer: engine.Invalid}
	if sample.Made != nil {
		a.manifests = []source.Manifest{*sample.Made}
	} else if a.manifests, a.err = f.loadSamples(ctx, f.inProject([]string{sample.Name})); a.err != nil {
		return a
	}
	i := slices.IndexFunc(a.manifests, func(m source.Manifest) bool { return m.GroupVersionKind().GroupKind() == kind.GroupKind })
	if i < 0 { // the file only mentions the kind
		a.err = errNoSample
		return a
	}
	testrun.LearnManifests(testrun.Settings{Local: local.Options{Secrets: cmdline.Redactor}, Engine: engine.Options{Samples: a.manifests}})
	f.progress.step("trying " + sample.Name)
	spec, _ := a.manifests[i].Object["spec"].(map[string]any)
	a.isStub = len(spec) == 0
	a.answer, a.err = f.trial.Try(ctx, a.manifests, a.manifests[i])
	return a
}

func (f *sampleSearch) choose(a attempt) {
	f.denials = 0
	f.covered, f.foundSamples = append(f.covered, testrun.KindsOf(a.manifests)...), true
	if a.Made != nil {
		f.madeSamples = append(f.madeSamples, *a.Made)
	} else {
		f.Samples = append(f.Samples, f.inProject([]string{a.Name})...)
	}
}

func (f *sampleSearch) leaveUntested(kind project.Kind, why error) {
	entry := evidence.NotChecked{
		Code: evidence.NotServed, Object: evidence.Ref{APIVersion: kind.Group + "/", Kind: kind.Kind},
		Reason: "no " + kind.Kind + " was tested; name a sample with --sample", Quote: summary("", why),
	}
	f.untested = append(f.untested, entry)
}

// sampleNames names the samples' files, and the samples that have no file.
func (s *settings) sampleNames() []string {
	names := slices.Clone(s.Samples)
	for _, made := range s.madeSamples {
		names = append(names, made.File)
	}
	return names
}
