// Package kinds holds what precast knows about the kinds of Kubernetes and of common extensions.
package kinds

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Scope says whether the objects of a resource live in namespaces.
type Scope int

// The values of Scope.
const (
	UnknownScope Scope = iota
	Namespaced
	ClusterScoped
)

// members lists the contents of an API group. A word with a capital is a kind that admission webhooks can see, followed
// by its resource after a colon if that is not the plain plural. Any other word is a resource of which only the scope is known.
type members struct{ namespaced, clusterScoped string }

// builtIn has every group that Kubernetes serves. In these, a resource that is not listed is namespaced.
var builtIn = map[string]members{
	"": {
		"Binding Binding:pods/binding ConfigMap Endpoints:endpoints Event Eviction:pods/eviction LimitRange PersistentVolumeClaim Pod " +
			"PodAttachOptions:pods/attach PodExecOptions:pods/exec PodPortForwardOptions:pods/portforward PodTemplate " +
			"ReplicationController ResourceQuota Scale:replicationcontrollers/scale Secret Service ServiceAccount",
		"Namespace Node PersistentVolume componentstatuses groups users",
	},
	"admissionregistration.k8s.io": {"", "mutatingadmissionpolicies mutatingadmissionpolicybindings mutatingwebhookconfigurations " +
		"validatingadmissionpolicies validatingadmissionpolicybindings validatingwebhookconfigurations"},
	"apiextensions.k8s.io":   {"", "CustomResourceDefinition"},
	"apiregistration.k8s.io": {"", "APIService"},
	"apps": {namespaced: "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet " +
		"Scale:deployments/scale Scale:replicasets/scale Scale:statefulsets/scale"},
	"authentication.k8s.io":        {"", "selfsubjectreviews tokenreviews uids userextras"},
	"authorization.k8s.io":         {"", "selfsubjectaccessreviews selfsubjectrulesreviews subjectaccessreviews"},
	"autoscaling":                  {"HorizontalPodAutoscaler", ""},
	"batch":                        {"CronJob Job", ""},
	"certificates.k8s.io":          {"", "CertificateSigningRequest clustertrustbundles signers"},
	"coordination.k8s.io":          {"Lease", ""},
	"discovery.k8s.io":             {"EndpointSlice", ""},
	"events.k8s.io":                {"Event", ""},
	"extensions":                   {"", "podsecuritypolicies"},
	"flowcontrol.apiserver.k8s.io": {"", "FlowSchema PriorityLevelConfiguration"},
	"internal.apiserver.k8s.io":    {"", "storageversions"},
	"metrics.k8s.io":               {"", "nodes"},
	"networking.k8s.io":            {"Ingress NetworkPolicy", "IPAddress IngressClass ServiceCIDR"},
	"node.k8s.io":                  {"", "RuntimeClass"},
	"policy":                       {"PodDisruptionBudget", "podsecuritypolicies"},
	"rbac.authorization.k8s.io":    {"Role RoleBinding", "ClusterRole ClusterRoleBinding"},
	"resource.k8s.io":              {"ResourceClaim ResourceClaimTemplate", "DeviceClass ResourceSlice devicetaintrules"},
	"scheduling.k8s.io":            {"", "PriorityClass"},
	"storage.k8s.io":               {"CSIStorageCapacity", "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass"},
	"storagemigration.k8s.io":      {"", "storageversionmigrations"},
}

