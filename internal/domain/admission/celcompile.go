package admission

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/library"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

const (
	celParams    = "params"
	celVariables = "variables"
	celNamespace = "namespaceObject"

	// serverStrings is the API server's version of the strings library, plus reverse. Later versions format values differently.
	serverStrings = 3
	// latestStrings serves the calls of format that only it accepts, such as %f with an integer, which policies in use may hold.
	latestStrings = math.MaxUint32
)

// dialect is what differs between the environments of two rules.
type dialect struct {
	strings           uint32
	params, variables bool
}

// celEnvironments are built on first use, so that a run without expressions does not pay for them.
var celEnvironments sync.Map

// environment lists the API server's libraries itself, since the server's own list links its feature gates and metrics.
// Unlike the server, it leaves request untyped and lets a literal mix types.
func (d dialect) environment() (*cel.Env, error) {
	if known, found := celEnvironments.Load(d); found {
		return known.(*cel.Env), nil
	}
	options := []cel.EnvOption{
		cel.Variable("object", cel.DynType), cel.Variable("oldObject", cel.DynType),
		cel.Variable("request", cel.DynType), cel.Variable(celNamespace, cel.DynType),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.DefaultUTCTimeZone(true), cel.ASTValidators(cel.ValidateRegexLiterals()),
		ext.Strings(ext.StringsVersion(d.strings)), ext.Sets(), ext.TwoVarComprehensions(), ext.Lists(ext.ListsVersion(3)),
		library.Quantity(), library.URLs(), library.Regex(), library.Lists(library.ListsVersion(1)),
		library.IP(), library.CIDR(), library.Format(), library.SemverLib(library.SemverVersion(1)),
	}
	if d.params {
		options = append(options, cel.Variable(celParams, cel.DynType))
	}
	if d.variables {
		options = append(options, cel.Variable(celVariables, cel.DynType))
	}
	env, err := cel.NewEnv(options...)
	if err == nil {
		celEnvironments.Store(d, env)
	}
	return env, err
}

// fieldError is a fault in one field of a cel entry.
type fieldError struct {
	error
	path node.Path
}

var (
	celIdentifier = regexp.MustCompile(`^[_a-zA-Z][_a-zA-Z0-9]*$`)
	celUndeclared = regexp.MustCompile(`^undeclared reference to '([^']+)'`)
)

func compileRule(spec *schemas.CELRule) (*celRule, error) {
	r := &celRule{message: cmp.Or(spec.Message, "the expression is false: "+strings.Join(strings.Fields(spec.Expression), " "))}
	if spec.Params != nil {
		r.params = node.From(spec.Params)
	}
	for i, v := range variablesOf(spec) {
		at := node.Path{"variables"}.Index(i)
		if !celIdentifier.MatchString(v.Name) {
			return nil, fieldError{fmt.Errorf("%q is not a name for a variable: use letters, digits and _, and no digit first", v.Name), at.Child("name")}
		}
		if slices.Contains(r.variableNames(), v.Name) {
			return nil, fieldError{fmt.Errorf("two variables are named %s: rename one", v.Name), at.Child("name")}
		}
		program, err := r.compile(v.Expression, cel.DynType)
		if err != nil {
			return nil, fieldError{err, at.Child("expression")}
		}
		r.variables = append(r.variables, celVariable{v.Name, program})
	}
	var err error
	if r.expression, err = r.compile(spec.Expression, cel.BoolType); err != nil {
		return nil, fieldError{err, node.Path{"expression"}}
	}
	r.conditions = sync.OnceValue(func() []cel.Program { return r.conditionsOf(spec.Expression) })
	if spec.MessageExpression != "" {
		if r.messageExpression, err = r.compile(spec.MessageExpression, cel.StringType); err != nil {
			return nil, fieldError{err, node.Path{"messageExpression"}}
		}
	}
	return r, nil
}

func (r *celRule) variableNames() []string {
	names := make([]string, len(r.variables))
	for i, v := range r.variables {
		names[i] = v.name
	}
	return names
}

