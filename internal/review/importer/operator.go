package importer

import (
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// RunsRolloutsOperator reports whether a Deployment has the container of the Rollouts operator.
func RunsRolloutsOperator(deployment *node.Node) bool {
	return operatorContainer(object.New(deployment)) != nil
}
