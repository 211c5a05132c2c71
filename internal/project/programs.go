package project

import (
	"cmp"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// builtProgram is not bin/manager, which may have been built for another system.
const builtProgram = "bin/daytwo-manager"

// Program is a main package, with the commands that build it and run it in the project's folder.
type Program struct {
	Package        string
	Build, Command []string
}

var goBuild = regexp.MustCompile(`(?m)\bgo build\b(?:.*\\\r?\n)*.*?(\s-o)?\s((?:\./)?[\w./-]+)\s*$`)

// Programs lists the main packages that may be the controller.
func (p *Project) Programs() (all []Program) {
	modules := slices.DeleteFunc(slices.Clone(p.modules), func(dir string) bool { return dir != "." && isAside(dir) })
	slices.SortStableFunc(modules, func(a, b string) int {
		return cmp.Or(falseFirst(!p.has(a, "config/default"), !p.has(b, "config/default")), nearestFirst(a, b))
	})
	for _, module := range modules {
		for _, dir := range mainPackages(filepath.Join(p.Dir, module)) {
			compile := []string{"go", "build", "-o", builtProgram, asPackage(dir)}
			if module != "." {
				up := strings.Repeat("../", strings.Count(module, "/")+1)
				compile = []string{"go", "-C", module, "build", "-o", up + builtProgram, asPackage(dir)}
			}
			all = append(all, Program{asPackage(path.Join(module, dir)), compile, []string{"./" + builtProgram}})
		}
	}
	return all
}

func asPackage(dir string) string { return strings.TrimSuffix("./"+dir, "/.") }

func mainPackages(module string) (found []string) {
	var built, others []string
	dockerfile, _ := os.ReadFile(filepath.Join(module, "Dockerfile"))
	for _, match := range goBuild.FindAllSubmatch(dockerfile, -1) {
		target := string(match[2])
		if match[1] != nil || strings.HasPrefix(target, "-") { // the command names no package
			target = "."
		} else if strings.HasSuffix(target, ".go") {
			target = path.Dir(target)
		}
		built = append(built, path.Clean(target))
	}
	for _, pattern := range []string{"cmd/*", "cmd/*/*", "*"} {
		matches, _ := filepath.Glob(filepath.Join(module, pattern))
		for _, match := range matches {
			dir, _ := filepath.Rel(module, match) // it lies below module
			if pattern == "cmd/*" || !isAside(dir) && ofOperator.MatchString(path.Base(dir)) {
				others = append(others, dir)
			}
		}
	}
	slices.SortStableFunc(others, func(a, b string) int {
		return cmp.Or(falseFirst(!ofOperator.MatchString(a), !ofOperator.MatchString(b)), falseFirst(isAside(a), isAside(b)))
	})
	usual := []string{"cmd", ".", "cmd/manager", "cmd/operator", "cmd/controller"}
	if len(built) > 1 { // the image has helpers too
		built, usual = usual, built
	}
	for _, dir := range slices.Concat(built, usual, others) {
		if filepath.IsLocal(dir) && !slices.Contains(found, dir) && isMainPackage(filepath.Join(module, dir)) {
			found = append(found, dir)
		}
	}
	return found
}

func isMainPackage(dir string) bool {
	files, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	return slices.ContainsFunc(files, func(name string) bool {
		if isBuilt, _ := build.Default.MatchFile(dir, filepath.Base(name)); !isBuilt { // such as a file with a build tag for tools
			return false
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		return err == nil && file.Name.Name == "main" && slices.ContainsFunc(file.Decls, isMainFunction)
	})
}

func isMainFunction(declaration ast.Decl) bool {
	function, isFunction := declaration.(*ast.FuncDecl)
	return isFunction && function.Name.Name == "main" && function.Recv == nil
}