// compile returns a program that may use the variables compiled so far.
func (r *celRule) compile(expression string, want *cel.Type) (cel.Program, error) {
	if strings.TrimSpace(expression) == "" {
		if want == cel.BoolType {
			return nil, errors.New("set expression to what must be true")
		}
		return nil, errors.New("the expression is empty")
	}
	env, tree, err := r.check(expression)
	if err != nil {
		return nil, err
	}
	if got := tree.OutputType(); want != cel.DynType && !got.IsExactType(want) && !got.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the expression gives %s, not %s", got, want)
	}
	for _, use := range ast.MatchDescendants(ast.NavigateAST(tree.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		r.readsNamespace = r.readsNamespace || strings.TrimPrefix(use.AsIdent(), ".") == celNamespace
		if err := r.checkVariable(use); err != nil {
			at := tree.NativeRep().SourceInfo().GetStartLocation(use.ID())
			return nil, errorAt(at.Line(), at.Column(), err.Error())
		}
	}
	return planProgram(env, tree.NativeRep())
}

func planProgram(env *cel.Env, tree *ast.AST) (cel.Program, error) {
	return env.PlanProgram(tree, cel.EvalOptions(cel.OptOptimize), cel.InterruptCheckFrequency(celconfig.CheckFrequency),
		cel.CostLimit(celconfig.PerCallLimit), cel.CostTracking(&library.CostEstimator{}), cel.CostTrackerOptions(interpreter.PresenceTestHasCost(false)))
}

// conditionsOf returns the parts that && joins in an expression that has compiled.
func (r *celRule) conditionsOf(expression string) (conditions []cel.Program) {
	env, tree, _ := r.check(expression)
	whole := tree.NativeRep()
	for _, part := range conjuncts(whole.Expr()) {
		if program, err := planProgram(env, ast.NewCheckedAST(ast.NewAST(part, whole.SourceInfo()), whole.TypeMap(), whole.ReferenceMap())); err == nil {
			conditions = append(conditions, program)
		}
	}
	return conditions
}

func conjuncts(e ast.Expr) []ast.Expr {
	if call := e.AsCall(); call.FunctionName() == operators.LogicalAnd {
		return append(conjuncts(call.Args()[0]), conjuncts(call.Args()[1])...)
	}
	return []ast.Expr{e}
}

func (r *celRule) check(expression string) (*cel.Env, *cel.Ast, error) {
	env, tree, err := r.checkWith(expression, serverStrings)
	if err != nil {
		if env, tree, latestErr := r.checkWith(expression, latestStrings); latestErr == nil {
			return env, tree, nil
		}
	}
	return env, tree, err
}

func (r *celRule) checkWith(expression string, stringsVersion uint32) (*cel.Env, *cel.Ast, error) {
	env, err := dialect{stringsVersion, r.params != nil, len(r.variables) > 0}.environment()
	if err != nil {
		return nil, nil, err
	}
	tree, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, nil, errorAt(first.Location.Line(), first.Location.Column(), explained(first.Message))
	}
	return env, tree, nil
}

// checkVariable lets an expression name only the variables before it, so that none can depend on itself.
func (r *celRule) checkVariable(use ast.NavigableExpr) error {
	if len(r.variables) == 0 || strings.TrimPrefix(use.AsIdent(), ".") != celVariables {
		return nil
	}
	var name types.String
	switch parent, found := use.Parent(); {
	case !found:
	case parent.Kind() == ast.SelectKind:
		name = types.String(parent.AsSelect().FieldName())
	case parent.AsCall().FunctionName() == operators.OptSelect:
		name, _ = parent.AsCall().Args()[1].AsLiteral().(types.String)
	}
	switch names := r.variableNames(); {
	case name == "":
		return errors.New("name one variable, as in variables." + names[0])
	case !slices.Contains(names, string(name)):
		return fmt.Errorf("no variable %s is defined before this expression: %s", name, text.OneOf(string(name), names))
	}
	return nil
}

func errorAt(line, column int, message string) error {
	return fmt.Errorf("line %d, column %d of the expression: %s", line, column+1, message)
}

// explained says what to do about a name that the checker does not know.
func explained(message string) string {
	match := celUndeclared.FindStringSubmatch(message)
	if match == nil {
		return message
	}
	switch match[1] {
	case "authorizer":
		return match[0] + ": only an API server can ask its authorizer, so keep this rule in a ValidatingAdmissionPolicy"
	case celParams:
		return match[0] + ": set cel.params"
	case celVariables:
		return match[0] + ": define the variable in cel.variables, before the expressions that use it"
	}
	return match[0] + ": a ValidatingAdmissionPolicy has no such name, so it is misspelt or belongs to another product"
}
