package sveltos

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/domain/sveltos"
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

	// rules are those of the built-in ClusterRole in a managed cluster.
	rules []rbacv1.PolicyRule
}

// builtIn returns the agent's built-in templates, and its digest if that is confirmed for the release.
func (k *kind) builtIn(version string) schemas.ReleasedAgent {
	return *sveltos.AgentIn(new(sveltos.BuiltIn(version)), k.name)
}

// kinds lists the agents in the order in which Sveltos installs them in a pull-mode cluster.
var kinds = []*kind{applier, sveltosAgent, driftDetection}

var sveltosAgent = &kind{
	name:     sveltos.AgentName,
	feature:  sveltos.FeatureAgent,
	setting:  "agent",
	settings: func(s *settings) schemas.WorkloadSettings { return s.Agent.WorkloadSettings },
	runsFor:  func(*cluster, *settings) bool { return true },

	overrideAnnotation: sveltos.AgentOverrideAnnotation,
	chartConfigMap:     "sveltos-agent-config",
	rules:              agentRules,
}

var driftDetection = &kind{
	name:     sveltos.DriftName,
	feature:  sveltos.FeatureDrift,
	setting:  "driftDetection",
	settings: func(s *settings) schemas.WorkloadSettings { return s.DriftDetection.WorkloadSettings },
	runsFor:  func(c *cluster, s *settings) bool { return s.detectsDrift(c) },

	overrideAnnotation: sveltos.DriftOverrideAnnotation,
	chartConfigMap:     "drift-detection-config",
	rules:              driftRules,
}

var applier = &kind{
	name:     sveltos.ApplierName,
	setting:  "applier",
	settings: func(s *settings) schemas.WorkloadSettings { return s.Applier },
	runsFor:  func(c *cluster, _ *settings) bool { return c.pullMode },

	overrideAnnotation: sveltos.ApplierOverrideAnnotation,
	chartConfigMap:     "sveltos-applier-config",
	rules:              applierRules,
}
