package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

const (
	// celCostLimit is what an API server allows one expression.
	celCostLimit = 1_000_000
	// celCheckEvery is the number of loop steps between looks at the time-out.
	celCheckEvery = 100
)

// celEnvironment is built on first use, so that a run without expressions does not pay for it.
var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("object", cel.DynType), cel.Variable("oldObject", cel.DynType), cel.Variable("request", cel.DynType),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.DefaultUTCTimeZone(true),
		cel.ASTValidators(cel.ValidateRegexLiterals()),
		ext.Strings(), ext.Sets(), ext.TwoVarComprehensions(),
	)
})

// resolveCEL keeps an expression from requests that have no object, on which most would fail, unless operations asks for them.
func (e *entry) resolveCEL() {
	e.traits.scope = Validating
	if e.spec.Operations != "" {
		return
	}
	e.traits.operations = writes
	if text := e.spec.CEL.Expression; strings.Contains(text, "DELETE") || strings.Contains(text, "CONNECT") {
		e.warn("without operations, an expression sees only CREATE and UPDATE", "set operations, as in CREATE|UPDATE|DELETE", "cel")
	}
}

func newCEL(rule schemas.CELRule) (runner, error) {
	program, err := compileCEL(rule.Expression)
	if err != nil {
		return nil, err
	}
	message := cmp.Or(rule.Message, "the expression is false: "+strings.Join(strings.Fields(rule.Expression), " "))
	return func(ctx context.Context, c *call) (outcome, error) {
		tree, old, err := c.trees()
		if err != nil {
			return outcome{}, err
		}
		value, _, err := program.ContextEval(ctx, map[string]any{
			"object":    func() any { return celValue(tree) },
			"oldObject": func() any { return celValue(old) },
			"request":   func() any { return celRequest(&c.Request) },
		})
		if err != nil {
			return outcome{}, err
		}
		switch holds, isBool := value.Value().(bool); {
		case !isBool:
			return outcome{}, fmt.Errorf("the expression gives %s, not bool", value.Type().TypeName())
		case !holds:
			return deny("%s", message), nil
		}
		return allow(), nil
	}, nil
}

func compileCEL(expression string) (cel.Program, error) {
	if strings.TrimSpace(expression) == "" {
		return nil, errors.New("set expression to what must be true")
	}
	env, err := celEnvironment()
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("line %d, column %d of the expression: %s", first.Location.Line(), first.Location.Column()+1, first.Message)
	}
	if result := tree.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the expression gives %s, not bool", result)
	}
	return env.Program(tree, cel.CostLimit(celCostLimit), cel.InterruptCheckFrequency(celCheckEvery), cel.EvalOptions(cel.OptOptimize))
}

func celValue(n *node.Node) any {
	switch {
	case n == nil || node.IsNull(n):
		return nil
	case node.IsMap(n):
		fields := make(map[string]any, len(n.Content)/2)
		for key, value := range node.Fields(n) {
			fields[key] = celValue(value)
		}
		return fields
	case node.IsList(n):
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			items[i] = celValue(item)
		}
		return items
	case node.IsString(n):
		return n.Value
	}
	if integer, err := strconv.ParseInt(n.Value, 10, 64); err == nil {
		return integer
	}
	if number, err := strconv.ParseFloat(n.Value, 64); err == nil {
		return number
	}
	return n.Value == "true"
}

// celRequest has the shape of a ValidatingAdmissionPolicy's request.
func celRequest(r *Request) map[string]any {
	return map[string]any{
		"uid": r.UID, "operation": r.Operation, "namespace": r.Namespace, "name": r.Name, "dryRun": r.DryRun, "subResource": r.SubResource,
		"kind":     map[string]string{"group": r.Group, "version": r.Version, "kind": r.Kind},
		"resource": map[string]string{"group": r.Group, "version": r.Version, "resource": r.Resource},
		"userInfo": map[string]any{"username": r.User.Username, "uid": r.User.UID, "groups": r.User.Groups, "extra": r.User.Extra},
	}
}
