package daytwotest

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"
)

// protocol is the least version of `daytwo sandbox --control` that has all the requests of this package.
const protocol = 1

type request struct {
	Do          string `json:"do"`
	Fault       int    `json:"fault,omitempty"`
	How         string `json:"how,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`
	Verb        string `json:"verb,omitempty"`
	Resource    string `json:"resource,omitempty"`
	Subresource string `json:"subresource,omitempty"`
}

type reply struct {
	Error string `json:"error"`
	Fault int    `json:"fault"`
	Count int    `json:"count"`
}

// sandbox is a running `daytwo sandbox`. Its methods accept nil.
type sandbox struct {
	// The sandbox sends these once it is ready. It removes Dir when it ends.
	Protocol   int    `json:"protocol"`
	Dir        string `json:"dir"`
	Kubeconfig string `json:"kubeconfig"`

	mu      sync.Mutex
	program *program
	replies *json.Decoder
}

func startSandbox(kubeVersion string) (*sandbox, error) {
	p, err := newProgram("sandbox", "--control", "--kube-version="+kubeVersion)
	if err != nil {
		return nil, err
	}
	output, err := p.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.Start(); err != nil {
		return nil, err
	}
	s := &sandbox{program: p, replies: json.NewDecoder(output)}
	if err := s.replies.Decode(s); err != nil {
		if ended := s.stop(); ended != nil {
			return nil, ended
		}
		return nil, p.explain(fmt.Errorf("it did not say that it is ready: %w", err))
	}
	if s.Protocol < protocol {
		return nil, errors.Join(p.tooOld(), s.stop())
	}
	return s, nil
}

func (s *sandbox) isRunning() bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.program != nil
}

func (s *sandbox) stop() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.program
	if s.program = nil; p == nil {
		return nil
	}
	_ = p.input.Close() // Wait reports any problem
	defer time.AfterFunc(waitLimit, func() { _ = p.Process.Kill() }).Stop()
	if err := p.Wait(); err != nil {
		return p.explain(err)
	}
	return nil
}

func (s *sandbox) ask(r request) (answer reply, err error) {
	if s == nil {
		return answer, fmt.Errorf("daytwotest: %w", errNotRunning)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.program == nil {
		return answer, fmt.Errorf("daytwotest: %w", errNotRunning)
	}
	if err = json.NewEncoder(s.program.input).Encode(r); err == nil {
		err = s.replies.Decode(&answer)
	}
	switch {
	case err != nil:
		return answer, fmt.Errorf("daytwotest: the sandbox has ended, and Stop says why: %w", err)
	case answer.Error != "":
		return answer, errors.New("daytwotest: " + answer.Error)
	default:
		return answer, nil
	}
}
