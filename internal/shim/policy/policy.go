// Package policy lists the rules that the applier needs for the objects of particular generators.
package policy

import (
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/policy/rollouts"
	"precast.dev/precast/internal/shim/policy/scope"
	"precast.dev/precast/internal/shim/policy/sveltos"
	"precast.dev/precast/internal/shim/policy/webhook"
)

// All is for apply.Options. Rollouts is last, since it keeps its shared roles for the installs that the others keep.
var All = []apply.Policy{sveltos.Policy, scope.Policy, webhook.Policy, rollouts.Policy}
