package guard

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/rule"
)

// maxNamespaces limits the number of series. Findings in any further namespaces are counted under otherNamespaces,
// which is not a valid namespace name.
const maxNamespaces, otherNamespaces = 100, "_other"

var (
	findingsGauge = prometheus.NewDesc("daytwo_findings",
		"Open findings at the last audit.", []string{"rule", "severity", "object_namespace"}, nil)
	notCheckedGauge = prometheus.NewDesc("daytwo_not_checked",
		"Selectors that a rule could not check at the last audit.", []string{"rule"}, nil)
	lastAuditGauge = prometheus.NewDesc("daytwo_last_look_timestamp_seconds",
		"When all selectors were last audited.", nil, nil)
)

type instruments struct {
	decisions *prometheus.CounterVec
	duration  prometheus.Histogram
	reachable prometheus.Gauge
	// last is replaced atomically, so that no scrape sees a partial audit.
	last atomic.Pointer[[]prometheus.Metric]
}

func newMetrics(registry prometheus.Registerer, s *store) *instruments {
	m := &instruments{
		decisions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "daytwo_guard_decisions_total", Help: "Changes that the webhook was called for, by the guard's decision.",
		}, []string{"kind", "decision"}),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "daytwo_guard_decision_seconds", Help: "The time that a decision took.",
			Buckets: []float64{0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 2},
		}),
		reachable: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "daytwo_guard_reachable", Help: "1 if the API server called the webhook in the last self-test.",
		}),
	}
	for kind := range cachedKinds {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "daytwo_guard_watching", Help: "1 while the guard has a working watch.", ConstLabels: prometheus.Labels{"kind": kind},
		}, func() float64 { return map[bool]float64{true: 1}[s.isWatching(kind)] }))
	}
	// increase() misses the first count of a series that begins at 1.
	for _, kind := range guardedKinds {
		for _, d := range []decision{allowed, excepted, warned, refused, unchecked} {
			m.decisions.WithLabelValues(kind, string(d))
		}
	}
	registry.MustRegister(m.decisions, m.duration, m.reachable, m)
	return m
}

func (m *instruments) decided(kind string, d decision, took time.Duration) {
	if slices.Contains(guardedKinds, kind) {
		m.decisions.WithLabelValues(kind, string(d)).Inc()
		m.duration.Observe(took.Seconds())
	}
}

func (m *instruments) audited(v rule.Verdict) {
	severityWeights := map[finding.Severity]int{finding.Error: 1 << 20, finding.Warning: 1 << 10, finding.Note: 1}
	weights := map[string]int{}
	for _, f := range v.Findings {
		weights[f.Object.Namespace] += severityWeights[f.Severity]
	}
	named := slices.SortedFunc(maps.Keys(weights), func(a, b string) int { return cmp.Or(weights[b]-weights[a], cmp.Compare(a, b)) })
	named = named[:min(len(named), maxNamespaces)]
	findings, notChecked := map[[3]string]float64{}, map[string]float64{}
	for _, f := range v.Findings {
		namespace := f.Object.Namespace
		if !slices.Contains(named, namespace) {
			namespace = otherNamespaces
		}
		findings[[3]string{f.Rule, string(f.Severity), namespace}]++
	}
	for _, n := range v.NotChecked {
		if n.Field != "" {
			notChecked[n.Rule]++
		}
	}
	all := []prometheus.Metric{prometheus.MustNewConstMetric(lastAuditGauge, prometheus.GaugeValue, float64(time.Now().Unix()))}
	for values, n := range findings {
		all = append(all, prometheus.MustNewConstMetric(findingsGauge, prometheus.GaugeValue, n, values[:]...))
	}
	for id, n := range notChecked {
		all = append(all, prometheus.MustNewConstMetric(notCheckedGauge, prometheus.GaugeValue, n, id))
	}
	m.last.Store(&all)
}

func (m *instruments) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- findingsGauge
	descriptions <- notCheckedGauge
	descriptions <- lastAuditGauge
}

func (m *instruments) Collect(metrics chan<- prometheus.Metric) {
	if last := m.last.Load(); last != nil {
		for _, metric := range *last {
			metrics <- metric
		}
	}
}
