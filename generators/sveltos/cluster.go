package sveltos

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// cluster holds the fields of a SveltosCluster or a Cluster API Cluster that its agents depend on.
type cluster struct {
	*object.Object
	pullMode bool
	// provider is the value of the provider label, or "".
	provider        string
	watchNamespaces string
	findings        finding.List
}

// readClusters returns the valid clusters. Their names and namespaces are valid in every label and field in which an agent repeats them.
func readClusters(in *generate.Inputs, findings *finding.List) []*cluster {
	inputs := slices.DeleteFunc(slices.Clone(in.Objects), func(o *object.Object) bool { return !fleet.IsCluster(o.ID) })
	clusters := parallel.Map(inputs, func(o *object.Object) *cluster {
		c := readCluster(o)
		if reason := c.stubReason(); reason != "" && c.IsApplied() && !in.GeneratedOnly && !in.Live {
			c.findings.Add(finding.New(sveltos.ClusterStub, finding.At(o), "%s, and the tool that applies this output will take ownership of it", reason))
		}
		return c
	})
	return slices.DeleteFunc(clusters, func(c *cluster) bool {
		findings.Add(c.findings...)
		return c.findings.Failed()
	})
}

func readCluster(o *object.Object) *cluster {
	c := &cluster{Object: o, watchNamespaces: sveltos.WatchNamespaces(o)}
	if o.Kind == schemas.KindCluster {
		_, c.findings = decode.Input[schemas.Cluster](o.WithNode(node.Without(o.Node, "spec")))
	} else {
		var typed *schemas.SveltosCluster
		typed, c.findings = decode.Input[schemas.SveltosCluster](o)
		c.pullMode = typed.Spec.PullMode
		if typed.Spec.WorkloadIdentity != nil && !c.findings.Failed() {
			c.readWorkloadIdentity(&typed.Spec)
		}
	}
	c.checkNames()
	if node.Text(o.Node, "metadata", "deletionTimestamp") != "" {
		c.findings.Add(finding.New(sveltos.ClusterTerminating, finding.At(o, "metadata", "deletionTimestamp"), "the cluster is being deleted"))
	}
	return c
}

// stubReason returns why the input looks like a placeholder for a cluster that another tool creates, or "" if it
// does not. A missing spec is not enough for a SveltosCluster, where the spec is optional.
func (c *cluster) stubReason() string {
	spec := node.Get(c.Node, "spec")
	hasSpec := node.IsMap(spec) && len(spec.Content) > 0
	switch owner := node.Get(c.Node, "metadata", "ownerReferences", "0"); {
	case owner != nil:
		return fmt.Sprintf("the cluster belongs to the %s %s", node.Text(owner, "kind"), node.Text(owner, "name"))
	case !hasSpec && c.Kind == schemas.KindCluster:
		return "the Cluster has no spec, so another tool must define it"
	case !hasSpec && c.Namespace == "mgmt" && c.Name == "mgmt":
		return "Sveltos registers this cluster itself"
	}
	return ""
}

func (c *cluster) checkNames() {
	switch {
	case len(c.Name) > validation.DNS1123LabelMaxLength:
		c.findings.Add(finding.New(sveltos.ClusterNameTooLong, finding.At(c.Object, "metadata", "name"),
			"the name has %d characters, and the agents' %s label holds 63 at most", len(c.Name), sveltos.LabelClusterName))
	case len(validation.IsDNS1123Subdomain(c.Name)) > 0:
		c.findings.Add(invalidName(finding.At(c.Object, "metadata", "name"), c.Name))
	}
	if len(validation.IsDNS1123Label(c.Namespace)) > 0 {
		c.findings.Add(invalidNamespace(finding.At(c.Object, "metadata", "namespace"), c.Namespace))
	}
}

func invalidName(place finding.Place, name string) finding.Finding {
	return finding.New(finding.InvalidField, place, "%q is not a valid name", name).
		WithFix("use at most 63 lower-case letters, digits, and inner hyphens and dots")
}

var identityPath = node.Path{"spec", "workloadIdentity"}

var providers = []schemas.Provider{schemas.ProviderAWS, schemas.ProviderAzure, schemas.ProviderGCP, schemas.ProviderOIDC}

// requiredByProvider lists the fields that each provider's block must have.
var requiredByProvider = map[schemas.Provider][]node.Path{
	schemas.ProviderAWS:   {{"aws", "clusterName"}},
	schemas.ProviderAzure: {{"azure", "tenantID"}, {"azure", "clientID"}},
	schemas.ProviderGCP:   {{"gcp", "projectID"}, {"gcp", "clusterName"}, {"gcp", "location"}},
	schemas.ProviderOIDC:  {{"oidc", "tokenURL"}, {"oidc", "secretRef", "name"}},
}

// readWorkloadIdentity rejects what Sveltos' CRD rejects: the cluster could not be created, and Sveltos would delete its agents as orphans.
func (c *cluster) readWorkloadIdentity(spec *schemas.SveltosClusterSpec) {
	provider := spec.WorkloadIdentity.Provider
	if !slices.Contains(providers, provider) {
		c.findings.Add(notOneOf(c.identityField("provider"), provider, providers...))
		return
	}
	c.provider = strings.ToLower(string(provider))
	identity := node.Get(c.Node, identityPath...)
	for _, path := range append([]node.Path{{"endpoint"}}, requiredByProvider[provider]...) {
		if node.Text(identity, path...) == "" {
			c.findings.Add(finding.New(finding.InvalidField, c.identityField(path...), "is required for provider %s", provider).WithFix("add it"))
		}
	}
	for _, other := range providers {
		if block := requiredByProvider[other][0][0]; other != provider && !node.IsNull(node.Get(identity, block)) {
			c.findings.Add(finding.New(finding.InvalidField, c.identityField(block), "is for provider %s, but the provider is %s", other, provider).
				WithFix("remove this block, or correct the provider"))
		}
	}
	if spec.KubeconfigName != "" {
		c.findings.Add(finding.New(finding.InvalidField, finding.At(c.Object, "spec", "kubeconfigName"), "cannot be combined with workloadIdentity").
			WithFix("remove one of them"))
	}
}

func (c *cluster) identityField(path ...string) finding.Place {
	return finding.At(c.Object, identityPath.Child(path...)...)
}
