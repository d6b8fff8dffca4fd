package admission

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/lazy"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

// celRule is a compiled cel entry.
type celRule struct {
	expression cel.Program
	// conditions are its parts, which few reviews need.
	conditions func() []cel.Program
	// messageExpression may be nil.
	messageExpression cel.Program
	message           string
	variables         []celVariable
	params            *node.Node
	readsNamespace    bool
	namespace         func(context.Context, *Request) (*node.Node, error)
}

type celVariable struct {
	name    string
	program cel.Program
}

// resolveCEL keeps an expression from requests that have no object, on which most would fail, unless operations asks for them.
func (e *entry) resolveCEL() {
	e.traits.scope = Validating
	if e.spec.Operations != "" {
		return
	}
	e.traits.operations = writes
	if Mentions(e.spec.CEL, "DELETE") || Mentions(e.spec.CEL, "CONNECT") {
		e.warn("without operations, an expression sees only CREATE and UPDATE", "set operations, as in CREATE|UPDATE|DELETE", "cel")
	}
}

// Mentions reports whether a word is in the text that decides a rule's verdict: its expression, variables or params.
func Mentions(rule *schemas.CELRule, word string) bool {
	return strings.Contains(rule.Expression, word) || strings.Contains(string(node.JSON(node.From(rule.Params))), word) ||
		slices.ContainsFunc(variablesOf(rule), func(v schemas.CELVariable) bool { return strings.Contains(v.Expression, word) })
}

func variablesOf(rule *schemas.CELRule) []schemas.CELVariable {
	if rule.Variables == nil {
		return nil
	}
	return *rule.Variables
}

// ReadsNamespaces reports whether an expression names namespaceObject, and so calls Environment.Namespace.
func (c *Chain) ReadsNamespaces() bool {
	return slices.ContainsFunc(c.entries, func(e *entry) bool { return e.readsNamespace })
}

func (e *entry) loadCEL(env Environment) error {
	rule, err := compileRule(e.spec.CEL)
	if err != nil {
		return err
	}
	rule.namespace = env.Namespace
	e.run, e.readsNamespace, e.breaksMore = rule.run, rule.readsNamespace, rule.breaksMore
	return nil
}

func (r *celRule) run(ctx context.Context, c *call) (outcome, error) {
	e := &evaluation{ctx: ctx, rule: r, call: c}
	var err error
	if e.object, e.oldObject, err = c.trees(); err != nil {
		return outcome{}, err
	}
	value, _, err := r.expression.ContextEval(ctx, e)
	if err != nil {
		return outcome{}, err
	}
	switch holds, isBool := value.(types.Bool); {
	case !isBool:
		return outcome{}, fmt.Errorf("the expression gives %s, not bool", value.Type().TypeName())
	case !bool(holds):
		return deny("%s", cmp.Or(e.message(), r.message)), nil
	}
	return allow(), nil
}

// breaksMore reports whether an update breaks a condition that the stored object meets. One message stands for them all.
func (r *celRule) breaksMore(ctx context.Context, c *call) bool {
	current, stored, _ := c.trees() // The rule has run on both.
	before := &evaluation{ctx: ctx, rule: r, call: c, object: stored, oldObject: stored}
	after := &evaluation{ctx: ctx, rule: r, call: c, object: current, oldObject: stored}
	return slices.ContainsFunc(r.conditions(), func(condition cel.Program) bool {
		was, _, _ := condition.ContextEval(ctx, before) // An error is neither true nor false.
		is, _, _ := condition.ContextEval(ctx, after)
		return was == types.True && is == types.False
	})
}

// evaluation is what the expressions of one rule see of one request. Nothing in it is computed before it is read, or twice.
type evaluation struct {
	ctx               context.Context
	rule              *celRule
	call              *call
	object, oldObject *node.Node
	values            celValues

	request, namespace, variables ref.Val
}

// message returns the result of messageExpression, or "" where an API server would fall back to message.
func (e *evaluation) message() string {
	if e.rule.messageExpression == nil {
		return ""
	}
	value, _, _ := e.rule.messageExpression.ContextEval(e.ctx, e) // An error is no string either.
	result, _ := value.(types.String)
	text := strings.TrimSpace(string(result))
	if len(text) > celconfig.MaxEvaluatedMessageExpressionSizeBytes || strings.Contains(text, "\n") {
		return ""
	}
	return text
}

// Parent implements interpreter.Activation.
func (*evaluation) Parent() interpreter.Activation { return nil }

// ResolveName implements interpreter.Activation.
func (e *evaluation) ResolveName(name string) (any, bool) {
	switch name {
	case "object":
		return e.values.of(e.object), true
	case "oldObject":
		return e.values.of(e.oldObject), true
	case celParams:
		return e.values.of(e.rule.params), true
	case "request":
		return e.once(&e.request, (*evaluation).newRequest), true
	case celNamespace:
		return e.once(&e.namespace, (*evaluation).newNamespace), true
	case celVariables:
		return e.once(&e.variables, (*evaluation).newVariables), true
	}
	return nil, false
}

func (e *evaluation) once(value *ref.Val, compute func(*evaluation) ref.Val) ref.Val {
	if *value == nil {
		*value = compute(e)
	}
	return *value
}

// newNamespace is null for a cluster-scoped object, as for a Namespace, whose request has its own name as the namespace.
func (e *evaluation) newNamespace() ref.Val {
	r := &e.call.Request
	if r.Namespace == "" || r.Group == "" && r.Kind == "Namespace" {
		return types.NullValue
	}
	if e.rule.namespace == nil {
		return types.NewErr("namespaceObject cannot be read here")
	}
	namespace, err := e.rule.namespace(e.ctx, r)
	if err != nil {
		return types.NewErr("reading the Namespace %s for namespaceObject: %v", r.Namespace, err)
	}
	return e.values.of(namespace)
}

func (e *evaluation) newVariables() ref.Val {
	variables := lazy.NewMapValue(types.MapType)
	for _, v := range e.rule.variables {
		variables.Append(v.name, func(*lazy.MapValue) ref.Val {
			value, _, err := v.program.ContextEval(e.ctx, e)
			if err != nil {
				return types.NewErr("variables.%s: %v", v.name, err)
			}
			return value
		})
	}
	return variables
}

// NamespaceObject returns the fields of a Namespace that an API server shows to an expression.
func NamespaceObject(namespace *node.Node) *node.Node {
	for _, path := range []node.Path{{"apiVersion"}, {"kind"}, {"metadata", "managedFields"}, {"metadata", "ownerReferences"}} {
		namespace = node.Without(namespace, path...)
	}
	return namespace
}
