package source

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// ErrNeedsDownload is in the error for a kustomization with a remote base, unless the loader may download.
var ErrNeedsDownload = errors.New("it has a remote base or resource, which is fetched only with --download")

// After these words kustomize quotes its input, which may be a Secret's values.
var quotedInput = regexp.MustCompile(`(?s)(literal sources|invalid document separator|with config:|\[patch:|` +
	`env source files|missing (?:metadata.name|kind) in object|for value|node contents:).*`)

// kustomize explains a missing resource in several lines, one for each way in which it has tried to read the path.
var missingPath = regexp.MustCompile(`evalsymlink failure on '([^'\n]*)' : lstat [^\n]*: no such file or directory`)

func isKustomizationFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// builtObject is an object in JSON, and the file that it came from, relative to the kustomization.
type builtObject struct {
	Text   []byte
	Origin string
}

// kustomize builds a kustomization. It runs no plugin.
func (l *Loader) kustomize(ctx context.Context, r Recipe, supply Supply, visit func(Manifest) error) (outcome, error) {
	o, err := l.renderWith(ctx, job{Recipe: r, Time: kustomizationTime}, supply)
	switch {
	case errors.Is(err, ErrNoChart):
		return o, fmt.Errorf("%s: %w", r.Path, err)
	case err != nil:
		return o, err
	case o.NeedsDownload:
		return o, fmt.Errorf("%s: %w", r.Path, ErrNeedsDownload)
	case strings.Contains(o.Failure, "external plugins disabled"):
		return o, fmt.Errorf("%s: kustomize: it needs a plugin, and daytwo runs none", r.Path)
	case missingPath.MatchString(o.Failure):
		path := missingPath.FindStringSubmatch(o.Failure)[1]
		if below, err := filepath.Rel(realPath(r.Path), path); err == nil {
			path = filepath.Join(r.Path, below)
		}
		return o, fmt.Errorf("%s: kustomize: it needs %s, which does not exist", r.Path, path)
	case o.Failure != "":
		l.learnSecrets(ctx, o.Read)
		ofCharts := &evidence.Secrets{}
		for _, values := range o.Values {
			learnValues(ofCharts, values, o.Chart)
		}
		message := YAMLError(errors.New(l.secrets().Redact(ofCharts.Redact(o.Failure)))).Error()
		return o, fmt.Errorf("%s: kustomize: %s", r.Path, quotedInput.ReplaceAllString(message, "$1 ..."))
	default:
		return o, l.visitBuilt(ctx, r.Path, o, visit)
	}
}

func (l *Loader) visitBuilt(ctx context.Context, dir string, o outcome, visit func(Manifest) error) error {
	wasRead := map[string]bool{}
	for _, file := range o.Read {
		wasRead[file] = true
	}
	written := originals{}
	var all []Manifest
	for _, built := range o.Objects {
		doc, err := decodeJSON(piece{text: built.Text})
		if err == nil && isDeeper(doc.value, maxDepth) {
			err = errTooDeep
		}
		if err != nil {
			return fmt.Errorf("%s: kustomize: %w", filepath.Join(dir, built.Origin), err)
		}
		manifests, err := manifestsOf(dir, doc, listType{})
		if err != nil {
			return err
		}
		for _, m := range manifests {
			if file := filepath.Join(dir, built.Origin); built.Origin != "" && (written[file] != nil || wasRead[l.paths.real(file)]) {
				m.find = written.original(ctx, file, m).finder()
			}
			l.secrets().AddUnguessable(m.Object)
			all = append(all, m)
		}
	}
	// Visit only after all Secrets are known, because a replacement can copy a Secret's value into an earlier object.
	for _, m := range all {
		if err := visit(m); err != nil {
			return err
		}
	}
	return nil
}

// learnSecrets tells the redactor what a failed build could quote: the Secrets that kustomize read or was about to generate.
func (l *Loader) learnSecrets(ctx context.Context, files []string) {
	for _, file := range files {
		if !isKustomizationFile(filepath.Base(file)) {
			// If the file cannot be parsed here, kustomize could not parse it either.
			_ = readFile(ctx, Input{Path: file, Found: true}, func(m Manifest) error {
				l.secrets().AddObject(m.Object)
				return nil
			})
			continue
		}
		for _, generator := range l.readKustomization(filepath.Dir(file)).SecretGenerator {
			entries := generator.LiteralSources
			for _, env := range generator.EnvSources {
				entries = slices.AppendSeq(entries, strings.Lines(string(l.peek(filepath.Join(filepath.Dir(file), env)))))
			}
			for _, entry := range entries {
				l.secrets().Add(entry[strings.Index(entry, "=")+1:])
			}
			for _, entry := range generator.FileSources {
				l.secrets().Add(string(l.peek(filepath.Join(filepath.Dir(file), entry[strings.Index(entry, "=")+1:]))))
			}
		}
	}
}

// originals holds the files of a kustomization as they are written: by file, and then by kind and name.
type originals map[string]map[[2]string][]Manifest

// original returns the source object of a built object: the object of the same kind whose name is the longest
// substring of the built name.
func (o originals) original(ctx context.Context, file string, built Manifest) Manifest {
	if o[file] == nil {
		o[file] = map[[2]string][]Manifest{}
		// If kustomize can read the file and we cannot, only the line is lost.
		_ = readFile(ctx, Input{Path: file, Found: true}, func(m Manifest) error {
			key := [2]string{m.GetKind(), m.GetName()}
			o[file][key] = append(o[file][key], m)
			return nil
		})
	}
	const longestName = 253
	kind, name := built.GetKind(), built.GetName()
	for length := len(name); length > 0 && len(name) <= longestName; length-- {
		for start := 0; start+length <= len(name); start++ {
			if same := o[file][[2]string{kind, name[start : start+length]}]; same != nil {
				return same[max(0, slices.IndexFunc(same, func(m Manifest) bool { return m.GetNamespace() == built.GetNamespace() }))]
			}
		}
	}
	return Manifest{File: file}
}

func (m Manifest) finder() func([]string) evidence.Finder {
	locate := m.Locator()
	return func(path []string) evidence.Finder { return locate(path...) }
}
