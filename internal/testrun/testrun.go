// Package testrun is all of `daytwo test` below the command line: it opens an Env, runs the engine there, and applies the rules.
package testrun

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"

	"github.com/daytwo-k8s/daytwo/internal/engine"
	"github.com/daytwo-k8s/daytwo/internal/env/existing"
	"github.com/daytwo-k8s/daytwo/internal/env/local"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/source"
	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// Settings say what to test, and where.
type Settings struct {
	// Local is used unless Cluster is set.
	Local   local.Options
	Cluster *existing.Options
	// Engine needs no Env, Scenarios, Symptoms, Clock or Secrets.
	Engine      engine.Options
	Acceptances []finding.Acceptance
	// Confirmed, if set, is told of each finding once, as soon as it is confirmed.
	Confirmed func(finding.Finding)
}

// Result is what a run has seen, even if it was cut off.
type Result struct {
	rule.Verdict
	// CutOff says why the run did not reach its end. It has no secret in it.
	CutOff error
	// IsSetUpFailure says that the run failed on its input or its set-up, before it had a baseline. It has nothing to report.
	IsSetUpFailure bool
	// PodsFail and NothingJudged each say why the run is not a pass, even with no finding. They may be "".
	PodsFail, NothingJudged string
	// Leftovers says what could not be removed from a cluster. The verdict still holds.
	Leftovers error
	// Log and Requests are the controller's, if Local.KeepsLogs is set and the controller has been started.
	Log      []string
	Requests []evidence.Request
}

// Run always returns a result.
func Run(ctx context.Context, s Settings) *Result {
	tuneGarbageCollector(s.Local.Jobs)
	result := &Result{}
	options := s.engineOptions()
	var records []*evidence.Record
	if s.Cluster != nil {
		records = result.runOnCluster(ctx, s, options)
	} else {
		records = result.runLocally(ctx, s, options)
	}
	if records == nil {
		records = []*evidence.Record{{CutOff: true, Secrets: s.Local.Secrets}}
	}
	locateWorkload(records[0], s.Local.Release.Manifests)
	result.Verdict = rule.Judge(records, s.Acceptances...)
	result.completeScenarios(s.Engine.Scope)
	result.PodsFail, result.NothingJudged = podsFail(records), nothingJudged(result.Verdict, s.Engine)
	return result
}

func (s Settings) engineOptions() engine.Options {
	options := s.Engine
	options.Scenarios, options.Symptoms, options.Clock, options.Secrets = scenario.All, rule.Symptoms, clock.RealClock{}, s.Local.Secrets
	options.Progress.Step = s.Local.Step
	if s.Confirmed == nil {
		return options
	}
	told := map[string]bool{}
	options.Progress.Confirmed = func(records []*evidence.Record) {
		for _, f := range rule.Judge(records, s.Acceptances...).Findings {
			if !told[f.ID] {
				told[f.ID] = true
				s.Confirmed(f)
			}
		}
	}
	return options
}

func (s Settings) localOptions() local.Options {
	options := s.Local
	options.Kinds = KindsOf(s.Engine.Samples)
	return options
}

// KindsOf lists each kind among some manifests once.
func KindsOf(manifests []source.Manifest) (kinds []schema.GroupKind) {
	for _, m := range manifests {
		if kind := m.GroupVersionKind().GroupKind(); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (r *Result) runLocally(ctx context.Context, s Settings, options engine.Options) (records []*evidence.Record) {
	s.Local.IsForCases = true
	opening, end := timing.Begin(ctx, "starting the control plane, and installing the operator")
	place, err := local.Open(opening, s.localOptions(), false)
	end()
	defer place.Close() // after an error, place still has the log, and must be closed
	if err == nil {
		options.Env = place.Env
		records, err = engine.Run(ctx, options)
	}
	if s.Local.KeepsLogs && place.HasController() {
		r.Log, r.Requests = place.Logs()
		r.Log = append([]string{}, r.Log...)
	}
	if err != nil {
		r.fail(ctx, err, records, place.Explain)
	}
	return records
}

func (r *Result) runOnCluster(ctx context.Context, s Settings, options engine.Options) (records []*evidence.Record) {
	cluster, err := existing.Open(ctx, *s.Cluster)
	if err == nil {
		options.Env = cluster.Env
		records, err = engine.Run(ctx, options)
		r.Leftovers = cluster.CleanUp(ctx, s.Local.Step)
	}
	if err != nil {
		r.fail(ctx, err, records, func(err error) error { return errors.New(s.Local.Secrets.Redact(err.Error())) })
	}
	return records
}

func (r *Result) fail(ctx context.Context, err error, records []*evidence.Record, withLog func(error) error) {
	_, hasCrashed := errors.AsType[*evidence.Crash](err)
	hasBaseline := len(records) > 0 && records[0].Baseline != nil
	r.CutOff, r.IsSetUpFailure = Explain(ctx, err, withLog), ctx.Err() == nil && !hasCrashed && !hasBaseline
}

// Explain returns why the context ended, if it has ended, instead of the error that followed from that.
func Explain(ctx context.Context, err error, withLog func(error) error) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, evidence.ErrInterrupted) {
		return cause
	}
	return withLog(cmp.Or(cause, err))
}

// Open installs the operator in a new sandbox, and tests nothing. The caller must close the result.
func Open(ctx context.Context, s Settings) (*local.Local, error) {
	place, err := local.Open(ctx, s.localOptions(), false)
	if err != nil {
		defer place.Close()
		return nil, Explain(ctx, err, place.Explain)
	}
	return place, nil
}

// Reproduce replays a finding in an otherwise empty sandbox.
// The caller must close the result.
func Reproduce(ctx context.Context, s Settings, f finding.Finding) (*local.Local, error) {
	options := s.engineOptions()
	s.Local.IsForCases = true
	ofPrevious := f.Snapshots.At.Timeline.Has(evidence.Upgrades) || f.Replay.Scenario == evidence.Upgrading
	place, err := local.Open(ctx, s.localOptions(), ofPrevious)
	if err == nil {
		options.Env = place.Env
		err = engine.Replay(ctx, options, f.Replay.Resource, f.Snapshots)
	}
	if err != nil {
		defer place.Close()
		return nil, Explain(ctx, err, place.Explain)
	}
	return place, nil
}

// locateWorkload points the findings of a controller with no sample at the controller's own manifest.
func locateWorkload(record *evidence.Record, manifests []source.Manifest) {
	for _, m := range manifests {
		if record.Locate == nil && m.GetKind() == record.Resource.Kind && m.GetName() == record.Resource.Name {
			record.Locate = m.Locate
		}
	}
}