// wellKnown are custom resources whose definitions are seldom installed with the controller that uses them.
var wellKnown = map[string]members{
	"apisix.apache.org": {namespaced: "apisixroutes"},
	"appmesh.k8s.aws":   {"virtualnodes virtualrouters virtualservices", "meshes"},
	"argoproj.io": {
		"analysisruns analysistemplates applications applicationsets appprojects experiments workflows workflowtemplates Rollout RolloutManager",
		"clusteranalysistemplates clusterworkflowtemplates",
	},
	"cert-manager.io":           {"certificaterequests certificates issuers", "clusterissuers"},
	"cluster.x-k8s.io":          {namespaced: "Cluster clusterclasses machinedeployments machinehealthchecks machinepools machines machinesets"},
	"config.projectsveltos.io":  {"profiles", "clusterprofiles"},
	"eks.amazonaws.com":         {namespaced: "targetgroupbindings"},
	"elbv2.k8s.aws":             {"targetgroupbindings", "ingressclassparams"},
	"gateway.networking.k8s.io": {"gateways grpcroutes httproutes referencegrants tcproutes tlsroutes udproutes", "gatewayclasses"},
	"getambassador.io":          {namespaced: "ambassadormappings mappings"},
	"lib.projectsveltos.io":     {namespaced: "SveltosCluster"},
	"monitoring.coreos.com":     {namespaced: "ServiceMonitor podmonitors prometheusrules"},
	"networking.istio.io":       {namespaced: "destinationrules gateways serviceentries virtualservices"},
	"route.openshift.io":        {namespaced: "routes"},
	"snapshot.storage.k8s.io":   {"volumesnapshots", "volumesnapshotclasses volumesnapshotcontents"},
	"split.smi-spec.io":         {namespaced: "trafficsplits"},
	"traefik.containo.us":       {namespaced: "traefikservices"},
	"traefik.io":                {namespaced: "traefikservices"},
	"x.getambassador.io":        {namespaced: "ambassadormappings mappings"},
}

// Resource is where the API server serves a kind. Its name may end in a subresource.
type Resource struct{ Group, Kind, Name string }

var tableResources, tableScopes = readTables()

func readTables() ([]Resource, map[schema.GroupResource]Scope) {
	var resources []Resource
	scopes, groups := map[schema.GroupResource]Scope{}, maps.Clone(builtIn)
	maps.Copy(groups, wellKnown)
	for group, m := range groups {
		for scope, words := range map[Scope]string{Namespaced: m.namespaced, ClusterScoped: m.clusterScoped} {
			for name := range strings.FieldsSeq(words) {
				if kind, irregular, _ := strings.Cut(name, ":"); kind != strings.ToLower(kind) {
					name = cmp.Or(irregular, Plural(kind))
					resources = append(resources, Resource{group, kind, name})
				}
				scopes[schema.GroupResource{Group: group, Resource: name}] = scope
			}
		}
	}
	slices.SortFunc(resources, func(a, b Resource) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name)) })
	return resources, scopes
}

// Plural guesses the resource of a kind.
func Plural(kind string) string {
	resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	return resource.Resource
}

// Scopes answers from some CustomResourceDefinitions first, and then from the built-in tables.
type Scopes struct {
	byResource map[schema.GroupResource]Scope
	byKind     map[schema.GroupKind]Scope
	defined    []Resource
}

// NewScopes reads the CustomResourceDefinitions among the objects.
func NewScopes(objects []*object.Object) Scopes {
	s := Scopes{byResource: map[schema.GroupResource]Scope{}, byKind: map[schema.GroupKind]Scope{}}
	for _, crd := range objects {
		if !crd.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
			continue
		}
		spec := node.Get(crd.Node, "spec")
		group, scope := node.Text(spec, "group"), map[string]Scope{"Namespaced": Namespaced, "Cluster": ClusterScoped}[node.Text(spec, "scope")]
		s.byResource[schema.GroupResource{Group: group, Resource: node.Text(spec, "names", "plural")}] = scope
		s.byKind[schema.GroupKind{Group: group, Kind: node.Text(spec, "names", "kind")}] = scope
		if r := (Resource{group, node.Text(spec, "names", "kind"), node.Text(spec, "names", "plural")}); r.Name != "" {
			s.defined = append(s.defined, r)
		}
	}
	return s
}

// Resources returns those of the kinds in the tables, and then those of the CustomResourceDefinitions.
func (s Scopes) Resources() []Resource { return slices.Concat(tableResources, s.defined) }

// OfKind returns the scope of an object's kind.
func (s Scopes) OfKind(id object.ID) Scope {
	if defined := s.byKind[schema.GroupKind{Group: id.Group, Kind: id.Kind}]; defined != UnknownScope {
		return defined
	}
	return s.OfResource(id.Group, Plural(id.Kind))
}

// OfResource returns the scope of a resource as an RBAC rule names it: with a subresource, or as *.
func (s Scopes) OfResource(group, resource string) Scope {
	resource, _, _ = strings.Cut(resource, "/")
	key := schema.GroupResource{Group: group, Resource: resource}
	scope := cmp.Or(s.byResource[key], tableScopes[key])
	if m, isBuiltIn := builtIn[group]; scope == UnknownScope && isBuiltIn && (resource != "*" || m.clusterScoped == "") {
		return Namespaced
	}
	return scope
}
