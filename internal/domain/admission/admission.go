// Package admission runs the plugin chain of an AdmissionPolicy. The render and
// the webhook share it, so it dials nothing: what needs a network or a cluster
// comes in through the Environment.
package admission

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

// Scope is the phase of admission.
type Scope string

// As on an API server, a request is reviewed as Mutating, and the result as Validating.
const (
	Mutating   Scope = "Mutating"
	Validating Scope = "Validating"
)

// Request is one change to one object, in one phase.
type Request struct {
	plugin.Request
	// Tree may stand in for Object, which spares the built-ins and CEL a trip through JSON. The verdict then has its edits in Steps alone.
	Tree  *node.Node
	Scope Scope
	// Endpoint is the route's path, and is empty offline.
	Endpoint string
	// Review is the AdmissionReview as received, if there is one. A plugin gets it with the edits so far.
	Review []byte
	// Details may be left out, as they are offline.
	Details Details
	// Cluster is the managed cluster that a generated object goes to. It is empty in the webhook.
	Cluster string
	// Deadline is when the verdict is due, and is zero offline. Time-outs are shortened to meet it.
	Deadline time.Time
	// Generated says that precast made the object, so that an edit which a later release adds would restart its pods.
	Generated bool
}

// Plugin is a plugin that the Environment provides. It must be safe for concurrent use.
// If it has a method Close(context.Context) error or Close() error, the chain calls it.
type Plugin interface {
	Execute(context.Context, *Request) (plugin.Result, error)
}

// Environment is what a chain needs from its host. Every field is optional.
type Environment struct {
	// Module returns the stored bytes of a Go plugin.
	Module func(schemas.WASMModule) ([]byte, error)
	// Built returns the module of an entry with code, by its wasm.BuiltName. With neither this nor Online, such entries are skipped.
	Built func(name string) ([]byte, error)
	// Managers lists the RolloutManagers, for rollouts_scope.
	Managers func(context.Context) ([]rollouts.Manager, error)
	// Namespace returns the NamespaceObject of a request's namespace.
	Namespace func(context.Context, *Request) (*node.Node, error)
	// Parent reads the object that a request to the scale subresource is for.
	Parent func(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) (*node.Node, error)
	// Kind returns the kind of a custom resource, which takes no right to read it.
	Kind func(context.Context, schema.GroupVersionResource) (string, error)
	// Online opens a gRPC entry or the registry cache warmer. Without it they are skipped.
	Online func(schemas.AdmissionPlugin) (Plugin, error)
	// Observe is told of each call of a plugin.
	Observe func(Call)
	// CacheDir keeps compiled Go plugins.
	CacheDir string
	Log      *slog.Logger
}

// The verdicts of a Call.
const (
	CallAllowed = "allowed"
	CallDenied  = "denied"
	CallFailed  = "failed"
)

// Call is one run of one plugin.
type Call struct {
	Plugin, Verdict string
	DryRun          bool
	Duration        time.Duration
	Request         *Request
	// ScopeFilter is the entry's scope, as it is written.
	ScopeFilter string
}

// Verdict is the chain's answer.
type Verdict struct {
	Allowed bool
	// Message is the denial, led by the plugin's name, or else what the plugins had to say.
	Message string
	// Object has all edits. After a denial it is the object as it came.
	Object json.RawMessage
	// Patch is the JSON Patch that leads to Object, and is nil without edits.
	Patch []byte
	// Warnings tell of what dry runs would have done, and of ignored failures.
	Warnings []string
	Steps    []Step
}

// Step is what one plugin did.
type Step struct {
	// Index is the entry's place in spec.plugins.
	Index  int
	Plugin string
	// Allowed is the plugin's own verdict, which dryRun and failurePolicy may overrule. It is false if Failed.
	Allowed, DryRun, Failed bool
	Message                 string
	// Denies says that the request is refused because of this step.
	Denies bool
	// Excused says that the denial or failure does not count, as the update winds down an object that was already at fault.
	Excused bool
	// Violations are the parts of Message, if the plugin knows which fields are at fault.
	Violations []Violation
	// Patch and Edited, which returns its result, are set if the plugin's edits were kept.
	Patch  []plugin.PatchOperation
	Edited func() (*node.Node, error)
}

// Problem is a fault in a policy.
type Problem struct {
	// Path starts below spec.
	Path         node.Path
	Message, Fix string
	// Warning says that the policy can be used all the same.
	Warning bool
}

func (p Problem) String() string {
	text := p.Message
	if len(p.Path) > 0 {
		text = p.Path.String() + ": " + text
	}
	if p.Fix != "" {
		text += "; " + p.Fix
	}
	return text
}

func hasError(problems []Problem) bool {
	return slices.ContainsFunc(problems, func(p Problem) bool { return !p.Warning })
}
