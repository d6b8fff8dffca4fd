package rollouts

import (
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/workload"
)

// OperatorContainer returns the container of a Deployment that runs the Rollouts operator, or nil.
func OperatorContainer(deployment *node.Node) *node.Node {
	for _, c := range workload.Containers(deployment) {
		if strings.Contains(node.Text(c, "image"), "argo-rollouts-manager") ||
			workload.EnvValue(c, "NAMESPACE_SCOPED_ARGO_ROLLOUTS") != "" || workload.EnvValue(c, "CLUSTER_SCOPED_ARGO_ROLLOUTS_NAMESPACES") != "" {
			return c
		}
	}
	return nil
}
