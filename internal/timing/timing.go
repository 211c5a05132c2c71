// Package timing records where the time of a test goes, for --timings.
package timing

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
)

// Use is what some time was spent on.
type Use int

// The uses, in the order of the table's columns.
const (
	// Running is all the time that a part has had a sandbox. The uses up to ForReady are within that time.
	Running Use = iota
	Starting
	Quiet
	Short
	Full
	Longest
	ForReady
	// Queued is time in which a part has had cases, and no sandbox for any of them.
	Queued
	uses
)

var headings = [uses]string{"working", "starting", "quiet", "short", "full", "longest", "ready", "queued"}

// Table has a row for each part of a run. Several goroutines may use it.
type Table struct {
	began time.Time
	mu    sync.Mutex
	parts []*part
}

type part struct {
	table    *Table
	name     string
	from, to time.Duration
	cases    int
	spent    [uses]time.Duration
}

type (
	tableKey struct{}
	partKey  struct{}
)

// Start returns a context in which time is recorded. In any other context, this package's functions do nothing.
func Start(ctx context.Context) (context.Context, *Table) {
	t := &Table{began: time.Now()}
	return context.WithValue(ctx, tableKey{}, t), t
}

// In returns a context whose time counts for a part of the run.
func In(ctx context.Context, name string) context.Context {
	t, isRecorded := ctx.Value(tableKey{}).(*Table)
	if !isRecorded {
		return ctx
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.parts, func(p *part) bool { return p.name == name })
	if i < 0 {
		i, t.parts = len(t.parts), append(t.parts, &part{table: t, name: name})
	}
	return context.WithValue(ctx, partKey{}, t.parts[i])
}

// Begin is In for a part that runs until end is called.
func Begin(ctx context.Context, name string) (_ context.Context, end func()) {
	ctx = In(ctx, name)
	return ctx, Span(ctx, Running)
}

// Span records the time until end is called.
func Span(ctx context.Context, use Use) (end func()) {
	began := time.Now()
	return func() { Add(ctx, use, time.Since(began)) }
}

// Add records some time that has just ended.
func Add(ctx context.Context, use Use, length time.Duration) {
	change(ctx, func(p *part) {
		now := time.Since(p.table.began)
		if p.to == 0 || now-length < p.from {
			p.from = now - length
		}
		p.to = now
		p.spent[use] += length
	})
}

// Count records that cases have been run.
func Count(ctx context.Context, cases int) { change(ctx, func(p *part) { p.cases += cases }) }

func change(ctx context.Context, edit func(*part)) {
	if p, isRecorded := ctx.Value(partKey{}).(*part); isRecorded {
		p.table.mu.Lock()
		defer p.table.mu.Unlock()
		edit(p)
	}
}

// Sum adds up one use over all the parts.
func (t *Table) Sum(use Use) (sum time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.parts {
		sum += p.spent[use]
	}
	return sum
}

// Print writes the parts that took any time, in the order in which they ended. The last row is therefore what the run waited for.
func (t *Table) Print(out io.Writer) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	parts := slices.DeleteFunc(slices.Clone(t.parts), func(p *part) bool { return p.to == 0 })
	slices.SortStableFunc(parts, func(a, b *part) int { return int(a.to - b.to) })
	sum := &part{name: "the whole run", to: time.Since(t.began)}
	for _, p := range parts {
		sum.cases += p.cases
		for use, length := range p.spent {
			sum.spent[use] += length
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', tabwriter.AlignRight)
	_, _ = fmt.Fprintf(table, "from\tto\tcases\t%s\t seconds\n", strings.Join(headings[:], "\t")) // Flush reports the error
	for _, p := range append(parts, sum) {
		_, _ = fmt.Fprintln(table, p.row())
	}
	return table.Flush()
}

func (p *part) row() string {
	spent := p.spent
	for _, within := range p.spent[Starting:Queued] {
		spent[Running] -= within
	}
	row := fmt.Sprintf("%.1f\t%.1f\t%d\t", p.from.Seconds(), p.to.Seconds(), p.cases)
	for _, length := range spent {
		if length >= 50*time.Millisecond {
			row += fmt.Sprintf("%.1f\t", length.Seconds())
		} else {
			row += "-\t"
		}
	}
	return row + " " + p.name
}
