// Package kinds holds what precast knows about the kinds of Kubernetes and of common extensions.
package kinds

import (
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

// builtIn has every group that Kubernetes serves, with its cluster-scoped resources. All others are namespaced.
var builtIn = map[string]string{
	"": "componentstatuses groups namespaces nodes persistentvolumes users",
	"admissionregistration.k8s.io": "mutatingadmissionpolicies mutatingadmissionpolicybindings mutatingwebhookconfigurations " +
		"validatingadmissionpolicies validatingadmissionpolicybindings validatingwebhookconfigurations",
	"apiextensions.k8s.io":         "customresourcedefinitions",
	"apiregistration.k8s.io":       "apiservices",
	"apps":                         "",
	"authentication.k8s.io":        "selfsubjectreviews tokenreviews uids userextras",
	"authorization.k8s.io":         "selfsubjectaccessreviews selfsubjectrulesreviews subjectaccessreviews",
	"autoscaling":                  "",
	"batch":                        "",
	"certificates.k8s.io":          "certificatesigningrequests clustertrustbundles signers",
	"coordination.k8s.io":          "",
	"discovery.k8s.io":             "",
	"events.k8s.io":                "",
	"extensions":                   "podsecuritypolicies",
	"flowcontrol.apiserver.k8s.io": "flowschemas prioritylevelconfigurations",
	"internal.apiserver.k8s.io":    "storageversions",
	"metrics.k8s.io":               "nodes",
	"networking.k8s.io":            "ingressclasses ipaddresses servicecidrs",
	"node.k8s.io":                  "runtimeclasses",
	"policy":                       "podsecuritypolicies",
	"rbac.authorization.k8s.io":    "clusterrolebindings clusterroles",
	"resource.k8s.io":              "deviceclasses devicetaintrules resourceslices",
	"scheduling.k8s.io":            "priorityclasses",
	"storage.k8s.io":               "csidrivers csinodes storageclasses volumeattachments volumeattributesclasses",
	"storagemigration.k8s.io":      "storageversionmigrations",
}

// wellKnown are custom resources whose definitions are seldom installed with the controller that uses them.
var wellKnown = map[string]struct{ namespaced, clusterWide string }{
	"apisix.apache.org": {namespaced: "apisixroutes"},
	"appmesh.k8s.aws":   {"virtualnodes virtualrouters virtualservices", "meshes"},
	"argoproj.io": {
		"analysisruns analysistemplates applications applicationsets appprojects experiments rolloutmanagers rollouts workflows workflowtemplates",
		"clusteranalysistemplates clusterworkflowtemplates",
	},
	"cert-manager.io":           {"certificaterequests certificates issuers", "clusterissuers"},
	"cluster.x-k8s.io":          {namespaced: "clusterclasses clusters machinedeployments machinehealthchecks machinepools machines machinesets"},
	"config.projectsveltos.io":  {"profiles", "clusterprofiles"},
	"eks.amazonaws.com":         {namespaced: "targetgroupbindings"},
	"elbv2.k8s.aws":             {"targetgroupbindings", "ingressclassparams"},
	"gateway.networking.k8s.io": {"gateways grpcroutes httproutes referencegrants tcproutes tlsroutes udproutes", "gatewayclasses"},
	"getambassador.io":          {namespaced: "ambassadormappings mappings"},
	"lib.projectsveltos.io":     {namespaced: "sveltosclusters"},
	"monitoring.coreos.com":     {namespaced: "podmonitors prometheusrules servicemonitors"},
	"networking.istio.io":       {namespaced: "destinationrules gateways serviceentries virtualservices"},
	"route.openshift.io":        {namespaced: "routes"},
	"snapshot.storage.k8s.io":   {"volumesnapshots", "volumesnapshotclasses volumesnapshotcontents"},
	"split.smi-spec.io":         {namespaced: "trafficsplits"},
	"traefik.containo.us":       {namespaced: "traefikservices"},
	"traefik.io":                {namespaced: "traefikservices"},
	"x.getambassador.io":        {namespaced: "ambassadormappings mappings"},
}

// Scopes answers from some CustomResourceDefinitions first, and then from the built-in tables.
type Scopes struct {
	byResource map[schema.GroupResource]Scope
	byKind     map[schema.GroupKind]Scope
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
	}
	return s
}

// OfKind returns the scope of an object's kind.
func (s Scopes) OfKind(id object.ID) Scope {
	if defined := s.byKind[schema.GroupKind{Group: id.Group, Kind: id.Kind}]; defined != UnknownScope {
		return defined
	}
	resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: id.Kind})
	return s.OfResource(id.Group, resource.Resource)
}

// OfResource returns the scope of a resource as an RBAC rule names it: with a subresource, or as *.
func (s Scopes) OfResource(group, resource string) Scope {
	resource, _, _ = strings.Cut(resource, "/")
	among := func(words string) bool { return slices.Contains(strings.Fields(words), resource) }
	clusterScoped, isBuiltIn := builtIn[group]
	switch defined := s.byResource[schema.GroupResource{Group: group, Resource: resource}]; {
	case defined != UnknownScope:
		return defined
	case resource == "*" && (!isBuiltIn || clusterScoped != ""):
		return UnknownScope
	case among(clusterScoped) || among(wellKnown[group].clusterWide):
		return ClusterScoped
	case isBuiltIn || among(wellKnown[group].namespaced):
		return Namespaced
	}
	return UnknownScope
}
