package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/download"
	"github.com/daytwo-k8s/daytwo/internal/engine"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/install"
	"github.com/daytwo-k8s/daytwo/internal/project"
	"github.com/daytwo-k8s/daytwo/internal/source"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
)

// How many candidates a search tries. docs/setup.md states these limits.
const (
	mostPrograms       = 3
	mostInstallsRead   = 30
	mostInstallsTried  = 4
	mostSamplesRead    = 12
	mostSamplesIgnored = 3
)

// search finds the manifests, the samples and the command that the user has not given, by trying the project's candidates.
type search struct {
	*settings
	project  *project.Project
	installs []project.Manifests
	// programs is empty if the user has given the command, or if the controller runs from its image.
	programs      []project.Program
	findsInstall  bool
	findsSamples  bool
	failures      []failure
	installsTried int
}

// failure is why a candidate was not chosen.
type failure struct {
	candidate string
	err       error
	// progress orders the failures by how far the candidate got.
	progress int
}

// The values of failure.progress.
const (
	notRead = iota
	notStarted
	started
)

// planSearch returns nil if the user has given both the manifests and a command.
func (s *settings) planSearch() (*search, error) {
	if len(s.Install) > 0 && (len(s.Command) > 0 || s.Image != "" && len(s.Samples) > 0) {
		return nil, nil
	}
	f := &search{settings: s, project: project.Scan(s.Dir), findsInstall: len(s.Install) == 0, findsSamples: len(s.Samples) == 0}
	if f.installs = []project.Manifests{{Name: strings.Join(s.Install, ", ")}}; f.findsInstall {
		f.installs = f.project.Installs()
	}
	if len(s.Command) == 0 && len(s.Build) == 0 && s.Image == "" && (f.findsInstall || s.installsOwnSource()) {
		f.programs = f.project.Programs()
	}
	if len(f.installs) == 0 {
		return nil, s.nothingToTest()
	}
	return f, nil
}

// installsOwnSource reports whether the manifests that the user has named may belong to a Go module in the project's folder.
func (s *settings) installsOwnSource() bool {
	isUnpublished := func(input string) bool { return !download.IsAddress(input) && !strings.HasSuffix(input, ".tgz") }
	_, err := os.Stat(filepath.Join(s.Dir, "go.mod"))
	return err == nil && slices.ContainsFunc(s.Install, isUnpublished)
}

func (s *settings) inProject(paths []string) (joined []string) {
	for _, path := range paths {
		joined = append(joined, filepath.Join(s.Dir, path))
	}
	return joined
}

// run builds the controller, and leaves the set-up that works in the settings.
func (f *search) run(ctx context.Context, p *progress) error {
	f.progress, f.needsController = p, true
	if len(f.programs) == 0 {
		if err := f.build(ctx, p); err != nil {
			return err
		}
		return f.conclude(ctx, f.tryInstalls(ctx))
	}
	if _, err := exec.LookPath("go"); err != nil {
		return fmt.Errorf("the project has the main package %s, and go is not on the PATH; install Go, or use --image",
			f.programs[0].Package)
	}
	isBuilt := false
	for _, program := range f.programs[:min(len(f.programs), mostPrograms)] {
		p.notice("main package: " + program.Package)
		f.Build, f.Command, f.installsTried = program.Build, program.Command, 0
		// Going on after a failed build would test another program, and hide the failure.
		if err := f.build(ctx, p); err != nil && !isBuilt {
			return fmt.Errorf("%w\nGive the controller's command after --, or its image with --image", err)
		} else if err != nil {
			f.reject(program.Package, notRead, err)
			continue
		}
		isBuilt = true
		if f.tryInstalls(ctx) {
			return nil
		}
		// Another program can help only if this program never read the samples.
		if f.installsTried == 0 || slices.ContainsFunc(f.failures, func(each failure) bool { return each.progress == started }) {
			break
		}
	}
	return f.conclude(ctx, false)
}

// found returns the files that the search has chosen. A sample with no file has to be found again, with all the other samples.
func (f *search) found() (manifests, samples []string) {
	if f.findsInstall {
		manifests = f.Install
	}
	if f.findsSamples && f.madeSamples == nil {
		samples = f.Samples
	}
	return manifests, samples
}

