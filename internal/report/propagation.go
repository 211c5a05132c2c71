package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const flowRow = "    %-7s%-5s%-7s%-7s%s"

func (p *page) propagation(flows []evidence.Flow) {
	for _, ofResource := range runsOf(flows, func(f evidence.Flow) evidence.Ref { return f.Resource }) {
		p.line("Propagation from " + ofResource[0].Resource.String())
		p.line(fmt.Sprintf(flowRow, "create", "add", "change", "remove", ""))
		for _, ofSource := range bySource(ofResource) {
			p.line("  " + ofSource[0].Source)
			for _, f := range ofSource {
				p.line(fmt.Sprintf(flowRow, cell(f.Create), cell(f.Add), cell(f.Change), cell(f.Remove), f.Object.String()+"  "+f.Field))
			}
		}
		p.blank()
	}
}

// bySource groups one custom resource's flows by source, and folds each family into one row where possible.
func bySource(flows []evidence.Flow) (groups [][]evidence.Flow) {
	for _, ofFamily := range runsOf(flows, func(f evidence.Flow) string { return family(f.Source) }) {
		groups = append(groups, runsOf(foldFlows(ofFamily), func(f evidence.Flow) string { return f.Source })...)
	}
	return groups
}

func cell(outcome evidence.Outcome) string {
	switch outcome {
	case evidence.Unchecked:
		return "?"
	case evidence.Applied:
		return string(outcome)
	default:
		return strings.ToUpper(string(outcome))
	}
}

// family is the field above the first list on a path, or else the whole path.
// An affinity alone holds eight maps, which nearly always have the same outcome.
func family(path string) string {
	list, _, inList := strings.Cut(path, "[0]")
	if !inList {
		return path
	}
	if strings.Count(list, ".") > 1 {
		list = list[:strings.LastIndex(list, ".")]
	}
	return list + "[0]"
}

// foldFlows folds a family into one row if all its rows have the same child and the same outcomes.
func foldFlows(flows []evidence.Flow) []evidence.Flow {
	var sources, fields []string
	folded := flows[0]
	for _, f := range flows {
		sources, fields = append(sources, f.Source), append(fields, f.Field)
		f.Source, f.Field = folded.Source, folded.Field
		if f != folded {
			return flows
		}
	}
	sources = slices.Compact(sources)
	if len(sources) == 1 {
		return flows
	}
	folded.Source, folded.Field = foldPaths(sources), sharedPrefix(fields)
	return []evidence.Flow{folded}
}

// foldFamilies sorts paths and names each family once.
func foldFamilies(paths []string) []string {
	var folded []string
	for _, related := range runsOf(slices.Compact(slices.Sorted(slices.Values(paths))), family) {
		folded = append(folded, foldPaths(related))
	}
	return folded
}

func foldPaths(paths []string) string {
	if len(paths) == 1 {
		return paths[0]
	}
	return fmt.Sprintf("%s (%d fields)", sharedPrefix(paths), len(paths))
}

func sharedPrefix(paths []string) string {
	shared := strings.Split(paths[0], ".")
	for _, path := range paths {
		for len(shared) > 0 && !evidence.Within(path, strings.Join(shared, ".")) {
			shared = shared[:len(shared)-1]
		}
	}
	return strings.Join(shared, ".")
}

// runsOf splits items wherever the key changes.
func runsOf[T any, K comparable](items []T, key func(T) K) [][]T {
	var runs [][]T
	for i, item := range items {
		if i == 0 || key(item) != key(items[i-1]) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], item)
	}
	return runs
}
