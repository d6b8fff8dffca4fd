package admission

import "context"

// newGeneric logs each request and allows it.
func newGeneric(_ string, env Environment) (runner, error) {
	return func(ctx context.Context, c *call) (outcome, error) {
		env.Log.InfoContext(ctx, "reviewed", "operation", c.Operation, "object", c.id().String(), "user", c.User.Username, "dryRun", c.DryRun)
		return allow(), nil
	}, nil
}
