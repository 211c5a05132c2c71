package userscenario

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// celEnvironment has the functions and the cost limit of a CRD's validation rules.
var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	variables := environment.VersionedOptions{IntroducedVersion: version.MajorMinor(1, 0), EnvOptions: []cel.EnvOption{
		cel.Variable("self", cel.DynType), cel.Variable("objects", cel.MapType(cel.StringType, cel.ListType(cel.DynType))),
		cel.EnableMacroCallTracking(),
	}}
	set, err := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).Extend(variables)
	if err != nil {
		return nil, err
	}
	return set.Env(environment.StoredExpressions)
})

// expression is a CEL expression that must be true.
type expression struct {
	tree    *ast.AST
	program cel.Program
	// kinds has "" for self.
	kinds []string
	// isPrivate says that a text in the expression may be a password.
	isPrivate bool
}

func compile(text string) (*evidence.Check, error) {
	env, err := celEnvironment()
	if err != nil {
		return nil, err
	}
	compiled, issues := env.Compile(text)
	if issues.Err() != nil {
		return nil, compileError(text, issues.Errors()[0])
	}
	if result := compiled.OutputType(); result != cel.BoolType && result != cel.DynType {
		return nil, fmt.Errorf("the expression must be true or false, but it gives a value of the type %s", result)
	}
	e := &expression{tree: compiled.NativeRep(), isPrivate: mayHavePassword(text)}
	if err := e.findKinds(); err != nil {
		return nil, err
	}
	if e.program, err = env.Program(compiled, cel.EvalOptions(cel.OptTrackState)); err != nil {
		return nil, fmt.Errorf("the expression does not compile: %w", err)
	}
	check := &evidence.Check{Text: e.shown(text), Compare: e.compare}
	for _, kind := range e.kinds {
		check.Reads = append(check.Reads, evidence.Ref{Kind: kind})
	}
	return check, nil
}

func mayHavePassword(text string) bool {
	return evidence.IsAboutSecrets(text) || evidence.MayHoldCredential("", text)
}

var stringLiteral = regexp.MustCompile(`(?s)""".*?"""|'''.*?'''|"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`)

// shown puts a part of the expression on one line.
func (e *expression) shown(text string) string {
	if e.isPrivate {
		text = stringLiteral.ReplaceAllLiteralString(text, evidence.Redacted)
	}
	return strings.Join(strings.Fields(text), " ")
}

func compileError(text string, problem *cel.Error) error {
	if ref, err := parseRef(text, true); err == nil {
		return fmt.Errorf("a text after expect is a CEL expression; write {kind: %s, metadata: {name: %s}}", ref.Kind, ref.Name)
	}
	message := strings.TrimSuffix(problem.Message, " (in container '')")
	if mayHavePassword(text) { // the rest quotes the expression
		message = strings.TrimRight(message[:strings.IndexAny(message+"'", `'"`)], " :")
		message = strings.TrimSuffix(strings.TrimSuffix(message, " to"), " at")
	}
	return fmt.Errorf("the expression does not compile, at its column %d: %s", problem.Location.Column()+1, message)
}

func (e *expression) findKinds() error {
	for _, name := range ast.MatchDescendants(ast.NavigateAST(e.tree), ast.KindMatcher(ast.IdentKind)) {
		switch parent, hasParent := name.Parent(); {
		case name.AsIdent() == "self":
			e.kinds = append(e.kinds, "")
		case name.AsIdent() != "objects":
		case !hasParent || parent.Kind() != ast.SelectKind || parent.AsSelect().IsTestOnly():
			return errors.New("objects needs a kind, and is then a list, as in size(objects.Service) > 0")
		default:
			e.kinds = append(e.kinds, parent.AsSelect().FieldName())
		}
	}
	if e.kinds = slices.Compact(slices.Sorted(slices.Values(e.kinds))); len(e.kinds) == 0 {
		return errors.New("this expression checks nothing: it reads neither self nor objects")
	}
	return nil
}

func (e *expression) compare(reads []evidence.Ref, found [][]*evidence.Object) *evidence.Mismatch {
	objects := map[string][]any{}
	variables := map[string]any{"objects": objects}
	for i, kind := range e.kinds {
		if kind == "" && len(found[i]) == 0 {
			return &evidence.Mismatch{Found: fmt.Sprintf("There is no %s.", reads[i])}
		} else if kind == "" {
			variables["self"] = found[i][0].Object
			continue
		}
		objects[kind] = []any{}
		for _, object := range found[i] {
			objects[kind] = append(objects[kind], object.Object)
		}
	}
	switch result, details, err := e.program.Eval(variables); {
	case err != nil:
		return &evidence.Mismatch{Found: fmt.Sprintf("The expression fails: %s.", e.describeError(err))}
	case result == types.True:
		return nil
	case result != types.False:
		return &evidence.Mismatch{Found: fmt.Sprintf("The expression gives a value of the type %s.", result.Type().TypeName())}
	default:
		return &evidence.Mismatch{Found: e.explain(e.tree.Expr(), details, slices.Concat(found...))}
	}
}

// describeError leaves out an error that may quote a Secret's value.
func (e *expression) describeError(err error) string {
	if e.isPrivate && !strings.HasPrefix(err.Error(), "no such ") {
		return "a function cannot take its argument"
	}
	return err.Error()
}

// explain names the first false term of a conjunction, and the values that this term compares.
func (e *expression) explain(term ast.Expr, details *cel.EvalDetails, read []*evidence.Object) string {
	text := func(part ast.Expr) string {
		written, _ := parser.Unparse(part, e.tree.SourceInfo(), parser.WrapOnColumn(1<<20)) // it came from the parser
		return e.shown(written)
	}
	var values []string
	for _, operand := range term.AsCall().Args() { // any other kind of term has no arguments
		value, isKnown := details.State().Value(operand.ID())
		switch {
		case !isKnown || operand.Kind() == ast.LiteralKind:
		case term.AsCall().FunctionName() == operators.LogicalAnd && value == types.False:
			return e.explain(operand, details, read)
		case value.Type() == types.IntType || value.Type() == types.DoubleType,
			value.Type() == types.StringType && !e.isPrivate && !mayBeSecret(text(operand), value.Value(), read):
			values = append(values, text(operand)+" is "+asJSON(value.Value()))
		}
	}
	if values != nil {
		return "The expression is false: " + strings.Join(values, ", and ") + "."
	} else if term.ID() != e.tree.Expr().ID() {
		return "This part is false: " + text(term) + "."
	}
	return "The expression is false."
}
