package admission

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// veradco's names for where plugins are discovered.
const (
	DiscoveryNamespace = "veradco-plugins"
	DiscoveryLabel     = "veradco.discover"

	PluginGroup    = "smartduck.ovh"
	PluginVersion  = "v1"
	PluginKind     = "VeradcoPlugin"
	PluginResource = "veradcoplugins"
)

// Discovers reports whether the webhook adds plugins from the cluster to a policy.
func Discovers(spec schemas.AdmissionPolicySpec) bool {
	return spec.ActivateDiscovery || spec.ActivateCRD
}

// Discovered is an entry that was found in the cluster.
type Discovered struct {
	// Origin is the Service or the VeradcoPlugin.
	Origin object.ID
	// Text is one entry in veradco's format.
	Text string
	// Address is a Service's own, and replaces the entry's path.
	Address string
}

// veradcoFields are all that a discovered entry may set. The others name files, code or rights of the webhook, or take time from it.
var veradcoFields = []string{
	"name", "path", "configuration", "kinds", "operations", "namespaces", "labels", "annotations", "scope", "endpoints",
	"dryRun", "grpcAutoAccept", "grpcUnallowOnFailure",
}

// Extend returns a chain that runs the discovered entries after those of c, and an error for each that is left out.
// Closing it releases only the plugins that it added, so c must stay open as long.
func (c *Chain) Extend(ctx context.Context, discovered []Discovered) (*Chain, []error) {
	extended := *c
	extended.entries, extended.opened = slices.Clone(c.entries), nil
	var leftOut []error
	for _, d := range discovered {
		if err := extended.add(ctx, d); err != nil {
			leftOut = append(leftOut, fmt.Errorf("%s: %w", d.Origin, err))
		}
	}
	return &extended, leftOut
}

func (c *Chain) add(ctx context.Context, d Discovered) error {
	spec, err := d.spec()
	if err != nil {
		return err
	}
	for _, difference := range KeepVeradcosMeaning(&spec) {
		c.env.Log.WarnContext(ctx, difference.Message, "code", VeradcoMeaningDiffers.Code, "origin", d.Origin.String())
	}
	entries, problems := plan(spec, c.env)
	if len(problems) > 0 {
		return errors.New(problems[0].String())
	}
	e := entries[0]
	if err := e.checkDiscovered(); err != nil {
		return err
	}
	if err := c.open(ctx, e); err != nil {
		return err
	}
	// Whatever a plugin does, and also while it is down, it can be started, mended and removed.
	run := e.run
	e.run = func(ctx context.Context, call *call) (outcome, error) {
		if call.Namespace == DiscoveryNamespace {
			return allow(), nil
		}
		return run(ctx, call)
	}
	if len(c.entries) > 0 {
		e.index = c.entries[len(c.entries)-1].index + 1
	}
	c.entries = append(c.entries, e)
	return nil
}

// spec returns a policy that has just this entry.
func (d Discovered) spec() (none schemas.AdmissionPolicySpec, err error) {
	if _, err := parseYAML([]byte(d.Text)); err != nil {
		return none, err
	}
	// parseYAML has ruled out further documents, but reads a bare "on" as a boolean whatever the field.
	documents, _ := node.ParseYAML([]byte(d.Text))
	if len(documents) == 0 || !node.IsMap(documents[0].Content[0]) {
		return none, errors.New("expected one plugin entry, as a YAML mapping")
	}
	tree := documents[0].Content[0]
	for field, value := range node.Fields(tree) {
		if node.IsScalar(value) && node.Text(value) == "" {
			tree = node.Without(tree, field)
		} else if !slices.Contains(veradcoFields, field) {
			return none, fmt.Errorf("a discovered entry cannot set %s: remove it, or list the plugin in the policy", field)
		}
	}
	if d.Address != "" {
		tree = node.With(tree, node.String(d.Address), "path")
	}
	if node.Get(tree, "name") == nil {
		tree = node.With(tree, node.String(d.Origin.Name), "name")
	}
	policy, findings := DecodeVeradco(object.New(node.With(nil, node.List(tree), "spec", "plugins")))
	if findings.Failed() {
		return none, findings.Err()
	}
	return policy.Spec, nil
}

// checkDiscovered keeps the author of an entry away from the webhook's sockets, credentials and rights.
func (e *entry) checkDiscovered() error {
	if !e.isGRPC() {
		if !e.traits.instant {
			return fmt.Errorf("%s is not for a discovered entry: name a gRPC plugin's HOST:PORT, or list the plugin in the policy", e.spec.Name)
		}
		return nil
	}
	// gRPC reads unix:NAME as a socket's file.
	if host, _, _ := net.SplitHostPort(e.spec.Path); host == "unix" || len(validation.IsDNS1123Subdomain(host)) > 0 {
		return fmt.Errorf("%q is not the address of a host: write it as in plugin.%s.svc:50051", e.spec.Path, DiscoveryNamespace)
	}
	return nil
}
