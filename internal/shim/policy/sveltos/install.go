package sveltos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/model/workload"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// agentKind is one of the two agents that can run in the management cluster.
type agentKind struct {
	name, feature, annotation string
	// controller builds the agent, and its globalFlag names the ConfigMap of global patches.
	controller, globalFlag string
	// setting is the agent's key below spec.sveltos.
	setting string
}

var (
	sveltosAgent = &agentKind{sveltos.AgentName, sveltos.FeatureAgent, sveltos.AgentOverrideAnnotation, sveltos.Classifier, "sveltos-agent-config", "agent"}
	driftAgent   = &agentKind{
		sveltos.DriftName, sveltos.FeatureDrift, sveltos.DriftOverrideAnnotation, sveltos.AddonController, "drift-detection-config", "driftDetection",
	}
	agentKinds = []*agentKind{sveltosAgent, driftAgent}
)

func deploymentsIn(namespace string) object.ID {
	return object.ID{Group: "apps", Kind: "Deployment", Namespace: namespace}
}

// liveController is the classifier, or one shard of the addon-controller.
type liveController struct {
	object.ID
	role      string
	container *node.Node
}

// controllersIn is the query for Sveltos' controllers in a namespace.
type controllersIn string

func (namespace controllersIn) Read(ctx context.Context, client *kube.Client) (controllers []liveController, _ error) {
	// The selector leaves out the agents, of which there may be thousands.
	found, err := apply.Fetch{ID: deploymentsIn(string(namespace)), Labels: "!" + sveltos.LabelClusterName}.Read(ctx, client)
	for _, body := range found {
		o := object.New(node.FromValidJSON(body.JSON()))
		if role, container := sveltos.ControllerRole(o); role != "" {
			controllers = append(controllers, liveController{o.ID, role, container})
		}
	}
	return controllers, err
}

// install is the live Sveltos, as far as the shim may see it.
type install struct {
	namespace   string
	controllers []liveController
	// agents has the centralized agents by their labels, and grouped says that some agents serve several clusters.
	agents   map[sveltos.Identity]*kube.Meta
	resource kube.Resource
	grouped  bool
	// forbidden is set if the shim may not list the Deployments.
	forbidden error
}

func readInstall(c *apply.ChangeSet) *install {
	in := &install{namespace: namespaceOf(c), agents: map[sveltos.Identity]*kube.Meta{}}
	in.controllers, in.forbidden = apply.Ask(c, controllersIn(in.namespace))
	found, _ := apply.Ask(c, agentsQuery(c, in.namespace))
	in.resource = found.Resource
	for i := range found.Items {
		live := &found.Items[i]
		if identity, isAgent := liveIdentity(live); isAgent {
			in.agents[identity] = live
		}
		for key := range live.Labels {
			in.grouped = in.grouped || strings.HasPrefix(key, sveltos.GroupLabelPrefix)
		}
	}
	return in
}

// namespaceOf returns Sveltos' namespace, which is that of the overrides. Without any, it is that of the first live agent.
func namespaceOf(c *apply.ChangeSet) string {
	if i := slices.IndexFunc(c.Steps, isOverride); i >= 0 {
		return c.Steps[i].Namespace
	}
	agents, _ := apply.Ask(c, apply.Find{ID: deploymentsIn(""), Labels: sveltos.LabelFeature + "=" + sveltos.FeatureAgent})
	for i := range agents.Items {
		if identity, isAgent := liveIdentity(&agents.Items[i]); isAgent && c.Step(identity.Cluster) != nil {
			return agents.Items[i].Namespace
		}
	}
	return sveltos.DefaultNamespace
}

func isOverride(s *apply.Step) bool { return sharing(s.ID, s.Source) == apply.ByContent }

// container returns nil if no controller is seen in that role. Shards have the same flags.
func (in *install) container(role string) *node.Node {
	if i := slices.IndexFunc(in.controllers, func(c liveController) bool { return c.role == role }); i >= 0 {
		return in.controllers[i].container
	}
	return nil
}

