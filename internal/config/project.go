package config

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

// This file detects the settings of a Kubebuilder or Operator SDK project that has no daytwo.yaml. All paths are
// relative to the project's folder.

// builtProgram is not bin/manager, which may have been built for another system.
const builtProgram = "bin/daytwo-manager"

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// FindInstall returns the project's manifests, or nil.
func FindInstall(dir string) []string {
	if exists(dir, "config/default") {
		return []string{"config/default"}
	}
	for _, pattern := range []string{"dist/chart", "charts/*", "helm/*", "deploy/charts/*", "deploy/helm/*"} {
		if charts, _ := filepath.Glob(filepath.Join(dir, pattern, "Chart.yaml")); len(charts) == 1 {
			relative, _ := filepath.Rel(dir, filepath.Dir(charts[0])) // it lies below dir
			return []string{filepath.ToSlash(relative)}
		}
	}
	return nil
}

// FindSamples returns one file for each kind among the project's samples, and counts the files that it leaves out.
// It prefers the file that Kubebuilder scaffolded, or else the shortest file.
func FindSamples(dir string) (samples []string, left int) {
	type candidate struct {
		file string
		rank int64
	}
	var kinds []schema.GroupKind
	best := map[schema.GroupKind]candidate{}
	inputs, _ := filepath.Glob(filepath.Join(dir, "config/samples/*.y*ml"))
	for _, file := range inputs {
		manifests, err := source.Load(file)
		info, statErr := os.Stat(file)
		if err != nil || statErr != nil || strings.HasPrefix(filepath.Base(file), "kustomization.") {
			continue
		}
		left++
		// A file is a sample of its last custom resource. The objects before that resource are its dependencies.
		for _, m := range slices.Backward(manifests) {
			kind := m.GroupVersionKind().GroupKind()
			if !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io") {
				continue
			}
			c := candidate{path.Join("config/samples", filepath.Base(file)), info.Size()}
			if strings.HasSuffix(c.file, m.GroupVersionKind().Version+"_"+strings.ToLower(kind.Kind)+".yaml") {
				c.rank = 0
			}
			if first, seen := best[kind]; !seen {
				kinds = append(kinds, kind)
				best[kind] = c
			} else if c.rank < first.rank {
				best[kind] = c
			}
			break
		}
	}
	for _, kind := range kinds {
		samples = append(samples, best[kind].file)
	}
	return samples, left - len(samples)
}

var goBuild = regexp.MustCompile(`(?m)\bgo build\b(?:.*\\\n)*.*?\s((?:\./)?[\w./-]+)\s*$`)

// FindProgram returns the commands that build and run the project's main package, or nil.
func FindProgram(dir string) (build, command []string) {
	if !exists(dir, "go.mod") {
		return nil, nil
	}
	var candidates []string
	dockerfile, _ := os.ReadFile(filepath.Join(dir, "Dockerfile"))
	if builds := goBuild.FindAllSubmatch(dockerfile, -1); len(builds) == 1 {
		target := string(builds[0][1])
		if strings.HasSuffix(target, ".go") {
			target = path.Dir(target)
		}
		candidates = append(candidates, path.Clean(target))
	}
	candidates = append(candidates, "cmd", ".", "cmd/manager", "cmd/operator", "cmd/controller")
	if others, _ := filepath.Glob(filepath.Join(dir, "cmd/*/main.go")); len(others) == 1 {
		candidates = append(candidates, "cmd/"+filepath.Base(filepath.Dir(others[0])))
	}
	i := slices.IndexFunc(candidates, func(candidate string) bool { return isMainPackage(filepath.Join(dir, candidate)) })
	if i < 0 {
		return nil, nil
	}
	return []string{"go", "build", "-o", builtProgram, strings.TrimSuffix("./"+candidates[i], "/.")}, []string{"./" + builtProgram}
}

func isMainPackage(dir string) bool {
	files, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	return slices.ContainsFunc(files, func(name string) bool {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		return err == nil && file.Name.Name == "main" && slices.ContainsFunc(file.Decls, isMainFunction)
	})
}

func isMainFunction(declaration ast.Decl) bool {
	function, isFunction := declaration.(*ast.FuncDecl)
	return isFunction && function.Name.Name == "main" && function.Recv == nil
}
