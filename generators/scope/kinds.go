package scope

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/generate"
	"precast.dev/precast/internal/node"
)

// reach is where the objects of a resource live.
type reach int

const (
	unknown reach = iota
	namespaced
	clusterWide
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
	"eks.amazonaws.com":         {namespaced: "targetgroupbindings"},
	"elbv2.k8s.aws":             {"targetgroupbindings", "ingressclassparams"},
	"gateway.networking.k8s.io": {"gateways grpcroutes httproutes referencegrants tcproutes tlsroutes udproutes", "gatewayclasses"},
	"getambassador.io":          {namespaced: "ambassadormappings mappings"},
	"monitoring.coreos.com":     {namespaced: "podmonitors prometheusrules servicemonitors"},
	"networking.istio.io":       {namespaced: "destinationrules gateways serviceentries virtualservices"},
	"route.openshift.io":        {namespaced: "routes"},
	"snapshot.storage.k8s.io":   {"volumesnapshots", "volumesnapshotclasses volumesnapshotcontents"},
	"split.smi-spec.io":         {namespaced: "trafficsplits"},
	"traefik.containo.us":       {namespaced: "traefikservices"},
	"traefik.io":                {namespaced: "traefikservices"},
	"x.getambassador.io":        {namespaced: "ambassadormappings mappings"},
}

// kindTable holds what the CustomResourceDefinitions among the inputs say.
type kindTable map[schema.GroupResource]reach

func newKindTable(in *generate.Inputs) kindTable {
	table, reaches := kindTable{}, map[string]reach{"Namespaced": namespaced, "Cluster": clusterWide}
	for _, crd := range in.OfKind("apiextensions.k8s.io", "CustomResourceDefinition") {
		spec := node.Get(crd.Node, "spec")
		defined := schema.GroupResource{Group: node.Text(spec, "group"), Resource: node.Text(spec, "names", "plural")}
		table[defined] = reaches[node.Text(spec, "scope")]
	}
	return table
}

func (t kindTable) reachOf(group, resource string) reach {
	resource, _, _ = strings.Cut(resource, "/")
	among := func(words string) bool { return slices.Contains(strings.Fields(words), resource) }
	clusterScoped, isBuiltIn := builtIn[group]
	switch defined := t[schema.GroupResource{Group: group, Resource: resource}]; {
	case defined != unknown:
		return defined
	case resource == wildcard && (!isBuiltIn || clusterScoped != ""):
		return unknown
	case among(clusterScoped) || among(wellKnown[group].clusterWide):
		return clusterWide
	case isBuiltIn || among(wellKnown[group].namespaced):
		return namespaced
	}
	return unknown
}
