package source

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"hash/maphash"
	"os"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// timeOrder sorts requests by time. It keeps them in a temporary file, because a log can be larger than the memory. The
// file has no name, so that no other process can open it and nothing is left behind.
type timeOrder struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
	places []place
	seed   maphash.Seed
	// last is the time of the request that was added last.
	last time.Time
}

type place struct {
	time, offset, size int64
	// id is 0 for a request with no id.
	id uint64
}

func newTimeOrder() (*timeOrder, error) {
	file, err := os.CreateTemp("", "daytwo-audit-")
	if err != nil {
		return nil, err
	}
	return &timeOrder{file: file, writer: bufio.NewWriter(file), seed: maphash.MakeSeed()}, os.Remove(file.Name())
}

func (o *timeOrder) close() { _ = o.file.Close() }

func (o *timeOrder) add(r evidence.Request, id string) {
	r.Message, r.Causes = "", nil
	text, _ := json.Marshal(r) // a Request has only plain values
	p := place{time: r.Time.UnixMicro(), offset: o.size, size: int64(len(text))}
	if id != "" {
		p.id = maphash.String(o.seed, id)
	}
	_, _ = o.writer.Write(text) // Flush reports the error
	o.places, o.size, o.last = append(o.places, p), o.size+p.size, r.Time
}

// each visits a request only once, even if exports that overlap both have it.
func (o *timeOrder) each(ctx context.Context, visit func(evidence.Request)) error {
	if err := o.writer.Flush(); err != nil || len(o.places) == 0 {
		return err
	}
	if o.places[0].time > o.places[len(o.places)-1].time { // requests with the same time are then in reverse order too
		slices.Reverse(o.places)
	}
	slices.SortStableFunc(o.places, func(a, b place) int { return cmp.Compare(a.time, b.time) })
	var text []byte
	seen := map[uint64]bool{}
	for i, p := range o.places {
		if i > 0 && p.time != o.places[i-1].time {
			clear(seen)
		}
		if seen[p.id] {
			continue
		}
		seen[p.id] = p.id != 0
		var r evidence.Request
		text = slices.Grow(text[:0], int(p.size))[:p.size]
		_, err := o.file.ReadAt(text, p.offset)
		if err := errors.Join(err, json.Unmarshal(text, &r), context.Cause(ctx)); err != nil {
			return err
		}
		visit(r)
	}
	return nil
}