func (f *search) tryInstalls(ctx context.Context) bool {
	ctx, cancel := f.limit(ctx)
	defer cancel()
	var withoutWorkload *project.Manifests
	for _, candidate := range f.installs[:min(len(f.installs), mostInstallsRead)] {
		if ctx.Err() != nil || f.installsTried >= mostInstallsTried {
			break
		}
		manifests, err := f.read(ctx, candidate)
		switch {
		case err != nil:
			f.reject(candidate.Name, notRead, err)
		case f.findsInstall && !install.HasWorkload(manifests):
			if withoutWorkload == nil && len(project.KindsIn(manifests)) > 0 {
				withoutWorkload = &candidate
			}
		case f.try(ctx, candidate, manifests):
			return true
		}
	}
	if withoutWorkload == nil || f.installsTried > 0 || len(f.Command) == 0 {
		return false
	}
	manifests, err := f.read(ctx, *withoutWorkload)
	return err == nil && f.try(ctx, *withoutWorkload, manifests)
}

// read makes a candidate the install, and does the checks that need no sandbox.
func (f *search) read(ctx context.Context, candidate project.Manifests) ([]source.Manifest, error) {
	if !f.findsInstall {
		return f.loadInstall(ctx, f.Install)
	}
	f.Install = f.inProject(candidate.Paths)
	manifests, err := f.loadInstall(ctx, f.Install)
	if crds := f.project.CRDs(); err == nil && crds != nil && install.HasWorkload(manifests) && len(project.KindsIn(manifests)) == 0 {
		manifests, err = f.addCRDs(ctx, f.inProject(crds), manifests)
	}
	if err == nil {
		err = install.CheckCRDs(manifests)
	}
	if err == nil && !f.IgnoreRBAC {
		err = install.CheckAccounts(manifests)
	}
	return manifests, err
}

// addCRDs leaves the install as it is if none of its roles names the CRDs, which are then those of another project.
func (f *search) addCRDs(ctx context.Context, crds []string, manifests []source.Manifest) ([]source.Manifest, error) {
	paths := slices.Concat(crds, f.Install)
	all, err := f.loadInstall(ctx, paths)
	isNamed := func(kind project.Kind) bool { return install.NamesGroup(all, kind.Group) }
	if err != nil || !slices.ContainsFunc(project.KindsIn(all), isNamed) {
		return manifests, err
	}
	f.Install = paths
	return all, nil
}

// try reports whether the controller acts on a sample under these manifests.
func (f *search) try(ctx context.Context, candidate project.Manifests, manifests []source.Manifest) bool {
	f.installsTried++
	if len(f.installs) > 1 || len(f.programs) > 1 || f.findsSamples {
		f.progress.step("trying " + candidate.Name)
		if answer, err := f.tryOut(ctx, manifests); err != nil {
			progress := started
			if answer == engine.Broken || answer == engine.Unwatched {
				progress = notStarted
			}
			f.reject(candidate.Name, progress, err)
			return false
		}
	}
	if f.findsInstall {
		f.progress.notice("manifests: " + strings.Join(f.Install, ", "))
		f.listRejected(candidate)
	}
	if names := f.sampleNames(); f.findsSamples && names != nil {
		f.progress.notice("samples: " + strings.Join(names, ", "))
	}
	return true
}

// listRejected puts the earlier candidates into the report, because a change that breaks the usual manifests must not go unseen.
func (f *search) listRejected(chosen project.Manifests) {
	for _, each := range f.failures {
		if each.candidate != chosen.Name {
			entry := evidence.Because(evidence.LeftOut, "%s does not work, so daytwo tested %s instead", each.candidate, chosen.Name)
			f.untested = append(f.untested, *entry.Quoting(summary(each.candidate, each.err)))
		}
	}
}

