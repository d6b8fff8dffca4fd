package rollouts

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/pipeline/generate/rbac"
)

// controllerRules are the same in both scopes. They keep the operator's order,
// down to the verbs, so that taking over its role changes nothing.
var controllerRules = []rbacv1.PolicyRule{
	rbac.Rule("argoproj.io", "rollouts rollouts/status rollouts/finalizers", "get list watch update patch"),
	rbac.Rule("argoproj.io", "analysisruns analysisruns/finalizers experiments experiments/finalizers", "create get list watch update patch delete"),
	rbac.Rule("argoproj.io", "analysistemplates clusteranalysistemplates", "get list watch"),
	rbac.Rule("apps", "replicasets", "create get list watch update patch delete"),
	rbac.Rule("core apps", "deployments podtemplates", "get list watch update patch"),
	rbac.Rule("core", "services", "get list watch patch create delete"),
	rbac.Rule("coordination.k8s.io", "leases", "create get update"),
	rbac.Rule("core", "secrets configmaps", "get list watch"),
	rbac.Rule("core", "pods", "list update watch"),
	rbac.Rule("core", "pods/eviction", "create"),
	rbac.Rule("core", "events", "create update patch"),
	rbac.Rule("networking.k8s.io extensions", "ingresses", "create get list watch patch"),
	rbac.Rule("batch", "jobs", "create get list watch update patch delete"),
	rbac.Rule("networking.istio.io", "virtualservices destinationrules", "watch get update patch list"),
	rbac.Rule("split.smi-spec.io", "trafficsplits", "create watch get update patch"),
	rbac.Rule("getambassador.io x.getambassador.io", "mappings ambassadormappings", "create watch get update list delete"),
	rbac.Rule("core", "endpoints", "get"),
	rbac.Rule("elbv2.k8s.aws eks.amazonaws.com", "targetgroupbindings", "list get"),
	rbac.Rule("appmesh.k8s.aws", "virtualservices", "watch get list"),
	rbac.Rule("appmesh.k8s.aws", "virtualnodes virtualrouters", "watch get list update patch"),
	rbac.Rule("traefik.containo.us traefik.io", "traefikservices", "watch get update"),
	rbac.Rule("apisix.apache.org", "apisixroutes", "watch get update"),
	rbac.Rule("route.openshift.io", "routes", "create watch get update patch list"),
}

var editorRules = []rbacv1.PolicyRule{
	rbac.Rule("argoproj.io", "rollouts rollouts/scale rollouts/status experiments analysistemplates clusteranalysistemplates analysisruns",
		"create delete deletecollection get list patch update watch"),
}

var viewerRules = []rbacv1.PolicyRule{
	rbac.Rule("argoproj.io", "rollouts rollouts/scale experiments analysistemplates clusteranalysistemplates analysisruns",
		"get list watch"),
}
