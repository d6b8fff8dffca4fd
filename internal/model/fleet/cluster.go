// Package fleet says what a managed cluster is, how it is named, and which shard it belongs to.
package fleet

import (
	"cmp"
	"crypto/sha256"
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// ClusterKinds are the kinds whose objects stand for managed clusters, without a name.
var ClusterKinds = []object.ID{
	{Group: schemas.SveltosGroup, Kind: schemas.KindSveltosCluster},
	{Group: schemas.ClusterAPIGroup, Kind: schemas.KindCluster},
}

// ClusterDigest picks a cluster's shard, and names what is generated for it. It never changes.
func ClusterDigest(cluster object.ID) [sha256.Size]byte {
	return sha256.Sum256([]byte(ClusterType(cluster) + "/" + cluster.Namespace + "/" + cluster.Name))
}

// ClusterType returns a word for the kind of a cluster.
func ClusterType(cluster object.ID) string {
	if cluster.Kind == schemas.KindCluster {
		return "capi"
	}
	return "sveltos"
}

// IsCluster reports whether the object is a SveltosCluster or a Cluster API Cluster.
func IsCluster(id object.ID) bool {
	return id.Is(schemas.SveltosGroup, schemas.KindSveltosCluster) || id.Is(schemas.ClusterAPIGroup, schemas.KindCluster)
}

// ClusterForms says what ParseCluster accepts.
const ClusterForms = "SveltosCluster/NAMESPACE/NAME or Cluster/NAMESPACE/NAME"

// ParseCluster reads a reference in one of the ClusterForms.
func ParseCluster(reference string) (object.ID, bool) {
	kind, rest, _ := strings.Cut(reference, "/")
	namespace, name, _ := strings.Cut(rest, "/")
	if namespace == "" || name == "" || strings.Contains(name, "/") {
		return object.ID{}, false
	}
	cluster := object.ID{Group: schemas.SveltosGroup, Kind: kind, Namespace: namespace, Name: name}
	if cluster.Kind == schemas.KindCluster {
		cluster.Group = schemas.ClusterAPIGroup
	}
	return cluster, IsCluster(cluster)
}

// Vital returns the objects whose deletion destroys a cluster: its Namespace, and for Cluster API its infrastructure and control plane.
func Vital(cluster *object.Object) []object.ID {
	ids := []object.ID{{Kind: "Namespace", Name: cluster.Namespace}}
	for _, field := range []string{"infrastructureRef", "controlPlaneRef"} {
		if ref := node.Get(cluster.Node, "spec", field); ref != nil {
			// v1beta2 names the group, and v1beta1 the apiVersion.
			group := cmp.Or(node.Text(ref, "apiGroup"), object.Group(node.Text(ref, "apiVersion")))
			ids = append(ids, object.ID{Group: group, Kind: node.Text(ref, "kind"), Namespace: cluster.Namespace, Name: node.Text(ref, "name")})
		}
	}
	return ids
}
