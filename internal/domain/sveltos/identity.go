// Package sveltos says how Sveltos and precast tell one agent from another.
package sveltos

import (
	"encoding/hex"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// FieldManager is the field manager of all of Sveltos' controllers.
const FieldManager = "application/apply-patch"

// The labels of a centralized agent. Sveltos finds it by the first four.
const (
	LabelClusterName      = "cluster-name"
	LabelClusterNamespace = "cluster-namespace"
	LabelClusterType      = "cluster-type"
	LabelFeature          = "feature"
	// LabelControlPlane holds the Deployment's name, and is its whole selector.
	LabelControlPlane = "control-plane"
	// LabelProvider is precast's own: the cluster's workload identity provider, in lower case.
	LabelProvider = "workload-identity-provider"
)

// IdentityLabels are those that no patch or plugin may change.
var IdentityLabels = []string{LabelClusterName, LabelClusterNamespace, LabelClusterType, LabelFeature, LabelProvider}

// The values of LabelFeature, and the prefixes of agents' names.
const (
	FeatureAgent = "sveltos-agent"
	FeatureDrift = "drift-detection"
)

// The annotations that point a cluster at patches of its own.
const (
	AgentOverrideAnnotation   = "sveltosagent.projectsveltos.io/config-override-ref"
	DriftOverrideAnnotation   = "driftdetection.projectsveltos.io/config-override-ref"
	ApplierOverrideAnnotation = "sveltosapplier.projectsveltos.io/config-override-ref"
)

// Defaults of the settings. They never change.
const (
	DefaultNamespace = "projectsveltos"
	DefaultVersion   = "v1.14.0"
	// DefaultOverridePrefix starts the names of the override ConfigMaps.
	DefaultOverridePrefix = "precast-override"
)

// Identity is what the four discovery labels say. A cluster has one agent of each feature at most.
type Identity struct {
	Cluster object.ID
	Feature string
}

// IdentityOf reads the discovery labels, and reports whether they are an agent's.
func IdentityOf(label func(key string) string) (Identity, bool) {
	cluster := object.ID{Namespace: label(LabelClusterNamespace), Name: label(LabelClusterName)}
	switch label(LabelClusterType) {
	case "sveltos":
		cluster.Group, cluster.Kind = schemas.SveltosGroup, schemas.KindSveltosCluster
	case "capi":
		cluster.Group, cluster.Kind = schemas.ClusterAPIGroup, schemas.KindCluster
	}
	feature := label(LabelFeature)
	isAgent := (feature == FeatureAgent || feature == FeatureDrift) && cluster.Kind != "" && cluster.Namespace != "" && cluster.Name != ""
	return Identity{Cluster: cluster, Feature: feature}, isAgent
}

// Name returns the name that precast gives the agent. It never changes.
func (i Identity) Name() string {
	digest := fleet.ClusterDigest(i.Cluster)
	return i.Feature + "-" + hex.EncodeToString(digest[:10])
}
