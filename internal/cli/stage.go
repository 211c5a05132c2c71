package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/install"
	"github.com/daytwo-k8s/daytwo/internal/launch"
	"github.com/daytwo-k8s/daytwo/internal/sandbox"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// stage is a sandbox with an operator installed and its controller ready to start.
type stage struct {
	settings  *settings
	progress  *progress
	isolation launch.Isolation
	manifests []source.Manifest
	samples   []source.Manifest
	// previous are the manifests of the release to upgrade from, if there is one.
	previous []source.Manifest
	// shown and writable are absolute.
	shown, writable []string

	sandbox      *sandbox.Sandbox
	installation *install.Installation
	seat         *install.OperatorContainer
	requests     *evidence.RequestLog
	controller   *crew

	annexes annexes
}

// build comes before all else, because it may generate the manifests too.
func (s *settings) build(ctx context.Context, p *progress) error {
	if len(s.Build) == 0 {
		return nil
	}
	p.step("building: " + strings.Join(s.Build, " "))
	if err := launch.Build(ctx, s.Build, s.Dir); err != nil {
		return fmt.Errorf("%s: build: %w", cmp.Or(s.File, s.Dir), err)
	}
	return nil
}

// planStage does all the checking that needs no sandbox.
func planStage(ctx context.Context, s *settings, p *progress) (*stage, error) {
	st := &stage{settings: s, progress: p, requests: &evidence.RequestLog{}}
	var err error
	if st.isolation, err = launch.ParseIsolation(s.Isolation); err != nil {
		return nil, s.blame("isolation", "isolation", err)
	}
	if err := s.checkInProject("writable", "writable", nil, s.Writable...); err != nil {
		return nil, err
	}
	if st.writable, err = existingPaths(s.Writable); err != nil {
		return nil, s.blame("writable", "writable", err)
	}
	if st.shown, err = existingPaths(s.shown); err != nil {
		return nil, fmt.Errorf("--show: %w", err)
	}
	if st.manifests, err = s.loadInstall(ctx, s.Install); err != nil {
		return nil, err
	}
	if st.samples, err = s.loadSamples(ctx); err != nil {
		return nil, err
	}
	if st.previous, err = s.loadInstall(ctx, s.Previous.Install); err != nil {
		return nil, err
	}
	learnManifests(st.samples, slices.Concat(st.manifests, st.previous))
	if len(s.Command) == 0 {
		return st, nil
	}
	if st.isolation == launch.None {
		p.notice("no isolation: the controller gets a KUBECONFIG, but no token files, and it can reach your network")
	}
	return st, st.isolation.Check()
}

func (s *settings) loadSamples(ctx context.Context) ([]source.Manifest, error) {
	loader := s.installLoader(s.Samples)
	defer loader.Close()
	return interruptibly(ctx, func() ([]source.Manifest, error) { return loader.Load(ctx, s.Samples...) })
}

func (s *settings) loadInstall(ctx context.Context, paths []string) ([]source.Manifest, error) {
	loader := s.installLoader(paths)
	defer loader.Close()
	return interruptibly(ctx, func() ([]source.Manifest, error) {
		values, err := source.ReadValues(s.Helm.Values, s.Helm.Set, nil)
		if err != nil {
			return nil, err
		}
		release := source.Release{Name: s.Helm.Release, Namespace: cmp.Or(s.Helm.Namespace, metav1.NamespaceDefault)}
		manifests, charts, err := loader.LoadInstall(ctx, release, values, paths...)
		if err == nil && charts == 0 && slices.Equal(paths, s.Install) && (s.flags.Changed("values") || s.flags.Changed("set")) {
			return nil, errors.New("--values and --set are for a chart, and --install names none")
		}
		return manifests, err
	})
}

// gaps lists what had to be left out of the installation.
func (st *stage) gaps() []evidence.NotChecked {
	if st.installation == nil {
		return nil
	}
	return st.installation.NotChecked
}

// open starts the sandbox and installs the operator, or else its previous release. The caller must call close.
func (st *stage) open(ctx context.Context) error {
	s := st.settings
	for _, c := range slices.Concat(st.commands(false), st.commands(true)) {
		if _, err := launch.FindProgram(c.Command[0], c.dir); err != nil {
			return err
		}
	}
	st.progress.step("starting the control plane")
	var err error
	if st.sandbox, err = sandbox.Start(ctx); err != nil || len(st.manifests)+len(s.Command) == 0 {
		return err
	}
	st.sandbox.ReportSecrets(redactor)
	if st.previous != nil {
		st.progress.step("installing the previous release")
		return st.install(ctx, st.previous, st.commands(true))
	}
	st.progress.step("installing the operator")
	return st.install(ctx, st.manifests, st.commands(false))
}