// global returns the ConfigMap that a controller's flag names, or the zero ID.
func (in *install) global(role, flag string) object.ID {
	if name := workload.FlagValue(in.container(role), flag); name != "" {
		return object.ID{Kind: "ConfigMap", Namespace: in.namespace, Name: name}
	}
	return object.ID{}
}

// runsAgentsInClusters reports whether the classifier's flags put every agent in its managed cluster.
func (in *install) runsAgentsInClusters() bool {
	c := in.container(sveltos.Classifier)
	return c != nil && (!workload.FlagIsOn(c, "agent-in-mgmt-cluster") || workload.FlagValue(c, "report-mode") == "1")
}

// groupsAgents goes by the flag only while no cluster has an agent of its own, since grouping also needs a licence.
func (in *install) groupsAgents() bool {
	return in.grouped || len(in.agents) == 0 && slices.ContainsFunc(in.controllers, func(c liveController) bool {
		size, _ := strconv.Atoi(workload.FlagValue(c.container, sveltos.GroupSizeFlag)) // An absent flag groups nothing.
		return size > 1
	})
}

// clusterState is what decides whether Sveltos updates a cluster's agents, and where.
type clusterState struct{ pullMode, paused, ready, hasStatus bool }

// clusterStates is the query for the state of every live cluster of one kind, or with a name of that one.
type clusterStates object.ID

func (kind clusterStates) Read(ctx context.Context, client *kube.Client) (map[object.ID]clusterState, error) {
	resource, err := client.AnyVersion(ctx, kind.Group, kind.Kind)
	if err != nil {
		return nil, err
	}
	states, opts := map[object.ID]clusterState{}, metav1.ListOptions{}
	if kind.Name != "" {
		opts.FieldSelector = "metadata.name=" + kind.Name
	}
	return states, client.List(ctx, resource, kind.Namespace, opts, func(live *unstructured.Unstructured) {
		states[resource.ID(live)] = stateOf(live.Object)
	})
}

func stateOf(cluster kube.Body) clusterState {
	state := clusterState{
		pullMode: cluster.Get("spec", "pullMode") == true, paused: cluster.Get("spec", "paused") == true, hasStatus: cluster.Get("status") != nil,
		ready: cluster.Get("status", "ready") == true || cluster.Get("status", "initialization", "controlPlaneInitialized") == true,
	}
	conditions, _ := cluster.Get("status", "conditions").([]any)
	for _, condition := range conditions {
		fields, _ := condition.(map[string]any)
		state.ready = state.ready || fields["type"] == "ControlPlaneInitialized" && fields["status"] == "True"
	}
	return state
}

// restartAddonController does as kubectl rollout restart. At its start, the controller applies every drift agent again.
func restartAddonController(ctx context.Context, x *apply.Executor) error {
	var namespace string
	for _, s := range apply.Where(x.Steps, func(s *apply.Step) bool { return fleet.IsCluster(s.ID) }) {
		for _, d := range apply.Where(s.Dependents, func(d apply.Dependent) bool { return d.Workload != nil }) {
			namespace = d.Workload.Namespace
		}
	}
	controllers, err := controllersIn(namespace).Read(ctx, x.Client)
	controllers = apply.Where(controllers, func(c liveController) bool { return c.role == sveltos.AddonController })
	if err != nil || len(controllers) == 0 {
		return cmp.Or(err, errors.New("there is no addon-controller to restart in the namespace "+namespace+": restart it where it runs, and apply again"))
	}
	resource, err := x.Client.AnyVersion(ctx, "apps", "Deployment")
	if err != nil {
		return err
	}
	body := kube.Body{}
	body.Set(time.Now().Format(time.RFC3339Nano), "spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
	for _, c := range controllers {
		if _, err := kube.Retry(ctx, func() (*kube.Meta, error) {
			return x.Client.Metadata(resource, namespace).Patch(ctx, c.Name, types.MergePatchType, body.JSON(), metav1.PatchOptions{FieldManager: "kubectl-rollout"})
		}); err != nil {
			return fmt.Errorf("restarting %s: %w", c.ID, err)
		}
		x.Warn("restarted %s, so that the drift agents take their overrides", c.ID)
	}
	return nil
}
