package sveltos

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/patch"
	"precast.dev/precast/internal/shim/kube"
)

// values is a Deployment as a set of PATH=VALUE. A list item goes by its name and not by its place,
// so the sets of two Sveltos releases are comparable.
type values = sets.Set[string]

func valuesOf(deployment kube.Body) values {
	all := values{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case nil:
		case map[string]any:
			for key, field := range value {
				walk(path+"/"+key, field)
			}
		case []any:
			for _, item := range value {
				fields, _ := item.(map[string]any)
				walk(path+"["+kube.Body(fields).Text("name")+"]", item)
			}
		default:
			all.Insert(fmt.Sprint(path, "=", value))
		}
	}
	walk("labels", deployment.Get("metadata", "labels"))
	walk("annotations", deployment.Get("metadata", "annotations"))
	walk("spec", deployment.Get("spec"))
	return all
}

// storedValues spells the values as the API server stores them: quantities are canonical, and most zeros are left out.
func storedValues(n *node.Node) (values, error) {
	var typed appsv1.Deployment
	if err := json.Unmarshal(node.JSON(n), &typed); err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&typed)
	return valuesOf(fields), err
}

// serverDefaults may be in a live agent although no patch sets them.
var serverDefaults = sets.New(
	"replicas=1", "revisionHistoryLimit=10", "progressDeadlineSeconds=600", "type=RollingUpdate", "maxSurge=25%", "maxUnavailable=25%",
	"dnsPolicy=ClusterFirst", "restartPolicy=Always", "schedulerName=default-scheduler", "terminationGracePeriodSeconds=30",
	"imagePullPolicy=IfNotPresent", "imagePullPolicy=Always", "terminationMessagePolicy=File", "protocol=TCP", "scheme=HTTP", "apiVersion=v1",
	"timeoutSeconds=1", "periodSeconds=10", "successThreshold=1", "failureThreshold=3", "defaultMode=420", "expirationSeconds=3600", "divisor=0",
)

func isServerDefault(value string) bool {
	return serverDefaults.Has(value[strings.LastIndex(value, "/")+1:]) || strings.HasSuffix(value, "=/dev/termination-log")
}

// effect is what a ConfigMap of patches does to an agent. Sveltos leaves no mark of the patches that it has applied,
// so a live agent is compared with this, and not with a whole template, which depends on the release and its flags.
type effect struct{ added, removed values }

// isIn reports whether an agent has the effect, and no longer has what only some other patches add.
func (e effect) isIn(agent kube.Body, others ...values) bool {
	live := valuesOf(agent)
	for value := range live {
		isOfOthers := !e.added.Has(value) && slices.ContainsFunc(others, func(other values) bool { return other.Has(value) })
		if (isOfOthers || e.removed.Has(value)) && !isServerDefault(value) {
			return false
		}
	}
	return live.IsSuperset(e.added)
}

// digestAfter is equal for all agents that gain and lose the same values when e replaces an earlier effect.
func (e effect) digestAfter(earlier effect) string {
	gained, lost := e.added.Difference(earlier.added), earlier.added.Difference(e.added)
	if len(gained) > 0 {
		lost = nil // A new value may replace another one in each cluster.
	}
	return kube.Digest(fmt.Append(nil, sets.List(gained), sets.List(lost), sets.List(e.removed.Difference(earlier.removed))))
}

// patchSet is the patches of one ConfigMap, in ascending order of their keys.
type patchSet struct {
	keys    []string
	patches []*patch.Patch
	err     error
	// variesByCluster says that a target or an operation may depend on the agent's name or labels.
	variesByCluster bool
}

func parsePatches(configMap kube.Body) *patchSet {
	data, _ := configMap["data"].(map[string]any)
	set := &patchSet{keys: slices.Sorted(maps.Keys(data))}
	for _, key := range set.keys {
		p, err := patch.Parse(configMap.Text("data", key))
		if err != nil {
			return &patchSet{err: err}
		}
		set.patches = append(set.patches, p)
		set.variesByCluster = set.variesByCluster || p.ReadsValues() || p.Target().Name != "" || p.Target().LabelSelector != ""
	}
	return set
}

// effectOn applies patches to an unpatched agent as Sveltos does.
func effectOn(unpatched *node.Node, patches []*patch.Patch) (e effect, err error) {
	current := unpatched
	for _, p := range patches {
		if p.Mismatch(unpatched) == "" && p.Mismatch(current) == "" {
			if current, err = p.Apply(current, unpatched); err != nil {
				return e, err
			}
		}
	}
	before, _ := storedValues(unpatched) // The template is a Deployment.
	after, err := storedValues(current)
	return effect{added: after.Difference(before), removed: before.Difference(after)}, err
}

// unpatched returns the built-in template of a cluster's agent, with the name and labels that a target can select.
func (k *agentKind) unpatched(cluster object.ID, namespace, name string) *node.Node {
	n := node.FromValidJSON(sveltos.AgentIn(new(sveltos.BuiltIn("")), k.name).Templates[0].Deployment)
	labels := node.StringMap(map[string]string{
		sveltos.LabelControlPlane: name, sveltos.LabelFeature: k.feature,
		sveltos.LabelClusterName: cluster.Name, sveltos.LabelClusterNamespace: cluster.Namespace, sveltos.LabelClusterType: fleet.ClusterType(cluster),
	})
	n = node.With(n, node.Map(node.String("name"), node.String(name), node.String("namespace"), node.String(namespace), node.String("labels"), labels), "metadata")
	return node.With(node.With(n, node.Map(), "spec", "strategy"), labels, "spec", "template", "metadata", "labels")
}
