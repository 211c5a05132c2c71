package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/client-go/dynamic"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// faults makes chosen writes of the audited users fail, and holds back their watches. It decides in admission, where a
// write has been decoded and found valid, so it works for any client and any encoding.
type faults struct {
	sandbox *Sandbox
	mu      sync.Mutex
	armed   []*armedFault
}

type armedFault struct {
	kind    evidence.FaultKind
	left    int
	matches func(evidence.Request) bool
	fired   func()
	// delayed is the watch that a DelaysWatch holds back until ended is closed.
	delayed watchKey
	ended   chan struct{}
}

type watchKey struct {
	user     string
	resource schema.GroupResource
}

// Inject applies a fault to the next writes that match, and calls fired for each. A write's Verb is "create", "update" or
// "delete", and its Name may be a prefix for a generated name. Writes that change nothing never match.
func (s *Sandbox) Inject(kind evidence.FaultKind, matches func(evidence.Request) bool, fired func()) (end func()) {
	f, fault := s.faults, &armedFault{kind: kind, left: kind.Times(), matches: matches, fired: fired, ended: make(chan struct{})}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.armed = append(slices.Clip(f.armed), fault)
	return sync.OnceFunc(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.armed = slices.DeleteFunc(slices.Clone(f.armed), func(other *armedFault) bool { return other == fault })
		close(fault.ended)
	})
}

func (f *faults) list() []*armedFault {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.armed
}

// take returns the fault that applies to a write, or nil.
func (f *faults) take(write evidence.Request) *armedFault {
	for _, fault := range f.list() {
		if !fault.matches(write) {
			continue
		}
		f.mu.Lock()
		isTaken := fault.left > 0
		if isTaken {
			fault.left--
		}
		if isTaken && fault.kind == evidence.DelaysWatch {
			fault.delayed = watchKey{write.User, write.Resource.GroupResource()}
		}
		f.mu.Unlock()
		if isTaken {
			return fault
		}
	}
	return nil
}

var errInjected = apierrors.NewInternalError(errors.New(evidence.InjectedFailure))

// admit returns the error with which a write is to fail before it is stored, or nil.
func (f *faults) admit(ctx context.Context, a admission.Attributes) error {
	response, _ := ctx.Value(responseKey{}).(*replaceableResponse)
	if response == nil || a.IsDryRun() || !f.affects(a.GetUserInfo().GetName()) || changesNothing(a) {
		return nil
	}
	// The API server admits a write again if the stored object has changed meanwhile.
	if response.isDecided.Swap(true) {
		return nil
	}
	write := evidence.Request{
		Time: time.Now(), User: a.GetUserInfo().GetName(), Verb: strings.ToLower(string(a.GetOperation())),
		Resource: a.GetResource(), Subresource: a.GetSubresource(), Namespace: a.GetNamespace(), Name: a.GetName(),
	}
	fault := f.take(write)
	if fault == nil {
		return nil
	}
	fault.fired()
	switch fault.kind {
	case evidence.FailsBefore:
		return errInjected
	case evidence.FailsAfter:
		response.isReplaced.Store(true)
	case evidence.Conflicts:
		return f.writeFirst(ctx, write)
	}
	return nil
}

func (f *faults) affects(user string) bool {
	return user == testUser || f.sandbox.audit.isAudited(user)
}

func changesNothing(a admission.Attributes) bool {
	if a.GetOperation() != admission.Update {
		return false
	}
	versions := []runtime.Object{a.GetOldObject().DeepCopyObject(), a.GetObject().DeepCopyObject()}
	for _, version := range versions {
		if object, err := meta.Accessor(version); err == nil {
			object.SetManagedFields(nil)
		}
	}
	return equality.Semantic.DeepEqual(versions[0], versions[1])
}

// writeFirst changes the object that a write is about. A made-up 409 would be unfair: after a real conflict the
// controller gets a watch event, and may rightly count on that event.
func (f *faults) writeFirst(ctx context.Context, write evidence.Request) error {
	client, err := dynamic.NewForConfig(f.sandbox.CleanupConfig())
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"example.com/other-writer":"%d"}}}`, write.Time.UnixNano())
	objects := client.Resource(write.Resource).Namespace(write.Namespace)
	if write.Resource.GroupResource().String() == "namespaces" {
		objects = client.Resource(write.Resource)
	}
	_, err = objects.Patch(ctx, write.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "other-writer"})
	return ignoreNotFound(err)
}

// awaitWatch returns once no fault holds back a watch.
func (f *faults) awaitWatch(ctx context.Context, key watchKey) {
	for _, fault := range f.list() {
		f.mu.Lock()
		isDelayed := fault.delayed == key
		f.mu.Unlock()
		if isDelayed {
			select {
			case <-fault.ended:
			case <-ctx.Done():
			}
		}
	}
}
