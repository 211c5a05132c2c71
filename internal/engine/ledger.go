package engine

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const (
	cutOffReason    = "the run was cut off first"
	timeLimitReason = "the time limit (--budget) was reached first"
)

// ledger keeps the history of every case. A case that was not judged is listed as not checked unless a later case replaces it.
type ledger struct {
	// histories are in the order of planning. A case that has not ended yet has nil.
	histories []*evidence.History
	left      []evidence.NotChecked
	crashes   []*evidence.Crash
	offered   []string
}

// reserve makes room for some cases, and returns the number of the first.
func (l *ledger) reserve(n int) int {
	l.histories = append(l.histories, make([]*evidence.History, n)...)
	return len(l.histories) - n
}

func (l *ledger) set(number int, h *evidence.History) {
	if crash, _, _ := h.FirstCrash(); crash != nil {
		l.addCrash(crash)
	} else if !h.IsJudged() && len(h.Marks) > 0 && h.Marks[0].Kind == evidence.Value {
		// No rule reads these states, and a large schema has thousands of values that change nothing.
		h = &evidence.History{Plan: h.Plan, Scenario: h.Scenario, NotChecked: h.NotChecked, Unsettled: h.Unsettled}
	}
	l.histories[number] = h
}

func (l *ledger) addCrash(crash *evidence.Crash) {
	if !crash.Hang {
		l.crashes = append(l.crashes, crash)
	}
}

// joined puts some ledgers one after the other.
func joined(ledgers []*ledger) *ledger {
	all := &ledger{}
	for _, l := range ledgers {
		all.histories, all.left = append(all.histories, l.histories...), append(all.left, l.left...)
		all.crashes, all.offered = append(all.crashes, l.crashes...), append(all.offered, l.offered...)
	}
	return all
}

// cases lists the cases that have ended.
func (l *ledger) cases() []*evidence.History {
	return slices.DeleteFunc(slices.Clone(l.histories), func(h *evidence.History) bool { return h == nil })
}

func (l *ledger) notChecked() []evidence.NotChecked {
	entries, cases := slices.Clone(l.left), l.cases()
	replaced := evidence.Replaced(cases)
	for _, h := range cases {
		if h.IsJudged() || replaced[h.ID] || h.Purpose == evidence.Learns {
			continue
		}
		entry, fields := *h.NotChecked, h.Fields()
		entry.Rule, entry.Covers, entry.OfCase = h.Rule, h.Covers, true
		if h.User != nil {
			entry.UserScenario = h.User.Name
		}
		if h.Title != "" {
			entry.Reason = h.Title + ": " + entry.Reason
		}
		if fields == nil {
			fields = []string{""}
		}
		for _, entry.Field = range fields {
			entries = append(entries, entry)
		}
	}
	return entries
}
