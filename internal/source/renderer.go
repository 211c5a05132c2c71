package source

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// Neither a Helm template nor kustomize can be interrupted, and either can use any amount of time or memory. So they
// run in a child process of this program, the renderer, which exits when it passes a limit.

// job asks for a kustomization, a release of a chart, or an expansion.
type job struct {
	Recipe
	Expansion *expansion
	// OnlyLoads asks for a chart's facts and CRDs, and no release.
	OnlyLoads bool
	Supplied  map[ChartRef]string

	Bounds   Bounds
	Download bool
	Time     time.Duration
}

type outcome struct {
	// Failure may quote any value. Limit is a LimitError's text, and Outside a path that is out of bounds.
	Failure, Limit, Outside string
	NeedsDownload           bool
	// Needs are the charts with which the job must be done again.
	Needs []ChartRef

	Chart         chartFacts
	Rendered      []renderedFile
	AbsentAPIs    []string
	KnowsUpgrades bool
	Expanded      []byte

	Objects []builtObject
	Read    []string
	// Values are the values of a kustomization's charts.
	Values []Values
}

// renderer is the parent's handle on the renderer process. The process starts with the first job.
type renderer struct {
	mu       sync.Mutex
	isClosed bool
	process  *exec.Cmd
	scratch  string

	jobs     *gob.Encoder
	outcomes *gob.Decoder
	crash    *firstBytes
}

// firstBytes keeps the start of what is written, which is where the runtime says why it has crashed.
type firstBytes struct{ text []byte }

func (f *firstBytes) Write(p []byte) (int, error) {
	const most = 64 << 10
	f.text = append(f.text, p[:min(len(p), most-len(f.text))]...)
	return len(p), nil
}

func (r *renderer) start(download bool) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isClosed {
		return errors.New("the renderer is closed")
	} else if r.process != nil {
		return nil
	}
	self := "/proc/self/exe" // this works even if the file has been replaced since we started
	if runtime.GOOS != "linux" {
		if self, err = os.Executable(); err != nil {
			return err
		}
	}
	r.crash = &firstBytes{}
	// With no PATH, kustomize finds no program to run.
	process := &exec.Cmd{Path: self, Args: []string{rendererName}, Env: []string{}, Stderr: r.crash, WaitDelay: 100 * time.Millisecond}
	if download {
		if r.scratch, err = os.MkdirTemp("", "daytwo-download-"); err != nil {
			return err
		}
		process.Env = append(os.Environ(), "TMPDIR="+r.scratch)
	}
	in, inErr := process.StdinPipe()
	out, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return fmt.Errorf("starting the renderer: %w", err)
	}
	r.process, r.jobs, r.outcomes = process, gob.NewEncoder(in), gob.NewDecoder(out)
	return nil
}

func (r *renderer) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.process != nil {
		_ = r.process.Process.Kill() // it may have ended
		_ = r.process.Wait()
	}
	if r.scratch != "" {
		_ = os.RemoveAll(r.scratch)
	}
	r.process, r.scratch = nil, ""
}

func (r *renderer) close() {
	r.mu.Lock()
	r.isClosed = true
	r.mu.Unlock()
	r.stop()
}

// renderers are the processes of one Loader. A job that finds none idle starts another.
type renderers struct {
	mu        sync.Mutex
	all, idle []*renderer
	isClosed  bool
}

func (p *renderers) take() *renderer {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		p.all = append(p.all, &renderer{isClosed: p.isClosed})
		return p.all[len(p.all)-1]
	}
	last := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return last
}

func (p *renderers) give(r *renderer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, r)
}

func (p *renderers) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isClosed = true
	for _, r := range p.all {
		r.close()
	}
}

// Prestart starts some renderers in the background, so that they are ready by the time of the first job.
func (l *Loader) Prestart(count int) {
	var started []*renderer
	for range count {
		started = append(started, l.renderers.take())
	}
	for _, r := range started {
		_ = r.start(l.Download) // the first job tries again, and reports the error
		l.renderers.give(r)
	}
}

// renderWith runs a job until it has all the charts that it needs.
func (l *Loader) renderWith(ctx context.Context, j job, supply Supply) (outcome, error) {
	for {
		o, err := l.render(ctx, j)
		if err != nil || o.Needs == nil {
			return o, err
		}
		if err := j.supply(ctx, supply, o.Needs...); err != nil {
			return o, err
		}
	}
}

// render runs a job. Failures of Helm and kustomize are in the outcome, and every other failure is returned as an error.
func (l *Loader) render(ctx context.Context, j job) (o outcome, err error) {
	r := l.renderers.take()
	defer l.renderers.give(r)
	j.Bounds, j.Download = slices.Concat(j.Bounds, l.bounds), l.Download
	if l.RenderTime > 0 {
		j.Time = l.RenderTime
	}
	if err := r.start(l.Download); err != nil {
		return o, err
	}
	defer context.AfterFunc(ctx, r.stop)()
	if err = r.jobs.Encode(j); err == nil {
		err = r.outcomes.Decode(&o)
	}
	if err != nil || o.Limit != "" {
		r.stop()
	}
	switch {
	case ctx.Err() != nil:
		return o, context.Cause(ctx)
	case o.Limit != "":
		err = LimitError(o.Limit)
	case o.Outside != "":
		err = fmt.Errorf("%s %w", o.Outside, errOutside)
	case err == nil:
		return o, nil
	case strings.Contains(string(r.crash.text), "stack overflow"):
		err = errRecursion
	case strings.Contains(string(r.crash.text), "out of memory"), strings.Contains(string(r.crash.text), "cannot allocate memory"):
		err = errMemory
	default: // the crash output is not shown, because it may quote any value
		err = fmt.Errorf("the process that renders it has crashed: %w", err)
	}
	return o, fmt.Errorf("%s: %w", j.Path, err)
}
