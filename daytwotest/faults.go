package daytwotest

import (
	"errors"
	"fmt"
)

// Fault is a failure that the sandbox injects.
type Fault struct {
	sandbox *sandbox
	number  int
}

// End ends the fault. It may be called more than once.
func (f *Fault) End() error {
	_, err := f.sandbox.ask(request{Do: "end", Fault: f.number})
	return err
}

// Count returns the number of writes that the fault has affected. Check it, since a fault on a write that never comes tests nothing.
func (f *Fault) Count() (int, error) {
	answer, err := f.sandbox.ask(request{Do: "count", Fault: f.number})
	return answer.Count, err
}

func (e *Environment) inject(r request) (*Fault, error) {
	answer, err := e.sandbox.ask(r)
	if err != nil {
		return nil, err
	}
	return &Fault{e.sandbox, answer.Fault}, nil
}

// PodFailure is a way in which pods fail, with the status that a kubelet would write.
type PodFailure string

const (
	// Unready pods run, and fail their readiness probes.
	Unready PodFailure = "unready"
	// Crashing pods are in CrashLoopBackOff.
	Crashing PodFailure = "crashing"
	// Unpullable pods are new pods in ImagePullBackOff. Such a pod stays so after the fault has ended, until it is replaced.
	Unpullable PodFailure = "unpullable"
)

// HoldPods keeps the new pods of a namespace pending until the fault ends, so that a test can look at the middle of a rollout.
func (e *Environment) HoldPods(namespace string) (*Fault, error) {
	return e.FailPods(namespace, "", "pending")
}

// FailPods makes the pods of a namespace whose names begin with a prefix fail, until the fault ends. The prefix may be "".
// The pods of Jobs are left alone.
func (e *Environment) FailPods(namespace, prefix string, how PodFailure) (*Fault, error) {
	if namespace == "" {
		return nil, errors.New("daytwotest: a fault of pods needs a namespace")
	}
	return e.inject(request{Do: "failPods", Namespace: namespace, Name: prefix, How: string(how)})
}

// EvictPod makes a pod fail, as a kubelet does when its node is short of memory.
func (e *Environment) EvictPod(namespace, name string) error {
	_, err := e.sandbox.ask(request{Do: "evictPod", Namespace: namespace, Name: name})
	return err
}

// Write describes writes that are made with the environment's Config. A write that changes nothing never matches.
type Write struct {
	// Resource is a plural, such as "statefulsets" or "statefulsets.apps". Subresource may be "status".
	Resource, Subresource string
	// Verb is "create", "update" or "delete". A patch is an update, unless it creates the object.
	// Verb, Namespace and Name each match any value if they are empty.
	Verb, Namespace, Name string
}

// WriteFailure is a way in which a write fails.
type WriteFailure string

const (
	// ServerError answers two writes with 500, and stores nothing.
	ServerError WriteFailure = "error"
	// LostResponse stores one write, and answers with 500.
	LostResponse WriteFailure = "lost-response"
	// Conflict has another writer change the object just before each of two updates. The API server then decides on a 409 itself.
	Conflict WriteFailure = "conflict"
)

// FailWrites makes the next writes that match fail.
func (e *Environment) FailWrites(w Write, how WriteFailure) (*Fault, error) {
	if how == Conflict && w.Verb == "" {
		w.Verb = "update"
	}
	switch {
	case w.Resource == "":
		return nil, errors.New(`daytwotest: a Write needs a Resource, such as "configmaps"`)
	case w.Verb != "" && w.Verb != "create" && w.Verb != "update" && w.Verb != "delete":
		return nil, fmt.Errorf("daytwotest: the Verb of a Write must be create, update or delete, not %q", w.Verb)
	case how == Conflict && w.Verb != "update":
		return nil, errors.New("daytwotest: only an update can conflict")
	}
	return e.inject(request{
		Do: "failWrites", How: string(how), Resource: w.Resource, Subresource: w.Subresource,
		Verb: w.Verb, Namespace: w.Namespace, Name: w.Name,
	})
}
