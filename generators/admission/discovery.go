package admission

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/rbac"
	"precast.dev/precast/schemas"
)

var (
	discoveryNamespace = object.ID{Kind: "Namespace", Name: chain.DiscoveryNamespace}
	pluginCRD          = object.ID{Group: apiextensionsv1.GroupName, Kind: "CustomResourceDefinition", Name: chain.PluginResource + "." + chain.PluginGroup}
)

// discoveryPlace is the setting that turns discovery on.
func (p *policy) discoveryPlace() finding.Place {
	if p.spec.ActivateDiscovery {
		return p.at("activateDiscovery")
	}
	return p.at("activateCRD")
}

func (p *policy) noteDiscovery() finding.List {
	if !chain.Discovers(p.spec) {
		return nil
	}
	skipped := finding.New(chain.AdmissionPluginSkipped, p.discoveryPlace(), "the plugins that %s discovers in a cluster did not run", p.source.Name)
	if p.spec.Webhook == nil {
		return finding.List{skipped.WithFix("set spec.webhook to run them in the cluster")}
	}
	return finding.List{skipped, finding.New(chain.WebhookMatchesEveryKind, p.discoveryPlace(),
		"a discovered plugin may be for any kind, so the webhook is called for all, and whoever may write in %s can read and edit them", chain.DiscoveryNamespace).
		WithFix("let only the cluster's administrators write there and ignore this code, or list the plugins in the policy")}
}

// callDiscovered adds the calls that a discovered plugin may ask for, and returns its reach.
func (i *install) callDiscovered(c calls) []chain.EntryReach {
	if !chain.Discovers(i.spec) {
		return nil
	}
	reach := chain.Reach(schemas.AdmissionPlugin{Path: "discovered:1", Namespaces: "(!~)^" + chain.DiscoveryNamespace + "$"})
	c.add(everything, reach.Operations)
	for _, r := range append(scalesOf(scalable), ephemeralContainers, resize) {
		c.add(r, reach.Operations)
		i.noteParent(r, reach)
	}
	for _, r := range i.resources {
		if isConnection(r) {
			c.add(r, reach.Operations)
		}
	}
	return []chain.EntryReach{reach}
}

// discoveryName differs from every install's name, since no policy with a webhook has a dot in its own.
func (i *install) discoveryName() string { return i.name + ".discovery" }

func (i *install) addDiscoveryRights() {
	var rules []rbacv1.PolicyRule
	if i.spec.ActivateDiscovery {
		rules = append(rules, rbac.Rule("core", "services", "list watch"))
	}
	if i.spec.ActivateCRD {
		rules = append(rules, rbac.Rule(chain.PluginGroup, chain.PluginResource, "list watch"))
	}
	i.grant(metav1.ObjectMeta{Name: i.discoveryName(), Namespace: chain.DiscoveryNamespace, Labels: i.labels()}, rules...)
}

// discoveryRightsExempt lets through what the webhook needs to start, also while it is down.
func (i *install) discoveryRightsExempt() []admissionv1.MatchCondition {
	if !chain.Discovers(i.spec) {
		return nil
	}
	return []admissionv1.MatchCondition{{
		Name: "not-its-discovery-rights",
		Expression: "!(has(request.name) && (request.kind.group == '' && request.kind.kind == 'Namespace' && request.operation == 'CREATE' && " +
			"request.name == '" + chain.DiscoveryNamespace + "' || request.kind.group == '" + rbacv1.GroupName + "' && " +
			requestNamespace + " == '" + chain.DiscoveryNamespace + "' && request.name == '" + i.discoveryName() + "'))",
	}}
}

// sharedForDiscovery returns the Namespace and the CustomResourceDefinition, once for all policies, unless the user brings them.
// Deleting either would delete the users' plugins, so both are kept.
func sharedForDiscovery(in *generate.Inputs, policies []*policy) (out generate.Output) {
	share := func(id object.ID, typed any, needs func(schemas.AdmissionPolicySpec) bool) {
		first := slices.IndexFunc(policies, func(p *policy) bool { return p.spec.Webhook != nil && needs(p.spec) })
		if first >= 0 && !slices.ContainsFunc(in.Objects, func(o *object.Object) bool { return o.ID == id }) {
			i := &install{policy: policies[first]}
			i.add(typed).Marks = keep.Always
			out.Add(i.out)
		}
	}
	share(discoveryNamespace, &corev1.Namespace{TypeMeta: core("Namespace"), ObjectMeta: metav1.ObjectMeta{Name: discoveryNamespace.Name}}, chain.Discovers)
	share(pluginCRD, veradcoPluginCRD(), func(spec schemas.AdmissionPolicySpec) bool { return spec.ActivateCRD })
	return out
}

func veradcoPluginCRD() any {
	type fields = map[string]apiextensionsv1.JSONSchemaProps
	schema := &apiextensionsv1.JSONSchemaProps{
		Type: "object", Description: "VeradcoPlugin adds one plugin to each admission webhook that has activateCRD. Only those in " +
			chain.DiscoveryNamespace + " are read.",
		Properties: fields{"spec": {Type: "object", Properties: fields{
			"plugin": {Type: "string", Description: "Plugin is one entry of a veradco configuration, in YAML."},
		}}},
	}
	// The API's own type would write an empty status.
	return &struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`

		Spec apiextensionsv1.CustomResourceDefinitionSpec `json:"spec"`
	}{
		metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: pluginCRD.Kind},
		metav1.ObjectMeta{Name: pluginCRD.Name},
		apiextensionsv1.CustomResourceDefinitionSpec{
			Group: chain.PluginGroup, Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{
				Kind: chain.PluginKind, Plural: chain.PluginResource, Singular: "veradcoplugin", ShortNames: []string{"veraplug"},
			},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: chain.PluginVersion, Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: schema},
			}},
		},
	}
}
