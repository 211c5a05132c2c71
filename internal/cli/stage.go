package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/install"
	"github.com/daytwo-k8s/daytwo/internal/launch"
	"github.com/daytwo-k8s/daytwo/internal/sandbox"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// stage is a sandbox with an operator installed and its controller ready to start.
type stage struct {
	settings  *settings
	progress  *progress
	isolation launch.Isolation
	manifests []source.Manifest
	samples   []source.Manifest
	secrets   *evidence.Secrets

	sandbox    *sandbox.Sandbox
	gaps       []evidence.Gap
	seat       *install.Seat
	requests   *evidence.RequestLog
	controller *launch.Controller
}

// planStage does all the checking that needs no sandbox.
func planStage(ctx context.Context, s *settings, p *progress) (*stage, error) {
	st := &stage{settings: s, progress: p, secrets: &evidence.Secrets{}}
	var err error
	if st.isolation, err = launch.ParseIsolation(s.Isolation); err != nil {
		return nil, s.blame("isolation", "isolation", err)
	}
	if st.manifests, err = load(ctx, s.Install); err != nil {
		return nil, err
	}
	if st.samples, err = load(ctx, s.Samples); err != nil {
		return nil, err
	}
	for _, m := range slices.Concat(st.samples, st.manifests) {
		st.secrets.AddObject(m.Object)
	}
	if len(s.Command) == 0 {
		return st, nil
	}
	if st.isolation == launch.None {
		p.notice("no isolation: the controller gets a KUBECONFIG, but no token files or volumes, and it can reach your network")
	}
	return st, st.isolation.Check()
}

func load(ctx context.Context, paths []string) ([]source.Manifest, error) {
	return interruptibly(ctx, func() ([]source.Manifest, error) { return source.Load(paths...) })
}

// open starts the sandbox and installs the operator. The caller must call close.
func (st *stage) open(ctx context.Context) error {
	s := st.settings
	var err error
	if len(s.Command) > 0 {
		if _, err := launch.FindProgram(s.Command[0], s.commandDir); err != nil {
			return err
		}
	}
	st.progress.step("starting the control plane")
	if st.sandbox, err = sandbox.Start(ctx); err != nil || len(st.manifests)+len(s.Command) == 0 {
		return err
	}
	st.progress.step("installing the operator")
	installation, err := install.Apply(ctx, st.sandbox.Config(), st.manifests)
	if err != nil {
		return err
	}
	if st.gaps = installation.Gaps; len(s.Command) == 0 {
		return nil
	}

	var kinds []schema.GroupKind
	for _, sample := range st.samples {
		kinds = append(kinds, sample.GroupVersionKind().GroupKind())
	}
	if st.seat, err = installation.FindSeat(ctx, install.Hints{Workload: s.Workload, Program: s.Command[0], Kinds: kinds}); err != nil {
		return err
	}
	st.progress.notice(fmt.Sprintf("%s runs as %s", s.Command[0], st.seat.Workload))
	st.requests = st.sandbox.Audit(st.seat.User())
	st.controller, err = launch.New(launch.Options{
		Command: s.Command, Dir: s.commandDir, Isolation: st.isolation,
		Cluster: st.sandbox.Config(), Pod: st.seat.Pod, Container: st.seat.Container, Requests: st.requests, Secrets: st.secrets,
	})
	return err
}

func (st *stage) close() {
	if st.controller != nil {
		st.controller.Close()
	}
	if st.sandbox != nil {
		st.sandbox.Stop()
	}
}

// explain makes an error fit to print: with its true cause, with what may help to
// understand it, and with no secret in it.
func (st *stage) explain(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.Is(cause, errInterrupted) {
		return cause
	} else if cause != nil {
		err = cause
	}
	text := err.Error()
	for _, gap := range st.gaps {
		text += "\nNote: " + gap.Reason
	}
	if st.controller != nil {
		if st.isolation == launch.None && st.controller.Exited() != "" {
			text += "\nNote: with no isolation there are no token files. Leader election often needs them; arguments after the command replace the workload's."
		}
		// The log is shown only once every Secret that it could quote is known.
		if tail := logTail(st.controller); st.learnSecrets(ctx) == nil {
			text += tail
		}
	}
	return errors.New(shorten(st.secrets.Redact(text)))
}

// learnSecrets reads the Secrets that the sandbox has at this moment.
func (st *stage) learnSecrets(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	client, err := dynamic.NewForConfig(st.sandbox.Config())
	if err != nil {
		return err
	}
	secrets, err := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "secrets"}).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, secret := range secrets.Items {
		st.secrets.AddObject(secret.Object)
	}
	return nil
}

func logTail(controller *launch.Controller) string {
	const shownLines = 20
	lines, _ := controller.LogSince(0)
	if len(lines) == 0 {
		return ""
	}
	return "\nThe controller's log ends with:\n  | " + strings.Join(lines[max(0, len(lines)-shownLines):], "\n  | ")
}

func shorten(text string) string {
	const longestLine = 1000
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if runes := []rune(line); len(runes) > longestLine {
			lines[i] = string(runes[:longestLine]) + " ..."
		}
	}
	return strings.Join(lines, "\n")
}
