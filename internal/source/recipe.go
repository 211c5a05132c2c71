package source

import (
	"context"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Recipe says how to render a file, a kustomization or a chart.
type Recipe struct {
	Input

	// Remote names the chart if Path is "". Findings in such a chart point at At.
	Remote  ChartRef
	At      evidence.Location
	Values  Values
	Release Release
	// PostRenderers are kustomizations in JSON, with no resources. Each changes the chart's output.
	PostRenderers [][]byte

	// Flux is a Flux Kustomization in JSON, and Root the top of the repository that the Kustomization reads.
	Flux []byte
	Root string
	// Edits are fields in JSON that are added to the kustomization, as with kustomize edit.
	Edits []byte
}

// Remarks are what a rendering that succeeded has left out or assumed.
type Remarks struct {
	// Notes has a sentence for each.
	Notes []string
	// AbsentAPIs are the APIs for which a chart has asked in vain.
	AbsentAPIs []string
	// KnowsUpgrades says that a chart may render an upgrade differently from an install.
	KnowsUpgrades bool
}

// Render calls visit for each object, in order. supply may be nil.
func (l *Loader) Render(ctx context.Context, r Recipe, supply Supply, visit func(Manifest) error) (Remarks, error) {
	var remarks Remarks
	visit = remarks.screening(visit)
	var o outcome
	var err error
	switch {
	case r.Kind == Chart:
		o, err = l.helm(ctx, job{Recipe: r, Time: chartTime}, supply, visit)
	case r.Kind == Kustomization:
		o, err = l.kustomize(ctx, r, supply, visit)
	case r.Found && !l.isInBounds(r.Path):
		err = l.CheckInBounds(r.Path)
	default:
		err = readFile(ctx, r.Input, l.learning(visit))
	}
	remarks.AbsentAPIs, remarks.KnowsUpgrades = o.AbsentAPIs, o.KnowsUpgrades
	return remarks, err
}

// screening wraps visit to note what the parser has assumed, and to pass over the objects that sops has encrypted. A
// Secret of which only the values are encrypted is visited, because its keys can be checked.
func (r *Remarks) screening(visit func(Manifest) error) func(Manifest) error {
	note := func(text string) {
		if !slices.Contains(r.Notes, text) {
			r.Notes = append(r.Notes, text)
		}
	}
	return func(m Manifest) error {
		if m.assumption != "" {
			note(m.assumption)
		}
		if m.Object["sops"] != nil && (m.GetKind() != "Secret" && m.GetKind() != "ConfigMap" || IsEncrypted(m.GetName())) {
			note(m.Locate().File + " is encrypted with sops, and was passed over")
			return nil
		}
		return visit(m)
	}
}

// IsEncrypted reports whether sops has encrypted a value.
func IsEncrypted(value string) bool { return strings.HasPrefix(value, "ENC[") }
