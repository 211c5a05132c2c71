package source

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"
)

// Neither a Helm template nor kustomize can be interrupted, and either can use any amount of time or memory. So they
// run in a child process of this program, the renderer, which exits when it passes a limit.

// job asks for a kustomization, or for a chart with at most one release.
type job struct {
	Path     string
	Bounds   Bounds
	Download bool
	Time     time.Duration

	// Chart numbers the charts from 1, so that the renderer can reuse the chart that it loaded last.
	Chart   int
	Values  valueSources
	Release *Release
}

type outcome struct {
	// Failure may quote any value. Limit is a LimitError's text, and Outside a path that is out of bounds.
	Failure, Limit, Outside string
	NeedsDownload           bool

	Chart    chartFacts
	Rendered []renderedFile

	Objects []builtObject
	Read    []string
}

// renderer is the parent's handle on the renderer process. The process starts with the first job.
type renderer struct {
	mu       sync.Mutex
	isClosed bool
	process  *exec.Cmd
	scratch  string
	charts   int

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

// render runs a job. Failures of Helm and kustomize are in the outcome, and every other failure is returned as an error.
func (l *Loader) render(ctx context.Context, j job) (o outcome, err error) {
	r := &l.renderer
	j.Bounds, j.Download = l.bounds, l.Download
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
