package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/sandbox"
)

// This file is the side of `daytwo sandbox --control` that the module daytwotest talks to: JSON values on standard input and output,
// one reply for each request. The module is released separately, so a field may be added here, and never changed.

// controlProtocol grows whenever a request is added.
const controlProtocol = 1

type controlRequest struct {
	// Do is failPods, evictPod, failWrites, count or end.
	Do string `json:"do"`
	// Fault is the number of an earlier fault, and How the kind of a new fault.
	Fault int    `json:"fault"`
	How   string `json:"how"`
	// An empty field matches any write. For failPods, Name is how the names of the pods begin.
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	Verb        string `json:"verb"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
}

type controlReply struct {
	// The first reply comes unasked, and has these fields. Dir is a private folder that is removed when the sandbox ends.
	Protocol   int    `json:"protocol,omitempty"`
	Dir        string `json:"dir,omitempty"`
	Kubeconfig string `json:"kubeconfig,omitempty"`

	Error string `json:"error,omitempty"`
	Fault int    `json:"fault,omitempty"`
	Count int64  `json:"count,omitempty"`
}

var (
	controlPodFaults = map[string]evidence.FaultKind{
		"pending": evidence.PendingPods, "unready": evidence.UnreadyPods, "crashing": evidence.CrashingPods,
		"unpullable": evidence.UnpullablePods,
	}
	controlWriteFaults = map[string]evidence.FaultKind{
		"error": evidence.FailsBefore, "lost-response": evidence.FailsAfter, "conflict": evidence.Conflicts,
	}
)

// untilInputEnds passes standard input on, and ends the context when that input ends. The parent holds the other end of the pipe,
// so this works however the parent ends, on any system.
func untilInputEnds(ctx context.Context, to io.Writer) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		_, _ = io.Copy(to, os.Stdin)
		cancel(evidence.ErrInterrupted)
	}()
	return ctx
}

// controlled is a sandbox that serves requests.
type controlled struct {
	*sandbox.Sandbox
	faults []*controlledFault
}

type controlledFault struct {
	end   func()
	count atomic.Int64
}

func runControlled(ctx context.Context, s *settings, stdout io.Writer) error {
	if err := s.checkOperator(); err != nil {
		return err
	}
	input, forward := io.Pipe()
	ctx = untilInputEnds(ctx, forward)
	box, err := sandbox.Start(ctx)
	if err != nil {
		return err
	}
	defer box.Stop()
	dir, err := os.MkdirTemp("", "daytwotest-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	kubeconfig, err := box.OpenToTests()
	ready := controlReply{Protocol: controlProtocol, Dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	if err := cmp.Or(err, os.WriteFile(ready.Kubeconfig, kubeconfig, 0o600)); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() {
		c, requests, replies := &controlled{Sandbox: box}, json.NewDecoder(input), json.NewEncoder(stdout)
		err := replies.Encode(ready)
		for err == nil {
			var request controlRequest
			if err = requests.Decode(&request); err == nil {
				err = replies.Encode(c.answer(ctx, request))
			}
		}
		ended <- err
	}()
	select {
	case err := <-ended:
		return fmt.Errorf("--control: %w", err)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *controlled) answer(ctx context.Context, r controlRequest) (reply controlReply) {
	ofPods, isOfPods := controlPodFaults[r.How]
	ofWrites, isOfWrites := controlWriteFaults[r.How]
	fault, isKnown := &controlledFault{}, r.Fault >= 1 && r.Fault <= len(c.faults)
	switch {
	case r.Do == "failPods" && isOfPods:
		fault.end = c.FailPodsIn(ofPods, r.Namespace, r.Name)
	case r.Do == "failWrites" && isOfWrites:
		fault.end = c.Inject(ofWrites, r.matches, func() { fault.count.Add(1) })
	case r.Do == "evictPod":
		if err := c.EvictPod(ctx, r.Namespace, r.Name); err != nil {
			reply.Error = err.Error()
		}
	case r.Do == "count" && isKnown:
		reply.Count = c.faults[r.Fault-1].count.Load()
	case r.Do == "end" && isKnown:
		c.faults[r.Fault-1].end()
	default:
		reply.Error = strings.TrimSpace(fmt.Sprintf("the sandbox cannot do %s %s", r.Do, r.How))
	}
	if fault.end != nil {
		c.faults = append(c.faults, fault)
		reply.Fault = len(c.faults)
	}
	return reply
}

func (r controlRequest) matches(write evidence.Request) bool {
	is := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	return (r.Resource == write.Resource.Resource || r.Resource == write.Resource.GroupResource().String()) &&
		r.Subresource == write.Subresource && is(r.Verb, write.Verb) && is(r.Namespace, write.Namespace) && is(r.Name, write.Name)
}