func (f *search) tryOut(ctx context.Context, manifests []source.Manifest) (engine.Answer, error) {
	if f.findsSamples {
		f.Samples, f.madeSamples, f.untested = nil, nil, nil
		if len(project.KindsIn(manifests)) == 0 { // a forgotten CRD must not look like a controller that needs no sample
			f.Samples = f.inProject(f.project.KubebuilderSamples())
		}
	}
	run, err := f.loadWith(ctx, f.progress, manifests)
	if err != nil {
		return engine.Broken, err
	}
	run.Local.Step, run.Local.Notice = func(string) {}, func(string) {}
	kinds, wanted := project.KindsIn(manifests), testrun.KindsOf(run.Engine.Samples)
	for _, kind := range kinds {
		if f.findsSamples {
			wanted = append(wanted, kind.GroupKind)
		}
	}
	trial, answer, err := testrun.StartTrial(ctx, run, wanted)
	if err != nil {
		return answer, err
	}
	defer trial.Close()
	switch {
	case len(run.Engine.Samples) > 0:
		answer, err = tryGivenSamples(ctx, trial, run.Engine.Samples)
	case len(kinds) > 0:
		answer, err = (&sampleSearch{search: f, trial: trial}).run(ctx, kinds)
	}
	if err != nil {
		return answer, testrun.Explain(ctx, err, trial.Explain)
	}
	return answer, nil
}

// tryGivenSamples returns no error if the controller acts on any of the samples.
func tryGivenSamples(ctx context.Context, trial *testrun.Trial, samples []source.Manifest) (answer engine.Answer, err error) {
	isCustom := func(m source.Manifest) bool { return strings.Contains(m.GroupVersionKind().Group, ".") }
	for i, m := range samples {
		if !isCustom(m) && (i > 0 || slices.ContainsFunc(samples, isCustom)) {
			continue
		}
		switch answer, err = trial.Try(ctx, samples, m); answer {
		case engine.Works, engine.Incomplete, engine.Crashed:
			return answer, nil
		case engine.Invalid, engine.Broken:
			return answer, err
		}
	}
	return answer, err
}

func (f *search) reject(candidate string, progress int, err error) {
	if slices.ContainsFunc(f.failures, func(old failure) bool { return old.candidate == candidate && old.err.Error() == err.Error() }) {
		return
	}
	f.failures = append(f.failures, failure{candidate, err, progress})
	if f.findsInstall || len(f.programs) > 1 {
		f.progress.notice(fmt.Sprintf("not using %s: %s", candidate, summary(candidate, err)))
	}
}

// summary returns the first lines of an error, without the controller's log, as one short line.
func summary(candidate string, err error) string {
	const longest = 300
	text, _, _ := strings.Cut(cmdline.Redactor.Redact(err.Error()), "\nThe controller's log")
	lines := strings.Split(strings.TrimPrefix(text, candidate+": "), "\n")
	runes := []rune(strings.Join(strings.Fields(strings.Join(lines[:min(len(lines), 2)], ";")), " "))
	if len(runes) > longest {
		return string(runes[:longest]) + " ..."
	}
	return string(runes)
}

// conclude gives one message: the whole error of the candidate that got furthest, and what to add.
func (f *search) conclude(ctx context.Context, hasFound bool) error {
	if hasFound || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if f.failures == nil {
		return f.nothingToTest()
	}
	best := slices.MaxFunc(f.failures, func(a, b failure) int { return cmp.Compare(a.progress, b.progress) })
	if !f.findsInstall && len(f.programs) <= 1 {
		return best.err
	}
	advice := "Name the manifests with --install, and the controller's command after --."
	switch {
	case errors.Is(best.err, install.ErrNoPermissions):
		advice = "Name the manifests and their RBAC with --install, or test without RBAC with --ignore-rbac."
	case best.progress == started:
		advice = "Name a sample that the controller acts on with --sample."
	case best.progress == notRead:
		advice = "Name the manifests with --install, and a chart's values with --set or --values."
	}
	if strings.Contains(best.err.Error(), "--ignore-rbac") {
		advice = "The flag that would help is --ignore-rbac."
	}
	return fmt.Errorf("no set-up that daytwo found works. %s\nWith %s, which got furthest: %w", advice, best.candidate, best.err)
}