// wire gives the scenarios the open stage.
func (st *stage) wire(o scenario.Options) scenario.Options {
	o.Cluster, o.Janitor, o.HoldPods = st.sandbox.Config(), st.sandbox.CleanupConfig(), st.sandbox.HoldPods
	if st.isolation != launch.None { // with none, two controllers would want the same ports
		asked := o
		o.OpenAnnex = func(ctx context.Context) (*scenario.Annex, error) { return st.openAnnex(ctx, asked) }
	}
	o.Controller, o.Webhooks, o.Several = st.controller, st.controller, len(st.settings.Controllers) > 0
	if o.Workload, o.RealRBAC = st.seat.Ref, st.seat.RealRBAC; st.previous != nil {
		o.Upgrade = st.upgrade
	}
	return st.describe(o)
}

// describe gives them what does not depend on where they run.
func (st *stage) describe(o scenario.Options) scenario.Options {
	s := st.settings
	o.Requests, o.Secrets, o.Progress = st.requests, redactor, st.progress.step
	o.Samples, o.Tentative, o.Ready = st.samples, s.foundSamples, s.Ready
	o.StartTimeout, o.RetryPeriod = s.StartTimeout, s.RetryPeriod
	return o
}

// upgrade puts the present release in the place of the previous one.
func (st *stage) upgrade(ctx context.Context) (evidence.Ref, bool, error) {
	st.progress.step("upgrading the operator")
	st.controller.dismiss()
	if err := st.installation.RemoveWorkloads(ctx); err != nil {
		return evidence.Ref{}, false, err
	}
	if err := st.install(ctx, st.manifests, st.commands(false)); err != nil {
		return evidence.Ref{}, false, err
	}
	return st.seat.Ref, st.seat.RealRBAC, nil
}

// command is a controller to run, and the folder to run it in.
type command struct {
	config.Controller
	dir string
}

// commands lists the controller under test and those beside it, or its previous release alone.
func (st *stage) commands(ofPrevious bool) []command {
	s := st.settings
	switch {
	case ofPrevious && st.previous != nil:
		return []command{{config.Controller{Command: s.Previous.Command, Workload: cmp.Or(s.Previous.Workload, s.Workload)}, s.Dir}}
	case ofPrevious || len(s.Command) == 0:
		return nil
	}
	all := []command{{config.Controller{Command: s.Command, Workload: s.Workload}, s.commandDir}}
	for _, other := range s.Controllers {
		all = append(all, command{other, s.Dir})
	}
	return all
}

func (st *stage) install(ctx context.Context, manifests []source.Manifest, commands []command) (err error) {
	if st.installation, err = install.Apply(ctx, st.sandbox.Config(), manifests); err != nil {
		return err
	}
	var hints install.Hints
	for _, sample := range st.samples {
		hints.Kinds = append(hints.Kinds, sample.GroupVersionKind().GroupKind())
	}
	for i := 1; i < len(commands); i++ {
		name, _, _ := strings.Cut(commands[i].Workload, "/")
		hints.Taken = append(hints.Taken, name)
	}
	users := map[string]string{}
	var seats []*install.OperatorContainer
	for i, c := range commands {
		hints.Workload, hints.Program = c.Workload, c.Command[0]
		seat, err := st.installation.FindContainer(ctx, hints)
		if err != nil {
			return err
		}
		if other, taken := users[seat.User()]; taken {
			return fmt.Errorf("%s and %s share a service account, so their writes could not be told apart", other, seat.Workload)
		}
		if users[seat.User()] = seat.Workload; i == 0 {
			st.seat = seat
		}
		if err := st.enlist(c, seat); err != nil {
			return err
		}
		seats = append(seats, seat)
	}
	webhooks, err := st.installation.ConnectWebhooks(ctx, st.sandbox.DialService, seats...)
	if st.controller != nil {
		st.controller.Webhooks = webhooks
	}
	return err
}

func (st *stage) enlist(c command, seat *install.OperatorContainer) error {
	st.progress.notice(fmt.Sprintf("%s runs as %s", c.Command[0], seat.Workload))
	st.sandbox.Audit(seat.User(), st.requests)
	if st.controller == nil {
		st.controller = &crew{}
		if st.settings.logs != "" {
			st.controller.log.KeepMore()
		}
	}
	project, err := filepath.Abs(st.settings.project())
	if err != nil {
		return err
	}
	controller, err := launch.New(launch.Options{
		Command: c.Command, Dir: c.dir, Isolation: st.isolation, Log: &st.controller.log,
		Projects: []string{project}, Shown: st.shown, Writable: st.writable,
		Cluster: st.sandbox.Config(), Pod: seat.Pod, Container: seat.Container, User: seat.User(), Requests: st.requests, Secrets: redactor,
	})
	if err == nil {
		st.controller.members = append(st.controller.members, member{controller, seat.Workload, st.sandbox.Connect(seat.Pod, controller.Dial)})
	}
	return err
}

func (st *stage) close() {
	if st.controller != nil {
		st.controller.dismiss()
	}
	if st.sandbox != nil {
		st.sandbox.Stop()
	}
}
