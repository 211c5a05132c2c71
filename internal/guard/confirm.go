package guard

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

const (
	// listLimit leaves a quarter of the webhook's time-out for the answer.
	listLimit = 1500 * time.Millisecond
	// shortListLimit applies when the cache alone is enough to reject a change.
	shortListLimit = 250 * time.Millisecond
	// With more queries for a kind than this, one list of the whole namespace is cheaper.
	mostQueries = 4
	// With this many callers waiting, the API server is dealing with a burst.
	burstSize = 8
)

// query asks for objects of one kind. The zero values of labels and name ask for all.
type query struct{ kind, labels, name string }

func (q query) narrow(options *metav1.ListOptions) {
	options.LabelSelector = q.labels
	if q.name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", q.name).String()
	}
}

// queriesFor lists the objects on which the losses depend.
func queriesFor(c *change, losses []loss) (queries []query) {
	for _, l := range losses {
		for _, n := range []need{l.before, l.after} {
			if _, canMatch := n.selector.Requirements(); canMatch {
				queries = append(queries, query{kind: podKind, labels: n.selector.String()})
			}
		}
		if !c.updatesHolder() {
			queries = append(queries, query{kind: l.holder.kind, name: l.holder.name})
		}
	}
	return queries
}

// confirmer reads objects from the API server itself. It runs one batch of lists at a time in each namespace. Callers
// that arrive meanwhile share the next batch, so every caller gets objects that were read after its call.
type confirmer struct {
	clients clients
	// limit is how long a batch may take.
	limit time.Duration
	mu    sync.Mutex
	// next has a key for each namespace with a running batch. The value is nil until a caller waits.
	next    map[string]*batch
	waiting atomic.Int32
}

type batch struct {
	queries map[query]bool
	done    chan struct{}
	result  *store
	err     error
}

func (c *confirmer) isInBurst() bool { return c.waiting.Load() >= burstSize }

// read returns a store with at least the objects that the queries ask for.
func (c *confirmer) read(ctx context.Context, namespace string, queries []query) (*store, error) {
	c.waiting.Add(1)
	defer c.waiting.Add(-1)
	c.mu.Lock()
	b, isRunning := c.next[namespace]
	if b == nil {
		b = &batch{queries: map[query]bool{}, done: make(chan struct{})}
		c.next[namespace] = b
	}
	for _, q := range queries {
		b.queries[q] = true
	}
	c.mu.Unlock()
	if !isRunning {
		go c.runBatches(context.WithoutCancel(ctx), namespace)
	}
	select {
	case <-b.done:
		return b.result, b.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *confirmer) runBatches(ctx context.Context, namespace string) {
	for b := c.take(namespace); b != nil; b = c.take(namespace) {
		b.result, b.err = c.list(ctx, namespace, b.queries)
		close(b.done)
	}
}

func (c *confirmer) take(namespace string) *batch {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.next[namespace]
	c.next[namespace] = nil
	if b == nil {
		delete(c.next, namespace)
	}
	return b
}

func (c *confirmer) list(ctx context.Context, namespace string, queries map[query]bool) (*store, error) {
	ctx, cancel := context.WithTimeout(ctx, c.limit)
	defer cancel()
	byKind := map[string][]query{}
	for q := range queries {
		byKind[q.kind] = append(byKind[q.kind], q)
	}
	result := newStore()
	lists, ctx := errgroup.WithContext(ctx)
	for kind, ofKind := range byKind {
		if everything := (query{kind: kind}); len(ofKind) > mostQueries || slices.Contains(ofKind, everything) {
			ofKind = []query{everything}
		}
		for _, q := range ofKind {
			lists.Go(func() error {
				_, err := listPages(ctx, c.clients.listWatch(kind, namespace, q), func(object metav1.Object) {
					_ = kindStore{result, kind}.Update(digestOf(object)) // Update never fails
				})
				return err
			})
		}
	}
	return result, lists.Wait()
}
