package admission

import (
	"regexp/syntax"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
)

// resource is where the API server serves a kind. Its name may end in a subresource.
type resource struct{ group, kind, name string }

// knownKinds has, by group, the kinds that Kubernetes admits and those that precast reads or writes.
// A kind whose resource is not its plain plural has it after a colon.
var knownKinds = map[string]string{
	"": "Binding Binding:pods/binding ConfigMap Endpoints:endpoints Event Eviction:pods/eviction LimitRange Namespace Node " +
		"PersistentVolume PersistentVolumeClaim Pod PodAttachOptions:pods/attach PodExecOptions:pods/exec " +
		"PodPortForwardOptions:pods/portforward PodTemplate ReplicationController ResourceQuota " +
		"Scale:replicationcontrollers/scale Secret Service ServiceAccount",
	"apiextensions.k8s.io":   "CustomResourceDefinition",
	"apiregistration.k8s.io": "APIService",
	"apps": "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet " +
		"Scale:deployments/scale Scale:replicasets/scale Scale:statefulsets/scale",
	"argoproj.io":                  "Rollout RolloutManager",
	"autoscaling":                  "HorizontalPodAutoscaler",
	"batch":                        "CronJob Job",
	"certificates.k8s.io":          "CertificateSigningRequest",
	"cluster.x-k8s.io":             "Cluster",
	"coordination.k8s.io":          "Lease",
	"discovery.k8s.io":             "EndpointSlice",
	"events.k8s.io":                "Event",
	"flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
	"lib.projectsveltos.io":        "SveltosCluster",
	"monitoring.coreos.com":        "ServiceMonitor",
	"networking.k8s.io":            "IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR",
	"node.k8s.io":                  "RuntimeClass",
	"policy":                       "PodDisruptionBudget",
	"rbac.authorization.k8s.io":    "ClusterRole ClusterRoleBinding Role RoleBinding",
	"resource.k8s.io":              "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice",
	"scheduling.k8s.io":            "PriorityClass",
	"storage.k8s.io":               "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment VolumeAttributesClass",
}

// knownResources adds the CustomResourceDefinitions among the inputs to the table.
func knownResources(in *generate.Inputs) []resource {
	var all []resource
	for group, kinds := range knownKinds {
		for word := range strings.FieldsSeq(kinds) {
			kind, name, isIrregular := strings.Cut(word, ":")
			if !isIrregular {
				name = plural(kind)
			}
			all = append(all, resource{group, kind, name})
		}
	}
	for _, crd := range in.OfKind("apiextensions.k8s.io", "CustomResourceDefinition") {
		spec := node.Get(crd.Node, "spec")
		if r := (resource{node.Text(spec, "group"), node.Text(spec, "names", "kind"), node.Text(spec, "names", "plural")}); r.name != "" {
			all = append(all, r)
		}
	}
	return all
}

func plural(kind string) string {
	name := strings.ToLower(kind)
	if stem, found := strings.CutSuffix(name, "y"); found {
		return stem + "ies"
	}
	if strings.HasSuffix(name, "s") {
		return name + "es"
	}
	return name + "s"
}

// isConnection reports whether the only requests for a resource are of the operation CONNECT.
func (r resource) isConnection() bool {
	return r.group == "" && strings.HasSuffix(r.kind, "Options")
}

// namesKnownKinds reports whether a pattern is a list of words, each of them a known kind.
func namesKnownKinds(pattern string, known []resource) bool {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return false
	}
	words := spell(parsed)
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool {
		return !slices.ContainsFunc(known, func(r resource) bool { return strings.EqualFold(r.kind, word) })
	})
}

const mostWords = 256

// spell returns every word that a pattern stands for, or nil if there are too many.
func spell(re *syntax.Regexp) []string {
	switch re.Op { //nolint:exhaustive // All other operators stand for endless words.
	case syntax.OpEmptyMatch, syntax.OpBeginText, syntax.OpEndText, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpWordBoundary:
		return []string{""}
	case syntax.OpLiteral:
		return []string{string(re.Rune)}
	case syntax.OpCapture:
		return spell(re.Sub[0])
	case syntax.OpQuest:
		return combine([]string{""}, re.Sub, either)
	case syntax.OpAlternate:
		return combine(nil, re.Sub, either)
	case syntax.OpConcat:
		return combine([]string{""}, re.Sub, joined)
	}
	return nil
}

func combine(words []string, parts []*syntax.Regexp, with func(a, b []string) []string) []string {
	for _, part := range parts {
		more := spell(part)
		if words = with(words, more); more == nil || len(words) > mostWords {
			return nil
		}
	}
	return words
}

func either(a, b []string) []string { return append(a, b...) }

func joined(heads, tails []string) []string {
	var words []string
	for _, head := range heads {
		for _, tail := range tails {
			words = append(words, head+tail)
		}
	}
	return words
}
