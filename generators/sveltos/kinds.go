package sveltos

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// kind describes one of Sveltos' three agents: sveltos-agent, drift-detection-manager or sveltos-applier.
type kind struct {
	// name is the name of the image, and of the agent in messages.
	name    string
	feature string
	// setting is the agent's key below spec.sveltos.
	setting  string
	settings func(*settings) schemas.WorkloadSettings
	runsFor  func(*cluster, *settings) bool

	overrideAnnotation string
	// chartConfigMap is the name that Sveltos' chart gives to the global patches.
	chartConfigMap string

	// account names the ServiceAccount, and in a managed cluster the Deployment too.
	account   string
	container string
	// managedLabels select the agent's pods in a managed cluster.
	managedLabels map[string]string
	rules         []rbacv1.PolicyRule
	args          func(variant) []string
	// digests maps a Sveltos release to the agent's image digest, where that is confirmed.
	digests map[string]string
}

// kinds lists the agents in the order in which Sveltos installs them in a pull-mode cluster.
var kinds = []*kind{applier, sveltosAgent, driftDetection}

var sveltosAgent = &kind{
	name:     "sveltos-agent",
	feature:  sveltos.FeatureAgent,
	setting:  "agent",
	settings: func(s *settings) schemas.WorkloadSettings { return s.Agent.WorkloadSettings },
	runsFor:  func(*cluster, *settings) bool { return true },

	overrideAnnotation: sveltos.AgentOverrideAnnotation,
	chartConfigMap:     "sveltos-agent-config",

	account:       "sveltos-agent-manager",
	container:     "manager",
	managedLabels: map[string]string{sveltos.LabelControlPlane: "sveltos-agent"},
	rules:         agentRules,
	args: func(v variant) []string {
		return []string{
			diagnosticsArg, "--v=0", namespaceArg, nameArg, typeArg, v.versionArg(), v.currentClusterArg(),
			"--run-mode=do-not-send-reports", "--discard-managed-fields=true", v.natsArg(),
		}
	},
	digests: map[string]string{
		"v1.12.0": "b18a2406827cf94d23720ffb1f445bfb2a9b2e0ac920759be49926f71d10c18d",
	},
}

var driftDetection = &kind{
	name:     "drift-detection-manager",
	feature:  sveltos.FeatureDrift,
	setting:  "driftDetection",
	settings: func(s *settings) schemas.WorkloadSettings { return s.DriftDetection.WorkloadSettings },
	runsFor: func(c *cluster, s *settings) bool {
		return s.DriftDetection.Enabled && s.driftClusters.Matches(object.Labels{Node: node.Get(c.Node, "metadata", "labels")})
	},

	overrideAnnotation: sveltos.DriftOverrideAnnotation,
	chartConfigMap:     "drift-detection-config",

	account:       "drift-detection-manager",
	container:     "manager",
	managedLabels: map[string]string{sveltos.LabelControlPlane: "drift-detection-manager"},
	rules:         driftRules,
	args: func(v variant) []string {
		return []string{
			diagnosticsArg, "--v=0", namespaceArg, nameArg, typeArg, v.currentClusterArg(), "--run-mode=do-not-send-updates", v.versionArg(),
		}
	},
	digests: map[string]string{
		"v1.12.0": "b86be2bb11c8e417c68446b79866d86955847910df284e626c454ce5a6e60022",
		"v1.13.0": "51256ebd9562cb6899b56abea4afe7d84676b4c9a7381d15a67e294ea177e314",
		"v1.14.0": "485cb5d78fc701347d06539302eda642694902acebab268cd528eaf59424c0d3",
	},
}

var applier = &kind{
	name:     "sveltos-applier",
	setting:  "applier",
	settings: func(s *settings) schemas.WorkloadSettings { return s.Applier },
	runsFor:  func(c *cluster, _ *settings) bool { return c.pullMode },

	overrideAnnotation: sveltos.ApplierOverrideAnnotation,
	chartConfigMap:     "sveltos-applier-config",

	account:       "sveltos-applier-manager",
	container:     "controller",
	managedLabels: map[string]string{"app.kubernetes.io/name": "sveltos-applier"},
	rules:         applierRules,
	args: func(v variant) []string {
		return []string{diagnosticsArg, namespaceArg, nameArg, typeArg, kubeconfigArg, "--v=5", v.versionArg()}
	},
	digests: map[string]string{
		"v1.12.0": "62900d55e4a3d818150e0bc46cd1657219ba0614960acecc0f3b805baba3c74d",
	},
}
